"""Passes that undo an encoding. They lose nothing.

Percent escapes, `\\xHH` and base64 spell bytes. Each byte is written as its Latin-1 character, and `join_utf8`, which
also mends text that was decoded wrongly, makes characters of them.
"""

from synthsieve_kernels.disguises.draft import (
    SPACE,
    Draft,
    finish,
    is_digit,
    is_letter,
    is_space,
    is_space_marker,
    keep,
    point_at,
    replace,
)
from synthsieve_kernels.disguises.lexicon import TABLED_POINTS, UNKNOWN, Lexicon, look_up
from synthsieve_kernels.jit import inlined, step
from synthsieve_kernels.machine import as_int

SHORTEST_BASE64 = 15  # characters, which spell an SSN
_WRAPPED_LINE = 60  # MIME and PEM break base64 after 76 and 64 characters
_BYTES_PER_FAULT = 16  # what base64 spells is text if no more than one byte in so many is out of place
_LOST_BYTE = 0xFFFD  # cp1252 has no character for five of the bytes that continue a UTF-8 sequence


@inlined
def _hex_digit(point: int) -> int:
    if is_digit(point):
        return point - ord("0")
    return (point | 32) - ord("a") + 10 if 0 <= (point | 32) - ord("a") < 6 else -1


@step
def _hex_number(draft: Draft, start: int, digits: int) -> int:
    """Return the number that so many hex digits spell, or -1."""
    number = 0
    for at in range(start, start + digits):
        digit = _hex_digit(point_at(draft, at))
        if digit < 0:
            return -1
        number = number * 16 + digit
    return number


@inlined
def _is_character(point: int) -> bool:
    return 0 < point <= 0x10FFFF and not 0xD800 <= point <= 0xDFFF


@step
def decode_percents(draft: Draft, length: int) -> int:
    at = to = as_int(0)
    while at < length:
        byte = _hex_number(draft, at + 1, as_int(2)) if point_at(draft, at) == ord("%") else 0
        if byte >= 9:  # `%02d` is a format
            at, to = at + 3, replace(draft, to, at, at + 3, byte)
        else:
            at, to = at + 1, keep(draft, to, at)
    return finish(draft, to)


@step
def _read_entity(lexicon: Lexicon, draft: Draft, at: int) -> tuple[int, int]:
    """Return the character of the HTML entity whose `&` is at `at`, or UNKNOWN, and where the entity ends."""
    if point_at(draft, at + 1) != ord("#"):
        point, end = look_up(lexicon, as_int(ord("&")), draft, at + 1, True)
    else:
        base = 16 if point_at(draft, at + 2) | 32 == ord("x") else 10
        point, end = 0, at + 2 + (base == 16)
        while point <= 0x10FFFF and 0 <= _hex_digit(point_at(draft, end)) < base:
            point, end = point * base + _hex_digit(point_at(draft, end)), end + 1
    return (point if _is_character(point) else UNKNOWN), end + (point_at(draft, end) == ord(";"))


@step
def decode_entities(draft: Draft, length: int, lexicon: Lexicon) -> int:
    at = to = as_int(0)
    while at < length:
        point, end = _read_entity(lexicon, draft, at) if point_at(draft, at) == ord("&") else (UNKNOWN, at)
        if point != UNKNOWN:
            at, to = end, replace(draft, to, at, end, point)
        else:
            at, to = at + 1, keep(draft, to, at)
    return finish(draft, to)


@step
def _read_number_escape(draft: Draft, at: int) -> tuple[int, int]:
    """Return the character of the `\\x`, `\\u` or `\\U` escape at `at`, or UNKNOWN, and where it ends."""
    kind = point_at(draft, at + 1)
    digits = 2 if kind == ord("x") else 4 if kind == ord("u") else 8 if kind == ord("U") else 0
    point, end = _hex_number(draft, at + 2, as_int(digits)), at + 2 + digits
    if 0xD800 <= point < 0xDC00 and point_at(draft, end) == ord("\\") and point_at(draft, end + 1) == ord("u"):
        low = _hex_number(draft, end + 2, as_int(4))
        if 0xDC00 <= low <= 0xDFFF:
            return 0x10000 + (point - 0xD800) * 0x400 + low - 0xDC00, end + 6
    return (point if _is_character(point) else UNKNOWN), end


@step
def _read_backslash(lexicon: Lexicon, draft: Draft, at: int) -> tuple[int, int, bool]:
    """Return what the backslash at `at` begins, where that ends, and whether it is LaTeX.

    The first is a character, 0 for nothing, or UNKNOWN. A whole LaTeX command wins over a one-letter escape, so `\\neq`
    is a sign and `\\nThe` a line break.
    """
    following = point_at(draft, at + 1)
    if is_letter(following):
        point, end = _read_number_escape(draft, at)
        if point != UNKNOWN:
            return point, end, False
        point, end = look_up(lexicon, as_int(ord("\\")), draft, at + 1, False)
        if point != UNKNOWN:
            return point, end, True
        return (SPACE, at + 2, False) if following in (ord("n"), ord("r"), ord("t")) else (following, at + 2, True)
    if following in (ord("("), ord(")"), ord("["), ord("]")):
        return 0, at + 2, True
    if following in (ord(","), ord(";"), ord("!"), ord(":")) and not is_space(point_at(draft, at + 2)):
        return 0, at + 2, True  # thin spaces
    return (following if 0 < following < 0x80 else UNKNOWN), at + 2, False


