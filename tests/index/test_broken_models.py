"""A model whose numbers are NaN is unlike everything, and so would let everything pass."""

import random
import threading

import numpy as np
import polars as pl
import pytest
import torch

import samples
import synthsieve
import tiny_models
from synthsieve import SieveError
from synthsieve.index.semantic import model
from synthsieve.index.semantic.encoder import Encoder
from synthsieve.index.semantic.thorough import WindowSearch
from synthsieve.support.threads import one_torch_thread

TEXTS = [samples.prose(random.Random(seed), 12) for seed in range(300)]


def scaled(factor):
    """The weights stay finite, and what the feed-forward layer makes of them grows with the factor's square."""

    def change(network):
        layer = network.base_model.encoder.layer[0]
        layer.intermediate.dense.weight *= factor
        layer.output.dense.weight *= factor

    return change


def silenced(network):
    network.encoder.layer[0].output.LayerNorm.weight.zero_()


FAULTS = {
    "weights that are NaN": lambda network: network.base_model.embeddings.word_embeddings.weight[9].fill_(np.nan),
    "gives NaN or infinity": scaled(1e30),
    "vectors of zeros": silenced,
}


@pytest.fixture(params=FAULTS)
def broken(request, tmp_path):
    folder = tiny_models.embedder(tmp_path / "model", FAULTS[request.param])
    with pytest.raises(SieveError, match=request.param):
        Encoder(model.ModelSource(folder)).encode(TEXTS[:2])
    return folder


@pytest.mark.parametrize("thorough", [False, True])
def test_a_broken_model_builds_no_index_and_passes_no_scan(broken, thorough):
    with pytest.raises(SieveError, match="could find nothing"):
        synthsieve.scan(TEXTS[:2], reference=TEXTS[:9], checks="paraphrase", model=broken, thorough=thorough)


def test_a_broken_model_measures_no_drift(broken, tmp_path):
    pl.DataFrame({"text": TEXTS}).write_parquet(tmp_path / "real.parquet")
    with pytest.raises(SieveError, match="could find nothing"):
        synthsieve.scan(
            TEXTS, checks="drift", policy={"drift": {"real": str(tmp_path / "real.parquet"), "model": broken}}
        )


@pytest.mark.parametrize("factor", [3e4, 1e7], ids=["in its sums", "in its weights"])
def test_a_model_that_overflows_half_precision_runs_in_float32(factor, tmp_path, monkeypatch):
    monkeypatch.setattr(model, "_fastest_precision", lambda device: torch.float16)  # as on a GPU
    source = model.ModelSource(tiny_models.embedder(tmp_path, scaled(factor)))
    wide = model.load_model(source, wide=True).network
    expected = wide.encode(TEXTS[:5], normalize_embeddings=True)
    assert np.allclose(Encoder(source).encode(TEXTS[:5]), expected, atol=1e-4)
    assert np.isnan(wide.half().encode(TEXTS[:5])).all()


def test_an_index_that_was_built_with_nan_is_refused(tmp_path):
    with pytest.raises(SieveError, match="build the index again"):
        WindowSearch(np.array([[1, 0], [np.nan, 0]], np.float16)).nearest(np.ones((1, 2), np.float32))
    index = synthsieve.build_index(TEXTS[:9], tmp_path / "index", model=tiny_models.embedder(tmp_path / "model"))
    index.part("paraphrase")[1]["threshold"] = np.nan
    with pytest.raises(SieveError, match="build the index again"):
        synthsieve.scan(TEXTS[:2], index=index, checks="paraphrase")


def find_names(folder, text="anna met bob"):
    return synthsieve.scan([text], checks="pii", policy={"pii": {"model": folder}}, device="cpu")


@pytest.mark.parametrize("fault", ["weights that are NaN", "gives NaN or infinity"])
def test_a_broken_name_model_is_an_error(fault, tmp_path):
    with pytest.raises(SieveError, match="gives NaN or infinity"):
        find_names(tiny_models.tagger(tmp_path, ["O", "B-PER"], FAULTS[fault]), "emma met ed")


@pytest.mark.parametrize(
    "labels",
    [["B-PATIENT", "I-STAFF", "B-LOC"], ["LABEL_1"], ["B-LOC"], ["B-PER", "B-DOCTOR"], ["FIRSTNAME", "FAMILY_NAME"]],
)
def test_unknown_labels_for_people_are_an_error(labels, tmp_path):
    with pytest.raises(SieveError, match="not known to stand for people"):
        find_names(tiny_models.tagger(tmp_path, ["O", *labels]))


def test_a_name_model_with_a_short_reach_reads_to_the_end(tmp_path):
    labels = ["O", "I-PER", "B-ORG", "B-USERNAME"]
    folder = tiny_models.tagger(
        tmp_path, labels, lambda net: net.classifier.bias[1].fill_(9), max_position_embeddings=64
    )
    in_text = find_names(folder, "anna " * 99 + "bob").findings.drop_nulls("start")
    assert in_text.select("kind", "start", "end").rows() == [("person", 0, 498)]


def test_threads_that_overlap_leave_the_hosts_count_of_torch_threads():
    turn, seen = threading.Barrier(2, timeout=30), []

    def first():
        with one_torch_thread():
            turn.wait()
            turn.wait()
        turn.wait()

    def second():
        turn.wait()
        with one_torch_thread():
            turn.wait()
            turn.wait()
            with one_torch_thread():
                pass
            seen.append(torch.get_num_threads())
        seen.append(torch.get_num_threads())

    def later():
        seen.append(torch.get_num_threads())

    before = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        for works in ([first, second], [later]):
            threads = [threading.Thread(target=work) for work in works]
            for thread in threads:
                thread.start()
            for thread in threads:
                thread.join()
        assert [*seen, torch.get_num_threads()] == [1, 3, 3, 3]
    finally:
        torch.set_num_threads(before)
