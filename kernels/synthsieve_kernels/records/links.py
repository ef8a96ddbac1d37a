"""Weighing the rows that an anchor names against the atoms around it.

A *run* is some atoms of one value that stand in a row in the text. Going out from the anchor, a run counts if its bits
pay for the gap that leads to it. Two other explanations must then be outweighed:

- *A stranger:* the text is about someone like those in the reference. Against that count the values' bits among the
  reference's records, less what they foretell of each other, and less the bits that it takes to pick one row.
- *Ordinary text:* the same with their bits in ordinary text, less also the many places where chance can strike.

The *surplus* is the lesser of the two. A stranger reaches s with a chance of about 2^-s, and a billion tokens of
ordinary text reach SURPLUS about once.
"""

import math
from typing import Generic, NamedTuple

import numpy as np

from synthsieve_kernels.copies.columns import Cell, put_row
from synthsieve_kernels.jit import inlined, kernel, step
from synthsieve_kernels.machine import as_int, prefetch
from synthsieve_kernels.records.atoms import (
    AMOUNT_SCALE,
    AMOUNT_TAG,
    CHARACTER,
    DECIMAL,
    PAYLOAD,
    WHOLE,
    WORD,
    atom_at,
    mixed,
)
from synthsieve_kernels.records.book import (
    ADDRESSES,
    ALONE,
    AMOUNTS,
    CODES,
    FOLLOWING,
    NAMES,
    ORDINARY,
    ORDINARY_FOLLOWING,
    STEPS_PER_BIT,
    Anchors,
    Book,
    Floats,
)
from synthsieve_kernels.texts import Ints, text_at, with_room

REACH = 2048  # bytes from an anchor within which values count
MOST_ATOMS = 512  # of a row
PLACES_BITS = 30.0  # a billion tokens
SURPLUS = 7.0  # from which values single a record out: at the very worst, 1 stranger in 128 reaches it

_REACH_ATOMS = 192
_ROUNDED_ATOMS = 48  # the reach for a rounded amount, which no key finds
_SLOTS = 1024  # of the table of nearby atoms
_FETCHED_HITS = 16  # whose rows are read ahead together
_RUN_GAP = 4  # bytes between two atoms of a run
_NEAR = 160  # bytes within which other numbers show that more could have agreed
_WORD_BYTES = 6
_LEAST_RIVAL = 4  # bytes of such a number
_DIGIT_BITS = math.log2(10)
INITIAL_BITS, INITIAL_ORDINARY_BITS = 4.0, 9.0

# Set by trial on made-up patients in English and Chinese, from 2,000 to a million; `bench/accuracy.py people`.
_GAP_ATOMS = 8  # a gap of so many known atoms costs two bits
_STRONG = 8.0  # bits; a fact with fewer counts half, since some such fact agrees by chance in any long text
_PART_BITS = 4.0  # that it takes to say which part of a value agrees; each word of a name is a part that people use
_UNNAMED_BITS = 5.0  # that it takes to say which facts agree, unless a name or a code has another strong one
_LEAST_FACT = 2.0  # bits from which a fact is company for another
_MOST_OF_AN_ITEM = 0.75  # of a row's bits, which must agree if none of those is about a person


class Run(NamedTuple, Generic[Cell]):
    """A span of the text that agrees with a value, found from the anchor that is row `hit` of the hits."""

    hit: Cell
    value: Cell
    start: Cell
    end: Cell


RUN = len(Run._fields)


class Room(NamedTuple):
    """Working memory. The atoms near the anchor are chained by their keys' slots, the latest first."""

    latest: Ints  # for each slot
    earlier: Ints  # for each atom, the one before it in its slot
    ranks: Ints  # for each atom, how many before it do not overlap each other
    used: Ints  # for each atom, the number of the last weighing that took it
    firsts: Ints  # for each run, in the text's order: its first atom,
    lasts: Ints  # its last,
    values: Ints  # its value, or -1 once it is given up,
    bits: Floats  # its bits in the reference,
    ordinary: Floats  # and in ordinary text
    of_columns: Floats
    of_groups: Floats


