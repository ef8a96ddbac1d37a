"""Corpora of many shapes, seeded and of any size. Each shape writes about `size` bytes of text into a folder."""

import csv
import random
import sysconfig
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow.parquet as pq

from parts import tables
from parts.cases import Bench
from parts.texts import corpus_texts, megabytes_of, read_texts, reference_texts, write_texts
from synthsieve.commands.bench.made_up import write_shards
from synthsieve.planting import EDITS, typos

_BYTES_PER_SMALL_FILE = 10_000


@dataclass
class Material:
    """The texts that shapes are cut from, and their references."""

    bench: Bench
    corpus_files: Sequence[Path] = ()
    reference_files: Sequence[Path] = ()
    chinese_files: Sequence[Path] = ()
    chinese_reference_files: Sequence[Path] = ()
    log_records: int = 200_000

    @cached_property
    def prose(self) -> pl.Series:
        return pl.Series(corpus_texts(self.bench, self.corpus_files, 30e6))

    @cached_property
    def prose_reference(self) -> pl.Series:
        return pl.Series(reference_texts(self.bench, self.reference_files))

    @cached_property
    def chinese(self) -> pl.Series:
        return pl.Series(read_texts(self.chinese_files) or _made_up_chinese(self.bench.scaled(5e6), 1))

    @cached_property
    def python_sources(self) -> pl.Series:
        root = Path(sysconfig.get_path("stdlib"))
        files = [path for path in sorted(root.rglob("*.py")) if not {"site-packages", "encodings"} & {*path.parts}]
        files = files[: self.bench.scaled(len(files), least=10)]
        return pl.Series([text for path in files if (text := path.read_text(errors="replace"))])

    def reference(self, name: str) -> pl.Series:
        match name:
            case "chinese":
                files = self.chinese_reference_files
                return pl.Series(read_texts(files) or _made_up_chinese(self.bench.scaled(3e6), 0))
            case "code":
                return self.python_sources[::2]
            case "short":
                return _cut(self.prose_reference, 70)
            case "repetitive":
                return pl.concat((self.prose_reference[:500], _loops(self.prose, self.bench.scaled(2e6), 0)))
            case "logs":
                return tables.log_lines(self.bench.scaled(self.log_records, least=2000), 0)
        return self.prose_reference


class Input(NamedTuple):
    """A corpus on disk."""

    corpus: Path
    megabytes: float
    texts: pl.Series | None = None  # for the peers, which read no files
    reference: str = "prose"  # a name for `Material.reference`
    leaks: range = range(0)  # the rows that were given a copy


