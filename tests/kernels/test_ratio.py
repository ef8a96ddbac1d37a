import difflib
import random
import subprocess
import sys

import numpy as np
import pytest

import naive
from synthsieve.metrics.similarity import ratio
from synthsieve_kernels.ratio.blocks import NO_LIMIT, matching_blocks

ALPHABETS = ["a", "ab", "abcd", "etaoin shrdlu", "😀😁é中a", "".join(map(chr, range(0x4E00, 0x5200)))]


def symbols(text):
    return np.array([ord(char) for char in text], np.int32)


def blocks_of(a, b, work_limit=NO_LIMIT, shortest=1):
    blocks, finished = matching_blocks(symbols(a), symbols(b), work_limit, shortest)
    return [tuple(block) for block in blocks.tolist()] if finished else None


def naive_blocks(a, b):
    return [tuple(block) for block in difflib.SequenceMatcher(None, a, b, autojunk=False).get_matching_blocks()[:-1]]


def draw(rng, alphabet, length):
    """Random letters, a repeated unit, or a few phrases in random order."""
    longest, count = rng.choice([(1, 1000), (7, 1), (30, 4)])
    phrases = ["".join(rng.choices(alphabet, k=rng.randint(1, longest))) for _ in range(count)]
    return "".join(rng.choices(phrases, k=length))[:length]


def edit(rng, text, alphabet, edits):
    for _ in range(edits):
        at, source, span = rng.randint(0, len(text)), rng.randint(0, len(text)), rng.choice([1, 1, 1, 5, 80])
        inserted = rng.choice(["", rng.choice(alphabet), text[source : source + span]])
        text = text[:at] + inserted + text[at + rng.choice([0, span]) :]
    return text


def pairs(seed, lengths, count):
    rng = random.Random(seed)
    for _ in range(count):
        alphabet = rng.choice(ALPHABETS)
        a = draw(rng, alphabet, rng.choice(lengths))
        b = edit(rng, a, alphabet, rng.choice([1, 3, 10, 40]))
        if rng.random() < 0.25:
            b = draw(rng, alphabet, rng.choice(lengths))
        yield (a, b) if rng.random() < 0.5 else (b, a)


@pytest.mark.parametrize(
    ("lengths", "count"),
    [(range(12), 500), ((63, 64, 65), 500), ((199, 200, 201), 200), ((1, 2, 5, 70, 300), 200), ((700,), 20)],
)
def test_blocks_and_ratio_equal_difflib(lengths, count):
    for a, b in pairs(count, lengths, count):
        expected = naive_blocks(a, b)
        assert blocks_of(a, b) == expected, (a, b)
        assert ratio(a, b) == (2.0 * sum(block[2] for block in expected) / len(a + b) if a + b else 1.0)


def test_long_near_copies_equal_difflib():
    rng = random.Random(1)
    for edits in (0, 2, 30, 600):
        a = "".join(rng.choices(ALPHABETS[-1], k=10_000))
        b = edit(rng, a, ALPHABETS[-1], edits)
        assert blocks_of(a, b) == naive_blocks(a, b)


def test_order_matters_as_in_difflib():
    assert (ratio("night", "thing"), ratio("thing", "night")) == (0.4, 0.2)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("", ""),
        ("", "a"),
        ("Case  é", "case e\u0301"),
        ("\ufeffa\0b", "a\0\ufeff"),
        ("x\ud83d", "\ude00x\ud83d"),
        ("\ud83d\ude00", "😀"),
        ([], ()),
        (["the", "cat", "sat"], ("the", "dog", "sat", "down")),
        ([1, 2.0, None, (3, 4), -1], [True, 2, (3, 4), -2]),
        (b"night", b"thing"),
        ("night", list("thing")),
    ],
)
def test_any_strings_or_sequences(a, b):
    assert ratio(a, b) == naive.ratio(a, b)


def test_one_edit_in_a_long_repetition():
    a = "ha " * 30_000
    b = a[:30_000] + "X" + a[30_001:]
    # The longer piece of b first fits at a[1], which leaves one "h" to match before it.
    assert blocks_of(a, b, 1000 * len(a)) == [(0, 0, 1), (1, 30_001, 59_999)]
    assert ratio(a, b) == 2 * 60_000 / 180_000


def test_many_equal_blocks_in_a_repetition_take_linear_work():
    a, b = "ha " * 30_000, ("ha " * 10 + "X") * 3000
    assert blocks_of(a, b, 1000 * len(a)) == [(30 * k, 31 * k, 30) for k in range(3000)]


@pytest.mark.parametrize("spacing", [8, 50, 5000])
def test_a_million_symbols_take_linear_work(spacing):
    a = np.random.default_rng(spacing).integers(1, 5000, 1_000_000, np.int32)
    b = a.copy()
    b[::spacing] = 0
    blocks, finished = matching_blocks(a, b, 100 * len(a), 1)
    assert finished
    assert blocks.tolist() == [[at, at, spacing - 1] for at in range(1, len(a), spacing)]


def test_a_work_limit_never_gives_wrong_blocks():
    for a, b in pairs(2, (300, 2000), 60):
        results = [blocks_of(a, b, 1 << bits) for bits in range(26)]
        unfinished = results.count(None)
        assert 0 < unfinished < len(results)
        assert results[unfinished:] == [blocks_of(a, b)] * (len(results) - unfinished)


def test_ratio_does_not_import_polars():
    code = "import sys, synthsieve.metrics.similarity; sys.exit('polars' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("shortest", [2, 4, 9])
def test_leaving_out_short_blocks_changes_no_long_one(shortest):
    rng = random.Random(shortest)
    for _ in range(60):
        a = draw(rng, "abcde", rng.randint(0, 200))
        b = edit(rng, a, "abcde", rng.randint(0, 30))
        expected, blocks = naive_blocks(a, b), blocks_of(a, b, shortest=shortest)
        assert {block for block in expected if block[2] >= shortest} <= {*blocks} <= {*expected}
