"""The weights of the reference's words, and a match's agreement with them, against their descriptions."""

import difflib
import math
import random
import re

import numpy as np
import polars as pl
import pytest

import samples
import synthsieve
from synthsieve.checks.verbatim.positions import region_table
from synthsieve.planting import typos
from synthsieve.reading.rarity import ordinary_bits
from synthsieve_kernels.copies import weights
from synthsieve_kernels.copies.agreement import Agreement, name_templates, weigh_matches
from synthsieve_kernels.texts import pack, unpack

WORD = re.compile(r"[a-zа-я0-9]+|[\u3400-\U0003ffff]")


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    """Texts that share some phrases with a few others and some with many. The last five are versions of one."""
    rng = random.Random(0)

    def phrase():
        return " ".join([*samples.prose(rng, 14).lower().split(), samples.chinese(rng, 5), "слово"])

    phrases, draft = [phrase() for _ in range(12)], " ".join(phrase() for _ in range(4))
    texts = [f"{phrase()} {phrases[number % 2]}, {rng.choice(phrases[2:])}" for number in range(45)]
    texts += [f"{draft} {samples.prose(rng, 2)}" for _ in range(5)]
    return synthsieve.build_index({"text": texts}, tmp_path_factory.mktemp("index"), checks="verbatim")


def words_of(text):
    """The start and end, in bytes, of each word, and the word."""
    return [(len(text[: m.start()].encode()), len(text[: m.end()].encode()), m[0]) for m in WORD.finditer(text)]


def runs_of(text):
    data, words = text.encode(), words_of(text)
    return {
        start: data[start : max([start + weights.RUN, *(end for at, end, _ in words if at < start + weights.RUN)])]
        for start, _, _ in words
        if start + weights.RUN <= len(data)
    }


def naive_bits(texts):
    """For each text, the bits of the word at each start, or None for a word of a template."""
    words, runs = [words_of(text) for text in texts], [runs_of(text) for text in texts]
    word_sets, run_sets = [{word for _, _, word in of} for of in words], [{*of.values()} for of in runs]
    for own_words, own_runs in zip(words, runs, strict=True):
        holders = {at: sum(run in of for of in run_sets) for at, run in own_runs.items()}
        held = [
            max([1, *(n for at, n in holders.items() if at <= start < at + weights.RUN)]) for start, _, _ in own_words
        ]
        by_byte = sorted(
            n for n, (start, end, _) in zip(held, own_words, strict=True) if n < 20 for _ in range(end - start)
        )
        versions, bits = by_byte[math.ceil(0.1 * len(by_byte)) - 1], {}
        rarities = ordinary_bits(pl.Series([word for _, _, word in own_words]))
        is_filled_in = len(by_byte) <= 0.7 * sum(end - start for start, end, _ in own_words)
        for (start, _, word), count, rarity in zip(own_words, held, rarities, strict=True):
            others = sum(word in of for of in word_sets) - 3
            if others > 0:
                rarity = min(rarity, math.log2((sum(map(len, words)) + 20_000) / others))
            shrinks = min(versions / count, 1) ** 0.8 if others > 0 else 1
            alone = round(8 * min(max(rarity - 7, 1.25), 12)) / 8
            is_forms_own = is_filled_in and others > 0 and alone == 1.25
            bits[start] = None if count >= 20 else 0 if is_forms_own else alone * shrinks
        yield bits


def test_weights_follow_their_definition(index):
    reference, stored = index.reference.normalised, index.sharing.weights
    texts = [text for text, is_stored in zip(unpack(reference), index.reference.is_stored, strict=True) if is_stored]
    starts, seen = reference.offsets[:-1][index.reference.is_stored], set()
    for text, begin, expected in zip(texts, starts, naive_bits(texts), strict=True):
        own = stored[begin : begin + len(text.encode())]
        assert np.flatnonzero(own > weights.WITHIN).tolist() == list(expected)
        for at, bits in expected.items():
            assert (own[at] == weights.TEMPLATE) == (bits is None)
            if own[at] >= weights.WEIGHED:
                assert weights.bits_of.py_func(int(own[at])) == pytest.approx(bits, abs=0.07)
            seen.add(bits if bits is None else round(bits))
    assert seen >= {None, 1, 3, 12}


def whole_texts(index, records, sources):
    offsets, strings = index.reference.normalised.offsets, np.arange(len(sources))
    spans = (records.offsets[:-1], records.offsets[1:])
    return region_table(
        strings=strings, spans=spans, sources=sources, reference_spans=(offsets[sources], offsets[sources + 1])
    )


def naive_agreement(record, source, stored):
    """The bits that agree and those that are contradicted."""
    wrong, inserted = [0] * len(source), [0] * (len(source) + 1)
    for tag, i, i_end, j, j_end in difflib.SequenceMatcher(None, record, source, autojunk=False).get_opcodes():
        if tag != "equal":
            wrong[j:j_end] = [1] * (j_end - j)
            if j_end < len(source):
                inserted[max(j_end - 1, j)] = min(max((i_end - i) - (j_end - j), 0), 2)
    agreed = contradicted = 0
    for word in WORD.finditer(source):
        bits, letters = weights.bits_of.py_func(int(stored[len(source[: word.start()].encode())])), len(word[0])
        errors = sum(wrong[word.start() : word.end()]) + sum(inserted[word.start() + 1 : word.end()])
        agreed += bits if not errors else 0.6 * bits * (letters > 1 and 4 * errors <= letters)
        contradicted += max(bits, 1.5) * (errors > 0 and (letters == 1 or (errors > 1 and 3 * errors > letters)))
    return agreed, contradicted


def test_agreement_follows_its_definition(index):
    reference, rng, stored = index.reference.normalised, random.Random(1), index.sharing.weights
    sources, texts = np.flatnonzero(index.reference.is_stored), unpack(reference)
    records = [typos(texts[source], rng.uniform(0, 0.2), rng) for source in sources]
    table = weigh_matches(pack(records), reference, stored, whole_texts(index, pack(records), sources), 5000)
    for record, source, row in zip(records, sources, map(Agreement._make, table), strict=True):
        expected = naive_agreement(record, texts[source], stored[reference.offsets[source] :])
        assert (row.agreed, row.contradicted) == pytest.approx(expected)


def test_a_template_is_named_by_its_first_holder(index):
    sources = np.flatnonzero(index.reference.is_stored)
    spans = whole_texts(index, pack([""] * len(sources)), sources)
    firsts, holders = name_templates(index.reference.normalised, index.sharing, spans)
    assert firsts.tolist() == [*(sources[number % 2] for number in range(45)), *[-1] * 5]
    assert holders.tolist() == [*(23 - number % 2 for number in range(45)), *[0] * 5]
