"""Turns the lists of whole numbers in valid JSON into strings of the same length: `[1, 2, 3]` becomes `"1; 2, 3"`.

The walk then gives each list whole, with its path, however deep it lies.
"""

from synthsieve_kernels.jit import kernel, step
from synthsieve_kernels.parsing.tokens import BACKSLASH, QUOTE
from synthsieve_kernels.texts import Bytes, Ints

MARK = ord(";")  # in place of the first comma, to tell a list from what was a string before
_SPACE = ord(" ")


@kernel
def quote_integer_lists(data: Bytes, starts: Ints, ends: Ints, changed: Bytes) -> None:
    """Change each list of two or more whole numbers in place, and set `changed` for the records that had one."""
    for record in range(len(starts)):
        in_string = escaped = False
        opened = comma = -1  # of a list that has held only whole numbers so far
        for at in range(starts[record], ends[record]):
            byte = data[at]
            if in_string:
                in_string = escaped or byte != QUOTE
                escaped = byte == BACKSLASH and not escaped
            elif byte == ord("["):
                opened, comma = at, -1
            elif byte == ord(","):
                comma = at if comma < 0 else comma
            elif not (ord("0") <= byte <= ord("9") or byte == ord("-") or byte <= _SPACE):
                if byte == ord("]") and 0 <= opened < comma:
                    _quote(data, opened, comma, at)
                    changed[record] = 1
                in_string, opened = byte == QUOTE, -1


@step
def _quote(data: Bytes, opened: int, comma: int, closed: int) -> None:
    for at in range(opened, closed):
        data[at] = max(data[at], _SPACE)  # a string may not hold a line end
    data[opened], data[comma], data[closed] = QUOTE, MARK, QUOTE
