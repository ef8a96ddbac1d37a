"""Samples drawn by hash: the records with the lowest keys, a key being a hash of content and place.

The lowest of a union are among the lowest of its parts, so samples merge to the same result in any order. That
still holds as a quota shrinks, as long as it never grows again.
"""

import numpy as np
import polars as pl

from synthsieve.support.columns import ints
from synthsieve_kernels.bleu.spans import hash_places
from synthsieve_kernels.bleu.tokens import Hashes
from synthsieve_kernels.texts import Ints


def draw_keys(records: pl.DataFrame, content: Hashes | None = None) -> Hashes:
    """Return a key for each of a batch's records, from its `file` and `row` and, if given, a hash of its content."""
    keys = np.zeros(len(records), np.uint64) if content is None else content.copy()
    hash_places(keys, ints(records["file"]), ints(records["row"]))
    return keys


def lowest(keys: Hashes, most: int, groups: Hashes | None = None) -> Ints:
    """Return where the `most` lowest keys, of all or of each group, stand. In no fixed order."""
    if len(keys) <= most:
        return np.arange(len(keys))
    if groups is None or (groups == groups[0]).all():
        return np.argpartition(keys, most)[:most]
    order = np.argsort(keys)
    order = order[np.argsort(groups[order], kind="stable")]
    in_order = groups[order]
    return np.concatenate((order[:most], order[most:][in_order[most:] != in_order[:-most]]))


def lowest_rows(rows: pl.DataFrame, most: int) -> pl.DataFrame:
    """Return the `most` rows of lowest `key`, for each `group` if there is such a column. In no fixed order."""
    return rows[lowest(rows["key"].to_numpy(), most, rows["group"].to_numpy() if "group" in rows.columns else None)]


def shared_quota(size: int, groups: int, whole: int) -> int:
    """Return how many records each group may keep: `size` for up to `whole` groups, while more share that many."""
    return max(1, size * whole // max(groups, whole))


def compacted(texts: pl.Series) -> pl.Series:
    """Return a copy. Without it each text of a sample would keep alive the whole buffer that it came in."""
    return pl.Series(texts.name, texts.to_arrow(compat_level=pl.CompatLevel.oldest()))
