"""Anchors: the few atoms, and pairs of them, that are rare enough to name the rows worth weighing.

An anchor is one number, date or rare word; two words near each other, in either order; or two or three characters in a
row. Its key is the sum of `shares` of its atoms, so the index can compute it for whole columns at once.
"""

from typing import Generic, NamedTuple

import numpy as np

from synthsieve_kernels.copies.columns import Cell, put_row
from synthsieve_kernels.copies.seeds import Words, is_common
from synthsieve_kernels.jit import inlined, kernel, step
from synthsieve_kernels.machine import as_int, leading_zeros
from synthsieve_kernels.records.atoms import CHARACTER, WORD, Atom, atom_at, mixed
from synthsieve_kernels.records.book import Anchors
from synthsieve_kernels.texts import Bytes, Ints, with_room

_WORD_GAP = 4  # bytes between two words; room for an initial
_KEY_GAP = 40  # the same after a quotation mark; room for a key of JSON
_DOT, _COMMA, _QUOTE, _APOSTROPHE = b".,\"'"
_LETTER_WORDS = tuple(b"aist")
_CHARACTER_GAP = 1  # byte between two characters, which is a space or the end of a field
_MOST_TRIES = 3  # anchors that end with one atom


class Hit(NamedTuple, Generic[Cell]):
    """An anchor in a text: its first and its last atom, and its range of `Anchors.keys`."""

    first: Cell
    last: Cell
    low: Cell
    high: Cell


HIT = len(Hit._fields)


@inlined
def _share(key: int, place: int) -> np.uint64:
    return mixed(key + place)


@kernel
def shares(keys: Ints, place: int) -> Words:
    """Return what atoms add to an anchor's key. `place` counts characters from the last, and is 0 for all else."""
    added = np.empty(len(keys), np.uint64)
    for number in range(len(keys)):
        added[number] = _share(keys[number], place)
    return added


@step
def _put_hit(anchors: Anchors, key: np.uint64, first: int, last: int, out: Ints, count: int) -> int:
    top = as_int(key >> np.uint64(leading_zeros(len(anchors.directory) - 1) + 1))
    low, end = as_int(anchors.directory[top]), as_int(anchors.directory[top + 1])
    while low < end and anchors.keys[low] < key:
        low += 1
    high = low
    while high < end and anchors.keys[high] == key:
        high += 1
    return put_row(out, count, Hit(first, last, low, high)) if high > low else count


@inlined
def _try(anchors: Anchors, key: np.uint64, first: int, last: int, out: Ints, count: int) -> int:
    return _put_hit(anchors, key, first, last, out, count) if is_common(anchors.known, key) else count


@inlined
def _may_be_pair(data: Bytes, first: Atom[int], last: Atom[int]) -> bool:
    """Return whether two words are near enough. A letter that may be a word or an ending needs an initial's mark."""
    gap = last.start - first.end
    if gap > _WORD_GAP:
        return bool(gap <= _KEY_GAP and data[first.end] in (_QUOTE, _APOSTROPHE) and data[first.end + 1] == _COMMA)
    if first.end - first.start == 1 and data[first.start] in _LETTER_WORDS:
        return bool(data[first.end] == _DOT)
    if last.end - last.start == 1 and data[last.start] in _LETTER_WORDS:
        return bool(data[last.end] == _DOT or data[first.end] == _COMMA)
    return True


@step
def _find_from(data: Bytes, atoms: Ints, anchors: Anchors, out: Ints, state: Ints) -> None:
    """Write hits until `out` is nearly full. `state` has the next atom, the hits so far and the last two words."""
    number, count, before, earlier = state[0], state[1], state[2], state[3]
    while number < len(atoms) and (count + _MOST_TRIES) * HIT <= len(out):
        atom = atom_at(atoms, number)
        key = _share(atom.key, 0)
        if atom.kind != CHARACTER:
            count = _try(anchors, key, number, number, out, count)
        if atom.kind == WORD:
            for other in (before, earlier):
                if other >= 0 and _may_be_pair(data, atom_at(atoms, other), atom):
                    count = _try(anchors, key + _share(atom_at(atoms, other).key, 0), other, number, out, count)
        elif atom.kind == CHARACTER:
            start = atom.start
            for place, other in ((1, before), (2, earlier)):
                if other < 0 or start - atom_at(atoms, other).end > _CHARACTER_GAP:
                    break
                key, start = key + _share(atom_at(atoms, other).key, place), atom_at(atoms, other).start
                count = _try(anchors, key, other, number, out, count)
        if atom.kind <= CHARACTER:
            before, earlier = number, before
        number += 1
    state[0], state[1], state[2], state[3] = number, count, before, earlier


@kernel
def find_anchors(data: Bytes, atoms: Ints, anchors: Anchors) -> Ints:
    """Return the hits as a flat table, in order of their last atoms."""
    hits, state = np.empty(256 * HIT, np.int64), np.empty(4, np.int64)
    state[0], state[1], state[2], state[3] = 0, 0, -1, -1
    while state[0] < len(atoms):
        hits = with_room(hits, (state[1] + _MOST_TRIES) * HIT)
        _find_from(data, atoms, anchors, hits, state)
    return hits[: state[1] * HIT]
