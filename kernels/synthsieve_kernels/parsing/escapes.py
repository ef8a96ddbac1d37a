"""Decoding JSON's escapes in place: each becomes its character and soft hyphens, as many code points as it had."""

from synthsieve_kernels.jit import kernel
from synthsieve_kernels.machine import as_int
from synthsieve_kernels.parsing.tokens import BACKSLASH, put_point, read_escape
from synthsieve_kernels.texts import Bytes, Ints

_FILLER = 0xAD


@kernel
def unescape(data: Bytes, offsets: Ints, nested: Bytes, out: Bytes, out_offsets: Ints) -> None:
    written = 0
    for text in range(len(offsets) - 1):
        at, end = offsets[text], offsets[text + 1]
        last = at - 1  # of the current run of backslashes
        while at < end:
            point, width = -1, 1
            if data[at] == BACKSLASH:
                last = max(last, at)
                while last + 1 < end and data[last + 1] == BACKSLASH:
                    last += 1
                point, width = read_escape(data, last, end)
                if point >= 0 and (width > 2 or nested[text]):  # each encoding has doubled its backslashes
                    width += last - at
                else:
                    point, width = read_escape(data, at, end)
            if point < 0:
                out[written] = data[at]
                at, written = at + 1, written + 1
                continue
            for _ in range(width - 1):
                written = put_point(out, written, as_int(_FILLER))
            at, written = at + width, put_point(out, written, point)
        out_offsets[text + 1] = written
