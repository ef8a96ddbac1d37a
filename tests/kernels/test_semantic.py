import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import naive_semantic as naive
from synthsieve.index.semantic.word_table import as_int8
from synthsieve_kernels.semantic import gate, pairs
from synthsieve_kernels.semantic.lexicon import SPARE_ROWS, build_lexicon
from synthsieve_kernels.semantic.passages import Bars, Passages, WordMeanings, find_passages
from synthsieve_kernels.semantic.pooling import WordTable, pool
from synthsieve_kernels.semantic.rivals import Places, choose_disjoint, strongest_rivals
from synthsieve_kernels.semantic.windows import Bags, cut_windows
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
MEANINGS = WordMeanings(as_int8(_vectors), _rng.uniform(7, 18, LEXICON.rows).astype(np.float32))
TELLING = MEANINGS.bits >= 8


def windows_of(texts):
    return cut_windows(pack(texts), LEXICON, TELLING)


def made_up(rng, stops):
    chunks = [
        rng.choice([str.lower, str.upper])(rng.choice(WORDS[:-2]))
        + rng.choices([" ", ", ", ". ", "? ", "\n\n"], [30, 1, stops, stops, stops / 2])[0]
        for _ in range(rng.choice([0, 4, 5, 41, rng.randrange(200)]))
    ]
    return "".join(chunks)


def sentences(text):
    cut = windows_of([text])
    return [text[start:end] for start, end in zip(cut.start_points, cut.end_points, strict=True)]


@pytest.mark.parametrize("seed", range(12))
def test_windows_equal_the_naive_ones(seed):
    rng = random.Random(seed)
    texts = [made_up(rng, rng.choice([0, 0.3, 3])) for _ in range(20)]
    cut = windows_of(texts)
    expected = [(number, window) for number, text in enumerate(texts) for window in naive.windows(text)]
    assert np.diff(cut.firsts).tolist() == [len(window) for _, window in expected]
    spans = [(number, chunks[0].start(), chunks[-1].end()) for number, window in expected for chunks in window]
    assert list(zip(cut.texts, cut.start_points, cut.end_points, strict=True)) == spans
    offsets = cut.offsets[cut.firsts]
    for bag, (_, window) in enumerate(expected):
        rows = [SPARE_ROWS + WORDS.index(naive.fold(chunk[0].rstrip(",.?"))) for chunks in window for chunk in chunks]
        assert cut.rows[offsets[bag] : offsets[bag + 1]].tolist() == [row for row in rows if TELLING[row]]


@given(
    st.lists(
        st.text(st.sampled_from('aZ9é病人ｱ\u200b\xa0😀 .。,\n"$-'), max_size=300) | st.text(max_size=60), max_size=4
    )
)
def test_sentences_are_ordered_and_hold_every_word(texts):
    raw = pack(texts)
    cut = windows_of(texts)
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


def entries(text):
    """The row and the stem of each word, however few there are."""
    cut = cut_windows(pack([f"a a a a a {text}", "next"]), LEXICON, np.ones(LEXICON.rows, np.bool_))
    return list(zip(cut.rows.tolist(), cut.stems.tolist(), strict=True))[5:]


def test_words_are_folded():
    def rows(text):
        return [WORDS[row - SPARE_ROWS] if row >= SPARE_ROWS else None for row, _ in entries(text)]

    assert rows("BABY\xa0Ｂa\u200bby СЛОВО") == ["baby", "baby", "слово"]
    assert rows("babysitter bab") == [None, None]
    assert rows("病人") == ["病", "病人", None]


@given(st.lists(st.lists(st.sampled_from([*"asZ9_é", "baby", "Baby", "abcdefg", "\u200b"]), max_size=5).map("".join)))
def test_a_word_is_read_the_same_whatever_came_before(words):
    assert entries(" ".join(words * 2)) == [entry for word in words * 2 for entry in entries(word)]


@pytest.mark.parametrize(
    ("text", "distinct"),
    [
        ("work Works", 1),
        ("announce announced ANNOUNCEMENT", 1),
        ("договор договора", 1),
        ("work word 100000 100001", 4),
    ],
)
def test_inflected_forms_share_a_stem(text, distinct):
    assert len({stem for _, stem in entries(text)}) == distinct


def test_pooling_equals_the_naive_one():
    table, bags = (
        WordTable(MEANINGS.vectors, MEANINGS.bits / 18),
        Bags(np.arange(0, 90, 9), np.arange(81, dtype=np.int32)),
    )
    expected = [naive.pool(bag, table) for bag in np.split(bags.rows, bags.offsets[1:-1])]
    np.testing.assert_allclose(pool(bags, np.arange(9), table), expected, atol=1e-5)


