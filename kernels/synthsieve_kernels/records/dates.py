"""The dates that start at a run of digits, or at the name of a month just before it.

A date is three *parts*, each a number or a month's name. Marks and words such as "of" or 年 may stand between them.
Its key has only the last two digits of a year since 1900, so that `4/3/71` is `1971-04-03`.
"""

from typing import NamedTuple

from synthsieve_kernels.copies.columns import put_row
from synthsieve_kernels.jit import inlined, step
from synthsieve_kernels.machine import as_int
from synthsieve_kernels.records.atoms import (
    BARE_DATE,
    DATE,
    DATE_TAG,
    DAY_FIRST,
    MONTH_FIRST,
    Atom,
    Months,
    is_digit,
    is_letter,
    word_key,
)
from synthsieve_kernels.texts import Bytes, Ints, decode, text_at

MOST_DATES = 2  # that start at one place
_NAMED = -1  # in place of the digits of a part that is a month's name
_LONGEST_WORD = 24  # bytes of a month's name
_MOST_STEPS = 7  # marks and words between two parts
_LINE_FEED, _SPACE, _COLON, _ZERO = b"\n :0"
_HAN_DIGITS = tuple(map(ord, "〇一二三四五六七八九"))
_HAN_ZEROS, _HAN_TEN = tuple(map(ord, "零○")), ord("十")


class Part(NamedTuple):
    value: int
    digits: int  # 0 if there is no part
    end: int


@inlined
def _is_spelling(byte: int) -> bool:
    """Return whether a byte may be in a month's name or a word of a date."""
    return is_letter(byte) or byte >= 0x80


@step
def _han_digit(point: int) -> int:
    """Return the value of a Chinese numeral from 0 to 10, or -1."""
    for value in range(10):
        if point == _HAN_DIGITS[value]:
            return value
    return 10 if point == _HAN_TEN else 0 if point in _HAN_ZEROS else -1


@step
def _number(data: Bytes, at: int) -> Part:
    """Return the number at data[at], in digits or Chinese numerals. More than nine digits are not read."""
    value, digits = as_int(0), as_int(0)
    while is_digit(data[at]) and digits < 9:
        value, digits, at = 10 * value + data[at] - _ZERO, digits + 1, at + 1
    has_ten = False
    while data[at] >= 0xE0 and digits < 9:
        digit = _han_digit(decode(data, at)[0])
        if digit < 0:
            break
        value = 10 * max(value, 1) if digit == 10 else value + digit if has_ten else 10 * value + digit
        digits, has_ten, at = 2 if has_ten else digits + 1, digit == 10, at + 3
    return Part(value, digits, at)


@step
def _month(data: Bytes, start: int, end: int, months: Months) -> int:
    """Return the month that a word names, 0 for another word of a date, and -1 for any other."""
    key = word_key(data, start, end)
    row = text_at(months.keys, key)
    return as_int(months.numbers[row]) if months.keys[row] == key else -1


@step
def _next_part(data: Bytes, at: int, months: Months) -> tuple[Part, int]:
    """Return the next part, and the one mark before it: 0 if there are more, and 1 if there is a word."""
    mark = 0
    for steps in range(_MOST_STEPS):
        number = _number(data, at)
        if number.digits:
            return number, mark
        if data[at] <= _LINE_FEED or data[at] == _COLON:
            break
        if not _is_spelling(data[at]):
            mark, at = 1 if mark == 1 else 0 if steps else as_int(data[at]), at + 1
            continue
        end = at + 3 if data[at] >= 0xE4 else at  # a Chinese character is a word
        while data[at] < 0xE4 and _is_spelling(data[end]) and end - at < _LONGEST_WORD:
            end += 1
        month = _month(data, at, end, months)
        if month > 0:
            return Part(month, as_int(_NAMED), end), 1
        if month < 0:
            break
        mark, at = 1, end
    return Part(0, 0, at), 0


@step
def _put_date(year: Part, month: int, day: int, date: Atom[int], out: Ints, count: int) -> int:
    is_year = year.digits == 2 or (year.digits == 4 and 1000 <= year.value < 2200)
    if not (is_year and 1 <= month <= 12 and 1 <= day <= 31):
        return count
    in_key = year.value if 100 <= year.value < 1900 else year.value % 100
    key = DATE_TAG | 10_000 * in_key + 100 * month + day
    return put_row(out, count, Atom(key, date.start, date.end, date.kind, year.value, year.digits))


@inlined
def _date(start: int, end: int, kind: int) -> Atom[int]:
    return Atom(0, start, end, as_int(kind), 0, 0)


@step
def put_dates(data: Bytes, start: int, months: Months, out: Ints, count: int) -> int:
    """Write each date whose first number is at data[start], and return the new count. Its `form` is the year."""
    first = _number(data, start)
    if first.digits == 8:
        year, bare = Part(first.value // 10_000, 4, 0), _date(start, first.end, BARE_DATE)
        is_recent = 1900 <= year.value < 2100
        return _put_date(year, first.value // 100 % 100, first.value % 100, bare, out, count) if is_recent else count
    if first.digits != 4 and not (first.digits <= 2 and 1 <= first.value <= 31):
        return count
    second, mark = _next_part(data, first.end, months)
    if not second.digits:
        return count

    if first.digits <= 2 and second.digits != _NAMED:
        name_end = start
        while start - name_end < 2 and data[name_end - 1] > _LINE_FEED and not _is_spelling(data[name_end - 1]):
            name_end -= 1
        name = name_end
        while _is_spelling(data[name - 1]) and name_end - name < _LONGEST_WORD:
            name -= 1
        month = _month(data, name, name_end, months) if name < name_end else 0
        if month > 0:
            return _put_date(second, month, first.value, _date(name, second.end, DATE), out, count)

    third, next_mark = _next_part(data, second.end, months)
    if third.digits <= 0 or second.digits > 2:
        return count
    if mark != 1:  # then the numbers stand alone, with one mark twice, and are no stretch of a longer list
        goes_on = data[third.end] == mark and is_digit(data[third.end + 1])
        goes_back = data[start - 1] == mark and is_digit(data[start - 2])
        is_short = first.digits < 4 and third.digits < 4
        if mark != next_mark or (is_short and (goes_on or goes_back or mark in (0, _SPACE))):
            return count
    date = _date(start, third.end, DATE)
    if first.digits == 4:
        return _put_date(first, second.value, third.value, date, out, count)
    if second.digits == _NAMED:
        return _put_date(third, second.value, first.value, date, out, count)
    count = _put_date(third, second.value, first.value, _date(start, third.end, DAY_FIRST), out, count)
    return _put_date(third, first.value, second.value, _date(start, third.end, MONTH_FIRST), out, count)
