"""The numbers that start at a run of digits.

Runs that separators join are a *chain*, such as `+1 (312) 351-1931` or `4,803.45`. Its first few runs may be one whole
number, with or without a country code, or an amount with decimals. Folded data has a line feed or a zero after each
string, so no reading leaves its string.
"""

import numpy as np

from synthsieve_kernels.copies.columns import put_row
from synthsieve_kernels.jit import inlined, step
from synthsieve_kernels.machine import as_int
from synthsieve_kernels.records.atoms import (
    AMOUNT_SCALE,
    AMOUNT_TAG,
    DECIMAL,
    DIGITS_TAG,
    LARGEST_AMOUNT,
    LOOSE,
    PADDED_TAG,
    PAYLOAD,
    WHOLE,
    Atom,
    is_digit,
)
from synthsieve_kernels.texts import Bytes, Ints

MOST_RUNS = 9  # of one number: an IBAN has that many groups
MOST_NUMBERS = 3 * MOST_RUNS  # readings that start at one run: a whole number, one more of it and a decimal for each
_MOST_DIGITS = 34
_LEAST_JOINED = 6  # digits of a number in groups, unless those are thousands
_LEAST_LOOSE = 9
_LEAST_UNPADDED = 100_000  # a smaller number is known only with its leading zeros
_PHONE_DIGITS = (11, 15)  # with the country code
_SPACE, _COMMA, _DOT, _PLUS, _APOSTROPHE, _ZERO = b" ,.+'0"
_DASH, _SLASH, _OPEN, _CLOSE = b"-/()"

# The country codes of two digits, by E.164. 1 and 7 have one, and all others three.
_TWO_DIGITS = "20 27 30 31 32 33 34 36 39 40 41 43 44 45 46 47 48 49 51 52 53 54 55 56 57 58 60 61 62 63 64 65 66"
_CODE_LENGTHS = np.full(100, 3, np.uint8)
_CODE_LENGTHS[[*map(int, f"{_TWO_DIGITS} 81 82 84 86 90 91 92 93 94 95 98".split())]] = 2
_CODE_LENGTHS[10:20] = _CODE_LENGTHS[70:80] = 1


@inlined
def run_end(data: Bytes, at: int) -> int:
    while is_digit(data[at]):
        at += 1
    return at


@inlined
def _is_spacer(byte: int) -> bool:
    return byte in (_SPACE, _DASH, _OPEN, _CLOSE)


@step
def _separator(data: Bytes, at: int, direction: int) -> tuple[int, int]:
    """Return the separator that joins data[at] to a further run, forwards or backwards, and its bytes; or 0 and 0."""
    byte = as_int(data[at])
    if byte in (_COMMA, _DOT, _SLASH, _APOSTROPHE):
        return (byte, 1) if is_digit(data[at + direction]) else (0, 0)
    length = total = 0
    while length < 3 and _is_spacer(data[at + direction * length]):
        total, length = total + data[at + direction * length], length + 1
    return (total + 256 * (length - 1), length) if length and is_digit(data[at + direction * length]) else (0, 0)


@step
def _value(data: Bytes, start: int, end: int, skipped: int) -> int:
    """Return the number that the digits of data[start:end] spell after the first few, modulo 2 ** 60."""
    value = 0
    for at in range(start, end):
        if is_digit(data[at]):
            skipped -= 1
            if skipped < 0:
                value = (10 * value + data[at] - _ZERO) & PAYLOAD
    return value


@inlined
def _whole_key(value: int) -> int:
    return AMOUNT_TAG | as_int(value * AMOUNT_SCALE) if value < LARGEST_AMOUNT else DIGITS_TAG | value


@inlined
def _amount_key(amount: float) -> int:
    """Return one key for all numbers that are the same in float32."""
    if amount >= LARGEST_AMOUNT:
        return DIGITS_TAG | as_int(min(amount, 1e18)) & PAYLOAD
    return AMOUNT_TAG | as_int(np.float64(np.float32(amount)) * AMOUNT_SCALE)


