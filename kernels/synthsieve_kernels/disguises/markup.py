"""Passes that drop what a browser, Markdown or LaTeX would not show."""

from synthsieve_kernels.disguises.draft import (
    SPACE,
    Draft,
    finish,
    is_digit,
    is_letter,
    is_space,
    is_wordlike,
    keep,
    last_written,
    point_at,
    replace,
)
from synthsieve_kernels.disguises.lexicon import Lexicon, look_up
from synthsieve_kernels.jit import inlined, step
from synthsieve_kernels.machine import as_int

_ROOT = 0x221A
_SHORTEST_KEPT = 10  # characters of a tag or a link's target: its brackets and the shortest identifier


@step
def _find(draft: Draft, start: int, wanted: int, stop: int) -> int:
    """Return where `wanted` next stands, or -1 if `stop` or the end comes first. So no character is searched twice."""
    at = start
    while point_at(draft, at) not in (wanted, stop, 0):
        at += 1
    return at if point_at(draft, at) == wanted else -1


@step
def _set_aside(draft: Draft, start: int, end: int, dropped: Draft, used: int) -> int:
    """Append this markup and a zero to dropped[:used], and return the new `used`. Short markup can hide nothing."""
    if end - start < _SHORTEST_KEPT:
        return used
    for at in range(start, end):
        dropped.cells[used + at - start] = draft.cells[at]
    return finish(dropped, used + end - start) + 1


@step
def _read_tag(lexicon: Lexicon, draft: Draft, at: int) -> tuple[int, int]:
    """Return a space for the tag at `at` if it breaks the line and else 0, and where it ends, or `at` if it is none."""
    name = at + 1 + (point_at(draft, at + 1) == ord("/"))
    if not is_letter(point_at(draft, name)) and point_at(draft, name) != ord("!"):
        return 0, at
    meaning, _ = look_up(lexicon, as_int(ord("<")), draft, name, True)
    return max(meaning, 0), max(_find(draft, name, as_int(ord(">")), as_int(ord("<"))) + 1, at)


@step
def drop_tags(draft: Draft, length: int, lexicon: Lexicon, dropped: Draft, used: int) -> tuple[int, int]:
    """Return the new length, and how much of `dropped` is used now that it has the tags."""
    at = to = as_int(0)
    while at < length:
        point, end = _read_tag(lexicon, draft, at) if point_at(draft, at) == ord("<") else (0, at)
        if end > at:
            used = _set_aside(draft, at, end, dropped, used)
            at, to = end, replace(draft, to, at, at + 1, point)
        else:
            at, to = at + 1, keep(draft, to, at)
    return finish(draft, to), used


@step
def _link_target_end(draft: Draft, at: int) -> int:
    """Return where the `](target)` at `at` ends, or -1 if there is none."""
    if at < 0 or point_at(draft, at) != ord("]") or point_at(draft, at + 1) != ord("("):
        return -1
    close = _find(draft, at + 2, as_int(ord(")")), as_int(ord("]")))
    return close + 1 if close >= 0 else -1


@step
def drop_links(draft: Draft, length: int, dropped: Draft, used: int) -> tuple[int, int]:
    """Leave the words of each Markdown link. Returns as `drop_tags` does."""
    at = to = as_int(0)
    while at < length:
        end = _link_target_end(draft, at)
        if point_at(draft, at) == ord("["):
            close = _find(draft, at + 1, as_int(ord("]")), as_int(ord("[")))
            end = at + 1 if _link_target_end(draft, close) >= 0 else -1
        if end >= 0:
            used = _set_aside(draft, at, end, dropped, used)
            at, to = end, replace(draft, to, at, end, as_int(0))
        else:
            at, to = at + 1, keep(draft, to, at)
    return finish(draft, to), used


@inlined
def _is_markup_underscore(draft: Draft, to: int, following: int) -> bool:
    """Return whether an underscore marks emphasis or a subscript, and is no part of a name such as `ACC_2229`."""
    before = last_written(draft, to)
    if not is_wordlike(before) or not (is_wordlike(following) or following == ord("{")):
        return True
    is_variable = not is_wordlike(last_written(draft, to - 1))
    return following == ord("{") or (is_variable and is_digit(following))


@step
def drop_marks(draft: Draft, length: int) -> int:
    """Drop the marks of emphasis and of formulas. `\\frac{a}{b}` is then `a/b`, and `\\sqrt{a}` is `√(a)`."""
    at = to = as_int(0)
    roots = 0  # a bit for each open brace, which is set if it follows a root
    while at < length:
        point, following = point_at(draft, at), point_at(draft, at + 1)
        shown, end = point, at + 1
        if point == ord("{"):
            roots = roots << 1 | (last_written(draft, to) == _ROOT)
            shown = ord("(") * (roots & 1)
        elif point == ord("}") and following == ord("{"):
            shown, end, roots = ord("/"), at + 2, roots & ~1
        elif point == ord("}"):
            shown, roots = ord(")") * (roots & 1), roots >> 1
        elif point in (ord("*"), ord("`"), ord("$"), ord("^"), ord("~")) or (
            point == ord("_") and _is_markup_underscore(draft, to, following)
        ):
            shown = 0
        to = keep(draft, to, at) if shown == point else replace(draft, to, at, end, as_int(shown))
        at = end
    return finish(draft, to)


@inlined
def _is_operator(point: int) -> bool:
    if point < 0x80:
        return point in (ord("="), ord("+"), ord("<"), ord(">"), ord("/"))
    return point in (0xB1, 0xB7, 0xD7, 0xF7) or 0x2190 <= point < 0x2300  # arrows and mathematical operators


@inlined
def _is_operand(near: int, far: int) -> bool:
    """Return whether the word whose nearest characters these are is a number, a variable or a bracket."""
    return is_digit(near) or near in (ord("("), ord(")"), _ROOT) or (is_letter(near) and not is_letter(far))


@step
def close_up_formulas(draft: Draft, length: int) -> int:
    """Drop the spaces around operators, and inside brackets. A dash between two words is no operator."""
    at = to = as_int(0)
    while at < length:
        end = at
        while point_at(draft, end) == SPACE:
            end += 1
        if end == at:
            at, to = at + 1, keep(draft, to, at)
            continue
        before, after = last_written(draft, to), point_at(draft, end)
        is_minus = (after == ord("-") and _is_operand(before, last_written(draft, to - 1))) or (
            before == ord("-") and _is_operand(after, point_at(draft, end + 1))
        )
        in_brackets = before == ord("(") or after == ord(")")
        before_stop = after in (ord(","), ord("."), ord("?")) and (
            is_space(point_at(draft, end + 1)) or end + 1 == length
        )
        if is_minus or in_brackets or before_stop or _is_operator(before) or _is_operator(after):
            to = replace(draft, to, at, end, as_int(0))
        else:
            for space in range(at, end):  # in spaced-out text, only its width shows that a gap parts two words
                to = keep(draft, to, space)
        at = end
    return finish(draft, to)
