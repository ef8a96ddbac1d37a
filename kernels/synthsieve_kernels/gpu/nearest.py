"""Exact top-k by inner product in half precision, without ever storing the matrix of scores.

Lay the stored vectors out as a grid with WIDTH columns. The k best lie in the k rows with the highest maxima,
and also in the k such columns. So one fused product keeps only those maxima, and the k * k crossings are
scored again.
"""

from typing import NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor

from synthsieve_kernels.gpu.lanes import Value

_LOWEST = tl.constexpr(-1e30)
_LANES = 128


class Shape(NamedTuple):
    """How the product is tiled: queries and stored vectors per tile, warps, and tiles in flight."""

    height: int
    width: int
    warps: int
    stages: int


_SHAPES = (Shape(256, 64, 8, 3), Shape(128, 64, 4, 3), Shape(64, 32, 4, 3), Shape(32, 32, 4, 1))  # fastest first


def shape_for(device: torch.device, dimensions: int) -> Shape:
    """Return the fastest tiling that fits the card's shared memory, or the smallest if none does."""
    if device.type != "cuda":
        return _SHAPES[1]
    return next((shape for shape in _SHAPES if fits(shape, device, dimensions)), _SHAPES[-1])


def fits(shape: Shape, device: torch.device, dimensions: int) -> bool:
    """Return whether the tiles in flight, at two bytes a number, fit the card's shared memory."""
    if device.type != "cuda":
        return True
    room: int = torch.cuda.get_device_properties(device).shared_memory_per_block_optin - 1024  # type: ignore[attr-defined]
    return 2 * dimensions * (shape.height + shape.stages * shape.width) <= room


@triton.jit(do_not_specialize=["rows"])
def _maxima(
    queries: Value,
    stored: Value,
    rows: Value,
    by_row: Value,
    by_column: Value,
    D: tl.constexpr,
    HEIGHT: tl.constexpr,
    WIDTH: tl.constexpr,
) -> None:
    """The results have a line per row or column and a place per query. Both inputs fill whole tiles."""
    query, column, axis = tl.program_id(0) * HEIGHT + tl.arange(0, HEIGHT), tl.arange(0, WIDTH), tl.arange(0, D)
    count = tl.num_programs(0) * HEIGHT
    asked = tl.load(queries + query[:, None] * D + axis[None, :])
    best = tl.full([HEIGHT, WIDTH], _LOWEST, tl.float32)
    for _ in range(rows):
        scores = tl.dot(asked, tl.load(stored + column[None, :] * D + axis[:, None]))
        best = tl.maximum(best, scores)
        tl.store(by_row + query, tl.max(scores, 1))
        stored += WIDTH * D
        by_row += count
    tl.store(by_column + column[None, :] * count + query[:, None], best)


@triton.jit(do_not_specialize=["lines", "count"])
def _best_lines(values: Value, lines: Value, count: Value, chosen: Value, K: tl.constexpr, LANES: tl.constexpr) -> None:
    """chosen[q]: the K lines with the highest values for query q, in no order; -1 where there are too few."""
    query, slot = tl.program_id(0) * LANES + tl.arange(0, LANES), tl.arange(0, K)[:, None]
    kept, which = tl.full([K, LANES], _LOWEST, tl.float32), tl.full([K, LANES], -1, tl.int32)
    for line in range(lines):
        value = tl.load(values + query, query < count, _LOWEST)[None, :]
        replaced = (slot == tl.argmin(kept, 0)[None, :]) & (value > kept)
        kept, which = tl.where(replaced, value, kept), tl.where(replaced, line, which)
        values += count
    tl.store(chosen + query[None, :] * K + slot, which, query[None, :] < count)


@triton.jit(do_not_specialize=["size"])
def _crossings(
    queries: Value,
    stored: Value,
    size: Value,
    rows: Value,
    columns: Value,
    ids: Value,
    scores: Value,
    D: tl.constexpr,
    K: tl.constexpr,
    WIDTH: tl.constexpr,
) -> None:
    """Score each query again with the vectors where its best rows and its best columns cross."""
    query, pair, axis = tl.program_id(0), tl.arange(0, K * K), tl.arange(0, D)
    row, column = tl.load(rows + query * K + pair // K), tl.load(columns + query * K + pair % K)
    vector = row.to(tl.int64) * WIDTH + column
    real = (row >= 0) & (vector < size)
    vectors = tl.load(stored + vector[:, None] * D + axis[None, :], real[:, None], 0).to(tl.float32)
    products = tl.sum(vectors * tl.load(queries + query * D + axis).to(tl.float32)[None, :], 1)
    tl.store(ids + query * K * K + pair, vector)
    tl.store(scores + query * K * K + pair, tl.where(real, products, _LOWEST))


def whole_tiles(vectors: Tensor, tile: int) -> Tensor:
    """Return the vectors in half precision, with rows of zeros to fill the last tile.

    Those rows can displace only scores of 0 or less.
    """
    return torch.nn.functional.pad(vectors.half(), (0, 0, 0, -len(vectors) % tile))


def top_k(queries: Tensor, stored: Tensor, size: int, k: int, shape: Shape) -> tuple[Tensor, Tensor]:
    """Return the k highest products of each query with stored[:size], best first, and their rows.

    They are exact where positive. `stored` comes from `whole_tiles`. k and the vectors' length are powers of two.
    """
    count, dimensions = queries.shape
    queries, rows = whole_tiles(queries, shape.height), len(stored) // shape.width
    maxima = [queries.new_empty((lines, len(queries)), dtype=torch.float32) for lines in (rows, shape.width)]
    _maxima[len(queries) // shape.height,](
        queries,
        stored,
        rows,
        *maxima,
        dimensions,
        shape.height,
        shape.width,
        num_warps=shape.warps,
        num_stages=shape.stages,
    )
    chosen = queries.new_empty((2, len(queries), k), dtype=torch.int32)
    for values, lines in zip(maxima, chosen, strict=True):
        _best_lines[-(-len(queries) // _LANES),](values, len(values), len(queries), lines, k, _LANES)
    ids = queries.new_empty((count, k * k), dtype=torch.int64)
    scores = torch.empty_like(ids, dtype=torch.float32)
    _crossings[count,](queries, stored, size, *chosen, ids, scores, dimensions, k, shape.width)
    scores, places = scores.topk(k)
    return scores, ids.gather(1, places)
