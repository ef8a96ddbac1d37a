"""The rows of the grid: which job is called, on which shape of input, beside which peer."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

import synthsieve
from parts import peers, tables
from parts.encoding_peer import PlainEncoder
from parts.shapes import SHAPES, TEXT_SHAPES, Input, Material
from parts.texts import first_texts, megabytes_of, write_texts
from parts.timing import ONE_THREAD, VERBATIM, timed

_LIGHT_CHECKS, _LEAK_CHECKS = "verbatim,pii,diversity", "verbatim,paraphrase"
_PARAPHRASE_REFERENCE_BYTES = 3_000_000


@dataclass
class Cell:
    """One shape at one size, in a folder of its own. References and indexes are shared between cells."""

    material: Material
    shape: str
    size: int
    folder: Path
    pythons: Mapping[str, str | None]  # for the peers that have environments of their own

    @cached_property
    def input(self) -> Input:
        self.folder.mkdir()
        return SHAPES[self.shape](self.material, self.size, self.folder)

    @property
    def reference(self) -> Path:
        path = self.material.bench.folder / f"{self.input.reference}.parquet"
        return path if path.exists() else write_texts(self.material.reference(self.input.reference), path)

    def index(self, checks: str = "verbatim") -> Path:
        path = self.material.bench.folder / f"{self.input.reference}-{checks}"
        if not path.exists():
            source = self.reference if checks == "verbatim" else self.first_references(_PARAPHRASE_REFERENCE_BYTES)
            synthsieve.build_index(source, path, checks=checks)
        return path

    def first_references(self, size: int) -> pl.Series:
        return first_texts(pl.read_parquet(self.reference)["text"], size)

    def sample(self, size: int) -> pl.Series:
        return first_texts(self.input.texts, size)

    @cached_property
    def run(self) -> Path:
        synthsieve.scan(self.input.corpus, self.folder / "run", index=self.index(), **VERBATIM)
        return self.folder / "run"


@dataclass
class Call:
    """One job, as a command and as a function."""

    command: str
    function: Callable[..., Any]
    arguments: tuple[Any, ...] = ()
    options: dict[str, Any] = field(default_factory=dict)
    writes_folder: bool = True
    prepare: Callable[[], object] = lambda: None  # done again before each timing


Job = Callable[[Cell], Call]


class Row(NamedTuple):
    job: str
    shape: str
    call: Job
    peer: Callable[[Cell], float] | None = None  # returns MB per CPU-second, without start-up, indexing or reading
    megabytes: float = 60
    by_default: bool = True

    @property
    def name(self) -> str:
        return f"{self.job}/{self.shape}"


def _scan(checks: str | None, policy: str = "") -> Job:
    """In the policy's TOML, `{real}` and `{folder}` stand for the cell's reference and folder."""

    def call(cell: Cell) -> Call:
        corpus, options = cell.input.corpus, {"checks": checks, **ONE_THREAD}
        if checks is None or "paraphrase" in checks:
            options["index"] = cell.index(_LEAK_CHECKS)
        elif "verbatim" in checks:
            options["index"] = cell.index()
        if policy:
            options["policy"] = cell.folder / "row.toml"
            options["policy"].write_text(policy.format(real=cell.reference, folder=cell.folder))
        elif cell.shape == "stamped":
            options["policy"] = cell.folder / "policy.toml"
        return Call("scan", synthsieve.scan, (corpus,), options)

    return call


def _on_corpus(command: str, function: Callable[..., Any], writes_folder: bool = True, **options: Any) -> Job:
    return lambda cell: Call(command, function, (cell.input.corpus,), options, writes_folder)


def _on_run(command: str, function: Callable[..., Any], writes_folder: bool = False, **options: Any) -> Job:
    return lambda cell: Call(command, function, (cell.run,), options, writes_folder)


def _merge(cell: Cell) -> Call:
    corpus, run = cell.input.corpus, cell.folder / "tasks"

    def scan_in_tasks() -> None:
        for task in range(4):
            synthsieve.scan(corpus, run, index=cell.index(), checks=_LIGHT_CHECKS, task=(task, 4), overwrite=True)

    return Call("merge", synthsieve.merge_run, (run,), ONE_THREAD, writes_folder=False, prepare=scan_in_tasks)


def _mix(cell: Cell) -> Call:
    real = write_texts(cell.first_references(cell.size // 4), cell.folder / "real.parquet")
    options = {"real": real, "synthetic": cell.input.corpus, "verified_by": "bench", "threads": 1}
    return Call("mix", synthsieve.check_mix, options=options)


def _selftest(cell: Cell) -> Call:
    """A planted copy counts as a kilobyte of input."""
    options = {"index": cell.index(), "count": max(cell.size // 1000, 10), **ONE_THREAD}
    return Call("selftest", synthsieve.run_selftest, options=options, writes_folder=False)


def _speed(work: Callable[[pl.Series], object], texts: pl.Series) -> float:
    with peers.no_garbage_collection():
        return megabytes_of(texts) / timed(lambda: work(texts), repeats=2).seconds


@cache
def _rensa_scanner(reference: Path) -> peers.Scanner:
    return peers.rensa_usual(pl.read_parquet(reference)["text"])


def rensa(cell: Cell) -> float:
    return _speed(_rensa_scanner(cell.reference), cell.sample(3_000_000))


def rensa_indexing(cell: Cell) -> float:
    return _speed(peers.rensa_usual, cell.sample(5_000_000))


def rensa_duplicates(cell: Cell) -> float:
    texts = cell.sample(3_000_000)
    path = write_texts(texts, cell.folder / "sample.parquet")
    return _speed(lambda _: peers.rensa_duplicates(path), texts)


def presidio(cell: Cell) -> float:
    return peers.presidio_speed(cell.pythons["presidio"], cell.sample(30_000))


def fast_bleu(cell: Cell) -> float:
    texts = cell.sample(1_000_000)
    return megabytes_of(texts) / peers.fast_bleu(texts.to_list()).seconds


def fp32_encode(cell: Cell) -> float:
    return PlainEncoder(synthsieve.open_index(cell.index(_LEAK_CHECKS))).speed(cell.sample(50_000).to_list())


def fairlearn(cell: Cell) -> float:
    people = pl.read_parquet(cell.input.corpus)
    sample = people[:200_000]
    return cell.input.megabytes * len(sample) / len(people) / peers.fairlearn(sample).seconds


def sdmetrics(cell: Cell) -> float:
    """It gets only 1,000 rows. Its time grows with the square of their number, so this flatters it."""
    folder = cell.folder / "sample"
    tables.write_membership_tables(folder, rows=1000)
    megabytes = pl.read_parquet(folder / "corpus.parquet").estimated_size() / 1e6
    return megabytes / peers.sdmetrics(cell.pythons["sdmetrics"], folder).seconds


def polars_copy(cell: Cell) -> float:
    """This is the baseline for the jobs that write their input again."""
    copying = timed(lambda: pl.read_parquet(cell.input.corpus).write_parquet(cell.folder / "copy"))
    return cell.input.megabytes / copying.seconds


def _on_every_shape(job: str, call: Job, peer: Callable[[Cell], float] | None, megabytes: float) -> list[Row]:
    """Return a row for each shape of text. Only prose is run by default."""
    return [Row(job, shape, call, peer, megabytes, by_default=shape == "prose") for shape in TEXT_SHAPES]


_MEMBERSHIP = '[membership]\ntrain = "{folder}/train.parquet"\nholdout = "{folder}/holdout.parquet"\n'
_FAIRNESS = '[fairness]\ngroup = ["sex", "race"]\noutcome = "label"\n'
_STAMP = {"generator_model_id": "acme/writer", "generator_model_version": "1", "generated_by": "data team"}
_KUBERNETES = {"checks": "pii", "image": "synthsieve", "tasks": 4, "output": "s3://bucket/run"}

ROWS = [
    *(Row("verbatim", shape, _scan("verbatim"), rensa) for shape in TEXT_SHAPES),
    Row("verbatim", "shards", _scan("verbatim"), rensa, 480),
    Row("verbatim+pii+diversity", "shards", _scan(_LIGHT_CHECKS), rensa, 480),
    *(
        Row(check, shape, job, peer, 60 if shape == "prose" else 18, shape not in ("csv", "short-references"))
        for check, job, peer in (
            ("pii", _scan("pii"), presidio),
            ("diversity", _scan("diversity"), None),
            ("duplicates", _scan("duplicates", '[duplicates]\nsemantic = "off"\n'), rensa_duplicates),
        )
        for shape in TEXT_SHAPES
    ),
    *_on_every_shape("default", _scan(None), fp32_encode, 30),
    *_on_every_shape("paraphrase", _scan("paraphrase"), fp32_encode, 12),
    *_on_every_shape("drift", _scan("drift", '[drift]\nreal = "{real}"\n'), None, 18),
    Row("drift", "census", _scan("drift", '[drift]\nreal = "{folder}/train.parquet"\n'), megabytes=1.8),
    Row("membership", "census", _scan("membership", _MEMBERSHIP), sdmetrics, 1.2),
    Row("poisoning", "labelled", _scan("poisoning"), megabytes=18),
    Row("provenance", "stamped", _scan("provenance")),
    Row("licence", "stamped", _scan("licence")),
    Row("fairness", "people", _scan("fairness", _FAIRNESS), fairlearn, 30),
    Row("index", "prose", _on_corpus("index", synthsieve.build_index, **VERBATIM), rensa_indexing, 24),
    Row("diversity-command", "prose", _on_corpus("diversity", synthsieve.score_diversity, **ONE_THREAD), fast_bleu, 18),
    Row("mask", "prose", _on_corpus("mask", synthsieve.mask_corpus, **ONE_THREAD), presidio),
    Row("stamp", "prose", _on_corpus("stamp", synthsieve.stamp_corpus, **_STAMP), polars_copy),
    Row("mix", "prose", _mix),
    Row("usage", "api-log", _on_corpus("usage", synthsieve.score_usage, threads=1), megabytes=30),
    Row("merge", "prose", _merge),
    Row("filter", "half-leaked", _on_run("filter", synthsieve.filter_run, writes_folder=True), polars_copy),
    Row("show", "half-leaked", _on_run("show", lambda run: list(synthsieve.show_run(run).evidence))),
    Row("audit-verify", "prose", _on_run("audit verify", synthsieve.verify_log)),
    Row("audit-replay", "prose", _on_run("audit replay", synthsieve.replay_scan, **ONE_THREAD), rensa),
    Row("selftest", "prose", _selftest, megabytes=1.8),
    Row("submit", "prose", _on_corpus("submit kubernetes", synthsieve.kubernetes_job, False, **_KUBERNETES)),
]