def _made_up_chinese(size: int, random_seed: int) -> list[str]:
    """Return texts of words that have one to three characters and follow Zipf's law."""
    letters = np.random.default_rng(0).zipf(1.2, (20_000, 3)) * 7 % 5000 + 0x4E00
    words = ["，", "。", *("".join(map(chr, row[: 1 + n % 3])) for n, row in enumerate(letters.tolist()))]
    weights, rng = np.cumsum(1 / (np.arange(len(words)) + 8)).tolist(), random.Random(random_seed)
    return ["".join(rng.choices(words, cum_weights=weights, k=200)) for _ in range(max(size // 1100, 1))]


def _loops(texts: pl.Series, size: int, random_seed: int) -> pl.Series:
    """Return what a model writes when it is stuck: a character, a word or a sentence, again and again."""
    rng = random.Random(random_seed)
    loops = ["-", "= ", "ha ", "0, ", "| --- ", *(text[: rng.choice([5, 12, 40, 120])] + " " for text in texts[:200])]
    chosen = [rng.choice(loops) for _ in range(max(size // 4000, 1))]
    return pl.Series([loop * (4000 // len(loop)) for loop in chosen])


def _cut(texts: pl.Series, length: int) -> pl.Series:
    """Return the texts cut into strings of `length` characters."""
    strings = texts.str.replace_all(r"\s+", " ").str.extract_all(f".{{{length}}}")
    return strings.explode(empty_as_null=False).drop_nulls()


def _drawn(texts: pl.Series, size: int) -> pl.Series:
    """Return the texts, shuffled and repeated to `size` bytes. They are numbered, so that no two are equal."""
    count = max(round(size / texts.str.len_bytes().mean()), 1)
    chosen = texts.gather(np.resize(np.random.default_rng(0).permutation(len(texts)), count))
    return chosen + " " + pl.int_range(count, eager=True).cast(pl.String)


def _parquet(texts: pl.Series, folder: Path, reference: str = "prose") -> Input:
    path = write_texts(texts, folder / "corpus.parquet", row_group_size=max(len(texts) // 4, 1))
    return Input(path, megabytes_of(texts), texts, reference)


def _with_leaks(texts: pl.Series, copies: list[str], folder: Path, *, every: int, reference: str) -> Input:
    rows = range(0, len(texts), every)
    texts = texts.scatter(np.array(rows), pl.Series(copies).gather(np.arange(len(rows)) % len(copies)))
    return _parquet(texts, folder, reference)._replace(leaks=rows)


def _table(corpus: Path) -> Input:
    """Return an input that counts by its size in memory, since it is not only text."""
    return Input(corpus, pl.read_parquet(corpus).estimated_size() / 1e6)


def _long_records(material: Material, size: int, folder: Path) -> Input:
    texts = _drawn(material.prose, size).to_frame("text")
    record = pl.col("text").str.len_bytes().cast(pl.Int64).cum_sum() // min(size // 10, 20_000_000)
    joined = texts.group_by(record=record, maintain_order=True).agg(pl.col("text").str.join())
    return _parquet(joined["text"], folder)


def _chat_json(material: Material, size: int, folder: Path) -> Input:
    texts = _drawn(_cut(material.prose, 400), size)
    question = pl.struct(role=pl.lit("user"), content=texts[::2][: len(texts) // 2])
    answer = pl.struct(role=pl.lit("assistant"), content=texts[1::2])
    pl.select(messages=pl.concat_list(question, answer)).write_ndjson(folder / "corpus.jsonl")
    return Input(folder / "corpus.jsonl", megabytes_of(texts), texts)


def _csv(material: Material, size: int, folder: Path) -> Input:
    texts = _drawn(_cut(material.prose, 400), size)
    with (folder / "corpus.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("id", "text"), *enumerate(texts)])
    return Input(folder / "corpus.csv", megabytes_of(texts), texts)


def _small_files(material: Material, size: int, folder: Path) -> Input:
    texts, count = _drawn(_cut(material.prose, 1000), size), max(size // _BYTES_PER_SMALL_FILE, 1)
    lines = pl.select(pl.struct(text=texts).struct.json_encode() + "\n").to_series().to_list()
    (folder / "corpus").mkdir()
    for number in range(count):
        (folder / f"corpus/{number:05}.jsonl").write_text("".join(lines[number::count]), encoding="utf-8")
    return Input(folder / "corpus", megabytes_of(texts), texts)


def _huge_file(material: Material, size: int, folder: Path) -> Input:
    """Write one row group, with one dictionary that holds every text."""
    texts = _drawn(_cut(material.prose, 400), size)
    table, path = texts.to_frame("text").to_arrow(), folder / "corpus.parquet"
    pq.write_table(table, path, row_group_size=len(texts), dictionary_pagesize_limit=1 << 30, compression="zstd")
    return Input(path, megabytes_of(texts), texts)


def _marked_up(material: Material, size: int, folder: Path, *, line: str, bold: str, link: str) -> Input:
    """Write the prose with markup around each line, and around its long words."""
    texts = material.prose.str.replace_all(r"\b[a-m]\w{8,}", bold).str.replace_all(r"\b[n-t]\w{8,}", link)
    return _parquet(_drawn(texts.str.replace_all(r".+", line), size), folder)


def _half_leaked(material: Material, size: int, folder: Path) -> Input:
    rng, passages = random.Random(0), _cut(material.prose_reference, 600)
    sources = passages.sample(min(5000, len(passages)), seed=0)
    copies = [rng.choice([*EDITS.values()])(source, rng.uniform(0, 0.08), rng) for source in sources]
    return _with_leaks(_drawn(_cut(material.prose, 600), size), copies, folder, every=2, reference="prose")


def _logs(material: Material, size: int, folder: Path) -> Input:
    """Write fresh lines of the reference's template. One in a hundred is a real line, and half of those have typos."""
    rng, real = random.Random(0), material.reference("logs").sample(2000, seed=0)
    copies = [typos(line, 0.03 * (number % 2), rng) for number, line in enumerate(real)]
    return _with_leaks(tables.log_lines(size // 140, 1), copies, folder, every=100, reference="logs")


def _shards(material: Material, size: int, folder: Path) -> Input:
    written = write_shards(folder / "shards", material.prose.to_list(), size)
    return Input(folder / "shards", written / 1e6, pl.read_parquet(folder / "shards/part-0000.parquet")["text"])


def _labelled(material: Material, size: int, folder: Path) -> Input:
    texts = _drawn(material.prose, size)
    texts.to_frame("text").with_columns(label=pl.int_range(pl.len()) % 2).write_parquet(folder / "corpus.parquet")
    return Input(folder / "corpus.parquet", megabytes_of(texts), texts)


def _people(material: Material, size: int, folder: Path) -> Input:
    tables.outcome_table(size // 26).write_parquet(folder / "corpus.parquet")
    return _table(folder / "corpus.parquet")


def _census(material: Material, size: int, folder: Path) -> Input:
    tables.write_membership_tables(folder, rows=max(size // 68, 200))
    return _table(folder / "corpus.parquet")


def _stamped(material: Material, size: int, folder: Path) -> Input:
    tables.write_stamped(folder, _drawn(material.prose, size).to_list(), size)
    return _table(folder / "stamped.parquet")


def _api_log(material: Material, size: int, folder: Path) -> Input:
    tables.write_api_log(folder / "log", requests=size // 150, clients=max(size // 15_000, 2))
    return _table(folder / "log")


Shape = Callable[[Material, int, Path], Input]

TEXT_SHAPES: dict[str, Shape] = {
    "prose": lambda material, size, folder: _parquet(_drawn(material.prose, size), folder),
    "short-records": lambda material, size, folder: _parquet(_drawn(_cut(material.prose, 50), size), folder),
    "long-records": _long_records,
    "chinese": lambda material, size, folder: _parquet(_drawn(material.chinese, size), folder, "chinese"),
    "code": lambda material, size, folder: _parquet(_drawn(material.python_sources[1::2], size), folder, "code"),
    "html": partial(_marked_up, line="<p>${0}</p>", bold="<b>${0}</b>", link='<a href="/wiki/${0}">${0}</a>'),
    "markdown": partial(_marked_up, line="- ${0}", bold="**${0}**", link="[${0}](https://example.org/${0})"),
    "chat-json": _chat_json,
    "csv": _csv,
    "small-files": _small_files,
    "huge-file": _huge_file,
    "half-leaked": _half_leaked,
    "repetitive": lambda material, size, folder: _parquet(_loops(material.prose, size, 1), folder, "repetitive"),
    "short-references": lambda material, size, folder: _parquet(_drawn(material.prose, size), folder, "short"),
    "logs": _logs,
}
SHAPES: dict[str, Shape] = TEXT_SHAPES | {
    "shards": _shards,
    "labelled": _labelled,
    "people": _people,
    "census": _census,
    "stamped": _stamped,
    "api-log": _api_log,
}
