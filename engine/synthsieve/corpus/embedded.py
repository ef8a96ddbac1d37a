"""JSON inside a string, such as a tool call's arguments, whose escapes would hide a match.

Each escape is replaced by its character and by soft hyphens, which normalisation drops, to the same number of
code points. So offsets still count in the stored string, and JSON that is cut short is read too.
"""

import numpy as np
import polars as pl

from synthsieve.columns import to_column, to_texts
from synthsieve.corpus.json_tokens import BACKSLASH, as_int, put_point, read_escape
from synthsieve_kernels.jit import kernel
from synthsieve_kernels.texts import Bytes, Ints, Texts

_FILLER = 0xAD
_LOOKS_LIKE_JSON = r'^(?-u:\s)*(?:```(?:json)?|<tool_call>|<functioncall>)?(?-u:\s)*(?:\{(?-u:\s)*"|\[(?-u:\s)*["{\[])'


def unescaped(text: pl.Series) -> pl.Series:
    chosen = text.str.contains(_LOOKS_LIKE_JSON).arg_true()
    if len(chosen):
        chosen = chosen.filter(text.gather(chosen).str.contains("\\", literal=True))
    if not len(chosen):
        return text
    texts = to_texts(text.gather(chosen))
    out = Texts(np.empty(2 * len(texts.data), np.uint8), np.zeros_like(texts.offsets))
    _unescape(texts.data, texts.offsets, out.data, out.offsets)
    source = np.arange(len(text))
    source[chosen.to_numpy()] = len(text) + np.arange(len(chosen))
    return pl.concat([text, to_column(out)]).gather(source)


@kernel
def _unescape(data: Bytes, offsets: Ints, out: Bytes, out_offsets: Ints) -> None:
    written = 0
    for text in range(len(offsets) - 1):
        at, end = offsets[text], offsets[text + 1]
        while at < end:
            point, width = read_escape(data, at, end) if data[at] == BACKSLASH else (-1, 1)
            if point < 0:
                out[written] = data[at]
                at, written = at + 1, written + 1
                continue
            for _ in range(width - 1):
                written = put_point(out, written, as_int(_FILLER))
            at, written = at + width, put_point(out, written, point)
        out_offsets[text + 1] = written
