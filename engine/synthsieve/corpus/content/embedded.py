"""JSON inside a string, such as a tool call's arguments, whose escapes would hide a match.

Each escape is replaced by its character and by soft hyphens, which normalisation drops, to the same number of
code points. So offsets still count in the stored string, and JSON that is cut short is read too.

A string is decoded if it is JSON, or if somewhere in it escapes stand so close that no near match could absorb them.
Prose is left as stored: there `\\n` and `\\t` may begin LaTeX commands, or be what the text is about. Its escapes are
a disguise, which `reading/disguises.py` sees through without replacing the text.
"""

import numpy as np
import polars as pl

from synthsieve.support.columns import to_column, to_texts
from synthsieve_kernels.parsing.escapes import unescape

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


def _decoded(text: pl.Series) -> pl.Series:
    nested = text.str.contains(_HOLDS_JSON_IN_JSON).to_numpy().astype(np.uint8)
    return to_column(unescape(to_texts(text), nested))
