"""JSON inside a string, such as a tool call's arguments, whose escapes would hide a match.

Each escape is replaced by its character and by soft hyphens, which normalisation drops, to the same number of
code points. So offsets still count in the stored string, and JSON that is cut short is read too.

`\\uXXXX` is decoded wherever it stands, in the reference as in the corpus. The short escapes are decoded only in a
string that holds JSON, because elsewhere `\\n` and `\\t` begin LaTeX commands and Windows file names.
"""

import numpy as np
import polars as pl

from synthsieve.columns import to_column, to_texts
from synthsieve_kernels.parsing.escapes import unescape
from synthsieve_kernels.texts import Texts

_MANY_ESCAPES, _THICK_CHARS = 8, 14  # sparser escapes are edits that a near match absorbs
_HOLDS_JSON = r"""[{\[]\s*"|\{\s*'|\[[^"]*,\s*"|(?s)^\s*".*"\s*$|\\u[0-9a-fA-F]{4}"""
_HOLDS_JSON_IN_JSON = r"""[{\[](?:\s|\\+n)*\\+"|"\\+"\S"""


def unescaped(text: pl.Series) -> pl.Series:
    chosen = text.str.contains("\\", literal=True).arg_true()
    if len(chosen):
        chosen = chosen.filter(text.gather(chosen).str.contains(f"{_HOLDS_JSON}|{_HOLDS_JSON_IN_JSON}"))
    if not len(chosen):
        return text
    source = np.arange(len(text))
    source[chosen.to_numpy()] = len(text) + np.arange(len(chosen))
    return pl.concat([text, _decoded(text.gather(chosen))]).gather(source)


def other_readings(strings: pl.DataFrame, stored: pl.Series) -> pl.DataFrame:
    """Of a reference's strings that are thick with short escapes, which a copy may have decoded or not."""
    escapes = stored.str.count_matches(r'\\[nrt"]')
    thick = (escapes >= _MANY_ESCAPES) & (escapes * _THICK_CHARS > stored.str.len_chars())
    strings, stored = strings.filter(thick), stored.filter(thick)
    if strings.is_empty():
        return strings
    return strings.with_columns(text=stored.zip_with(strings["text"] != stored, _decoded(stored)))


def _decoded(text: pl.Series) -> pl.Series:
    texts, nested = to_texts(text), text.str.contains(_HOLDS_JSON_IN_JSON).to_numpy().astype(np.uint8)
    out = Texts(np.empty(2 * len(texts.data), np.uint8), np.zeros_like(texts.offsets))
    unescape(texts.data, texts.offsets, nested, out.data, out.offsets)
    return to_column(out)