class Window(NamedTuple):
    """The atoms from `low` up to `high` are within reach of the atom `anchor`. `weighing` numbers the rows weighed."""

    low: int
    high: int
    anchor: int
    weighing: int


@inlined
def _slot(key: int) -> int:
    return as_int(mixed(key) >> np.uint64(54))


@inlined
def _rarity(book: Book, atom: int, which: int) -> float:
    return float(book.rarities[atom, which] / STEPS_PER_BIT)


@step
def _follow(book: Book, atom: int, end: int, atoms: Ints, at: int, window: Window) -> tuple[int, int]:
    """Return how many of a value's atoms up to `end` stand in a row from atoms[at] on, and the text's last of them."""
    length, last = 1, at
    for following in range(at + 1, window.high):
        word = atom_at(atoms, following)
        if atom + length == end or word.start - atom_at(atoms, last).end > _RUN_GAP:
            break
        if word.kind <= CHARACTER:
            is_short = word.key == book.short_keys[book.short_forms[atom + length]] and word.end - word.start > 1
            if word.key != book.keys[atom + length] and not is_short:
                break
            length, last = length + 1, following
    return length, last


@step
def _longest_run(
    book: Book, key: int, atom: int, end: int, atoms: Ints, window: Window, room: Room
) -> tuple[int, int, int]:
    """Return the length, first and last atom of the longest run that starts with `key`; the nearest if several."""
    longest, first, last = 0, -1, -1
    at = room.latest[_slot(key)]
    while at >= window.low:
        if at < window.high and atom_at(atoms, at).key == key and room.used[at] != window.weighing:
            length, reached = _follow(book, atom, end, atoms, at, window)
            if length > longest or (length == longest and abs(at - window.anchor) < abs(first - window.anchor)):
                longest, first, last = length, at, reached
        at = room.earlier[at]
    return longest, first, last


@step
def _use_repeats(key: int, atoms: Ints, window: Window, room: Room) -> None:
    """Take every nearby atom with this key, since a word that several names of a row share says no more again."""
    at = room.latest[_slot(key)]
    while at >= window.low:
        if atom_at(atoms, at).key == key:
            room.used[at] = window.weighing
        at = room.earlier[at]


@step
def _rounded(key: int, atoms: Ints, window: Window, room: Room) -> tuple[int, float]:
    """Return the atom that is this amount rounded, with the most digits, and its bits; or -1."""
    amount, best, most = (key & PAYLOAD) / AMOUNT_SCALE, -1, 2
    for at in range(max(window.low, window.anchor - _ROUNDED_ATOMS), min(window.high, window.anchor + _ROUNDED_ATOMS)):
        number = atom_at(atoms, at)
        if number.key & ~PAYLOAD == AMOUNT_TAG and number.digits > most and room.used[at] != window.weighing:
            unit = 10.0**-number.form if number.kind == DECIMAL else 1.0
            if abs((number.key & PAYLOAD) / AMOUNT_SCALE - amount) <= 0.501 * unit and amount >= 100 * unit:
                best, most = at, number.digits
    return best, _DIGIT_BITS * most - 1


@step
def _add_run(room: Room, count: int, first: int, last: int, value: int, bits: float, ordinary: float) -> int:
    place = count
    while place and room.firsts[place - 1] > first:
        room.firsts[place], room.lasts[place] = room.firsts[place - 1], room.lasts[place - 1]
        room.values[place], room.bits[place] = room.values[place - 1], room.bits[place - 1]
        room.ordinary[place], place = room.ordinary[place - 1], place - 1
    room.firsts[place], room.lasts[place], room.values[place] = first, last, value
    room.bits[place], room.ordinary[place] = bits, ordinary
    return count + 1


