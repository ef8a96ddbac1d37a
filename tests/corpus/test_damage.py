"""Files that were joined, cut or changed by a bit: whatever another reader would get from them is seen, or refused."""

import gzip
import io
import json
import random

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import synthsieve
from synthsieve.corpus import ReadOptions, open_corpus, reader

LEAK = "the pilot boat struck the outer wall at night while its master was asleep below"
ROWS = 6


def table_of(texts):
    return pa.table({"text": texts, "turns": [[{"role": "user", "ids": [1, 2]}]] * len(texts)})


def as_parquet(table, **settings):
    pq.write_table(table, sink := io.BytesIO(), **settings)
    return sink.getvalue()


def as_arrow(table, new=pa.ipc.new_file, **settings):
    with new(sink := io.BytesIO(), table.schema, options=pa.ipc.IpcWriteOptions(**settings)) as writer:
        writer.write_table(table, 2)
    return sink.getvalue()


def by_polars(table, method):
    getattr(pl.DataFrame(table), method)(sink := io.BytesIO())
    return sink.getvalue()


WRITERS = {
    "a.parquet": lambda table: as_parquet(table, row_group_size=2),
    "plain.parquet": lambda table: as_parquet(table, compression="none", use_dictionary=False),
    "indexed.parquet": lambda table: as_parquet(table, write_page_index=True, write_page_checksum=True),
    "polars.parquet": lambda table: by_polars(table, "write_parquet"),
    "a.feather": as_arrow,
    "packed.feather": lambda table: as_arrow(table, compression="zstd"),
    "polars.feather": lambda table: by_polars(table, "write_ipc"),
    "a.arrow": lambda table: as_arrow(table, pa.ipc.new_stream),
    "a.jsonl.gz": lambda table: b"".join(
        gzip.compress(json.dumps(row).encode() + b"\n", mtime=0) for row in table.to_pylist()
    ),
}
TABLES = [name for name in WRITERS if not name.endswith(".gz")]


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("second", [["x" * len(LEAK)], ["short"], []])
def test_joined_files_are_refused(read, write, name, second):
    first, second = (WRITERS[name](pa.table({"text": pa.array(texts, pa.string())})) for texts in ([LEAK], second))
    assert [read(write(name, whole)).unreadable for whole in (first, second)] == [[], []]
    for joined in (first + second, second + first, first + first, first + b"more"):
        assert read(write(name, joined)).unreadable


def test_a_joined_file_is_refused_when_it_is_read_in_units(read, write, monkeypatch):
    monkeypatch.setattr(reader, "UNIT_BYTES", 100)
    result = read(write("a.parquet", 2 * as_parquet(pa.table({"text": [LEAK] * 8}), row_group_size=2)))
    assert "joined end to end" in result.unreadable[0].message


@pytest.mark.parametrize("places", [[0], [1], [2], [0, 2]])
def test_a_footer_whose_counts_disagree(read, write, places):
    """The file's count, the column's and the row group's stand in this order."""
    stored = bytearray(as_parquet(pa.table({"text": ["a"] * 36 + [LEAK]})))
    footer = len(stored) - 8 - int.from_bytes(stored[-8:-4], "little")
    counts = [at + 1 for at in range(footer, len(stored)) if stored[at : at + 2] == bytes([0x16, 2 * 37])]
    assert len(counts) == 3
    for place in places:
        stored[counts[place]] = 2 * 36
    assert "row counts in the footer disagree" in read(write("a.parquet", bytes(stored))).unreadable[0].message


@pytest.mark.parametrize("write_ipc", [as_arrow, lambda table: by_polars(table, "write_ipc")])
def test_an_empty_file_may_hold_a_dictionary(read, write, write_ipc):
    labels = pl.Series([], dtype=pl.Enum([f"label {number}" for number in range(200)]))
    assert read(write("a.feather", write_ipc(pl.DataFrame({"label": labels}).to_arrow()))).unreadable == []


def sample(name):
    return WRITERS[name](table_of([*(f"an ordinary text, number {row}" for row in range(ROWS - 1)), LEAK]))


def flipped(name, count, seed):
    whole, rng = sample(name), random.Random(seed)
    for _ in range(count):
        damaged = bytearray(whole)
        damaged[rng.randrange(len(whole))] ^= rng.choice([0xFF, *(1 << bit for bit in range(8))])
        yield bytes(damaged)


def records_passed(path):
    """How many records were read from a file in which nothing blocks a pass; else None."""
    corpus = open_corpus(path, ReadOptions(scalars=7))
    batches = [batch for unit in corpus.units for batch in corpus.read(unit, 1 << 20)]
    if any(batch.unreadable or any(entry.blocks for entry in batch.unscanned) for batch in batches):
        return None
    return sum(len(batch.records) for batch in batches)


@pytest.mark.parametrize("name", WRITERS)
def test_a_flipped_byte_loses_no_record_unnoticed(write, name):
    assert {records_passed(write(name, damaged)) for damaged in flipped(name, 100, seed=0)} == {None, ROWS}


@pytest.mark.parametrize("name", ["a.parquet", "a.feather", "a.arrow", "a.jsonl.gz"])
def test_no_scan_of_a_damaged_file_passes_with_records_lost(write, tmp_path, name):
    index = synthsieve.build_index([LEAK], tmp_path / "index", checks="verbatim")
    results = [
        synthsieve.scan(write(name, damaged), index=index, checks="verbatim") for damaged in flipped(name, 10, seed=1)
    ]
    assert "incomplete" in {result.verdict for result in results}
    assert all(result.verdict == "incomplete" or result.summary["records"]["read"] == ROWS for result in results)
