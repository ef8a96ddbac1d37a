"""The GPU forms: on a card if there is one, else on torch's CPU device with Triton's interpreter."""

import random

import numpy as np
import pytest
import torch

import samples
from synthsieve_kernels.copies.layout import build_table
from synthsieve_kernels.copies.rule import text_sizes
from synthsieve_kernels.copies.votes import find_candidates
from synthsieve_kernels.gpu import candidates, nearest, neighbours, worker
from synthsieve_kernels.normalise import normalise
from synthsieve_kernels.texts import pack

DEVICE = "cuda:0" if torch.cuda.is_available() else "cpu"


@pytest.fixture(params=["whole", "in pieces", "out of memory"])
def squeeze(request, monkeypatch):
    """Makes the card seem small, or makes it refuse large uploads. Gives the list of refusals."""
    refused = []
    if request.param == "in pieces":
        monkeypatch.setattr(worker, "free_bytes", lambda device: 200_000)

    def limit(owner, method, size_of, most):
        original = getattr(owner, method)

        def limited(*arguments):
            if request.param == "out of memory" and size_of(*arguments) > most:
                refused.append(method)
                raise torch.OutOfMemoryError
            return original(*arguments)

        monkeypatch.setattr(owner, method, limited)

    limit(candidates, "_vote", lambda at, postings, part, start: part.size, 900)
    yield
    assert bool(refused) == (request.param == "out of memory")


def test_candidates_are_the_very_same(squeeze):
    rng = random.Random(3)
    sources = [samples.prose(rng, rng.choice([8, 60, 200])) for _ in range(40)] + [samples.chinese(rng, 150)]
    sources += [f"{sources[-2][:90]} number {number} closes it" for number in range(30)]
    reference = normalise(pack(sources))
    table, _ = build_table(reference, text_sizes(reference))
    records = ["", "short", *(rng.choice(sources)[:400] + samples.prose(rng, 20) for _ in range(12)), "", sources[40]]
    records += ["-- ", "*" * 700 + sources[0] + "-" * 900 + sources[0][:50], "..."]
    texts = normalise(pack(records))
    expected = find_candidates(texts, table)
    finder = candidates.CandidateFinder(table, worker.worker_for(DEVICE))
    assert len(expected) > 500
    assert finder(texts).tolist() == expected.tolist()
    assert finder(pack([])).tolist() == finder(pack(["", "..."])).tolist() == []


@pytest.mark.parametrize("stored", [3, 700])
def test_the_top_eight_equal_a_full_search(stored):
    rng = np.random.default_rng(4)
    vectors, queries = (rng.normal(size=(rows, 256)).astype(np.float16) / 16 for rows in (stored, 30))
    vectors[64::64] = queries[0] + rng.normal(size=vectors[64::64].shape) / 64  # the best share a column of the grid
    shape = nearest.shape_for(torch.device(DEVICE), 256)
    tiles = nearest.whole_tiles(torch.from_numpy(vectors).to(DEVICE), shape.width)
    scores, _ = nearest.top_k(torch.from_numpy(queries).to(DEVICE), tiles, stored, 8, shape)
    products = np.pad(queries.astype(np.float32) @ vectors.T, ((0, 0), (0, 8)))  # only positive ones are exact
    assert scores.cpu().numpy().clip(0) == pytest.approx(-np.sort(-products)[:, :8], abs=2e-3)


@pytest.mark.parametrize(("stored", "dimensions"), [(3, 32), (300, 384)])
def test_the_nearest_rows_equal_a_full_search(stored, dimensions):
    rng = np.random.default_rng(5)
    vectors = (rng.normal(size=(stored, dimensions)) / dimensions**0.5).astype(np.float16)
    noise = rng.normal(size=(6, dimensions)) / dimensions**0.5 / 2
    queries = (vectors[rng.integers(0, stored, 6)] + noise).astype(np.float32)
    products, device = queries @ vectors.T, worker.worker_for(DEVICE)
    assert neighbours.can_search(device, dimensions)
    rows, best = neighbours.nearest_rows(queries, vectors, device)
    assert rows.tolist() == products.argmax(axis=1).tolist()
    assert best == pytest.approx(products.max(axis=1), abs=1e-3)
    vectors[-1, 0] = np.nan
    assert np.isnan(neighbours.nearest_rows(queries, vectors, device)[1]).all()
