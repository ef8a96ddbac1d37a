"""The model on a GPU: on a card if there is one, else on torch's CPU device."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from sentence_transformers import SentenceTransformer

import samples
import synthsieve
import tiny_models
from synthsieve import SieveError
from synthsieve.index.semantic import placement, torch_network
from synthsieve.index.semantic.encoder import Encoder
from synthsieve.index.semantic.model import ModelSource
from synthsieve.index.semantic.placement import PlacedEncoder
from synthsieve.index.semantic.thorough import WindowSearch
from synthsieve.index.semantic.torch_network import TorchNetwork, passes
from synthsieve.support import devices
from synthsieve.support.devices import Devices

GPU = "cuda:0" if torch.cuda.is_available() else "cpu:0"
TEXTS = [samples.prose(random.Random(seed), 1 + seed % 17) for seed in range(40)]


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    return ModelSource(tiny_models.embedder(tmp_path_factory.mktemp("model")))


@pytest.fixture(scope="module")
def expected(source):
    return SentenceTransformer(source.name, device="cpu").encode(TEXTS, normalize_embeddings=True)


@pytest.fixture(autouse=True)
def one_gpu(monkeypatch):
    monkeypatch.setattr(devices, "visible_gpus", lambda: [GPU])
    monkeypatch.setattr(devices, "_has_driver", lambda: True)


def limit_passes(monkeypatch, most_tokens):
    """Make the GPU run out of memory for larger passes, and give the list of those that it refused."""
    refused, run = [], TorchNetwork._of_tokens

    def limited(network, tokens, starts, lengths, width):
        if network._device != "cpu" and len(starts) * width > most_tokens:
            refused.append(width)
            raise torch.OutOfMemoryError
        return run(network, tokens, starts, lengths, width)

    monkeypatch.setattr(TorchNetwork, "_of_tokens", limited)
    return refused


@pytest.mark.parametrize("spare", [0, 64])
def test_passes_hold_each_text_once_with_little_padding(spare):
    lengths = np.random.default_rng(0).geometric(1 / 30, 3000) - 1
    planned = list(passes(np.append(lengths, 2000), 1024, spare))
    assert planned[0][0].tolist() == [3000]
    assert sorted(np.concatenate([rows for rows, _ in planned[1:]])) == list(range(3000))
    for rows, width in planned[1:]:
        rounded = np.maximum(-(-lengths[rows] // 8) * 8, 8)
        assert width == rounded.max() and len(rows) * width <= min(1024, rounded.sum() + spare)


def test_vectors_are_the_models_however_they_are_pooled(source, expected, monkeypatch):
    encoder = Encoder(source, GPU)
    encoder.encode(["ready"])
    monkeypatch.setattr(SentenceTransformer, "preprocess", None)  # nothing is tokenised again
    with ThreadPoolExecutor(8) as threads:
        pooled = np.concatenate([*threads.map(encoder.encode, (TEXTS[at : at + 3] for at in range(0, 40, 3)))])
    assert np.abs(pooled - expected).max() < 3e-3
    assert np.abs(expected[1:] - expected[:-1]).max(axis=1).min() > 1e-2  # so a mix-up would show


def test_a_model_with_a_prompt_reads_it(source, expected, tmp_path):
    prompted = SentenceTransformer(source.name, device="cpu", prompts={"query": "find 7 "}, default_prompt_name="query")
    prompted.save(str(tmp_path))
    vectors = Encoder(ModelSource(str(tmp_path)), GPU).encode(TEXTS)
    assert np.abs(vectors - prompted.encode(TEXTS, normalize_embeddings=True)).max() < 3e-3
    assert np.abs(vectors - expected).max() > 1e-2


def test_passes_shrink_until_they_fit_the_memory(source, expected, monkeypatch):
    refused = limit_passes(monkeypatch, 256)
    assert np.abs(Encoder(source, GPU).encode(TEXTS) - expected).max() < 3e-3
    assert refused


@pytest.mark.parametrize("most_tokens", [0, 32], ids=["at the start", "later"])
def test_a_full_card_is_an_error_or_means_the_cpu(most_tokens, source, expected, monkeypatch, caplog):
    limit_passes(monkeypatch, most_tokens)
    with pytest.raises(MemoryError, match="--device cpu"):
        PlacedEncoder(source, Devices("cuda")).encode(TEXTS)
    encoder = PlacedEncoder(source, Devices("auto"), expected_bytes=10**9)
    assert np.abs(np.concatenate([encoder.encode(TEXTS[:20]), encoder.encode(TEXTS[20:])]) - expected).max() < 2e-2
    assert encoder.used == {"cpu"} and ["Running on the CPU" in line for line in caplog.messages] == [True]


def test_an_error_of_the_card_says_what_to_do(source, monkeypatch):
    monkeypatch.setattr(torch_network, "feeder_for", lambda device: 1 / 0)
    with pytest.raises(SieveError, match=r"division by zero.*--device cpu"):
        PlacedEncoder(source, Devices("cuda")).encode(TEXTS)


@pytest.mark.parametrize(("threads", "used"), [(2, GPU), (4, "cpu")])
def test_auto_weighs_the_expected_work_against_the_start(threads, used, source):
    size = 3 * placement.START_SECONDS * placement.CPU_BYTES_PER_SECOND
    encoder = PlacedEncoder(source, Devices("auto", threads), size)
    encoder.encode(TEXTS)
    assert encoder.used == {used}


def test_a_scanner_works_on_while_the_card_starts_and_then_moves_to_it(source, monkeypatch):
    may_start, gpus = threading.Event(), Devices.gpus

    def slowly(self, worthwhile=True):
        assert not worthwhile or may_start.wait(30)
        return gpus(self, worthwhile)

    monkeypatch.setattr(Devices, "gpus", slowly)
    monkeypatch.setattr(placement, "START_SECONDS", 1e-9)
    sources = [samples.prose(random.Random(seed), 40) for seed in range(3)]
    reworded = " ".join(word if number % 3 else "zebra" for number, word in enumerate(sources[1].split()))
    with synthsieve.Scanner(reference=sources, checks="paraphrase", model=source.name, threads=1) as scanner:
        (check,) = scanner._own._checks
        before = scanner.check(reworded)
        assert (before.verdict, check.stages["model"]) == ("review", "cpu")
        may_start.set()
        check._encoder._on_gpus.result(30)
        assert scanner.check(reworded).verdict == "review"
        assert set(check.stages["model"].split(", ")) == {"cpu", GPU}


def test_pooled_queries_get_their_own_neighbours():
    stored = np.linalg.qr(np.random.default_rng(0).normal(size=(32, 32)))[0].astype(np.float16)
    search, wanted = WindowSearch(stored), np.split(np.random.default_rng(1).permutation(32), [1, 4, 9, 20])
    search.upload(GPU)
    with ThreadPoolExecutor(5) as threads:
        found = list(threads.map(lambda rows: search.nearest(stored[rows].astype(np.float32), [GPU]), wanted))
    assert [rows.tolist() for rows, _ in found] == [rows.tolist() for rows in wanted]
