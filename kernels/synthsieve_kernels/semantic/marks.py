"""The token classes, with white space and punctuation sorted by how firmly they divide a text."""

import sys
import unicodedata
from functools import cache

import numpy as np

from synthsieve_kernels.characters import token_classes
from synthsieve_kernels.tables import cached_table
from synthsieve_kernels.texts import Bytes

# These continue the classes of `characters`.
INVISIBLE = 4  # category Cf, which may stand inside a word
NEWLINE = 5
COMMA = 6
STOP = 7  # ends a sentence if white space follows
FULL_STOP = 8  # ends a sentence whatever follows

_MARKS = {
    NEWLINE: "\n\v\f\x85\u2028\u2029",
    COMMA: ",;:—–，；：、،؛",
    STOP: ".!?…．",
    FULL_STOP: "。｡！？।॥؟۔։።။។།",
}


@cache
def mark_classes() -> Bytes:
    """The class of every code point."""
    return cached_table("mark-classes", _build_table)


def _build_table() -> Bytes:
    classes = np.array(token_classes())
    classes[[point for point in range(sys.maxunicode + 1) if unicodedata.category(chr(point)) == "Cf"]] = INVISIBLE
    for kind, marks in _MARKS.items():
        classes[[*map(ord, marks)]] = kind
    return classes
