import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import naive_semantic as naive
from synthsieve.index.semantic.word_table import as_int8
from synthsieve_kernels.semantic.lexicon import SPARE_ROWS, build_lexicon
from synthsieve_kernels.semantic.passages import Pairs, choose_disjoint, grow
from synthsieve_kernels.semantic.pooling import UNIT, WordTable, pool, rerank, summarise
from synthsieve_kernels.semantic.windows import cut_windows, window_bags
from synthsieve_kernels.semantic.words import read_words
from synthsieve_kernels.texts import pack

WORDS = [f"w{a}{b}" for a in "abcdefghijklmno" for b in "pqrstuvwxy"] + [
    naive.fold("été"),
    "слово",
    "baby",
    "病人",
    "病",
]
LEXICON = build_lexicon(pack(WORDS))
_rng = np.random.default_rng(0)
# Few dimensions carry much of each vector, so that cosines of every size occur.
_vectors = _rng.standard_normal((LEXICON.rows, 256)) * np.where(np.arange(256) < 24, 4, 1)
TABLE = WordTable(as_int8(_vectors), _rng.uniform(0.1, 1, LEXICON.rows).astype(np.float32))


def made_up(rng, stops):
    chunks = [
        rng.choice([str.lower, str.upper])(rng.choice(WORDS[:-2]))
        + rng.choices([" ", ", ", ". ", "? ", "\n\n"], [30, 1, stops, stops, stops / 2])[0]
        for _ in range(rng.choice([0, 4, 5, 41, rng.randrange(200)]))
    ]
    return "".join(chunks)


def sentences(text):
    cut = cut_windows(pack([text]), LEXICON)
    return [text[start:end] for start, end in zip(cut.start_points, cut.end_points, strict=True)]


@pytest.mark.parametrize("seed", range(12))
def test_windows_equal_the_naive_ones(seed):
    rng = random.Random(seed)
    texts = [made_up(rng, rng.choice([0, 0.3, 3])) for _ in range(20)]
    cut = cut_windows(pack(texts), LEXICON)
    expected = [(number, window) for number, text in enumerate(texts) for window in naive.windows(text)]
    assert np.diff(cut.firsts).tolist() == [len(window) for _, window in expected]
    spans = [(number, chunks[0].start(), chunks[-1].end()) for number, window in expected for chunks in window]
    assert list(zip(cut.texts, cut.start_points, cut.end_points, strict=True)) == spans
    bags = window_bags(cut)
    for bag, (_, window) in enumerate(expected):
        rows = [SPARE_ROWS + WORDS.index(naive.fold(chunk[0].rstrip(",.?"))) for chunks in window for chunk in chunks]
        assert bags.rows[bags.offsets[bag] : bags.offsets[bag + 1]].tolist() == list(dict.fromkeys(rows))


@given(
    st.lists(
        st.text(st.sampled_from('aZ9é病人ｱ\u200b\xa0😀 .。,\n"$-'), max_size=300) | st.text(max_size=60), max_size=4
    )
)
def test_sentences_are_ordered_and_hold_every_word(texts):
    raw = pack(texts)
    cut = cut_windows(raw, LEXICON)
    assert (cut.starts < cut.ends).all() and (cut.ends[:-1] <= cut.starts[1:]).all()
    rest = {number: list(texts[number]) for number in cut.texts}
    for number, start, end, first, after in zip(*cut[1:6], strict=True):
        assert raw.data[start:end].tobytes().decode() == texts[number][first:after]
        rest[number][first:after] = " " * (after - first)
    assert not any(char.isalnum() and char.isascii() for chars in rest.values() for char in chars)


@pytest.mark.parametrize(
    "parts",
    [
        ["Dr. Wu and Mrs. Lee paid $3.50 for it, e.g. by card.", '"Was that all?"', "(It was.)"],
        ["病人昨夜发热三十九度，伴有干咳。", "医生建议住院！", "家属同意了"],
        ["A line that is wrapped\nbefore a small letter goes on"],
        ["x = load(path)\n", "Print(x)\n\n", "done = all of it"],
    ],
)
def test_sentence_marks(parts):
    assert sentences(" ".join(parts)) == [part.strip() for part in parts]