@step
def _name_atoms(book: Book, room: Room, count: int) -> tuple[int, int]:
    """Return how many atoms of names the runs have, and the last such run."""
    atoms, last = 0, 0
    for run in range(count):
        if room.values[run] >= 0 and book.column_kinds[book.value_columns[room.values[run]]] == NAMES:
            atoms, last = atoms + 1 + room.lasts[run] - room.firsts[run], run
    return atoms, last


@step
def _add_initials(book: Book, row: int, atoms: Ints, window: Window, room: Room, count: int) -> int:
    """Add a run for an initial that stands beside the row's only word of a name, and return the new count."""
    names, name = _name_atoms(book, room, count)
    if names != 1:
        return count
    word = atom_at(atoms, room.firsts[name])
    for at in (room.firsts[name] - 1, room.firsts[name] + 1):
        if at < window.low or at >= window.high:
            continue
        letter = atom_at(atoms, at)
        if max(letter.start - word.end, word.start - letter.end) > _RUN_GAP:
            continue
        for value in range(book.row_firsts[row], book.row_firsts[row + 1]):
            for atom in range(book.value_firsts[value], book.value_firsts[value + 1]):
                is_name = book.column_kinds[book.value_columns[value]] == NAMES
                if is_name and book.short_keys[book.short_forms[atom]] == letter.key and book.keys[atom] != word.key:
                    return _add_run(room, count, at, at, as_int(value), INITIAL_BITS, INITIAL_ORDINARY_BITS)
    return count


@step
def _find_runs(book: Book, row: int, atoms: Ints, window: Window, room: Room) -> tuple[int, float]:
    """Write the row's runs to the room. Return their number, and the bits of the whole row."""
    count, total = as_int(0), 0.0
    for value in range(book.row_firsts[row], book.row_firsts[row + 1]):
        atom, end = as_int(book.value_firsts[value]), as_int(book.value_firsts[value + 1])
        kind = book.column_kinds[book.value_columns[value]]
        for each in range(atom, end):
            total += _rarity(book, each, ALONE if each == atom else FOLLOWING)
        while atom < end:
            bits, ordinary = _rarity(book, atom, ALONE), _rarity(book, atom, ORDINARY)
            length, first, last = _longest_run(book, book.keys[atom], atom, end, atoms, window, room)
            if not length and kind == AMOUNTS and book.keys[atom] & ~PAYLOAD == AMOUNT_TAG and bits > _STRONG:
                first, of_digits = _rounded(book.keys[atom], atoms, window, room)
                length, last, bits, ordinary = as_int(first >= 0), first, min(bits, of_digits), of_digits + 4
            for each in range(atom + 1, atom + length):
                bits += _rarity(book, each, FOLLOWING)
                ordinary += _rarity(book, each, ORDINARY_FOLLOWING)
            if length:
                is_part = length < end - book.value_firsts[value] and atom_at(atoms, first).kind <= CHARACTER
                bits -= _PART_BITS * (is_part and (kind != NAMES or atom_at(atoms, first).kind == CHARACTER))
                for at in range(first, last + 1):
                    room.used[at] = window.weighing
                    if kind == NAMES and atom_at(atoms, at).kind == WORD:
                        _use_repeats(atom_at(atoms, at).key, atoms, window, room)
                count = _add_run(room, count, first, last, as_int(value), bits, ordinary)
            atom += max(length, 1)
    return _add_initials(book, row, atoms, window, room, count), total