@step
def decode_backslashes(draft: Draft, length: int, lexicon: Lexicon, keep_latex: bool) -> int:
    """Decode the escapes of JSON, Python and Markdown, and LaTeX's commands."""
    at = to = as_int(0)
    while at < length:
        point, end, is_latex = UNKNOWN, at, False
        if point_at(draft, at) == ord("\\"):
            point, end, is_latex = _read_backslash(lexicon, draft, at)
        if point != UNKNOWN and not (is_latex and keep_latex):
            at, to = end, replace(draft, to, at, end, point)
        else:
            at, to = at + 1, keep(draft, to, at)
    return finish(draft, to)


@inlined
def _sextet(point: int) -> int:
    """Return the six bits of a base64 character, in the usual or the URL-safe alphabet, or -1."""
    if is_letter(point):
        return point - ord("A") if point < ord("a") else point - ord("a") + 26
    if is_digit(point):
        return point - ord("0") + 52
    return 62 if point in (ord("+"), ord("-")) else 63 if point in (ord("/"), ord("_")) else -1


@step
def _base64_end(draft: Draft, start: int) -> int:
    """Return where the run of base64 characters from `start` ends. A long line goes on after its line break."""
    end = line_start = start
    while True:
        while _sextet(point_at(draft, end)) >= 0:
            end += 1
        next_line = end + (point_at(draft, end) == ord("\r"))
        if end - line_start < _WRAPPED_LINE or point_at(draft, next_line) != ord("\n"):
            return end
        if _sextet(point_at(draft, next_line + 1)) < 0:
            return end
        end = line_start = next_line + 1


@step
def _spells_text(draft: Draft, start: int, end: int) -> bool:
    """Return whether this base64 spells UTF-8 with no control characters, but for a few faults."""
    bits = held = due = 0  # `due` counts the bytes that a UTF-8 sequence still needs
    faults_left = (end - start) * 3 // 4 // _BYTES_PER_FAULT
    for at in range(start, end):
        sextet = _sextet(point_at(draft, at))
        if sextet < 0:
            continue
        bits, held = (bits << 6 | sextet) & 0xFFFF, held + 6
        if held < 8:
            continue
        held -= 8
        byte = bits >> held & 0xFF
        continues = 0x80 <= byte < 0xC0
        is_control = (byte < SPACE and not is_space(byte)) or byte == 0x7F or byte > 0xF4
        faults_left -= is_control or continues != (due > 0)
        due = max(due - 1, 0) if continues else (byte >= 0xC0) + (byte >= 0xE0) + (byte >= 0xF0)
        if faults_left < 0:
            return False
    return True


@step
def _write_base64(draft: Draft, to: int, start: int, end: int) -> int:
    bits, held, first = 0, 0, start
    for at in range(start, end):
        sextet = _sextet(point_at(draft, at))
        if sextet < 0:
            continue
        bits, held = (bits << 6 | sextet) & 0xFFFF, held + 6
        if held >= 8:
            held -= 8
            is_last = held + 6 * (end - at - 1) < 8
            after = end if is_last else at + 1  # the last byte also takes the bits that are left over
            to, first = replace(draft, to, first, after, bits >> held & 0xFF), after
            if after == end:
                break
    return to


@step
def decode_base64(draft: Draft, length: int) -> int:
    """Decode each run of base64 that spells text. It may have been cut anywhere, so four starts are tried."""
    at = to = as_int(0)
    while at < length:
        end = max(_base64_end(draft, at), at + 1)
        start = end
        for skipped in range(4 if end - at >= SHORTEST_BASE64 else 0):
            if _spells_text(draft, at + skipped, end):
                start = at + skipped
                break
        for plain in range(at, start):
            to = keep(draft, to, plain)
        at = end
        if start < end:
            to = _write_base64(draft, to, start, end)
            at += (point_at(draft, end) == ord("=")) * (1 + (point_at(draft, end + 1) == ord("=")))
    return finish(draft, to)


@inlined
def _as_byte(lexicon: Lexicon, point: int) -> int:
    return as_int(lexicon.bytes[point]) if point < TABLED_POINTS else 0x81 * (point == _LOST_BYTE)


@step
def _read_sequence(lexicon: Lexicon, draft: Draft, at: int) -> tuple[int, int]:
    """Return the character whose UTF-8 bytes show as the characters from `at`, or UNKNOWN, and where they end."""
    lead = _as_byte(lexicon, point_at(draft, at))
    if not 0xC2 <= lead <= 0xF4:
        return UNKNOWN, at
    width = 2 + (lead >= 0xE0) + (lead >= 0xF0)
    point = lead & (0x7F >> width)
    for following in range(at + 1, at + width):
        byte = _as_byte(lexicon, point_at(draft, following))
        if not 0x80 <= byte < 0xC0:
            return UNKNOWN, at
        point = point << 6 | byte & 0x3F
    return (point if _is_character(point) else UNKNOWN), at + width


@step
def join_utf8(draft: Draft, length: int, lexicon: Lexicon) -> int:
    """Mend UTF-8 that shows as Latin-1, as cp1252 or as a tokenizer's bytes, and make spaces of tokenizers' markers."""
    at = to = as_int(0)
    while at < length:
        first = point_at(draft, at)
        point, end = _read_sequence(lexicon, draft, at) if first >= 0xC2 else (UNKNOWN, at)
        if is_space_marker(first):
            point, end = SPACE, at + 1
        if point != UNKNOWN:
            at, to = end, replace(draft, to, at, end, point)
        else:
            at, to = at + 1, keep(draft, to, at)
    return finish(draft, to)
