from collections import Counter

import numpy as np
import pytest

from synthsieve_kernels.bleu.tokens import tokenise
from synthsieve_kernels.compare.bags import distinct_items, tally
from synthsieve_kernels.compare.phrases import MOST_HOLDERS, build_phrases, nearest_texts
from synthsieve_kernels.compare.tree import build_tree, nearest_points
from synthsieve_kernels.semantic.windows import Bags
from synthsieve_kernels.texts import pack


def naive_nearest(distances, names, allowed):
    """The least allowed distance, and the lowest name that has it."""
    return min(((d, name) for d, name, ok in zip(distances, names, allowed, strict=True) if ok), default=(None, -1))


@pytest.mark.parametrize("twins", [True, False])
@pytest.mark.parametrize("seed", range(8))
def test_the_tree_finds_what_brute_force_finds(seed, twins):
    rng = np.random.default_rng(seed)
    count, width = (1, 64, 65, 700)[seed % 4], 1 + seed
    scales = rng.choice([0.125, 2, 1e-6], width)
    points = np.unique((rng.zipf(1.3, (count, width)) % 50 * scales).astype(np.float32), axis=0)
    queries = np.vstack((points[:20], (rng.integers(0, 9, (40, width)) * scales).astype(np.float32)))
    names = rng.permutation(len(points))
    tree = build_tree(points, names)
    sums = np.abs(queries[:, None] - points).clip(max=1).cumsum(axis=2)[:, :, -1]
    for radius in (np.inf, 0.25, 0):
        for row, distance, name in zip(sums, *nearest_points(tree, queries, radius, twins), strict=True):
            least, expected = naive_nearest(row, names, (row <= radius) & (twins | (row > 0)))
            assert name == expected
            assert name < 0 or distance == least
    firsts = nearest_points(tree, queries, twins=twins)[1]
    for row, first, name in zip(sums, firsts, nearest_points(tree, queries, np.inf, twins, firsts)[1], strict=True):
        assert name == naive_nearest(row, names, (names != first) & (twins | (row > 0)))[1]


def phrases(text):
    words = text.split()
    return {text + "$", *(tuple(words[at : at + n]) for n in (1, 2, 3) for at in range(len(words) - n + 1))}


@pytest.mark.parametrize("twins", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_phrase_search_finds_what_sets_find(seed, twins):
    rng = np.random.default_rng(seed)
    made = [" ".join(f"w{rank % 60}" for rank in rng.zipf(1.3, rng.integers(1, 25))) for _ in range(200)]
    texts = list(dict.fromkeys(made[:150]))
    queries = [*made[130:], "", "unheard of"]
    names = np.where(rng.random((len(texts), 2)) < 0.6, rng.permutation(2 * len(texts)).reshape(-1, 2), -1)
    tokens = tokenise(pack(texts + queries), np.zeros(len(texts) + len(queries), np.int64))
    index = build_phrases(tokens, np.arange(len(texts)), names)
    found = nearest_texts(index, tokens, len(texts) + np.arange(len(queries)), twins)

    holders = Counter(phrase for text in texts for phrase in phrases(text))
    common = {phrase for phrase, count in holders.items() if count > MOST_HOLDERS}
    assert common
    ours, theirs = ([phrases(text) - common for text in some] for some in (queries, texts))
    naive = np.array([[1 - len(a & b) / len(a | b) for b in theirs] for a in ours], np.float32)
    assert np.array_equal(found.reach, naive.min(axis=0))
    for query, row in enumerate(naive):
        for side in (0, 1):
            least, name = naive_nearest(row, names[:, side], (names[:, side] >= 0) & (row < 1) & (twins | (row > 0)))
            assert (found.distances[query, side], found.names[query, side]) == (1 if name < 0 else least, name)


def test_bags_are_thinned_and_counted():
    rng = np.random.default_rng(0)
    lists = [rng.integers(0, 9, rng.integers(0, 12)).tolist() for _ in range(50)]
    bags = Bags(np.cumsum([0, *map(len, lists)]), np.concatenate(lists).astype(np.int32))
    assert distinct_items(bags, 9).rows.tolist() == [item for items in lists for item in dict.fromkeys(items)]
    counts = Counter(item for items in lists[::3] for item in items)
    assert tally(bags, np.arange(0, 50, 3), 9).tolist() == [counts[item] for item in range(9)]
