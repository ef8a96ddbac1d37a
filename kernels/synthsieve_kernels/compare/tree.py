"""The exact nearest point under Gower's distance: the sum over columns of the difference, cut off at 1.

Points are split in two again and again, and a search skips every part whose bounding box is too far. Rounding cannot
mislead it: a box's distance is summed in the same order as a point's, from terms that are no larger.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from synthsieve_kernels.jit import inlined, kernel, step
from synthsieve_kernels.texts import Ints

Floats = NDArray[np.float32]

_LEAF = 64
_ONE, _ZERO = np.float32(1), np.float32(0)


class Tree(NamedTuple):
    """The children of node n are child[n] and the next; or it is leaf number ~child[n]. Node 0 is the root.

    boxes[n, column]: the lowest and highest value. leaves[leaf, column, slot] and names[leaf, slot]: the points, the
    last of a leaf repeated to fill it.
    """

    child: Ints
    boxes: Floats
    leaves: Floats
    names: Ints


def build_tree(points: Floats, names: Ints) -> Tree:
    """The points must be finite, distinct and at least one."""
    # Every split leaves a point on each side, so there are fewer than twice as many nodes as points.
    order, spans = np.arange(len(points)), np.zeros((2 * len(points), 2), np.int64)
    child, boxes = np.zeros(len(spans), np.int64), np.empty((len(spans), points.shape[1], 2), np.float32)
    nodes = _split(points, order, spans, child, boxes, np.empty((3, points.shape[1])))
    ends = np.flatnonzero(child[:nodes] == 0)
    child[ends] = ~np.arange(len(ends))
    slots = order[np.minimum(spans[ends, :1] + np.arange(_LEAF), spans[ends, 1:] - 1)]
    return Tree(child[:nodes].copy(), boxes[:nodes].copy(), points[slots].transpose(0, 2, 1).copy(), names[slots])


class _Work(NamedTuple):
    """Room for one search: the nodes still to visit with the distance to each, and the distances to a leaf's points."""

    stack: Ints
    bounds: Floats
    sums: Floats


def nearest_points(
    tree: Tree, queries: Floats, radius: float = np.inf, twins: bool = True, besides: Ints | None = None
) -> tuple[Floats, Ints]:
    """Return the distance and name of each query's nearest point; of several, the lowest name.

    The name is -1 if none is within `radius`. Without `twins`, points at distance 0 are passed over. `besides` has for
    each query one more name to pass over, so that a second search gives the second nearest.
    """
    distances, names = np.full(len(queries), radius, np.float32), np.full(len(queries), -1, np.int64)
    deepest = len(tree.child) + 1
    work = _Work(np.empty(deepest, np.int64), np.empty(deepest, np.float32), np.empty(_LEAF, np.float32))
    _search(tree, queries, np.float32(-twins), names.copy() if besides is None else besides, distances, names, work)
    return distances, names


@kernel
def _split(points: Floats, order: Ints, spans: Ints, child: Ints, boxes: Floats, work: NDArray[np.float64]) -> int:
    """Node n holds order[spans[n, 0]:spans[n, 1]]. Gives the number of nodes."""
    spans[0, 1], node, nodes = len(points), 0, 1
    while node < nodes:
        members = order[spans[node, 0] : spans[node, 1]]
        _measure(points, members, boxes[node], work[0])
        if len(members) > _LEAF:
            column, below = _best_column(points, members, work), 0
            for i in range(len(members)):
                if points[members[i], column] < work[0, column]:
                    members[below], members[i] = members[i], members[below]
                    below += 1
            if not 0 < below < len(members):
                raise ValueError("the points of a tree must be finite and distinct")
            child[node], middle = nodes, spans[node, 0] + below
            spans[nodes, 0], spans[nodes, 1] = spans[node, 0], middle
            spans[nodes + 1, 0], spans[nodes + 1, 1] = middle, spans[node, 1]
            nodes += 2
        node += 1
    return nodes


@step
def _measure(points: Floats, members: Ints, box: Floats, means: NDArray[np.float64]) -> None:
    for column in range(len(means)):
        box[column, 0], box[column, 1], means[column] = np.inf, -np.inf, 0
    for member in members:
        for column in range(len(means)):
            value = points[member, column]
            box[column, 0], box[column, 1] = min(box[column, 0], value), max(box[column, 1], value)
            means[column] += value
    for column in range(len(means)):  # above the lowest value, so that both halves get a point
        lowest = np.float64(box[column, 0])
        means[column] = min(max(means[column] / len(members), np.nextafter(lowest, np.inf)), box[column, 1])


@step
def _best_column(points: Floats, members: Ints, work: NDArray[np.float64]) -> int:
    """The one whose mean parts the most pairs by the most."""
    means, below, short = work[0], work[1], work[2]
    for column in range(len(means)):
        below[column] = short[column] = 0
    for member in members:
        for column in range(len(means)):
            below[column] += points[member, column] < means[column]
            short[column] += max(means[column] - points[member, column], 0.0)
    best, most = 0, -1.0
    for column in range(len(means)):
        apart = min(below[column] * (len(members) - below[column]), short[column] * len(members))
        if below[column] and apart > most:
            best, most = column, apart
    return best


@inlined
def _to_boxes(boxes: Floats, first: int, query: Floats) -> tuple[np.float32, np.float32]:
    left = right = _ZERO
    for column in range(len(query)):
        value = query[column]
        left += min(max(max(boxes[first, column, 0] - value, value - boxes[first, column, 1]), _ZERO), _ONE)
        right += min(max(max(boxes[first + 1, column, 0] - value, value - boxes[first + 1, column, 1]), _ZERO), _ONE)
    return left, right


@inlined
def _to_leaf(leaf: Floats, query: Floats, sums: Floats) -> None:
    for slot in range(_LEAF):
        sums[slot] = 0
    for column in range(len(query)):
        values, value = leaf[column], query[column]
        for slot in range(len(sums)):
            gap = abs(values[slot] - value)
            sums[slot] += gap if gap < _ONE else _ONE


@kernel
def _search(
    tree: Tree, queries: Floats, floor: np.float32, besides: Ints, best: Floats, names: Ints, work: _Work
) -> None:
    for i in range(len(queries)):
        _search_one(tree, queries[i], floor, besides[i], best[i:], names[i:], work)


@step
def _search_one(
    tree: Tree, query: Floats, floor: np.float32, besides: int, found: Floats, names: Ints, work: _Work
) -> None:
    stack, bounds, sums = work
    stack[0], bounds[0], depth, best, name = 0, 0, 1, found[0], -1
    while depth:
        depth -= 1
        child = tree.child[stack[depth]]
        if bounds[depth] > best:
            continue
        if child >= 0:
            left, right = _to_boxes(tree.boxes, child, query)
            stack[depth], bounds[depth] = child + (left <= right), max(left, right)
            stack[depth + 1], bounds[depth + 1] = child + (left > right), min(left, right)
            depth += 2
            continue
        _to_leaf(tree.leaves[~child], query, sums)
        within = False
        for slot in range(len(sums)):
            within |= sums[slot] <= best
        for slot in range(len(sums) if within else 0):
            other = tree.names[~child, slot]
            if floor < sums[slot] <= best and other != besides and (sums[slot] < best or name < 0 or other < name):
                best, name = sums[slot], other
    found[0], names[0] = best, name
