"""The other readings of suspect stretches: the passes, in their order.

Each round runs the first stage of passes that changes the text, and then looks for signs again, since disguises may be
nested. There are at most _ROUNDS, which keeps the time linear. The outer layer is undone first: spacing or quotes that
cut through escapes go before those, markup goes after them, and spacing that lies under markup goes last.

A tag or a link's target that held a disguise itself is a reading of its own, as neither the stored text nor the rest
would show it.
"""

from typing import NamedTuple

import numpy as np

from synthsieve_kernels.disguises.draft import (
    Draft,
    end_of,
    has_edits,
    load,
    new_draft,
    point_at,
    render,
    spell,
    start_of,
)
from synthsieve_kernels.disguises.escapes import (
    decode_backslashes,
    decode_base64,
    decode_entities,
    decode_percents,
    join_utf8,
)
from synthsieve_kernels.disguises.lexicon import Lexicon
from synthsieve_kernels.disguises.look_alikes import unmix_scripts
from synthsieve_kernels.disguises.markup import close_up_formulas, drop_links, drop_marks, drop_tags
from synthsieve_kernels.disguises.signs import (
    BACKSLASH,
    BASE64,
    ENTITY,
    GAPS,
    JOINED,
    LINK,
    MARKS,
    MISREAD,
    MIXED,
    PERCENT,
    SPACED,
    TAG,
    TOKEN_LIST,
)
from synthsieve_kernels.disguises.spacing import close_up_letters, close_up_words, join_tokens, part_joined_words
from synthsieve_kernels.disguises.suspects import COLUMNS, END, SIGNS, START, TEXT, signs_between
from synthsieve_kernels.jit import kernel, step
from synthsieve_kernels.machine import as_int
from synthsieve_kernels.texts import PADDING, Bytes, Ints, Texts

_ROUNDS = 8
_MOST_BYTES_PER_POINT = 4
_FULL = -1


class Readings(NamedTuple):
    """Reading i is of the stored text of_text[i], from its code point firsts[i] on, code point for code point.

    whole: 1 if it is of all that text.
    """

    texts: Texts
    of_text: Ints
    firsts: Ints
    whole: Bytes


class _Room(NamedTuple):
    """`dropped` takes the tags and links' targets, each ended by a zero, and `spelt` the draft as UTF-8."""

    draft: Draft
    dropped: Draft
    spelt: Bytes
    ascii_counts: Ints


def read_stretches(texts: Texts, stretches: Ints, lexicon: Lexicon, *, keep_markup: bool = False) -> Readings:
    """Return the readings that differ from the stored text, in order. `stretches` are those of `find_suspects`."""
    sizes = stretches[END::COLUMNS] - stretches[START::COLUMNS]
    room, most, count = _MOST_BYTES_PER_POINT * int(sizes.sum()), len(sizes) + int(sizes.sum()) // 256, _FULL
    while count == _FULL:  # only text that is thick with disguised tags needs a second try
        written = Texts(np.empty(2 * room + 2 * PADDING, np.uint8), np.empty(most + 1, np.int64))
        out = Readings(written, np.empty(most, np.int64), np.empty(most, np.int64), np.empty(most, np.uint8))
        count = _read(texts, stretches, int(sizes.max(initial=0)), lexicon, keep_markup, out)
        room, most = 2 * room, 32 * most
    data, offsets = written.data, written.offsets[: count + 1]
    data[:PADDING] = data[offsets[-1] : offsets[-1] + PADDING] = 0
    read = Texts(data[: offsets[-1] + PADDING], offsets)
    return Readings(read, out.of_text[:count], out.firsts[:count], out.whole[:count])


@step
def _undo_escapes(draft: Draft, length: int, found: int, lexicon: Lexicon, keep_markup: bool) -> int:
    if found & MISREAD:
        length = join_utf8(draft, length, lexicon)
    if found & PERCENT:
        length = decode_percents(draft, length)
    if found & ENTITY:
        length = decode_entities(draft, length, lexicon)
    if found & BACKSLASH:
        length = decode_backslashes(draft, length, lexicon, keep_markup)
    if found & TOKEN_LIST:  # the list's own escapes are undone now, and those that are left are cut up by its quotes
        length = join_tokens(draft, length)
    return length


@step
def _undo_spelling(draft: Draft, length: int, found: int, lexicon: Lexicon) -> int:
    """These passes go by the look of the text, which escapes would spoil."""
    if found & BASE64:
        length = decode_base64(draft, length)
    if found & MIXED:
        length = unmix_scripts(draft, length, lexicon)
    return length


@step
def _undo_markup(room: _Room, length: int, dropped: int, found: int, lexicon: Lexicon) -> tuple[int, int]:
    draft = room.draft
    if found & TAG:
        length, dropped = drop_tags(draft, length, lexicon, room.dropped, dropped)
    if found & LINK:
        length, dropped = drop_links(draft, length, room.dropped, dropped)
    if found & JOINED:
        part_joined_words(draft, length, room.ascii_counts)
    if found & MARKS:
        length = close_up_formulas(draft, drop_marks(draft, length))
    return length, dropped