def edited(text, rng):
    return " ".join(
        word if rng.random() < 0.6 else rng.choice(WORDS[:-2]) for word in text.split(" ") if rng.random() < 0.9
    )


@pytest.mark.parametrize("seed", range(3))
def test_leads_are_the_most_surprising_hits(seed):
    rng = random.Random(seed)
    texts = [made_up(rng, 2) for _ in range(40)]
    reference, record = windows_of(texts), windows_of([edited(text, rng) for text in texts])
    table = pairs.PairTable(np.zeros(1 << 23, np.uint32), len(reference.firsts).bit_length(), MEANINGS.bits >= 13)
    pairs.add_pairs(reference, table)
    leads = gate.find_leads(record, gate.Gate(reference, table, gate.sign(reference)), least_surprise=2.0)
    assert len(leads.record) > 30
    for window, hits in enumerate(naive.surprises(record, reference, table.rare)):
        found = [hits[source] for source in leads.reference[leads.record == window]]
        assert min(found, default=3) > 2 - 1e-4
        assert max([2, *found]) == pytest.approx(max([2, *hits.values()]), abs=1e-4)


@pytest.mark.parametrize("with_synonyms", [False, True])
def test_a_passage_has_the_evidence_of_the_best_chain(with_synonyms):
    rng = random.Random(0)
    # Two sentences are all within the reach of a lead, and of the second look for synonyms.
    sentences = [" ".join(rng.choices(WORDS[:40], k=rng.randrange(5, 14))) + "." for _ in range(120)]
    texts = [f"{first} {second}" for first, second in zip(sentences[::2], sentences[1::2], strict=True)]
    rewrites = [
        f"{edited(second, rng)} wap waq war. {edited(first, rng)} wbp wbq wbr" for first, second in map(halves, texts)
    ]
    reference, record = windows_of(texts), windows_of(rewrites)
    closed = np.array([rng.random() < 0.1 for _ in record.texts])
    leads = gate.Leads(*(np.searchsorted(cut.texts[cut.firsts[:-1]], range(len(texts))) for cut in (record, reference)))
    found = find_passages(record, closed, reference, leads, MEANINGS, Bars(0.0, 0.0 if with_synonyms else 1e9))
    for text in range(len(texts)):
        expected, chain = naive.best_chain(record, text, closed, reference, text, MEANINGS)
        if with_synonyms:
            expected = max(expected, naive.best_chain(record, text, closed, reference, text, MEANINGS, chain)[0])
        assert found.evidence[text] == pytest.approx(expected, abs=1e-3)
        assert not closed[found.first[text] : found.after[text]].any()
    assert np.median(found.evidence) > 5


def test_a_lead_within_an_earlier_passage_is_not_followed():
    text = " ".join(" ".join(WORDS[first : first + 12]) + "." for first in range(0, 144, 12))
    cut, every = windows_of([text]), np.arange(12)
    found = find_passages(cut, np.zeros(12, np.bool_), cut, gate.Leads(every, every), MEANINGS, Bars(0.0, 1e9))
    assert {sentence for run in map(range, found.first, found.after) for sentence in run} == set(every)
    assert np.count_nonzero(found.evidence) <= 4


def halves(text):
    return text.removesuffix(".").split(". ")


def test_rivals_equal_the_naive_ones():
    rng, count = np.random.default_rng(0), 120
    strings = np.sort(rng.integers(0, 8, count))
    first = np.sort(strings * 70 + rng.integers(0, 60, count))
    reference_first, sources = rng.integers(0, 300, count), rng.integers(0, 6, count)
    ranges = first, first + rng.integers(1, 9, count), reference_first, reference_first + 1
    found = Passages(*ranges, rng.integers(1, 32, count), *rng.uniform(1, 30, (2, count)).astype(np.float32))
    places = Places(strings, sources, owners=sources // 2)
    assert strongest_rivals(found, places) == pytest.approx(naive.strongest_rivals(found, places), abs=1e-3)


@given(st.lists(st.tuples(st.integers(0, 20), st.integers(1, 5)), max_size=12))
def test_disjoint_runs(runs):
    first, length = np.array(runs, np.int64).reshape(-1, 2).T.copy()
    taken, expected = set(), []
    for run in map(range, first, first + length):
        expected.append(taken.isdisjoint(run))
        taken.update(run if expected[-1] else ())
    assert choose_disjoint(first, first + length, 25).tolist() == expected
