"""How much two strings of tokens agree, in bits.

A region is aligned as difflib would. Each token that agrees gives its weight, and each one that is skipped costs a
little. Names all have one symbol, so they are judged by their pattern: in a renamed copy, a name stands for the same
name of the reference throughout. The stretch of blocks with the most bits is the region's *likeness*.
"""

from typing import Generic, NamedTuple

import numpy as np
from numpy.typing import NDArray

from synthsieve_kernels.code.lexicon import CALL, NAME, SYMBOLS
from synthsieve_kernels.code.tokens import Tokens
from synthsieve_kernels.copies.columns import Cell, Region, put_row, region_at
from synthsieve_kernels.jit import helper, inlined, kernel, step
from synthsieve_kernels.machine import as_int
from synthsieve_kernels.ratio.blocks import block_at, matching_blocks
from synthsieve_kernels.ratio.lanes import Symbols
from synthsieve_kernels.texts import Bytes, Ints

Weights = NDArray[np.uint8]

PER_BIT = 8  # weights are whole numbers, in eighths of a bit

# Fitted to renamed and rewritten solutions of programming tasks, against library code and models' answers.
_SHORTEST_BLOCK = 3  # tokens; with so few symbols, shorter ones agree by chance
_SKIPPED = PER_BIT // 2  # the cost of a token that only one side has
_OTHER_NAME = 3 * PER_BIT  # the cost of a name that stood for another before
_PLAIN_NAME, _LONGEST_NAME = 4, 20  # characters: a name that is kept gives a bit for each between these

_NAME_SYMBOLS = (int(SYMBOLS[NAME]), int(SYMBOLS[CALL]))
_NAME_SLOTS = 1 << 10
_WORK_LIMIT = 2000  # for each token; past it, the blocks found so far are weighed


class Likeness(NamedTuple, Generic[Cell]):
    """A range of the records' tokens and one of the reference's, the tokens that agree, and their weight."""

    start: Cell
    end: Cell
    reference_start: Cell
    reference_end: Cell
    matched: Cell
    weight: Cell


_COLUMNS = len(Likeness._fields)


@inlined
def _name_weight(name: int, reference_name: int, length: int, weight: int, partners: Ints) -> int:
    """Return what a pair of names adds, and note them as partners. Each side has a row, with -1 for a new name."""
    slot, reference_slot = name % _NAME_SLOTS, reference_name % _NAME_SLOTS
    partner, reference_partner = partners[0, slot], partners[1, reference_slot]
    partners[0, slot], partners[1, reference_slot] = reference_name, name
    if partner < 0 and reference_partner < 0:
        return PER_BIT * max(min(length, _LONGEST_NAME) - _PLAIN_NAME, 0) * (name == reference_name and weight > 0)
    return weight if partner == reference_name and reference_partner == name else -_OTHER_NAME


@step
def _best_stretch(
    records: Tokens, reference: Tokens, weights: Weights, region: Region[int], blocks: Ints, partners: Ints
) -> Likeness[int]:
    zero = as_int(0)
    best = now = Likeness(zero, zero, zero, zero, zero, zero)
    for number in range(len(blocks)):
        i, j, length = block_at(blocks, number)
        if length < _SHORTEST_BLOCK:
            continue
        start, reference_start = region.start + i, region.reference_start + j
        weight = now.weight - _SKIPPED * (start - now.end + reference_start - now.reference_end)
        if weight < 0 or not now.matched:
            now, weight = Likeness(start, start, reference_start, reference_start, zero, zero), zero
        for along in range(length):
            token = reference_start + along
            spelling, original = as_int(records.spellings[start + along]), as_int(reference.spellings[token])
            if as_int(reference.symbols.data[token]) in _NAME_SYMBOLS:
                size = as_int(reference.ends[token]) - as_int(reference.starts[token])
                weight += _name_weight(spelling, original, size, as_int(weights[token]), partners)
            elif spelling == original:
                weight += as_int(weights[token])
        matched = now.matched + length
        now = Likeness(now.start, start + length, now.reference_start, reference_start + length, matched, weight)
        if now.weight > best.weight:
            best = now
    return best


@helper
def _widened(symbols: Bytes) -> Symbols:
    wide = np.empty(len(symbols), np.int32)
    for at in range(len(symbols)):
        wide[at] = symbols[at]
    return wide


@kernel
def weigh_regions(records: Tokens, reference: Tokens, weights: Weights, regions: Ints) -> Ints:
    """Return a table with the `Likeness` of each region. One in which nothing agrees has zeros."""
    rows, partners = np.empty(len(regions) * _COLUMNS, np.int64), np.empty((2, _NAME_SLOTS), np.int64)
    for number in range(len(regions)):
        region = region_at(regions, number)
        a = _widened(records.symbols.data[region.start : region.end])
        b = _widened(reference.symbols.data[region.reference_start : region.reference_end])
        blocks, _ = matching_blocks(a, b, _WORK_LIMIT * (len(a) + len(b)), as_int(_SHORTEST_BLOCK))
        partners.fill(-1)
        put_row(rows, number, _best_stretch(records, reference, weights, region, blocks, partners))
    return rows.reshape(len(regions), _COLUMNS)
