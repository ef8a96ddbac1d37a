"""References of growing size: the time and memory to index them, and a scan's speed, start-up and recall.

    python bench/reference_size.py [--real A.parquet ...] [--corpus B.parquet ...] [--megabytes 10 100 1000]
        [--lines 1000000] [--checks verbatim] [--folder DIR]

Files need a `text` column. A size that the real texts can fill is a random sample of them; any other is made up,
with no repeats, and so is its corpus, from the same words. Figures are for whole processes on one thread. Recall is of
edited passages from all over the reference.
"Private" memory leaves out the mapped files, which processes share and the system can take back.

`--lines` adds a reference of so many one-line records from one template. Its leaks are lines with a typo or two inside
other text, and one corpus record in a hundred holds the template filled in afresh.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import polars as pl

import synthsieve
from corpora import read_texts
from records import customers
from synthsieve.commands.bench.made_up import made_up, write_shards
from synthsieve.planting import typos
from synthsieve_kernels.texts import unpack
from verbatim import planted


class Cost(NamedTuple):
    cpu: float
    peak_mb: float
    private_mb: float


def command(*arguments: object) -> Cost:
    line = [sys.executable, "-m", "synthsieve", *map(str, arguments)]
    process, peaks = (
        subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE),
        {"VmHWM": 0, "RssAnon": 0},
    )
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        for entry in Path(f"/proc/{process.pid}/status").read_text().splitlines():
            if (name := entry.partition(":")[0]) in peaks:
                peaks[name] = max(peaks[name], int(entry.split()[1]))
        time.sleep(0.05)
    if os.waitstatus_to_exitcode(ended[1]) not in (0, 3, 4):
        sys.exit(process.communicate()[1].decode())
    return Cost(ended[2].ru_utime + ended[2].ru_stime, *(kilobytes * 1024 / 1e6 for kilobytes in peaks.values()))


def write_documents(folder: Path, size: int, real: list[str], records: list[str], corpus_size: int) -> str:
    """Write `reference`, `corpus` and `leaks.parquet`, and say what kind they are."""
    texts = pl.DataFrame({"text": real}, {"text": pl.String}).unique(maintain_order=True)
    length = pl.col("text").str.len_bytes().cast(pl.Int64)
    if is_real := texts.select(length.sum()).item() >= size:
        sample = texts.sample(fraction=1, shuffle=True, seed=0).filter(length.cum_sum() <= size)
        sample.write_parquet(folder / "reference/0.parquet", mkdir=True)
    else:
        write_shards(folder / "reference", [], size, seed=7)
    write_shards(folder / "corpus", records if is_real else [], corpus_size)
    rng, files = random.Random(0), sorted((folder / "reference").iterdir())
    sources = [text for file in files for text in rng.choices(read_texts([file]), k=40_000 // len(files))]
    leaks = planted(sources, read_texts([folder / "corpus/part-0000.parquet"]))
    leaks.to_frame("text").write_parquet(folder / "leaks.parquet")
    return "real" if is_real else "made up"


def write_lines(folder: Path, count: int, corpus_size: int) -> str:
    form = "Customer {} ({}) of {} holds account {}, opened on {}, with a balance of {}."
    line = pl.format(form, "name", "email", "city", "account", "date", "amount").alias("text")
    lines, rng, hosts = customers(count, 0).select(line), random.Random(0), unpack(made_up(corpus_size, 1))
    lines.write_parquet(folder / "reference/0.parquet", mkdir=True)
    leaks = [
        f"{host[:200]} {typos(one, 0.01, rng)} {host[200:400]}"
        for one, host in zip(lines["text"].sample(2000, seed=0), cycle(hosts))
    ]
    pl.DataFrame({"text": leaks}).write_parquet(folder / "leaks.parquet")
    fresh = customers(len(hosts[::100]), 1).select(line)["text"]
    hosts[::100] = [f"{host} {one}" for host, one in zip(hosts[::100], fresh, strict=True)]
    pl.DataFrame({"text": hosts}).write_parquet(folder / "corpus/0.parquet", mkdir=True)
    return f"{count:,} lines"


def measure(folder: Path, kind: str, checks: str) -> dict[str, object]:
    reference, index, corpus = folder / "reference", folder / "index", folder / "corpus"
    common = ("--checks", checks, "--device", "cpu", "--threads", 1, "--overwrite")
    build = command("index", reference, "-o", index, *common)
    manifest = json.loads((index / "index.json").read_text())

    def scan(source: Path) -> tuple[Cost, dict]:
        with tempfile.TemporaryDirectory(dir=folder) as run:
            cost = command("scan", source, "--index", index, "-o", run, *common)
            return cost, json.loads(Path(run, "summary.json").read_text())

    leaks = pl.read_parquet(folder / "leaks.parquet")
    leaks.head(5).write_parquet(folder / "tiny.parquet")
    first, later = (scan(folder / "tiny.parquet")[0] for _ in range(2))
    found, (whole, summary) = scan(folder / "leaks.parquet")[1]["records"], scan(corpus)
    return {
        "reference MB": round(manifest["text_bytes"] / 1e6),
        "text": kind,
        "index MB": round(manifest["bytes"] / 1e6),
        "build CPU-s": round(build.cpu, 1),
        "build peak MB": round(build.peak_mb),
        "build private MB": round(build.private_mb),
        "first open CPU-s": round(first.cpu, 1),
        "later CPU-s": round(later.cpu, 1),
        "scan MB/CPU-s": round(summary["text_bytes"] / 1e6 / whole.cpu, 1),
        "scan peak MB": round(whole.peak_mb),
        "scan private MB": round(whole.private_mb),
        "corpus rejected": f"{summary['records']['rejected'] / summary['records']['read']:.2%}",
        "rejected": f"{found['rejected'] / len(leaks):.2%}",
        "recall": f"{1 - found['accepted'] / len(leaks):.2%}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--real", type=Path, nargs="*", default=[])
    parser.add_argument("--corpus", type=Path, nargs="*", default=[])
    parser.add_argument("--megabytes", type=int, nargs="*", default=[10, 100, 1000])
    parser.add_argument("--lines", type=int, default=1_000_000)
    parser.add_argument("--corpus-megabytes", type=float, default=100)
    parser.add_argument("--checks", default="verbatim")
    parser.add_argument("--folder", type=Path, help="for temporary files: about 16 times the largest size")
    options = parser.parse_args()
    real, records = read_texts(options.real), read_texts(options.corpus)
    warming = [f"{text} ZX{number}0417" for number, text in enumerate(unpack(made_up(50_000, 0)))]
    synthsieve.scan(warming, reference=warming, checks=options.checks)  # compiles the kernels
    corpus_size = int(options.corpus_megabytes * 1e6)
    writers = [partial(write_documents, size=size * 10**6, real=real, records=records) for size in options.megabytes]
    for write in writers + [partial(write_lines, count=options.lines)] * bool(options.lines):
        with tempfile.TemporaryDirectory(dir=options.folder) as folder:
            row = measure(Path(folder), write(Path(folder), corpus_size=corpus_size), options.checks)
        print(", ".join(f"{key}: {value}" for key, value in row.items()), flush=True)


if __name__ == "__main__":
    main()
