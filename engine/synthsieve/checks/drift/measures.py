"""What is measured of one sample against another of the same size. Records are numbered across all samples."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from synthsieve.checks.embedding import embed, word_bags, word_weights
from synthsieve.checks.tables import WORDS, Cells
from synthsieve.support.columns import Flags
from synthsieve_kernels.bleu.tokens import PLACE_STEP, tokenise
from synthsieve_kernels.compare.bags import distinct_items, tally
from synthsieve_kernels.semantic.pooling import Floats
from synthsieve_kernels.semantic.windows import Bags
from synthsieve_kernels.texts import Ints, Texts

Counts = NDArray[np.integer[Any]]

HIGH, EITHER, LOW = 1, 0, -1

_BINS = 400  # of about equal counts, into which a measure is cut
_TAIL_SHARES, _TAIL_RECORDS = (0.01, 0.1), 25  # a tail holds so many records, within these shares
_RARE_USES = 2  # a word that the real sample uses no more often is of the long tail


class Metric(NamedTuple):
    """drifts: in which direction. counted: it is made of counts of records, and so cannot be finer than one of them.

    is_tail: it is the share of records that are in a tail.
    """

    name: str
    column: str | None
    drifts: int
    counted: bool = True
    is_tail: bool = False


class Measures(Protocol):
    """`variety` names the metrics that fall when a model collapses."""

    metrics: list[Metric]
    variety: dict[str, str]

    def summarise(self, records: Ints) -> Any: ...

    def compare(self, real: Any, other: Any) -> list[float]:
        """Return a value for each metric, from two summaries."""


class _Column:
    """Numbers fall into ordered bins. Every other value, and none, is a bin of its own after them."""

    def __init__(self, values: Cells, numeric: bool) -> None:
        measured = (values < WORDS) & numeric
        edges = np.unique(np.sort(values[measured])[:: max(int(measured.sum()) // _BINS, 1)])
        self._ordered, self._codes = 2 * len(edges) + 1, np.empty(len(values), np.int64)
        # An edge is a bin too: it may be a value that most records have.
        self._codes[measured] = sum(np.searchsorted(edges, values[measured], side) for side in ("left", "right"))
        self._codes[~measured] = self._ordered + np.unique(values[~measured], return_inverse=True)[1]
        self._bins, self._numeric = max(int(self._codes.max()) + 1, self._ordered), numeric

    def summarise(self, records: Ints) -> Counts:
        return np.bincount(self._codes[records], minlength=self._bins)

    def compare(self, real: Counts, other: Counts) -> tuple[list[float], float]:
        """Return the distance and the share of `other` in each of the real tails; and how well those are covered."""
        size = int(real.sum())
        most = min(max(_TAIL_RECORDS, _TAIL_SHARES[0] * size), _TAIL_SHARES[1] * size)
        if not self._numeric:
            rare = real <= most / 2
            return [np.abs(real - other).sum() / 2 / size, other[rare].sum() / size], _coverage(real, other, rare)
        ordered = np.arange(len(real)) < self._ordered
        lower, upper = ordered & (real.cumsum() <= most), ordered & ((real * ordered)[::-1].cumsum()[::-1] <= most)
        distance = np.abs((real - other).cumsum()).max() / size
        return [distance, other[lower].sum() / size, other[upper].sum() / size], _coverage(real, other, lower | upper)


class TableMeasures:
    def __init__(self, cells: Cells, names: Sequence[str], numeric: Flags) -> None:
        self._columns = [_Column(values, measured) for values, measured in zip(cells.T, numeric, strict=True)]
        rows = np.ascontiguousarray(np.nan_to_num(cells, nan=-WORDS)).view(f"V{cells.shape[1] * cells.itemsize}")
        self._rows = np.unique(rows[:, 0], return_inverse=True)[1]
        self.metrics = [Metric("tail_coverage", None, LOW), Metric("distinct_rows", None, EITHER)]
        for name, measured in zip(names, numeric, strict=True):
            tails = ("lower_tail", "upper_tail") if measured else ("rare_values",)
            self.metrics.append(Metric("distribution", name, HIGH))
            self.metrics += [Metric(tail, name, EITHER, is_tail=True) for tail in tails]
        self.variety = {"tail_coverage": "tail_coverage", "distinct": "distinct_rows"}

    def summarise(self, records: Ints) -> tuple[list[Counts], float]:
        distinct = np.count_nonzero(np.bincount(self._rows[records])) / len(records)
        return [column.summarise(records) for column in self._columns], distinct

    def compare(self, real: tuple[list[Counts], float], other: tuple[list[Counts], float]) -> list[float]:
        found = [column.compare(*counts) for column, *counts in zip(self._columns, real[0], other[0], strict=True)]
        coverage = float(np.mean([covered for _, covered in found]))
        return [coverage, other[1], *(value for values, _ in found for value in values)]


class _TextSummary(NamedTuple):
    lengths: Counts
    words: Counts
    distinct: list[float]
    centre: Cells


class TextMeasures:
    """`vectors` are a model's embeddings of the texts, if it is to replace the word vectors."""

    def __init__(self, texts: Texts, lengths: Cells, vectors: Floats | None) -> None:
        self._lengths = _Column(lengths, True)
        words, offsets = tokenise(texts, np.zeros(len(lengths), np.int64))
        left = np.repeat(offsets[1:], np.diff(offsets)) - np.arange(len(words))
        self._grams, grams = [], np.zeros_like(words)
        for size in (1, 2, 3):
            grams = grams * PLACE_STEP + np.roll(words, 1 - size)
            coded = pa.array(grams[left >= size]).dictionary_encode()
            starts = np.append(0, (np.diff(offsets) - size + 1).clip(0).cumsum())
            # Once for each text, or one text that repeats itself would outweigh many.
            kinds = len(coded.dictionary)
            self._grams.append((distinct_items(Bags(starts, np.array(coded.indices, np.int32)), kinds), kinds))
        if vectors is None:
            bags = word_bags(texts)
            vectors = embed(bags, word_weights(bags))
        self._vectors = vectors
        self.metrics = [
            Metric("length", None, HIGH),
            *(Metric(name, None, EITHER, is_tail=True) for name in ("short_texts", "long_texts")),
            Metric("vocabulary", None, HIGH, counted=False),
            *(Metric(f"distinct_{size}", None, EITHER, counted=False) for size in (1, 2, 3)),
            Metric("embedding", None, HIGH, counted=False),
            Metric("rare_words", None, EITHER, counted=False),
            Metric("tail_coverage", None, LOW, counted=False),
        ]
        self.variety = {"tail_coverage": "tail_coverage", "distinct": "distinct_3"}

    def summarise(self, records: Ints) -> _TextSummary:
        counts = [tally(bags, records, kinds) for bags, kinds in self._grams]
        distinct = [int(np.count_nonzero(count)) / max(int(count.sum()), 1) for count in counts]
        centre = self._vectors[records].mean(axis=0).astype(np.float64)
        return _TextSummary(self._lengths.summarise(records), counts[0], distinct, centre)

    def compare(self, real: _TextSummary, other: _TextSummary) -> list[float]:
        real_shares, other_shares = (words / max(int(words.sum()), 1) for words in (real.words, other.words))
        rare = real.words <= _RARE_USES
        divergence = _entropy((real_shares + other_shares) / 2) - (_entropy(real_shares) + _entropy(other_shares)) / 2
        return [
            *self._lengths.compare(real.lengths, other.lengths)[0],
            divergence,
            *other.distinct,
            float(((real.centre - other.centre) ** 2).sum() ** 0.5),
            float(other_shares[rare].sum()),
            _coverage(real.words, other.words, rare),
        ]


def _coverage(real: Counts, other: Counts, tail: Flags) -> float:
    """Return the share of the real tail's occurrences that `other` matches."""
    total = int(real[tail].sum())
    return int(np.minimum(real, other)[tail].sum()) / total if total else 1.0


def _entropy(shares: Cells) -> float:
    shares = shares[shares > 0]
    return float(-(shares * np.log2(shares)).sum())
