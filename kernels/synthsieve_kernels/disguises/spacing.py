"""Passes that mend the gaps between words and letters."""

from synthsieve_kernels.disguises.draft import (
    SPACE,
    Draft,
    finish,
    has_edits,
    is_digit,
    is_space,
    is_space_marker,
    is_wordlike,
    keep,
    last_written,
    point_at,
    replace,
)
from synthsieve_kernels.jit import inlined, step
from synthsieve_kernels.machine import as_int
from synthsieve_kernels.texts import Ints

# How many of each must stand in a row. Ordinary text has fewer, and the ratio absorbs them.
SPACED_LETTERS, LISTED_TOKENS, JOINED_WORDS = 8, 4, 5
_SINGLES_PER_CLOSE_MARK = 4  # where marks that touch a neighbour are rarer than this, they were spaced out too
_LONGEST_VALUE = 100  # characters; a longer run is a passage
_LONGEST_MEAN_WORD = 16  # of words that a separator joins


@step
def _spaced_run(draft: Draft, start: int, outermost_only: bool) -> tuple[int, bool]:
    """Return where the run of one-character words from `start` ends, and whether it is spaced-out text.

    A row of digits is a table's, and no number.
    """
    at, end, singles, digits, lone_marks, close_marks = start, start, 0, 0, 0, 0
    while is_wordlike(point_at(draft, at)) and not is_wordlike(point_at(draft, at + 1)):
        singles, digits, end = singles + 1, digits + is_digit(point_at(draft, at)), at + 1
        at = end
        while point_at(draft, at) != 0 and not is_wordlike(point_at(draft, at)):
            if not is_space(point_at(draft, at)):
                is_lone = is_space(point_at(draft, at - 1)) and is_space(point_at(draft, at + 1))
                lone_marks, close_marks = lone_marks + is_lone, close_marks + (not is_lone)
            at += 1
    if outermost_only and _SINGLES_PER_CLOSE_MARK * close_marks > singles:
        return end, False
    return end, singles >= SPACED_LETTERS and 3 * digits < 2 * (singles + lone_marks)


@step
def close_up_letters(draft: Draft, length: int, outermost_only: bool) -> int:
    """Drop the gaps within `s p a c e d - o u t` or `s-p-e-l-t` words. A wider gap is halved, as it parts two words.

    The spacing is outermost where the marks are spaced out too, so that any escapes and markup lie under it.
    """
    at = to = as_int(0)
    while at < length:
        starts_word = not is_wordlike(last_written(draft, to))
        end, is_spaced = _spaced_run(draft, at, outermost_only) if starts_word else (at, False)
        before, is_gap = 0, False
        for inside in range(at, max(end, at + 1)):
            point, after = point_at(draft, inside), point_at(draft, inside + 1)
            between_letters = is_wordlike(before) and is_wordlike(after) and not is_wordlike(point)
            is_gap = is_spaced and (between_letters or (is_space(point) and not is_gap))
            to = replace(draft, to, inside, inside + 1, as_int(0)) if is_gap else keep(draft, to, inside)
            before = point
        at = max(end, at + 1)
    return finish(draft, to)


@inlined
def _is_curly_quote(point: int) -> bool:
    return 0x2018 <= point <= 0x201D


@inlined
def _is_quote(point: int) -> bool:
    return point in (ord("'"), ord('"')) or _is_curly_quote(point)


@step
def _token_gap_end(draft: Draft, at: int) -> int:
    """Return where the `', '`, `',+'` or `' '` between two quoted tokens ends, or `at` if none starts there."""
    if not _is_quote(point_at(draft, at)):
        return at
    end = at + 1
    if point_at(draft, end) == ord(","):
        end += 1 + (point_at(draft, end + 1) in (ord("_"), ord("+")))
    while is_space(point_at(draft, end)):
        end += 1
    return end + 1 if end > at + 1 and _is_quote(point_at(draft, end)) else at


@inlined
def _binds(point: int) -> bool:
    """Return whether a token that is this one character stands close to both its neighbours."""
    return point in (ord("-"), ord("@"), ord("/"), ord("_"), ord("'"))


