import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import naive
import naive_copies
import samples
from synthsieve.planting import typos
from synthsieve_kernels.copies import votes
from synthsieve_kernels.copies.allowed import RUN, SHORTEST, allow, allowed_shares
from synthsieve_kernels.copies.columns import Match
from synthsieve_kernels.copies.landmarks import Side, find_landmarks, normalised_positions
from synthsieve_kernels.copies.layout import build_table
from synthsieve_kernels.copies.ranks import count_holders, rank_matches
from synthsieve_kernels.copies.rule import text_sizes
from synthsieve_kernels.copies.table import HOLDERS_BLOCK
from synthsieve_kernels.copies.votes import find_candidates
from synthsieve_kernels.normalise import basic_folding, normalise
from synthsieve_kernels.texts import pack, slices, unpack

AWKWARD = st.text("aB  \n\u200bßé¨ﬁ한中😀", max_size=400)


def indexed(sources):
    reference = normalise(pack(sources))
    return build_table(reference, text_sizes(reference))


@pytest.mark.parametrize("seed", range(3))
def test_candidates_follow_their_definition(seed):
    rng = random.Random(seed)
    sources = [samples.prose(rng, rng.choice([8, 50, 300])) for _ in range(60)] + [samples.chinese(rng, 200)]
    sources += [f"{sources[60][:30]} number {number} closes it" for number in range(40)]
    table, _ = indexed(sources)
    pieces = [typos(rng.choice(sources), rng.choice([0, 0.1]), rng) for _ in range(70)]
    texts = normalise(pack(["", *pieces[:20], "x", "--", " ".join(pieces[20:]), ""]))
    expected = [
        int(start) + at << 32 | position
        for start, text in zip(texts.offsets, unpack(texts), strict=False)
        for at, position in naive_copies.candidates(text.encode(), table)
    ]
    assert len(texts.data) > 14_000  # several chunks
    assert find_candidates(texts, table).tolist() == expected != []
    size = int(texts.offsets[-1] - texts.offsets[0])
    repeated = [candidate + (turn * size << 32) for turn in range(12) for candidate in expected]
    assert find_candidates(pack(unpack(texts) * 12), table).tolist() == repeated  # several groups


@pytest.mark.parametrize("lead", ["", "-" * 1000])
@pytest.mark.parametrize("gap", [0, 300])
def test_a_text_that_is_taken_in_parts_gives_the_candidates_of_the_whole(lead, gap):
    rng = random.Random(gap)
    sources = [samples.prose(rng, 300) for _ in range(5)]
    table, _ = indexed(sources)
    copy = naive.normalise(typos(sources[0], 0.05, rng))
    copy = copy[:500] + "-" * gap + copy[500:]
    skipped = votes._LONGEST_GROUP - 2048  # whole bands of diagonals, with no anchor in them
    for before in range(1400, 1560, 13):
        head = lead + "q" * (before - len(lead))
        expected = find_candidates(pack([head + copy, copy]), table) + (skipped << 32)
        found = find_candidates(pack([head + "q" * skipped + copy, copy]), table)
        assert found.tolist() == expected.tolist() != []


@given(st.binary(min_size=9, max_size=9))
def test_any_nine_bytes_without_a_repeat_hold_an_anchor(run):
    if len({run[k : k + 4] for k in range(6)}) == 6:
        assert any(naive_copies.is_anchor(run[at : at + 7]) for at in range(3))


def test_holders_count_the_texts_that_share_a_passage():
    rng = random.Random(0)
    shared = samples.prose(rng, 60)
    _, holders = indexed([f"{shared} {samples.prose(rng, 60)}" for _ in range(37)])
    match = dict.fromkeys(Match._fields, 0)
    rows = [{**match, "reference_from": start, "reference_to": start + 150} for start in (140, 148 + len(shared))]
    assert holders[140 // HOLDERS_BLOCK] == 37
    assert count_holders(np.array([list(row.values()) for row in rows]), holders).tolist() == [37, 1]


def test_ranks_prefer_more_matched_and_count_a_source_once():
    given = [(0, 100, 1, 90), (0, 100, 2, 100), (5, 100, 2, 80), (10, 100, 3, 85), (200, 300, 3, 99)]
    rows = [
        {**dict.fromkeys(Match._fields, 0), "start": start, "end": end, "source": source, "matched": matched}
        for start, end, source, matched in given
    ]
    ranks, sources = rank_matches(np.array([list(row.values()) for row in rows]))
    assert ranks.tolist() == [1, 0, -1, 2, 0]
    assert sources[ranks >= 0].tolist() == [3, 3, 3, 1]


@given(st.lists(AWKWARD, min_size=1, max_size=4), st.data())
def test_sizes_and_positions_equal_the_definition(strings, data):
    raw = pack(strings)
    plain = normalise(raw)
    side = Side(raw, plain, find_landmarks(raw, plain, np.arange(len(strings)), basic_folding()))
    text = data.draw(st.integers(0, len(strings) - 1))
    point = data.draw(st.integers(0, len(strings[text])))
    at = normalised_positions(side, basic_folding(), np.array([text]), np.array([point]))
    [before] = unpack(slices(plain.data, plain.offsets[text : text + 1], np.minimum(at, plain.offsets[text + 1])))
    assert before.rstrip() == naive.normalise(strings[text][:point])
    assert text_sizes(plain).tolist() == [naive.size(string) for string in strings]


@given(st.lists(st.text("ab", min_size=1, max_size=40), max_size=3), st.text("ab", max_size=30))
def test_allowed_shares_equal_the_definition(public, extra):
    text = extra + "".join(public)[3:] + "c" + extra
    runs = {
        item[at : at + RUN] for item in public if len(item) >= SHORTEST for at in range(max(len(item) - RUN, 0) + 1)
    }
    covered = {at + k for run in runs for at in range(len(text)) if text.startswith(run, at) for k in range(len(run))}
    assert allowed_shares(pack([text]), allow(pack(public)))[0] == pytest.approx(len(covered) / len(text))


def test_a_match_is_not_dropped_for_one_that_is_dropped_itself():
    spans = [(0, 100), (40, 150), (40, 150), (90, 210)]
    rows = [
        dict.fromkeys(Match._fields, 0) | {"start": start, "end": end, "matched": end - start} for start, end in spans
    ]
    assert rank_matches(np.array([list(row.values()) for row in rows]))[0].tolist() == [0, -1, -1, 0]
