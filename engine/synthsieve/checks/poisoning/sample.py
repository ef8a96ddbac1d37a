"""The sample that suspects are learnt from: the distinct records of lowest content hash, up to a count and a size.

It is a table with a row per string, whose records stay together. A record's first row `opens` it and counts its
`copies`. The record that passes the size limit is kept, so a merge never reaches past what one of its parts dropped.
"""

import numpy as np
import polars as pl

from synthsieve.checks.poisoning.records import Records
from synthsieve.checks.sampling import compacted
from synthsieve.support.columns import to_column, to_texts
from synthsieve_kernels.bleu.spans import hash_places, hash_spans, spans_of

_BYTES_PER_RECORD = 400  # of the sample's size limit
_END_CHARS = 2048  # kept of each end of a long string


def sample_rows(records: Records) -> pl.DataFrame:
    """Return the records as rows of a sample."""
    keys, owners = hash_spans(spans_of(records.texts)), records.owners
    turns = np.arange(len(owners)) - records.firsts[owners]
    hash_places(keys, 2 * turns + records.outputs, records.labels[owners].view(np.int64))
    text = to_column(records.texts)
    if len(long := np.flatnonzero(np.diff(records.texts.offsets) > 3 * _END_CHARS)):
        long = long[(text.gather(long).str.len_chars() > 2 * _END_CHARS).to_numpy()]
        head, tail = text.gather(long).str.head(_END_CHARS), text.gather(long).str.tail(_END_CHARS)
        text = text.scatter(long, head.str.strip_chars(" ") + " " + tail.str.strip_chars(" "))
    columns = {"key": np.add.reduceat(keys, records.firsts[:-1])[owners], "opens": turns == 0, "text": text}
    columns |= {"output": records.outputs, "label": records.labels[owners], "copies": np.ones(len(owners), np.int64)}
    return pl.DataFrame(columns)


def thin(rows: pl.DataFrame, most: int) -> pl.DataFrame:
    """Return the records that belong in a sample of `most`, in order of key."""
    heads = np.flatnonzero(rows["opens"].to_numpy())
    keys = rows["key"].to_numpy()[heads]
    order = np.argsort(keys)
    distinct = np.flatnonzero(np.append(True, np.diff(keys[order]) != 0))
    copies, kept = np.add.reduceat(rows["copies"].to_numpy()[heads[order]], distinct), order[distinct[:most]]
    sizes = np.add.reduceat(rows["text"].str.len_bytes().to_numpy(), heads, dtype=np.int64)[kept]
    kept = kept[np.cumsum(sizes) - sizes < most * _BYTES_PER_RECORD]
    lengths = np.diff(heads, append=len(rows))[kept]
    chosen: pl.DataFrame = rows[
        np.arange(lengths.sum()) + np.repeat(heads[kept] - (np.cumsum(lengths) - lengths), lengths)
    ]
    return chosen.with_columns(compacted(chosen["text"]), copies=np.repeat(copies[: len(kept)], lengths))


def sampled_records(rows: pl.DataFrame) -> Records:
    """Return the records that these rows of a sample hold."""
    heads = np.flatnonzero(rows["opens"].to_numpy())
    firsts = np.append(heads, len(rows))
    return Records(to_texts(rows["text"]), firsts, rows["output"].to_numpy(), rows["label"].to_numpy()[heads])
