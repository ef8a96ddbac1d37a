"""Passages are found under each disguise and under pairs of them, with spans that cover them."""

import random
from itertools import permutations

import pytest

from samples import chinese, prose
from synthsieve import Scanner
from synthsieve.planting.disguises import DISGUISES

RECALL = 0.99
COVERED = 0.85  # of a disguised passage; the markup around its first and last word is not part of the match
BEFORE, AFTER = "Here is what you asked for, written out in full below. ", " That is all of it."

# Some disguises have a syntax, and a second disguise can break it, so that the text no longer decodes.
WORDY = {"latex", "base64"}  # their syntax is runs of letters, which are taken for words
ESCAPING = {"entities", "percent", "misread"}  # they write one character as a short code
WITH_VOWELS = {"tags", "misread"}  # tags' names have vowels, and misread bytes show as accented ones
CHANGING_WORDS = {"accents", "look-alikes", "tags", "markdown", "latex"}
WITH_OWN_ESCAPES = {"markdown", "latex"}  # they put backslashes and marks into the middle of a code


def is_destructive(first, second):
    """Return whether the second disguise mangles the syntax of the first. That is so of 17 of the 182 pairs."""
    return (
        (first in WORDY and second in CHANGING_WORDS)
        or (first in ESCAPING and second in WITH_OWN_ESCAPES)
        or (first in WITH_VOWELS and second == "accents")
    )


def english(rng, characters):
    forms = ["{}"] * 30 + ["{},", "{},", "{}'s", "{}-like", "({})", '"{}"', "{}?", "{}é", "ñ{}", "{} 1874", "{} 5%"]
    return " ".join(rng.choice(forms).format(word) for word in prose(rng, characters // 4).split())[:characters].strip()


def chinese_with_stops(rng, characters):
    return "".join(chinese(rng, rng.randint(4, 20)) + rng.choice("，，。") for _ in range(characters // 5))[:characters]


@pytest.fixture(scope="module", params=[english, chinese_with_stops])
def make(request):
    return request.param


@pytest.fixture(scope="module")
def passages(make):
    rng = random.Random(0)
    return [make(rng, rng.randint(150, 1000)) for _ in range(100)]


@pytest.fixture(scope="module")
def scanner(passages):
    with Scanner(reference={"text": passages}, checks="verbatim") as opened:
        yield opened


def disguised(passage, names, rng):
    for name in names:
        passage = DISGUISES[name](passage, rng)
    return passage


def covers(spans, length):
    """Return whether the spans cover enough of a passage of this length that follows BEFORE."""
    inside = {at for start, end in spans for at in range(max(start, len(BEFORE)), min(end, len(BEFORE) + length))}
    return len(inside) >= COVERED * length


def copies(result):
    return [finding for finding in result.findings if finding.kind == "copy"]


def share_found(scanner, passages, names, rng):
    planted = [disguised(passage, names, rng) for passage in passages]
    results = scanner.check_batch({"text": [BEFORE + text + AFTER for text in planted]})
    spans = [[(copy.start, copy.end) for copy in copies(result)] for result in results]
    return sum(map(covers, spans, map(len, planted))) / len(planted)


@pytest.mark.parametrize("name", DISGUISES)
def test_each_disguise_is_seen_through(scanner, passages, name):
    assert share_found(scanner, passages, [name], random.Random(name)) >= RECALL


def test_pairs_of_disguises_are_seen_through(scanner, passages):
    rng = random.Random(1)
    pairs = [pair for pair in permutations(DISGUISES, 2) if not is_destructive(*pair)]
    shares = {pair: share_found(scanner, rng.sample(passages, 8), pair, rng) for pair in pairs}
    short = {pair: share for pair, share in shares.items() if share < 1}
    assert sum(shares.values()) / len(shares) >= RECALL, short
    assert min(shares.values()) >= 0.75, short  # the mean would hide one pair that always fails


def test_a_plain_copy_of_a_disguised_reference_is_found(make):
    rng = random.Random(2)
    # Each disguise has its own passages, so that no other reference can account for a finding.
    planted = [(name, make(rng, rng.randint(150, 1000))) for name in DISGUISES for _ in range(15)]
    stored = [DISGUISES[name](passage, rng) for name, passage in planted]
    references = [BEFORE + text + AFTER for text in stored]
    with Scanner(reference={"text": references}, checks="verbatim") as scanner:
        results = scanner.check_batch({"text": [f"As we read: {passage} And so on." for _, passage in planted]})
    missed = []
    for (name, _), text, reference, result in zip(planted, stored, references, results, strict=True):
        spans = [(copy.reference_start, copy.reference_end) for copy in copies(result)]
        assert all(0 <= start < end <= len(reference) for start, end in spans)
        if not covers(spans, len(text)):
            missed.append(name)
    assert len(missed) <= (1 - RECALL) * len(planted), missed
