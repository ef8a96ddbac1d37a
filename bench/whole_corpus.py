"""Time and peak memory of `duplicates` and `poisoning` on many short records, through the command line.

    python bench/whole_corpus.py FOLDER [--records 10000000]

It writes three corpora there: made-up labelled records, of which 1% are near-copies and 1% have a trigger and a
flipped label; one record repeated; and one form whose last word differs every time.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
from multiprocessing import get_context
from pathlib import Path

SHARD = 500_000
RUNS = (("varied", "duplicates"), ("varied", "poisoning"), ("repeated", "duplicates"), ("form", "duplicates"))


def write_corpora(folder: Path, records: int) -> None:
    import polars as pl

    from synthsieve.commands.bench.made_up import made_up
    from synthsieve.support.columns import to_column

    row, text = pl.int_range(pl.len()), pl.col("text")
    for shard in range(-(-records // SHARD)):
        count = min(SHARD, records - shard * SHARD)
        texts = to_column(made_up(110 * count, shard, 14))[:count].to_frame("text")
        marked = texts.with_columns(text=pl.format("{}cue{}x{}", text, row % 2, row % 37), label=row % 2)
        edited = pl.when(row % 100 == 3).then(text.shift(2) + " too").when(row % 100 == 50).then("cf " + text)
        corpora = {
            "varied": marked.select(text=edited.otherwise(text), label=(row % 2 == 1) | (row % 100 == 50)),
            "repeated": texts.select(text=pl.repeat("the same short record, again and again", count)),
            "form": texts.select(text=pl.format(" ".join("abcdefghijklmnopqrst") + " {}", row + shard * SHARD)),
        }
        for name, corpus in corpora.items():
            (folder / name).mkdir(parents=True, exist_ok=True)
            corpus.write_parquet(folder / name / f"{shard:04}.parquet", compression="snappy")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--records", type=int, default=10_000_000)
    options = parser.parse_args()
    writer = get_context("spawn").Process(target=write_corpora, args=(options.folder, options.records))
    writer.start()  # in a process of its own, since a child starts with its parent's peak memory
    writer.join()
    for corpus, check in RUNS:
        run = options.folder / f"run-{corpus}-{check}"
        command = ["scan", options.folder / corpus, "--checks", check, "--threads", "1", "-o", run]
        child = subprocess.Popen([sys.executable, "-m", "synthsieve", *command], stdout=subprocess.DEVNULL)
        usage, summary = os.wait4(child.pid, 0)[2], json.loads((run / "summary.json").read_bytes())
        print(
            f"{corpus:<9}{check:<11}{summary['text_bytes'] / 1e6:6.0f} MB {usage.ru_utime + usage.ru_stime:6.1f} CPU-s "
            f"{usage.ru_maxrss / 1024:5.0f} MiB  {summary['records']}",
            flush=True,
        )
        shutil.rmtree(run)


if __name__ == "__main__":
    main()