@step
def _pay_for_gaps(book: Book, atoms: Ints, count: int, centre: int, room: Room) -> tuple[float, float]:
    """Give up the runs that are not worth their gaps, and add what the others gain to their columns.

    Return the bits of the runs that stay, and what they gain against ordinary text.
    """
    agreed, against_ordinary = room.bits[centre], room.ordinary[centre]
    room.of_columns[book.value_columns[room.values[centre]]] = min(agreed, against_ordinary)
    for direction in (-1, 1):
        kept = centre
        for run in range(centre + direction, count if direction > 0 else -1, direction):
            left, right = room.lasts[min(kept, run)], room.firsts[max(kept, run)]
            gap = atom_at(atoms, right).start - atom_at(atoms, left).end
            ordinary = room.ordinary[run] - math.log2(2 + 2 * max(gap, 0) / _WORD_BYTES)
            skipped = max(room.ranks[right] - room.ranks[left] - 1, 0)
            gain = min(room.bits[run] - 2 * math.log2(1 + skipped / _GAP_ATOMS), ordinary)
            if gap < 0 or gain <= 0:
                room.values[run] = -1
                continue
            room.of_columns[book.value_columns[room.values[run]]] += gain
            agreed, against_ordinary, kept = agreed + room.bits[run], against_ordinary + ordinary, run
    return agreed, against_ordinary


@step
def _rivals(atoms: Ints, count: int, window: Window, room: Room) -> int:
    """Return how many numbers and dates near the anchor lie in none of the runs."""
    centre, rivals, done = atom_at(atoms, window.anchor).start, 0, 0
    for at in range(window.low, window.high):
        atom = atom_at(atoms, at)
        if atom.kind < WHOLE or atom.end - atom.start < _LEAST_RIVAL or abs(atom.start - centre) > _NEAR:
            continue
        is_rival = atom.start >= done
        for run in range(count):
            start, end = atom_at(atoms, room.firsts[run]).start, atom_at(atoms, room.lasts[run]).end
            is_rival &= room.values[run] < 0 or atom.end <= start or atom.start >= end
        rivals, done = rivals + is_rival, max(done, atom.end)
    return rivals


@step
def _weigh(book: Book, row: int, atoms: Ints, window: Window, room: Room, least: float) -> tuple[float, int]:
    """Return the row's surplus, and the number of runs in the room.

    The surplus is minus infinity if the runs are one fact, and may be if it is under `least`.
    """
    count, total = _find_runs(book, row, atoms, window, room)
    centre, at_best = 0, 0.0
    for run in range(count):
        centre, at_best = run if room.firsts[run] <= window.anchor else centre, at_best + room.bits[run]
    if not count or at_best - book.column_people[book.value_columns[room.values[centre]]] < least:
        return -np.inf, count
    for column in range(len(room.of_columns)):
        room.of_columns[column] = room.of_groups[column] = 0.0
    agreed, against_ordinary = _pay_for_gaps(book, atoms, count, centre, room)

    people, naming, is_personal, has_address = 0.0, 0.0, False, False
    for column in range(len(room.of_columns)):
        gained = room.of_columns[column]
        if gained > 0:
            foretold = 0.0
            for other in range(len(room.of_columns)):
                foretold = max(foretold, min(book.implied[column, other] * gained, room.of_columns[other]))
            room.of_groups[book.column_groups[column]] += gained - foretold
            people = max(people, book.column_people[column])
            naming += gained * (book.column_kinds[column] in (NAMES, CODES))
            is_personal |= book.column_kinds[column] <= ADDRESSES and gained >= _STRONG
            has_address |= book.column_kinds[column] == ADDRESSES and gained >= people + _STRONG
    has_full_name = _name_atoms(book, room, count)[0] >= 2  # however common it is
    bits, facts, strong_facts = 0.0, 0, 0
    for group, gained in enumerate(room.of_groups):
        is_strong = gained >= _STRONG or (has_full_name and book.column_kinds[group] == NAMES and gained > 0)
        bits += gained if is_strong else gained / 2
        facts, strong_facts = facts + (gained >= _LEAST_FACT), strong_facts + is_strong
    bits -= _UNNAMED_BITS * (strong_facts < 2 or not (has_full_name or naming >= _STRONG))

    is_enough = (facts >= 2 or has_address) and (is_personal or agreed >= _MOST_OF_AN_ITEM * total)
    against_ordinary += SURPLUS - PLACES_BITS
    if not is_enough or min(bits, against_ordinary) - people < least:
        return -np.inf, count
    return min(bits - math.log2(1 + _rivals(atoms, count, window, room)), against_ordinary) - people, count


