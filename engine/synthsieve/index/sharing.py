"""Which reference texts count as distinct, when text that many of them share is taken for a template."""

import numpy as np
import polars as pl

from synthsieve.index.roles import PROSE, SHORT
from synthsieve_kernels.copies.sharing import LEAST_HOLDERS, Sharing, find_sharing
from synthsieve_kernels.texts import Texts

_ROW = 4  # values, from which a record is a table's row


def build_sharing(prose: Texts, cells: pl.DataFrame) -> Sharing:
    """A document counts once under any number of ids, titles and dates.

    A system prompt counts once for each distinct chat, and so does any text that is only a part of its records.
    """
    key, size, content = pl.col("key"), pl.col("size"), pl.col("role") != "metadata"
    is_prose = pl.col("use") == PROSE
    rest = (size.cast(pl.Int64) * (content & is_prose)).sum().over("record") - size
    is_part = (pl.col("role") == "input") | (rest >= SHORT) | (content.sum().over("record") >= _ROW)
    texts = cells.select("key", "use", among=(key * content).sum().over("record") * is_part).filter(is_prose)
    texts = texts.with_columns(counted=pl.struct("key", "among").is_first_distinct())
    whole = texts.select(pl.col("counted").sum().over("key") >= LEAST_HOLDERS).to_series()
    blocks = find_sharing(prose, np.array(texts["counted"], np.uint8))
    others = texts.with_row_index("text").filter(~whole, key.is_first_distinct()).sort("key")
    return Sharing(blocks, np.array(whole, np.uint8), *(np.array(others[name], np.int64) for name in ("key", "text")))
