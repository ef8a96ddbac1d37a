"""Judging samples against the spread between real ones.

In each round the real records are dealt into three samples of one size: a reference and two more. The two differ, as
seen from the reference, by chance alone, and a sample of the corpus is seen from that same reference.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from synthsieve.checks.drift.measures import Measures
from synthsieve.checks.tables import Cells
from synthsieve_kernels.texts import Ints

_ROUNDS, _DEALT = (40, 100), 100_000  # small samples get more rounds, up to so many records in all
_FINEST = 1e-6  # a spread under this is rounding


class Comparison(NamedTuple):
    """size: of every sample. For each metric: the mean for real samples, the standard deviation of the difference
    between two real sets as large as these, and values[set, metric], the mean for each other set."""

    size: int
    expected: Cells
    spread: Cells
    values: Cells

    @property
    def spreads(self) -> Cells:
        return (self.values - self.expected) / self.spread


def compare(measures: Measures, real: Ints, others: Sequence[Ints]) -> Comparison:
    size, random = min(len(real) // 3, *map(len, others)), np.random.PCG64(0)

    def dealt(records: Ints, samples: int) -> Ints:
        return records[np.argsort(random.random_raw(len(records)))[: samples * size]].reshape(samples, size)

    rounds = []
    for _ in range(min(max(_DEALT // size, _ROUNDS[0]), _ROUNDS[1])):
        reference, *samples = (*dealt(real, 3), *(dealt(records, 1)[0] for records in others))
        summary = measures.summarise(reference)
        rounds.append([measures.compare(summary, measures.summarise(sample)) for sample in samples])
    found = np.array(rounds)
    finest = np.where([metric.counted for metric in measures.metrics], 1 / size, _FINEST)
    spread = np.maximum(np.sqrt(((found[:, 0] - found[:, 1]) ** 2).mean(axis=0)), finest)
    # Over the rounds every record has its turn, so the means are as steady as those of the whole sets.
    steadier = np.sqrt((size / len(real) + size / min(map(len, others))) / 2)
    expected, values = found[:, :2].mean(axis=(0, 1)), found[:, 2:].mean(axis=0)
    # A tail that the real records happen to leave almost empty shows no spread, so its share's own error is the least.
    sizes = np.array([len(real), min(map(len, others))])
    share = np.average([expected, values.mean(axis=0)], axis=0, weights=sizes).clip(0, 1)
    error = np.sqrt(share * (1 - share) * (1 / sizes).sum()) * [metric.is_tail for metric in measures.metrics]
    return Comparison(size, expected, np.maximum(spread * steadier, error), values)


def slopes(comparison: Comparison, generations: Cells) -> tuple[Cells, Cells]:
    """Return for each metric the least-squares change in one generation, and the same in standard errors."""
    steps = generations - generations.mean()
    slope = (steps[:, None] * comparison.values).sum(axis=0) / (steps**2).sum()
    return slope, slope * np.sqrt((steps**2).sum()) / comparison.spread