@pytest.mark.parametrize("text", ["word " * 5000, "病人" * 5000, "x" * 50_000, ("ab" + "-" * 900) * 50, "a,b;" * 5000])
def test_text_without_marks_is_cut_short(text):
    assert 0 < max(map(len, sentences(text))) <= 2000


def test_words_are_folded_and_fall_back_on_a_prefix():
    def rows(text):
        return [
            WORDS[row - SPARE_ROWS] if row >= SPARE_ROWS else None for row in read_words(pack([text]), LEXICON).rows
        ]

    assert rows("BABY\xa0Ｂa\u200bby СЛОВО") == ["baby", "baby", "слово"]
    assert rows("babysitter bab") == [None, "baby", None]
    assert rows("病人") == ["病", "病人", None]


def test_pooling_and_reranking_equal_the_naive_ones():
    rng = random.Random(0)
    bags = window_bags(cut_windows(pack([made_up(rng, 2) for _ in range(30)] * 2), LEXICON))
    rows = np.split(bags.rows, bags.offsets[1:-1])
    vectors = pool(bags, np.arange(len(rows)), TABLE)
    np.testing.assert_allclose(vectors, [naive.pool(bag, TABLE) for bag in rows], atol=1e-5)
    weights, keys = summarise(bags, TABLE.weights)
    np.testing.assert_allclose(weights, [TABLE.weights[bag].sum() for bag in rows], rtol=1e-5)
    assert len(set(keys)) == len({tuple(bag) for bag in rows}) == len(rows) / 2

    candidates = np.random.default_rng(0).integers(-1, 12, (len(rows), 10))
    ids, scores = np.full((len(rows), 4), -1), np.zeros((len(rows), 4), np.float32)
    rerank(vectors, candidates, TABLE.vectors, ids, scores)
    for query, cosines in enumerate(vectors @ TABLE.vectors[:12].T / UNIT):
        best = [row for row in np.argsort(-cosines) if row in candidates[query] and cosines[row] > 0][:4]
        assert ids[query].tolist() == best + [-1] * (4 - len(best))
        np.testing.assert_allclose(scores[query, : len(best)], cosines[best], atol=1e-5)


@pytest.mark.parametrize("reach", [0, 3])
def test_growth_takes_the_highest_gain(reach):
    rng = random.Random(reach)
    texts = [made_up(rng, 2) for _ in range(20)]
    ours = cut_windows(pack(texts), LEXICON)
    theirs = cut_windows(pack(" ".join(w for w in text.split(" ") if rng.random() < 0.8) for text in texts), LEXICON)
    closed = np.array([rng.random() < 0.15 for _ in ours.texts])
    a = np.arange(len(ours.firsts) - 1)
    b = np.searchsorted(theirs.starts[theirs.firsts[:-1]], ours.starts[ours.firsts[:-1]] * 0.8).clip(1) - 1
    found = grow(ours, closed, theirs, Pairs(a, b), TABLE, reach)
    for pair in a:
        gains = naive.gains(ours, closed, theirs, a[pair], b[pair], TABLE, reach)
        *runs, earned, weight = (column[pair] for column in found)
        if not gains:
            assert (*runs, earned) == (0, 0, 0, 0, 0)
        else:
            assert gains[tuple(runs)] == pytest.approx((max(gains.values())[0], earned, weight), abs=1e-3)


@given(st.lists(st.tuples(st.integers(0, 20), st.integers(1, 5)), max_size=12))
def test_disjoint_runs(runs):
    first, length = np.array(runs, np.int64).reshape(-1, 2).T.copy()
    taken, expected = set(), []
    for run in map(range, first, first + length):
        expected.append(taken.isdisjoint(run))
        taken.update(run if expected[-1] else ())
    assert choose_disjoint(first, first + length, 25).tolist() == expected
