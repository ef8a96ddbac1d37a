"""The GPU forms: on a card if there is one, else on torch's CPU device with Triton's interpreter."""

import numpy as np
import pytest
import torch

from synthsieve_kernels.gpu import nearest, neighbours

DEVICE = "cuda:0" if torch.cuda.is_available() else "cpu"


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
@pytest.mark.parametrize("memory", ["enough", "too little to keep them", "runs out"])
def test_the_nearest_rows_equal_a_full_search(stored, dimensions, memory, monkeypatch):
    rng, uploads, search = np.random.default_rng(5), [], nearest.top_k
    vectors = (rng.normal(size=(stored, dimensions)) / dimensions**0.5).astype(np.float16)
    noise = rng.normal(size=(5, dimensions)) / dimensions**0.5 / 2
    queries = (vectors[rng.integers(0, stored, 5)] + noise).astype(np.float32)

    def limited(asked, *rest):
        if memory == "runs out" and len(asked) > 3:
            raise torch.OutOfMemoryError
        return search(asked, *rest)

    monkeypatch.setattr(neighbours, "_PIECE_ROWS", 200)
    monkeypatch.setattr(neighbours, "top_k", limited)
    monkeypatch.setattr(neighbours, "free_bytes", lambda _: 0 if "little" in memory else 1 << 30)
    monkeypatch.setattr(neighbours, "whole_tiles", lambda *given: uploads.append(1) or nearest.whole_tiles(*given))
    assert neighbours.can_search(DEVICE, dimensions)
    among, products = neighbours.Neighbours(vectors, DEVICE), queries @ vectors.T
    rows, best = among.nearest(queries)
    assert rows.tolist() == products.argmax(axis=1).tolist()
    assert best == pytest.approx(products.max(axis=1), abs=1e-3)
    assert among.nearest(queries[:1])[0] == rows[0]
    assert len(uploads) == -(-stored // 200) * (2 if "little" in memory else 1)
