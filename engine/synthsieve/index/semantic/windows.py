"""What indexing and scanning both do with windows."""

import numpy as np
import polars as pl

from synthsieve.reading.disguises import FILLERS
from synthsieve.support.columns import to_column
from synthsieve_kernels.semantic.pooling import WordTable, summarise
from synthsieve_kernels.semantic.windows import Windows, window_bags
from synthsieve_kernels.texts import Ints, Texts, slices

_LIGHTEST_WINDOW = 1.5  # under two rare words, a window is near every other that has one of them


def searchable_windows(windows: Windows, table: WordTable) -> tuple[Ints, Ints]:
    """Return the windows that say enough to be searched, and for each a key that windows of the same words share."""
    weights, keys = summarise(window_bags(windows), table.weights)
    chosen = np.flatnonzero(weights >= _LIGHTEST_WINDOW)
    return chosen, keys[chosen]


def passage_text(raw: Texts, windows: Windows, first: Ints, after: Ints) -> pl.Series:
    """Return what the model reads of each range of sentences.

    Text that is all in capitals is put in lower case, since cased models make little of it.
    """
    text = to_column(slices(raw.data, windows.starts[first], windows.ends[after - 1])).str.replace_all(FILLERS, "")
    return text.zip_with(text.str.contains(r"[\p{Ll}\p{Lo}]"), text.str.to_lowercase())


def window_strings(raw: Texts, windows: Windows, chosen: Ints) -> list[str]:
    """Return what the model reads of each chosen window."""
    return passage_text(raw, windows, windows.firsts[chosen], windows.firsts[chosen + 1]).to_list()
