"""Which reference texts count as distinct, when text that many of them share is taken for a template."""

from pathlib import Path

import numpy as np
import polars as pl

from synthsieve.index.readings import IS_STORED
from synthsieve.index.reference import Reference
from synthsieve.index.roles import PROSE, SHORT
from synthsieve_kernels.copies.sharing import LEAST_HOLDERS, Sharing, find_sharing
from synthsieve_kernels.texts import Bytes, Ints

_ROW = 4  # values, from which a record is a table's row


def text_identities(cells: pl.DataFrame) -> pl.DataFrame:
    """Return `key` and `among` of each prose text. Texts that agree in both count as one.

    A document counts once under any number of ids, titles and dates. A system prompt counts once for each distinct
    chat, and so does any text that is only a part of its records. A reading agrees with its stored text.
    """
    key, size, content = pl.col("key"), pl.col("size"), (pl.col("role") != "metadata") & IS_STORED
    is_prose = pl.col("use") == PROSE
    rest = (size.cast(pl.Int64) * (content & is_prose)).sum().over("record") - size
    is_part = (pl.col("role") == "input") | (rest >= SHORT) | (content.sum().over("record") >= _ROW)
    among = (key * content).sum().over("record") * is_part
    texts = cells.select("key", "use", among=pl.when(IS_STORED).then(among).forward_fill())
    return texts.filter(is_prose).drop("use")


def build_sharing(reference: Reference, identities: pl.DataFrame, scratch: Path) -> Sharing:
    """Return which passages and whole texts many distinct texts share. `identities` are from `text_identities`."""
    counted, whole, keys, texts = _distinct(*(identities[name].to_numpy() for name in ("key", "among")))
    return Sharing(find_sharing(reference.normalised, counted, reference.owners, scratch), whole, keys, texts)


def _distinct(key: Ints, among: Ints) -> tuple[Bytes, Bytes, Ints, Ints]:
    """Return which texts are the first of their identity, and then `whole`, `keys` and `texts` of a `Sharing`."""
    counted, whole = np.zeros((2, len(key)), np.uint8)
    if not len(key):
        return counted, whole, key.copy(), key.copy()
    order = np.lexsort((among, key))
    key, among = key[order], among[order]
    new_key = np.append(True, key[1:] != key[:-1])
    new = new_key | np.append(True, among[1:] != among[:-1])
    starts = np.flatnonzero(new_key)
    many = np.add.reduceat(new, starts, dtype=np.int32) >= LEAST_HOLDERS
    counted[order], whole[order] = new, np.repeat(many, np.diff(starts, append=len(key)))
    return counted, whole, key[starts[~many]], np.minimum.reduceat(order, starts)[~many]