@step
def join_tokens(draft: Draft, length: int) -> int:
    """Make text of a list of tokens. If any token brings its own space, none is added."""
    at, gaps, is_marked = as_int(0), 0, False
    while at < length:
        end = _token_gap_end(draft, at)
        opens_list = point_at(draft, at) == ord("[") and _is_quote(point_at(draft, at + 1))
        if end > at or opens_list:
            first = point_at(draft, max(end, at + 2))
            is_marked |= first == SPACE or is_space_marker(first)
        at, gaps = max(end, at + 1), gaps + (end > at)
    if gaps < LISTED_TOKENS:
        return length
    at = to = as_int(0)
    while at < length:
        end = _token_gap_end(draft, at)
        if end == at:
            at, to = at + 1, keep(draft, to, at)
            continue
        first = point_at(draft, end)
        is_mark = first < 0x80 and not is_wordlike(first) and first not in (ord("("), ord("#"), ord("$"))
        is_close = is_marked or is_mark or _binds(last_written(draft, to))
        at, to = end, replace(draft, to, at, end, as_int(0 if is_close else SPACE))
    return finish(draft, to)


@step
def _commonest_separator(draft: Draft, start: int, end: int, counts: Ints) -> tuple[int, int]:
    """Return the ASCII mark that most often comes before a word in this stretch, and how often."""
    for mark in range(len(counts)):
        counts[mark] = 0
    best = 0
    for at in range(start, end):
        point = point_at(draft, at)
        if not is_wordlike(point) and point < len(counts) and is_wordlike(point_at(draft, at + 1)):
            counts[point] += 1
            best = point if counts[point] > counts[best] else best
    return best, counts[best]


@step
def _joining_mark(draft: Draft, start: int, end: int, counts: Ints) -> int:
    """Return the mark that joins the words of this run, or 0. An escaped address or code keeps its dots and dashes."""
    if end - start <= 4 * JOINED_WORDS:
        return 0
    mark, count = _commonest_separator(draft, start, end, counts)
    may_be_value = end - start < _LONGEST_VALUE and mark in (ord("."), ord("-"), ord("_"))
    if count < max(JOINED_WORDS, (end - start) // _LONGEST_MEAN_WORD) or (
        may_be_value and has_edits(draft, start, end)
    ):
        return 0
    return mark


@step
def part_joined_words(draft: Draft, length: int, counts: Ints) -> None:
    """Make spaces of the mark that joins `the_words_of_a_long_run`. `counts` is room for one number per ASCII code."""
    start = as_int(0)
    while start < length:
        end = start
        while point_at(draft, end) != 0 and not is_space(point_at(draft, end)):
            end += 1
        mark = _joining_mark(draft, start, end, counts)
        for at in range(start, end if mark else start):
            in_number = is_digit(last_written(draft, at)) and is_digit(point_at(draft, at + 1))
            if point_at(draft, at) == mark and not (in_number and mark == ord(".")):
                replace(draft, at, at, at + 1, as_int(SPACE))
        start = end + 1


@inlined
def _is_unspaced(point: int) -> bool:
    """Return whether this is Chinese, Japanese or Thai, or punctuation of theirs. Korean is written with spaces."""
    is_wide = 0x3001 <= point < 0xA000 or 0xFF00 <= point < 0xFFA0 or point >= 0x20000
    return is_wide or 0xE00 <= point < 0xF00 or _is_curly_quote(point)


@step
def close_up_words(draft: Draft, length: int) -> int:
    """Drop the spaces in scripts that have none, and WordPiece's ` ##` within a word."""
    at = to = as_int(0)
    while at < length:
        end = at
        while is_space(point_at(draft, end)):
            end += 1
        is_piece = (
            end > at
            and point_at(draft, end) == point_at(draft, end + 1) == ord("#")
            and is_wordlike(point_at(draft, end + 2))
        )
        if is_piece or (end > at and _is_unspaced(last_written(draft, to)) and _is_unspaced(point_at(draft, end))):
            at, to = end + 2 * is_piece, replace(draft, to, at, end, as_int(0))
        else:
            at, to = max(end, at + 1), keep(draft, to, at)
    return finish(draft, to)