@step
def _window(atoms: Ints, anchor: int, records: Ints, weighing: int) -> Window:
    at = atom_at(atoms, anchor).start
    record = text_at(records, at)
    begin, end = max(records[record], at - REACH), min(records[record + 1], at + REACH)
    low, high = anchor, anchor + 1
    while low > max(anchor - _REACH_ATOMS, 0) and atom_at(atoms, low - 1).start >= begin:
        low -= 1
    while high < min(anchor + _REACH_ATOMS, len(atoms)) and atom_at(atoms, high).start < end:
        high += 1
    return Window(low, high, anchor, weighing)


@step
def _fetch_rows(hits: Ints, book: Book, anchors: Anchors) -> None:
    """Start to read the rows that the hits name. Here the waits for memory overlap, as they cannot in a weighing."""
    for number in range(len(hits)):
        _, _, low, high = hits[number]
        for posting in range(low, high):
            value = book.row_firsts[book.value_rows[anchors.values[posting]]]
            atom = book.value_firsts[value]
            prefetch(book.value_columns, value)
            prefetch(book.rarities[atom], 0)
            for later in (0, 8, 16):  # keys in a cache line each
                prefetch(book.keys, min(atom + later, len(book.keys) - 1))


@kernel
def link_rows(
    atoms: Ints, hits: Ints, records: Ints, book: Book, anchors: Anchors, room: Room, least: float
) -> tuple[Floats, Ints]:
    """Return for each hit the surplus of its best row, and as a flat table the runs of those that reach `least`.

    `hits` is a table of `Hit`, and `records` are the offsets at which the records start.
    """
    surpluses, runs, written = np.empty(len(hits), np.float64), np.empty(64 * RUN, np.int64), as_int(0)
    chained, weighing, reached = as_int(0), as_int(0), as_int(0)
    for number in range(len(hits)):
        if number % _FETCHED_HITS == 0:
            _fetch_rows(hits[number : number + _FETCHED_HITS], book, anchors)
        _, anchor, low, high = hits[number]
        window = _window(atoms, anchor, records, weighing)
        for at in range(max(chained, anchor - _REACH_ATOMS), window.high):
            atom = atom_at(atoms, at)
            room.earlier[at], room.latest[_slot(atom.key)], room.used[at] = room.latest[_slot(atom.key)], at, -1
            room.ranks[at], reached = room.ranks[at - 1] + (atom.start >= reached), max(reached, atom.end)
        chained = max(chained, window.high)

        surpluses[number], start_over = -np.inf, written
        for posting in range(low, high):
            weighing += 1
            window = Window(window.low, window.high, anchor, weighing)
            surplus, count = _weigh(book, as_int(book.value_rows[anchors.values[posting]]), atoms, window, room, least)
            if surplus >= least and surplus > surpluses[number]:
                surpluses[number], written = surplus, start_over
                runs = with_room(runs, (written + count) * RUN)
                for run in range(count):
                    if room.values[run] >= 0:
                        start, end = atom_at(atoms, room.firsts[run]).start, atom_at(atoms, room.lasts[run]).end
                        written = put_row(runs, written, Run(number, room.values[run], start, end))
    return surpluses, runs[: written * RUN]


def new_room(atoms: int, columns: int) -> Room:
    """Return working memory for so many atoms of text. A row has no more runs than atoms."""
    earlier, ranks, used = np.zeros((3, atoms), np.int64)
    firsts, lasts, values = np.empty((3, MOST_ATOMS), np.int64)
    bits, ordinary = np.empty((2, MOST_ATOMS))
    of_columns, of_groups = np.empty((2, columns))
    return Room(np.full(_SLOTS, -1), earlier, ranks, used, firsts, lasts, values, bits, ordinary, of_columns, of_groups)
