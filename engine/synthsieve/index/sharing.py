"""Weighing the reference's words when it is indexed. The kernels' `copies/sharing.py` gives the idea.

Words and runs are counted by the distinct texts that hold them, so this also says which texts count as distinct.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from synthsieve.index.arrays import release, save_arrays
from synthsieve.index.readings import IS_STORED
from synthsieve.index.reference import Reference
from synthsieve.index.roles import PROSE
from synthsieve.index.shapes import SHORT
from synthsieve.reading.commonplace import commonplace_passages, commonplace_words
from synthsieve.reading.rarity import ordinary_bits
from synthsieve.support.columns import to_column
from synthsieve_kernels.characters import token_classes
from synthsieve_kernels.copies.anchors import pages_of
from synthsieve_kernels.copies.seeds import Words
from synthsieve_kernels.copies.sharing import (
    FEW_HOLDERS,
    KNOWN_PLACE,
    LEAST_BITS,
    LEAST_HOLDERS,
    UNCOUNTED,
    WELL_KNOWN,
    Groups,
    group_entries,
    weigh_texts,
    write_groups,
)
from synthsieve_kernels.copies.spill import Partitions
from synthsieve_kernels.copies.weights import (
    COMMONPLACE,
    OWN,
    STEPS_PER_BIT,
    WEIGHED,
    find_runs,
    find_words,
    run_keys,
)
from synthsieve_kernels.texts import Bytes, Ints, Texts, slices

STRIP = 1 << 18  # bytes of the reference, or entries, that are handled at once

_ROW = 4  # values, from which a record is a table's row

# A word's bits are its rarity less _GUESSED_BITS, from LEAST_BITS to _MOST_BITS. These were fitted to notes and prose.
_GUESSED_BITS = 7.0  # what the words before it give away
_MOST_BITS = 12.0
_PRIOR_WORDS = 20_000  # added to the reference's, since a small one says little about how common a word is


def text_identities(cells: pl.DataFrame) -> pl.DataFrame:
    """Return `key` and `among` of each prose text. Texts that agree in both count as one.

    A document counts once under any number of ids, titles and dates. A system prompt counts once for each distinct
    chat, and so does any text that is only a part of its records. A reading agrees with its stored text.
    """
    key, size, content = pl.col("key"), pl.col("size"), (pl.col("role") != "metadata") & IS_STORED
    is_prose = pl.col("use") == PROSE
    cells = cells.lazy().filter(pl.col("record").is_in(pl.col("record").filter(is_prose).implode())).collect()
    rest = (size.cast(pl.Int64) * (content & is_prose)).sum().over("record") - size
    is_part = (pl.col("role") == "input") | (rest >= SHORT) | (content.sum().over("record") >= _ROW)
    among = (key * content).sum().over("record") * is_part
    texts = cells.select("key", "use", among=pl.when(IS_STORED).then(among).forward_fill())
    return texts.filter(is_prose).drop("use")


def save_sharing(reference: Reference, identities: pl.DataFrame, folder: Path) -> None:
    """Write the arrays of a `Sharing` into the folder. `identities` are from `text_identities`."""
    counted, whole, keys, texts = _distinct(*(identities[name].to_numpy() for name in ("key", "among")))
    folder.mkdir(exist_ok=True)
    size = len(reference.normalised.data)
    weights = np.asarray(np.lib.format.open_memmap(folder / "weights.npy", "w+", np.uint8, (size,)))
    counted_as = np.where(counted[reference.owners], reference.owners, UNCOUNTED)
    with Partitions(size // 4, folder) as partitions:
        counter = _Counter(reference.normalised, counted_as, weights, partitions)
        counter.weigh_words()
        holders, templates = counter.count_runs()
    bits, formulaic, templated, word_bytes = weigh_texts(reference.normalised, holders, weights)
    save_arrays(folder, bits=bits, formulaic=formulaic, templated=templated, word_bytes=word_bytes * counted)
    save_arrays(folder, whole=whole, keys=keys, texts=texts, **templates)
    release(*reference.normalised)


class _Counter:
    """Sorts the reference's words, and then its runs, so that equal ones come together."""

    def __init__(self, texts: Texts, counted_as: Ints, weights: Bytes, partitions: Partitions) -> None:
        self._texts, self._counted_as, self._weights, self._partitions = texts, counted_as, weights, partitions
        self._pages = pages_of(texts)
        self._start, self._end = int(texts.offsets[0]), int(texts.offsets[-1])

    def weigh_words(self) -> None:
        """Find the words, and give each the weight that it has by its rarity alone."""
        at, count = self._start, 0
        while at < self._end:
            keys, entries, at = find_words(self._texts, token_classes(), at, min(at + STRIP, self._end), self._weights)
            self._partitions.add(keys, entries)
            count += len(keys)
        known_keys, known_entries, _ = _words_of(commonplace_words())
        self._partitions.add(known_keys, known_entries | np.uint64(KNOWN_PLACE))
        for entries, groups in self._groups(least=1):
            words = to_column(slices(self._texts.data, groups.starts, groups.ends))
            write_groups(entries, groups.bounds, _word_weights(words, groups, count), self._weights)

    def count_runs(self) -> tuple[Bytes, dict[str, Ints]]:
        """Return the holders of each run, and the arrays of a `Sharing` that describe the runs of templates."""
        for at in range(self._start, self._end, STRIP):
            self._partitions.add(*find_runs(self._texts, self._weights, at, min(at + STRIP, self._end)))
        known = commonplace_passages()
        known_keys, known_entries = find_runs(
            known, _words_of(known)[-1], int(known.offsets[0]), int(known.offsets[-1])
        )
        self._partitions.add(known_keys, known_entries | np.uint64(KNOWN_PLACE))

        holders, template_starts, template_holders = np.zeros(len(self._weights), np.uint8), [], []
        for entries, groups in self._groups(least=2):
            values = np.minimum(groups.holders, LEAST_HOLDERS) + WELL_KNOWN * groups.is_known
            write_groups(entries, groups.bounds, values.astype(np.uint8), holders)
            is_template = groups.holders >= LEAST_HOLDERS
            template_starts.append(groups.starts[is_template])
            template_holders.append(groups.holders[is_template])
        return holders, self._templates(np.concatenate(template_starts), np.concatenate(template_holders))

    def _templates(self, starts: Ints, holders: Ints) -> dict[str, Ints]:
        keys = run_keys(self._texts.data, self._weights, starts)
        order = np.argsort(keys, kind="stable")
        return {
            "run_keys": np.append(keys[order], np.iinfo(np.int64).max),
            "run_firsts": np.searchsorted(self._texts.offsets, starts[order], "right") - 1,
            "run_holders": holders[order],
        }

    def _groups(self, least: int) -> Iterator[tuple[Words, Groups]]:
        """Yield the sorted entries with their groups, some at a time. Groups under `least` may be missing."""
        waiting, count = [np.empty(0, np.uint64)], 0
        for partition in self._partitions.drain(least):
            waiting.append(partition)
            count += len(partition)
            if count >= STRIP:
                yield self._grouped(np.concatenate(waiting))
                waiting, count = waiting[:1], 0
        yield self._grouped(np.concatenate(waiting))

    def _grouped(self, entries: Words) -> tuple[Words, Groups]:
        return entries, group_entries(entries, self._counted_as, self._pages, self._weights)


def _words_of(texts: Texts) -> tuple[Words, Words, Bytes]:
    """Return the hashes and entries of the words of a few texts, and weights that mark them."""
    weights = np.zeros(len(texts.data), np.uint8)
    keys, entries, _ = find_words(texts, token_classes(), int(texts.offsets[0]), int(texts.offsets[-1]), weights)
    return keys, entries, weights


def _word_weights(words: pl.Series, groups: Groups, word_count: int) -> Bytes:
    """Return the weight of each distinct word, from its rarity in ordinary text or in the reference."""
    others = groups.holders - FEW_HOLDERS
    in_reference = np.where(others > 0, np.log2((word_count + _PRIOR_WORDS) / others.clip(min=1)), np.inf)
    bits = (np.minimum(ordinary_bits(words), in_reference) - _GUESSED_BITS).clip(LEAST_BITS, _MOST_BITS)
    weights = WEIGHED + np.round(STEPS_PER_BIT * bits) + OWN * (others <= 0)
    return np.where(groups.is_known, COMMONPLACE, weights).astype(np.uint8)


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
