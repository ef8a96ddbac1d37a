import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import naive_bleu
from synthsieve_kernels.bleu import ngrams
from synthsieve_kernels.bleu.score import bleu_scores
from synthsieve_kernels.bleu.tokens import tokenise
from synthsieve_kernels.gpu import ngrams as gpu_ngrams
from synthsieve_kernels.normalise import normalise
from synthsieve_kernels.texts import pack

DEVICES = ["cuda:0" if torch.cuda.is_available() else "cpu"]
PARTS = [
    *["a", "b", "A", " ", " ", " ", "\n", ".", "_", "7", "'", "\0", "\u200b", "é", "ß", "ж", "ب", "कि", "한", "🙂"],
    *["病", "𠀀", "が", "カ", "น้", "。", "𐐀", "abcdefg", "abcdefgh", "abcdefghabcdefgh"],
]
mixed_text = st.lists(st.sampled_from(PARTS), max_size=20).map("".join)
repetitive_text = st.lists(st.sampled_from("abc"), max_size=14).map(" ".join)
corpora = st.lists(st.tuples(st.integers(0, 1), mixed_text | repetitive_text), min_size=1, max_size=10).map(sorted)


def prepare(texts, piece_size):
    return [normalise(pack(texts[at : at + piece_size])) for at in range(0, len(texts), piece_size)]


def split(corpus):
    return [text for _, text in corpus], np.array([batch for batch, _ in corpus])


def assert_same(counts, expected):
    np.testing.assert_array_equal(counts.lengths, expected.lengths, strict=True)
    np.testing.assert_array_equal(counts.losses, expected.losses, strict=True)


@pytest.fixture(scope="module")
def prose():
    """Enough text for many buckets, with its counts from one pass on one thread."""
    rng = random.Random(1)
    words = [f"{'w' * (n % 19)}{n}" for n in range(3000)] + list("病人.,")
    weights = [1 / (n + 1) for n in range(len(words))]
    texts = [" ".join(rng.choices(words, weights, k=rng.randrange(200))) for _ in range(700)]
    pieces, batches = prepare(texts, 37), np.arange(len(texts)) // 20
    return texts, pieces, batches, ngrams.count_ngrams(pieces, batches)


@pytest.fixture(scope="module")
def little_prose(prose):
    """Little enough for Triton's interpreter."""
    pieces, batches = prepare(prose[0][:32], 2), np.arange(32) // 20
    return pieces, batches, ngrams.count_ngrams(pieces, batches)


@given(st.lists(mixed_text, max_size=6))
def test_tokens_have_equal_hashes_exactly_when_they_are_equal(texts):
    found = tokenise(normalise(pack(texts)), np.zeros(len(texts), np.int64))
    expected = [naive_bleu.tokens(text) for text in texts]
    assert np.diff(found.offsets).tolist() == [len(tokens) for tokens in expected]
    flat = [token for tokens in expected for token in tokens]
    assert len(set(zip(flat, found.hashes, strict=True))) == len(set(flat)) == len(set(found.hashes))


@given(corpora, st.integers(1, 5))
def test_counts_equal_the_naive_ones(corpus, piece_size):
    texts, batches = split(corpus)
    counts = ngrams.count_ngrams(prepare(texts, piece_size), batches)
    assert counts.losses.tolist() == [naive_bleu.losses(texts, batches, order) for order in (1, 2, 3, 4)]


@settings(max_examples=300)
@given(corpora)
def test_scores_equal_nltk_within_each_batch(corpus):
    texts, batches = split(corpus)
    expected = []
    for batch in np.unique(batches):
        members = [text for number, text in corpus if number == batch]
        expected += naive_bleu.self_bleu(members) if len(members) > 1 else [np.nan]
    scores = bleu_scores(ngrams.count_ngrams(prepare(texts, 4), batches), batches)
    np.testing.assert_allclose(scores, expected, rtol=0, atol=1e-12)


def test_counts_over_many_buckets_equal_the_naive_ones(prose):
    texts, _, batches, counts = prose
    for order in (1, 2, 3, 4):
        assert counts.losses[order - 1, :60].tolist() == naive_bleu.losses(texts[:60], batches, order)


def test_passes_and_threads_change_nothing(prose, monkeypatch):
    _, pieces, batches, expected = prose
    monkeypatch.setattr(ngrams, "_PASS_SIZE", 1000)
    monkeypatch.setattr(ngrams, "_BUCKET_SIZE", 10)
    with ThreadPoolExecutor(3) as pool:
        assert_same(ngrams.count_ngrams(pieces, batches, pool.map, 3), expected)


def test_one_token_repeated_fills_a_single_bucket():
    counts = ngrams.count_ngrams(prepare(["ha " * 90_000, "ha " * 30_000], 1), np.zeros(2, np.int64), threads=4)
    assert counts.losses.tolist() == [[60_000, 0]] * 4


@pytest.mark.parametrize("device", DEVICES)
@settings(max_examples=40)
@given(corpora, st.integers(1, 5))
def test_torch_counts_equal_the_kernel(device, corpus, piece_size):
    texts, batches = split(corpus)
    pieces = prepare(texts, piece_size)
    assert_same(gpu_ngrams.count_ngrams(pieces, batches, device), ngrams.count_ngrams(pieces, batches))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("free", [1 << 30, 540_000, 135_000], ids=["whole", "parts", "tokens-on-host"])
def test_torch_counts_in_parts_that_fit_the_device(little_prose, monkeypatch, device, free):
    pieces, batches, expected = little_prose
    sorted_sizes, add_losses = [], gpu_ngrams._add_losses
    monkeypatch.setattr(gpu_ngrams, "free_bytes", lambda _: free)
    monkeypatch.setattr(gpu_ngrams, "_add_losses", lambda *a: (sorted_sizes.append(len(a[0])), add_losses(*a)))
    with ThreadPoolExecutor(2) as pool:
        assert_same(gpu_ngrams.count_ngrams(pieces, batches, device, pool.map), expected)
    assert 64 * max(sorted_sizes) < free


@pytest.mark.parametrize("device", DEVICES)
def test_torch_retries_smaller_when_memory_runs_out_midway(little_prose, monkeypatch, device):
    pieces, batches, expected = little_prose
    failures, add_losses = [], gpu_ngrams._add_losses

    def on_a_small_card(keys, owners, losses):
        add_losses(keys, owners, losses)
        if len(keys) > expected.lengths.sum() // 5:
            failures.append(len(keys))
            raise torch.OutOfMemoryError

    monkeypatch.setattr(gpu_ngrams, "_add_losses", on_a_small_card)
    assert_same(gpu_ngrams.count_ngrams(pieces, batches, device), expected)
    assert len(failures) == 3