@step
def _undo_spacing(draft: Draft, length: int, found: int) -> int:
    """Letters go first: once the Chinese ones are closed up, too few Latin ones may be left in a row."""
    if found & SPACED:
        length = close_up_letters(draft, length, False)
    if found & GAPS:
        length = close_up_words(draft, length)
    return length


@step
def _undo_all(room: _Room, length: int, found: int, lexicon: Lexicon, keep_markup: bool) -> tuple[int, int]:
    """Return the length of the decoded draft, and that of `room.dropped`."""
    draft, dropped, ever_found = room.draft, as_int(0), found
    kept = (TAG | LINK | MARKS | GAPS) * keep_markup  # gaps may be the line breaks between sentences
    formulas = 0
    for _ in range(_ROUNDS):
        edits = draft.edits[0]
        formulas |= MARKS * (found & BACKSLASH != 0)  # LaTeX's braces need not be dense once its commands are gone
        if found & SPACED:
            length = close_up_letters(draft, length, True)
        if draft.edits[0] == edits:
            length = _undo_escapes(draft, length, found, lexicon, keep_markup)
        if draft.edits[0] == edits:
            length = _undo_spelling(draft, length, found, lexicon)
        if draft.edits[0] == edits:
            length, dropped = _undo_markup(room, length, dropped, (found | formulas) & ~kept, lexicon)
            formulas = 0
        if draft.edits[0] == edits:
            length = _undo_spacing(draft, length, found & ~kept)
        if draft.edits[0] == edits:
            break
        found = signs_between(room.spelt, as_int(0), spell(draft, length, room.spelt))
        ever_found |= found
    if ever_found & JOINED:
        part_joined_words(room.dropped, dropped, room.ascii_counts)
    return length, dropped


@step
def count_points(data: Bytes, start: int, end: int) -> int:
    """Return how many code points start in data[start:end]."""
    count, chosen = 0, data[start:end]
    for at in range(len(chosen)):
        count += chosen[at] & 0xC0 != 0x80
    return count


@step
def _append(out: Readings, count: int, draft: Draft, start: int, end: int, source: tuple[int, int, bool]) -> int:
    """Write these characters as reading number `count`, and return the new count, or _FULL if there is no room.

    `source` is the stretch's text, its first code point, and whether this is all of that text.
    """
    if count == _FULL or start == end:
        return count
    size = _MOST_BYTES_PER_POINT * (end_of(draft, end - 1) - start_of(draft, start))
    if count == len(out.of_text) or out.texts.offsets[count] + size + PADDING > len(out.texts.data):
        return _FULL
    text, first, whole = source
    out.texts.offsets[count + 1] = render(draft, start, end, out.texts.data, out.texts.offsets[count])
    out.of_text[count], out.firsts[count], out.whole[count] = text, first + start_of(draft, start), whole
    return count + 1


@step
def _append_dropped(out: Readings, count: int, dropped: Draft, length: int, text: int, first: int) -> int:
    start = as_int(0)
    for at in range(length):
        if point_at(dropped, at) == 0:
            if has_edits(dropped, start, at):
                count = _append(out, count, dropped, start, at, (text, first, False))
            start = at + 1
    return count


@kernel
def _read(texts: Texts, stretches: Ints, longest: int, lexicon: Lexicon, keep_markup: bool, out: Readings) -> int:
    spelt = np.zeros(_MOST_BYTES_PER_POINT * longest + PADDING, np.uint8)
    # Each character is dropped once at most, and each dropped piece of ten or more gains a zero.
    room = _Room(new_draft(longest), new_draft(longest + longest // 8), spelt, np.empty(0x80, np.int64))
    count, out.texts.offsets[0] = as_int(0), PADDING
    counted_text, counted_to, first = -1, 0, 0  # how far the code points of a text have been counted
    for row in range(0, len(stretches), COLUMNS):
        text, start, end = stretches[row + TEXT], stretches[row + START], stretches[row + END]
        if text != counted_text:
            counted_text, counted_to, first = text, texts.offsets[text], 0
        first += count_points(texts.data, counted_to, start) - count_points(texts.data, start, counted_to)
        counted_to = start
        whole = start == texts.offsets[text] and end == texts.offsets[text + 1]

        length = load(room.draft, texts.data, start, end)
        length, dropped = _undo_all(room, length, stretches[row + SIGNS], lexicon, keep_markup)
        if room.draft.edits[0]:
            count = _append(out, count, room.draft, as_int(0), length, (text, first, whole))
            count = _append_dropped(out, count, room.dropped, dropped, text, first)
    return count
