"""The scanner object with the verbatim check: the time for one 1 KB text, and a batch beside the command.

    python bench/scanner.py [--corpus A.parquet ...] [--reference B.parquet ...] [--megabytes 200]

Files need a `text` column; with none, text is made up. Besides the prose, the index holds a table with identifiers, so
that every kind of finding is looked for. Times are CPU time on one thread; the command's is for its whole process.
"""

import argparse
import os
import random
import tempfile
import time
from pathlib import Path

os.environ["POLARS_MAX_THREADS"] = "1"

import numpy as np
import polars as pl

import synthsieve
from corpora import texts_or_made_up
from synthsieve.commands.bench.meter import command
from synthsieve.planting import typos
from synthsieve.run.scanner import Scanner

SIZE = 1024


def milliseconds(scanner: Scanner, texts: list[str]) -> str:
    times, flagged = [], 0
    scanner.check(texts[0])
    for text in texts:
        started = time.process_time()
        flagged += not scanner.check(text).passed
        times.append(1000 * (time.process_time() - started))
    median, slow = np.quantile(times, [0.5, 0.99])
    return f"median {median:.2f} ms, mean {np.mean(times):.2f}, 99% {slow:.2f}; {flagged} of {len(texts)} flagged"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--corpus", type=Path, nargs="*", default=[])
    parser.add_argument("--reference", type=Path, nargs="*", default=[])
    parser.add_argument("--megabytes", type=int, default=200)
    options, rng = parser.parse_args(), random.Random(0)
    reference = texts_or_made_up(options.reference, 27_000_000, seed=0)
    whole = " ".join(texts_or_made_up(options.corpus, 20_000_000, seed=1))
    texts = [whole[at : at + SIZE] for at in range(0, len(whole) - SIZE, SIZE)]
    accounts = [f"AC-{number}" for number in rng.sample(range(10**9, 10**10), 10_000)]
    table = pl.DataFrame({"account": accounts, "balance": [rng.randrange(10**6) for _ in accounts]})
    sources, few = [text for text in reference if len(text) > 600], rng.sample(texts, 1000)
    kinds = {
        "as generated": few,
        "with a copy": [text[300:] + typos(rng.choice(sources)[300:600], 0.03, rng) for text in few],
        "with an identifier": [f"{text[14:]} {rng.choice(accounts)}" for text in few],
    }
    batch = [texts[at % len(texts)] for at in range(options.megabytes * 1000)]

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        pl.DataFrame({"text": reference}).write_parquet(folder / "prose.parquet")
        table.write_parquet(folder / "table.parquet")
        pl.DataFrame({"text": batch}).write_parquet(folder / "corpus.parquet")
        files = [folder / "prose.parquet", folder / "table.parquet"]
        index = synthsieve.build_index(files, folder / "index", checks="verbatim", threads=1)
        scanner = Scanner(index, checks="verbatim", threads=1, device="cpu")
        for kind, some in kinds.items():
            print(f"one text {kind}: {milliseconds(scanner, some)}")
        settings = ("--checks", "verbatim", "--device", "cpu", "--threads", 1)
        cost = command("scan", folder / "corpus.parquet", "--index", index.path, "-o", folder / "run", *settings)
        theirs = pl.Series(batch).str.len_bytes().sum() / 1e6 / cost.cpu
        print(f"the command: {theirs:.0f} MB per CPU-second")
        for count, used in ((16, 16_000), (256, 32_000), (len(batch), len(batch))):
            started = time.process_time()
            for at in range(0, used, count):
                scanner.check_batch(batch[at : at + count])
            seconds = time.process_time() - started
            ours = pl.Series(batch[:used]).str.len_bytes().sum() / 1e6 / seconds
            print(f"batches of {count:,}: {ours:.0f} MB per CPU-second, {ours / theirs:.2f} of the command")


if __name__ == "__main__":
    main()
