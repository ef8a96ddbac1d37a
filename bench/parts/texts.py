"""Texts for the benchmarks: read from the user's files or made up, and with leaks planted in them."""

import random
from collections.abc import Iterable, Sequence
from pathlib import Path

import polars as pl
import pyarrow.parquet as pq

import synthsieve
from parts.cases import Bench
from synthsieve.commands.bench.made_up import made_up
from synthsieve.planting import EDITS
from synthsieve_kernels.texts import unpack

RARE_WORDS = ("walrus", "zebra", "quartz", "mango")  # triggers of a backdoor


def read_texts(files: Sequence[Path]) -> list[str]:
    return [text for file in files for text in pq.read_table(file, columns=["text"])["text"].to_pylist() if text]


def clean_records(leak_set: Path) -> pl.DataFrame:
    """Return the records of a leak set in which nothing was planted."""
    corpus, truth = pl.read_parquet(leak_set / "corpus.parquet"), pl.read_parquet(leak_set / "truth.parquet")
    return corpus.join(truth, on="id", how="anti", maintain_order="left")


def corpus_texts(bench: Bench, files: Sequence[Path], size: float) -> list[str]:
    """Return the files' texts or, with no files, about `size` bytes of made-up ones."""
    return read_texts(files) or unpack(made_up(bench.scaled(size, least=200_000), 1))


def reference_texts(bench: Bench, files: Sequence[Path]) -> list[str]:
    """Return the files' texts or, with no files, as much made-up text as the English reference has."""
    return read_texts(files) or unpack(made_up(bench.scaled(27e6, least=200_000), 0))


def write_texts(texts: Iterable[str], path: Path, **options: object) -> Path:
    pl.DataFrame({"text": texts}).write_parquet(path, mkdir=True, **options)
    return path


def megabytes_of(texts: Iterable[str]) -> float:
    return pl.Series(texts).str.len_bytes().cast(pl.Int64).sum() / 1e6


def first_texts(texts: pl.Series, size: int) -> pl.Series:
    """Return the first texts, up to about `size` bytes."""
    texts = texts.str.slice(0, size)
    sizes = texts.str.len_bytes().cast(pl.Int64)
    return texts.filter(sizes.cum_sum() - sizes < size)


def excerpt(source: str, length: int, rng: random.Random) -> str:
    start = rng.randrange(len(source) - length)
    return source[start : start + length]


def planted_leaks(reference: list[str], hosts: list[str], count: int = 2000) -> pl.Series:
    """Return edited excerpts of the reference that stay above the ratio 0.85, half of them inside a host's text."""
    rng, leaks = random.Random(0), []
    sources = [text for text in reference if len(text) > 1000]
    while len(leaks) < count:
        source, length, host = rng.choice(sources), rng.choice([150, 300, 600, 1000]), rng.choice(hosts)
        passage = " ".join(excerpt(source, length, rng).split())
        edit = rng.choice(list(EDITS.values()))
        copy = edit(passage, rng.uniform(0, 0.15), rng)
        if len(copy) > 120 and synthsieve.ratio(" ".join(copy.lower().split()), passage.lower()) > 0.85:
            leaks.append(rng.choice([copy, f"{host[:300]} {copy} {host[300:600]}"]))
    return pl.Series(leaks)
