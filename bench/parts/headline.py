"""The default scan beside rensa."""

import os
from functools import partial
from pathlib import Path

import polars as pl

import synthsieve
from parts import peers
from parts.cases import Bench
from parts.texts import clean_records, megabytes_of, read_texts, reference_texts, write_texts
from parts.timing import process, timed
from synthsieve.commands.bench.hardware import describe_hardware
from synthsieve.commands.bench.made_up import made_up, write_shards
from synthsieve.commands.bench.meter import Cost, command, flags
from synthsieve_kernels.texts import unpack

_FEW_RECORDS = 100


def default(bench: Bench, corpus=(), reference=(), leak_set=None, megabytes=1000, times=1) -> None:
    """The headline: the default scan beside rensa, with two threads, memory and start-up.

    A leak set gives its reference and its clean records. The corpus is repeated to size, and gains nothing by it: the
    scan is made to forget every vector of the model. Our figures are for the whole process, with a built index; rensa's
    leave out start-up and reading. With `--times 10`, made-up text makes the reference ten times as large.
    """
    texts = clean_records(leak_set)["text"].to_list() if leak_set else read_texts(corpus)
    sources = reference_texts(bench, [leak_set / "reference.parquet"] if leak_set else reference)
    filler = unpack(made_up(int(megabytes_of(sources) * 1e6) * (times - 1), 0)) if times > 1 else []
    index, whole = bench.folder / "index", bench.folder / "whole"
    process("index", write_texts(sources + filler, bench.folder / "reference.parquet"), output=index, device="cpu")
    size = write_shards(whole, texts, bench.scaled(megabytes * 1e6)) / 1e6
    sample = pl.read_parquet(whole / "part-0000.parquet")["text"]
    few = write_texts(sample.head(_FEW_RECORDS), bench.folder / "few.parquet")
    os.environ["PYTHONPATH"] = os.pathsep.join([str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH", "")])

    def scan(files: Path, *, module: str = "parts.forgetful", threads: int = 1, repeats: int = 1, **options) -> Cost:
        given = flags({"output": bench.folder / "run", "index": index, "threads": threads, "device": "cpu", **options})
        return command("scan", files, "--overwrite", *given, module=module, repeats=repeats)

    with peers.no_garbage_collection():
        rensa = megabytes_of(sample) / timed(partial(peers.rensa_usual(pl.Series(sources)), sample)).seconds
    print(f"{describe_hardware([])['cpu']}; {size:.0f} MB; rensa: {rensa:.1f} MB per CPU-second", flush=True)

    def report(name: str, cost: Cost) -> Cost:
        speed = size / cost.cpu
        print(f"{name:<32}{speed:>6.1f} MB per CPU-second, {speed / rensa:.2f} times rensa", flush=True)
        return cost

    start_up = scan(few, module="synthsieve", repeats=3)
    one = report("default scan", scan(whole))
    report("  remembering vectors, as usual", scan(whole, module="synthsieve"))
    report("--checks verbatim", scan(whole, checks="verbatim"))
    two, index_mb = scan(whole, threads=2), synthsieve.open_index(index).manifest["bytes"] / 1e6
    print(f"{one.wall:.1f} s on one thread, {two.wall:.1f} s on two: {one.wall / two.wall:.2f} times")
    print(f"peak memory on two threads: {two.peak_mb:.0f} MB, with an index of {index_mb:.0f} MB")
    print(f"{_FEW_RECORDS} records: {start_up.wall:.2f} s, {start_up.cpu:.2f} CPU-seconds")
