"""JSON inside a string, such as a tool call's arguments, whose escapes would hide a match.

Each escape is replaced by its character and by soft hyphens, which normalisation drops, to the same number of
code points. So offsets still count in the stored string, and JSON that is cut short is read too.

A string is decoded if it is JSON, or if somewhere in it escapes stand so close that no near match could absorb them.
Prose is left as stored, and scored so: there `\\n` and `\\t` begin LaTeX commands, or are what the text is about.
"""

import numpy as np
import polars as pl

from synthsieve.support.columns import to_column, to_texts
from synthsieve_kernels.parsing.escapes import unescape

_MANY_ESCAPES, _THICK_CHARS = 6, 16  # sparser escapes are edits that a near match absorbs
_IS_JSON = r"""^\s*(?:[\[{]\s*)+["']|^\s*\[[-\d.,\s]+"|(?s)^\s*"(?:[^"\\]|\\.)*"\s*$"""
_ESCAPED_LETTERS = r"(?:\\+u[0-9a-fA-F]{4}[^\\]{0,30}){8}"
_ESCAPED_VALUE = r"""[:\[]\s*\\*"(?:[^"\\]|\\.)*?(?:\\+[nrtu"][^"\\]{0,24}){6}"""
_HOLDS_JSON_IN_JSON = r"""[{\[](?:\s|\\+n)*\\+"|"\\+"\S"""


def unescaped(text: pl.Series) -> pl.Series:
    chosen = text.str.contains("\\", literal=True).arg_true()
    if len(chosen):
        chosen = chosen.filter(text.gather(chosen).str.contains(f"{_IS_JSON}|{_ESCAPED_LETTERS}|{_ESCAPED_VALUE}"))
    if not len(chosen):
        return text
    source = np.arange(len(text))
    source[chosen.to_numpy()] = len(text) + np.arange(len(chosen))
    return pl.concat([text, _decoded(text.gather(chosen))]).gather(source)


def other_readings(strings: pl.DataFrame, stored: pl.Series) -> pl.DataFrame:
    """Of a reference's strings that are thick with escapes, which a copy may have decoded or not."""
    escapes = stored.str.count_matches(r'\\[nrt"]|\\u[0-9a-fA-F]{4}')
    thick = (escapes >= _MANY_ESCAPES) & (escapes * _THICK_CHARS > stored.str.len_chars())
    strings, stored = strings.filter(thick), stored.filter(thick)
    if strings.is_empty():
        return strings
    return strings.with_columns(text=stored.zip_with(strings["text"] != stored, _decoded(stored)))


def _decoded(text: pl.Series) -> pl.Series:
    nested = text.str.contains(_HOLDS_JSON_IN_JSON).to_numpy().astype(np.uint8)
    return to_column(unescape(to_texts(text), nested))