@step
def _decimal(data: Bytes, start: int, point: int, end: int) -> float:
    amount, unit = float(_value(data, start, point, 0)), 1.0
    for at in range(point + 1, end):
        unit /= 10
        amount += unit * (data[at] - _ZERO)
    return amount


@step
def _put_whole(data: Bytes, number: Atom[int], out: Ints, count: int) -> int:
    """Write a whole number, and its other reading if it has one. The one that a reference means comes last."""
    _, start, end, kind, form, digits = number
    value = _value(data, start, end, 0)
    count = put_row(out, count, Atom(_whole_key(value), start, end, kind, form, digits))
    if data[start] == _ZERO and value < _LEAST_UNPADDED and digits >= 5:
        return put_row(out, count, Atom(PADDED_TAG | digits << 32 | value, start, end, kind, form, digits))

    zeros = 2 * (data[start] == _ZERO and data[start + 1] == _ZERO and form != 0)
    is_marked = (
        data[start - 1] == _PLUS or zeros > 0 or (data[start] == _ZERO + 1 and form == 1 << 10 | 1 << 7 | 1 << 4)
    )
    if not _PHONE_DIGITS[0] - is_marked <= digits - zeros <= _PHONE_DIGITS[1]:
        return count
    skipped = zeros + _CODE_LENGTHS[value // 10 ** (digits - zeros - 2)]
    left = digits - skipped
    if not is_marked and left < _PHONE_DIGITS[0] - 1:
        return count
    key, groups = _whole_key(_value(data, start, end, skipped)), form & (1 << left) - 1
    return put_row(out, count, Atom(key, start, end, kind if is_marked else as_int(LOOSE), groups, left))


@step
def put_numbers(data: Bytes, start: int, is_date: bool, out: Ints, count: int) -> int:
    """Write each number that starts with the run of digits at data[start], shortest first. Return the new count.

    The groups of a date are not joined.
    """
    before, _ = _separator(data, start - 1, -1)
    if before == _DOT:  # these are decimals, or the rest of a number that was read
        return count
    end = run_end(data, start)
    digits, form, first_separator, separator, point = end - start, 0, 0, 0, 0
    in_thousands = digits <= 3 and data[start] != _ZERO  # all runs before the latest are
    has_decimals = False
    for runs in range(1, MOST_RUNS + 1):
        if digits > _MOST_DIGITS:
            break
        after, length = _separator(data, end, 1)
        if runs == 1:
            count = _put_whole(data, Atom(0, start, end, as_int(WHOLE), form, digits), out, count)
        else:
            is_point = separator in (_DOT, _COMMA) and (runs == 2 or separator != first_separator)
            is_amount = is_point and (runs == 2 or in_thousands)
            in_thousands = in_thousands and end - point == 4 and separator == first_separator
            has_decimals = has_decimals or (is_point and not in_thousands) or separator == _COMMA
            is_grouped = digits >= (_LEAST_LOOSE if is_date else _LEAST_JOINED) and (
                not has_decimals or (separator == _DOT and not is_point)
            )
            is_loose = before == first_separator or after == separator
            if (in_thousands or is_grouped) and (not is_loose or digits >= _LEAST_LOOSE or separator == _COMMA):
                count = _put_whole(data, Atom(0, start, end, LOOSE if is_loose else WHOLE, form, digits), out, count)
            if is_amount and not (separator == _COMMA and in_thousands) and not (is_loose and separator == _DOT):
                key = _amount_key(_decimal(data, start, point, end))
                count = put_row(out, count, Atom(key, start, end, as_int(DECIMAL), end - point - 1, digits))
        if not after or (separator == _COMMA and not in_thousands):
            break
        separator, first_separator, point = after, first_separator or after, end
        end = run_end(data, point + length)
        added = end - point - length
        digits, form = digits + added, (form | 1) << min(added, _MOST_DIGITS)
    return count
