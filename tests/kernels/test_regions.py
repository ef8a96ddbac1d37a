"""The steps between candidates and the exact ratio may only discard what is no copy."""

import difflib
import random

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import naive
import naive_copies
import samples
from synthsieve.checks.verbatim.options import VerbatimOptions
from synthsieve.planting import EDITS, gaps
from synthsieve_kernels.copies.columns import FIRST_TRY, Region
from synthsieve_kernels.copies.extend import find_regions
from synthsieve_kernels.copies.rule import has_variety, text_sizes
from synthsieve_kernels.ratio.bound import MARGIN, STATE, may_match
from synthsieve_kernels.texts import PADDING, pack


@numba.njit
def bound(a, b, diagonal, least, threshold):
    return may_match(a, b, diagonal, least, threshold, np.empty(STATE, np.uint8))


@numba.njit
def varied(symbols, needed):
    return has_variety(symbols, needed)


def first_tries(rows):
    region = Region(*rows[Region(*rows.T).attempt == FIRST_TRY].T)
    bounds = np.column_stack((region.start, region.end, region.reference_start, region.reference_end))
    return (bounds - PADDING).tolist()


def regions(record, source, pairs):
    """Rows of start, end, reference start and reference end, for candidates at these pairs of offsets."""
    reference, candidates = pack([source]), np.array([PADDING + i << 32 | PADDING + j for i, j in pairs], np.int64)
    rows = find_regions(pack([record]), reference, text_sizes(reference), candidates, VerbatimOptions().rule)
    return first_tries(rows)


@pytest.mark.parametrize("seed", range(30))
def test_the_bound_is_that_of_the_best_local_alignment(seed):
    rng = random.Random(seed)
    source = samples.prose(rng, 20)[: rng.randint(1, 90)]
    record = rng.choice([*EDITS.values()])(source, 0.25, rng).encode()[:90]
    a = np.frombuffer(bytearray(b"\xfe" * MARGIN + record + b"\xfe" * MARGIN), np.uint8)
    b = np.frombuffer(bytearray(b"\xff" * MARGIN + source.encode() + b"\xff" * MARGIN), np.uint8)
    for threshold in (0.75, 0.85, 0.99):
        shares = {cost: 1 - cost * 2 * (1 - threshold) / threshold for cost in (1, 2)}
        best = {cost: naive_copies.local_alignment(record, source.encode(), cost) for cost in shares}
        most = min(best[cost] / share for cost, share in shares.items() if share > 0)
        diagonal = rng.randint(-30, 30)
        assert bound(a, b, diagonal, most - 0.01, threshold)
        assert not bound(a, b, diagonal, most + 0.01, threshold)


@pytest.mark.parametrize("edit", ["typos", "words", "gaps"])
def test_a_copy_in_mixed_scripts_gets_a_region(edit):
    rng, copies = random.Random(0), 0
    while copies < 40:
        head, tail = samples.prose(rng, rng.randrange(25)), samples.chinese(rng, rng.randrange(1, 40))
        source = naive.normalise(f"{head} {tail} shared by both {tail[::-1]}")
        before, after = (EDITS[edit](part, rng.uniform(0, 0.15), rng) for part in source.split(" shared by both "))
        if naive_copies.is_copy(record := f"{before} shared by both {after}", source, source):
            blocks = difflib.SequenceMatcher(None, record.encode(), source.encode(), False).get_matching_blocks()
            assert regions(record, source, [(i, j) for i, j, length in blocks if length >= 9])
            copies += 1


def test_a_trace_crosses_a_gap_that_the_threshold_allows():
    rng = random.Random(0)
    for _ in range(30):
        source = naive.normalise(samples.prose(rng, 250))
        record = source[:40] + gaps(source[40:-40], 0.12, rng) + source[-40:]
        ends = regions(record, source, [(0, 0), (len(record) - 20, len(source) - 20)])
        assert [0, len(record), 0, len(source)] in ends


def test_a_stock_phrase_in_a_loop_gets_no_region_and_hides_no_copy():
    rng = random.Random(0)
    source = naive.normalise(samples.prose(rng, 60))
    loop = source[:40] + "#0123456789#0123456789#0123456789#"
    pairs = [(turn * len(loop), 0) for turn in range(21)]
    assert regions(loop * 21, source, pairs) == []
    [(start, end, *_)] = regions(loop * 20 + source, source, pairs)
    assert start <= 20 * len(loop) == end - len(source)


@given(st.lists(st.tuples(st.text("ab-= é中", min_size=1, max_size=18), st.integers(1, 4)), max_size=5))
def test_variety_equals_its_definition(repeats):
    text = "".join(part * count for part, count in repeats)
    symbols, fresh = np.array([*map(ord, text)], np.int32), naive_copies.size_without_filler(text)
    assert varied(symbols, 2.0 * fresh) == bool(text)
    assert not varied(symbols, 2.0 * fresh + 1)


@pytest.mark.parametrize("neighbour", ["plain", "中文"])
def test_regions_do_not_depend_on_neighbouring_texts(neighbour):
    rng = random.Random(0)
    for _ in range(60):
        source = naive.normalise(samples.prose(rng, 60))
        gap = rng.randrange(40, 110)
        record, reference = source[:90] + source[90 + gap : 120 + gap], pack([source])
        texts, candidate = pack([record, neighbour]), np.array([PADDING << 32 | PADDING])
        rows = find_regions(texts, reference, text_sizes(reference), candidate, VerbatimOptions().rule)
        assert first_tries(rows) == regions(record, source, [(0, 0)])
