"""Reading speed of each format, alone and within a verbatim scan, beside flat Parquet.

    python bench/reading.py TEXTS.parquet [--reference REFERENCE] [--megabytes 200]

The same texts (column `text`) are stored in every format. Speeds are megabytes of text per CPU-second, on one thread.
"""

import argparse
import csv
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

os.environ["POLARS_MAX_THREADS"] = "1"

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from xopen import xopen

from synthsieve.corpus import open_corpus

BATCH_BYTES = 4 << 20
SMALL_FILES = 10_000


def write_corpora(texts, folder):
    flat = [{"id": f"r{row}", "text": text} for row, text in enumerate(texts)]
    chats = [
        {"id": f"r{row}", "messages": [{"role": "user", "content": asked}, {"role": "assistant", "content": answer}]}
        for row, (asked, answer) in enumerate(zip(texts[::2], texts[1::2], strict=True))
    ]
    for name, records in (("flat.parquet", flat), ("chat.parquet", chats)):
        pq.write_table(pa.Table.from_pylist(records), folder / name, row_group_size=20_000, compression="zstd")
        yield folder / name
    for name in ("chat.jsonl", "chat.jsonl.zst", "chat.jsonl.gz"):
        with xopen(folder / name, "w", threads=0) as file:
            file.writelines(json.dumps(chat) + "\n" for chat in chats)
        yield folder / name
    (folder / "chat.json").write_text(json.dumps(chats))
    yield folder / "chat.json"
    with (folder / "flat.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("id", "text"), *(record.values() for record in flat)])
    yield folder / "flat.csv"
    (shards := folder / f"{SMALL_FILES} chat.jsonl").mkdir()
    for number in range(SMALL_FILES):
        (shards / f"{number}.jsonl").write_text("".join(json.dumps(chat) + "\n" for chat in chats[number::SMALL_FILES]))
    yield shards


def read(path):
    corpus = open_corpus(path)
    for unit in corpus.units:
        for batch in corpus.read(unit, BATCH_BYTES):
            assert not batch.unreadable


def decode_only(path):
    for _ in pq.ParquetFile(path, pre_buffer=False).iter_batches(1024, use_threads=False):
        pass


def synthsieve(*arguments):
    done = subprocess.run([Path(sys.executable).with_name("synthsieve"), *arguments], capture_output=True, text=True)
    assert done.returncode in (0, 3, 4), done.stderr


def cpu_seconds(job, *arguments):
    """The best of three runs, child processes included."""

    def now():
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    runs = []
    for _ in range(3):
        start = now()
        job(*arguments)
        runs.append(now() - start)
    return min(runs)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("texts", type=Path)
    parser.add_argument("--reference", type=Path, help="also time whole verbatim scans against this")
    parser.add_argument("--megabytes", type=int, default=200)
    options = parser.parse_args()
    column = pl.read_parquet(options.texts, columns=["text"])["text"].drop_nulls()
    count = int(options.megabytes * 1e6 / column.str.len_bytes().mean()) // 2 * 2
    # Numbered, so that Parquet's dictionary finds no repeats.
    sample = column.to_list()
    texts = [f"{row} {sample[row % len(sample)]}" for row in range(count)]
    megabytes = sum(len(text.encode()) for text in texts) / 1e6

    with tempfile.TemporaryDirectory() as name:
        folder, flat_scan = Path(name), None
        if options.reference:
            synthsieve("index", options.reference, "-o", folder / "index", "--checks", "verbatim")
        scan = (
            "-o",
            folder / "run",
            "--overwrite",
            "--index",
            folder / "index",
            "--checks",
            "verbatim",
            "--threads",
            "1",
        )
        print(f"{megabytes:.0f} MB in {count:,} texts\n{'input':22}{'read':>8}{'scan':>8}{'of flat':>9}")
        for path in write_corpora(texts, folder):
            if path.name == "flat.parquet":
                print(f"{'pyarrow alone':22}{megabytes / cpu_seconds(decode_only, path):8.0f}")
            line = f"{path.name:22}{megabytes / cpu_seconds(read, path):8.0f}"
            if options.reference:
                speed = megabytes / cpu_seconds(synthsieve, "scan", path, *scan)
                flat_scan = flat_scan or speed
                line += f"{speed:8.0f}{speed / flat_scan:9.2f}"
            print(line, flush=True)


if __name__ == "__main__":
    main()
