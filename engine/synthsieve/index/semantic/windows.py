"""What indexing and scanning both do with windows."""

import polars as pl

from synthsieve.reading.disguises import FILLERS
from synthsieve.support.columns import to_column
from synthsieve_kernels.semantic.windows import Windows
from synthsieve_kernels.texts import Ints, Texts, slices


def passage_text(raw: Texts, windows: Windows, first: Ints, after: Ints) -> pl.Series:
    """Return what the model reads of each range of sentences.

    Text that is all in capitals is put in lower case, since cased models make little of it.
    """
    text = to_column(slices(raw.data, windows.starts[first], windows.ends[after - 1])).str.replace_all(FILLERS, "")
    return text.zip_with(text.str.contains(r"[\p{Ll}\p{Lo}]"), text.str.to_lowercase())


def window_strings(raw: Texts, windows: Windows, chosen: Ints) -> list[str]:
    """Return what the model reads of each chosen window."""
    return passage_text(raw, windows, windows.firsts[chosen], windows.firsts[chosen + 1]).to_list()
