"""What `provenance` and `licence` add to a verbatim scan, and the speed of `stamp`, `filter` and `mix`.

    python bench/governance.py [--corpus A.parquet ...] [--reference B.parquet ...] [--megabytes 200] [--repeats 5]

Files need a `text` column; with none, text is made up. Each record has its own time and seed, and one of three
generator versions. Figures are CPU seconds on one thread, the least of the repeats, with the two scans taken by turns.
"""

import argparse
import os
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

os.environ["POLARS_MAX_THREADS"] = "1"

import polars as pl

import synthsieve
from corpora import read_texts, texts_or_made_up
from synthsieve.commands.bench.made_up import write_shards
from synthsieve.commands.bench.meter import command
from synthsieve.commands.mixing.job import check_mix
from synthsieve.commands.stamping.job import stamp_corpus
from timing import cpu_seconds

BOTH = ("verbatim", "verbatim,provenance,licence")
STAMP = {
    "generator_model_id": "acme/writer",
    "generation_temperature": 0.8,
    "generation_prompt_hash": "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08",
    "generated_by": "data team",
    "base_dataset": "tickets",
    "base_dataset_version": "7",
}


def write_inputs(folder: Path, texts: list[str], size: int) -> None:
    write_shards(folder / "bare", texts, size)
    row = pl.int_range(pl.len())
    frame = pl.read_parquet(folder / "bare").with_columns(
        generator_model_version=pl.format("v{}", row % 3),
        generation_timestamp=pl.from_epoch(1_741_083_300 + row).dt.strftime("%Y-%m-%dT%H:%M:%SZ"),
        seed=row,
        **{name: pl.lit(value) for name, value in STAMP.items()},
    )
    frame.write_parquet(folder / "stamped.parquet")
    frame.write_ndjson(folder / "stamped.jsonl")
    frame.head(50).write_ndjson(folder / "small.jsonl")
    frame.select("text").write_ndjson(folder / "bare.jsonl")
    entry = '[[generator]]\nid = "acme/writer"\nversion = "v{}"\nstatus = "active"\nlicence = "Apache-2.0"\n'
    (folder / "generators.toml").write_text("".join(map(entry.format, range(3))))
    policy = '[provenance]\nregistry = "generators.toml"\n[licence]\ndatasets = { tickets = "MIT OR CC-BY-4.0" }\n'
    (folder / "policy.toml").write_text(policy)


def compare(name: str, cost: Callable[[str], float], repeats: int) -> None:
    alone, together = map(min, zip(*([cost(checks) for checks in BOTH] for _ in range(repeats)), strict=True))
    print(f"{name:<34} {alone:7.3f} s {together:7.3f} s {together / alone - 1:+7.1%}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--corpus", type=Path, nargs="*", default=[])
    parser.add_argument("--reference", type=Path, nargs="*", default=[])
    parser.add_argument("--megabytes", type=int, default=200)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    reference = texts_or_made_up(options.reference, 27_000_000, seed=0)

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_inputs(folder, read_texts(options.corpus), options.megabytes * 1_000_000)
        index = synthsieve.build_index(reference, folder / "index", checks="verbatim")
        shared = {"index": index, "policy": folder / "policy.toml", "threads": 1, "device": "cpu", "overwrite": True}

        def by_api(corpus: str, checks: str) -> float:
            return cpu_seconds(lambda: synthsieve.scan(folder / corpus, folder / "run", checks=checks, **shared))

        def by_command(corpus: str, checks: str) -> float:
            flags = ("--index", index.path, "--policy", shared["policy"], "--threads", 1, "--device", "cpu")
            return command("scan", folder / corpus, "-o", folder / "run", "--checks", checks, "--overwrite", *flags).cpu

        by_api("small.jsonl", BOTH[1])
        print(f"{'':<34} {'verbatim':>9} {'all three':>9}")
        for corpus in ("bare", "stamped.parquet", "stamped.jsonl", "small.jsonl"):
            compare(f"Python, {corpus}", partial(by_api, corpus), options.repeats)
        for corpus in ("small.jsonl", "stamped.parquet", "stamped.jsonl"):
            compare(f"Command line, {corpus}", partial(by_command, corpus), options.repeats)

        mix = {"verified_by": "bench", "threads": 1}
        jobs = {
            "filter, JSON Lines": lambda: synthsieve.filter_run(folder / "run", folder / "clean"),
            "stamp, JSON Lines": lambda: stamp_corpus(folder / "bare.jsonl", folder / "a", **STAMP),
            "stamp, Parquet": lambda: stamp_corpus(folder / "bare", folder / "b", **STAMP),
            "mix, with the reference as real": lambda: check_mix(reference, folder / "stamped.parquet", **mix),
        }
        for title, job in jobs.items():
            print(f"{title:<34} {options.megabytes / cpu_seconds(job):7.0f} MB/s", flush=True)


if __name__ == "__main__":
    main()
