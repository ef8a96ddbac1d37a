"""The rows of the matrix: what is called, on what input, beside which peer."""

import random
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

import matrix_peers as peers
import synthsieve
from shapes import SHAPES, Input, Material
from synthsieve.commands.bench.made_up import write_shards
from synthsieve.commands.bench.reading import read_all
from timing import cpu_seconds

ONE_THREAD = {"threads": 1, "device": "cpu"}
LIGHT_CHECKS = "verbatim,pii,diversity"
_SEMANTIC_REFERENCE_BYTES = 3_000_000


@dataclass
class Cell:
    """One shape at one size, in a folder of its own. Indexes are shared, in `indexes`."""

    material: Material
    shape: str
    size: int
    folder: Path
    indexes: Path

    @cached_property
    def made(self) -> Input:
        self.folder.mkdir()
        return (SHAPES | _OTHER_SHAPES)[self.shape](self.material, self.size, self.folder)

    @property
    def corpus(self) -> Path:
        return self.made.corpus

    @property
    def megabytes(self) -> float:
        return self.made.text_bytes / 1e6

    @property
    def reference(self) -> Path:
        if not (path := self.indexes / f"{self.made.reference}.parquet").exists():
            self.material.reference(self.made.reference).write_parquet(path)
        return path

    def index(self, checks: str = "verbatim") -> Path:
        if not (path := self.indexes / f"{self.made.reference}-{checks}").exists():
            texts = self.reference if checks == "verbatim" else peers.sample(self.reference, _SEMANTIC_REFERENCE_BYTES)
            synthsieve.build_index(texts, path, checks=checks)
        return path

    @cached_property
    def reading_seconds(self) -> float:
        return min(cpu_seconds(lambda: read_all(self.corpus)) for _ in range(2))

    @cached_property
    def run(self) -> Path:
        synthsieve.scan(self.corpus, self.folder / "run", index=self.index(), checks="verbatim")
        return self.folder / "run"

    @cached_property
    def texts(self) -> list[str]:
        return pl.read_parquet(self.corpus)["text"].to_list()

    @cached_property
    def pairs(self) -> list[tuple[str, str]]:
        from ratio import EDITS

        rng, whole = random.Random(0), " ".join(self.texts)
        return [
            (text, EDITS["typos 5%"](rng, text, whole)) for text in pl.Series([whole]).str.extract_all("(?s).{1000}")[0]
        ]


class Call(NamedTuple):
    """One job in both spellings. `output`: it writes a folder. `before`: what must be done again before each run."""

    command: str | None
    function: Callable[..., Any]
    arguments: tuple[Any, ...] = ()
    options: dict[str, Any] = {}  # noqa: RUF012
    output: bool = True
    before: Callable[[], object] | None = None


class Row(NamedTuple):
    """`share` scales the input."""

    job: str
    shape: str
    call: Callable[[Cell], Call]
    peer: Callable[[Cell], float] | None = None
    share: float = 1
    by_default: bool = True

    @property
    def name(self) -> str:
        return f"{self.job}/{self.shape}"


def _table(corpus: Path) -> Input:
    """A table counts by its size in memory."""
    return Input(corpus, "prose", int(pl.scan_parquet(corpus).collect().estimated_size()))


def _people(material: Material, size: int, folder: Path) -> Input:
    from fairness import people

    people(size // 26).write_parquet(folder / "corpus.parquet")
    return _table(folder / "corpus.parquet")


def _census(material: Material, size: int, folder: Path) -> Input:
    from membership import deal

    deal(None, max(size // 68, 200), folder)
    return _table(folder / "corpus.parquet")


def _stamped(material: Material, size: int, folder: Path) -> Input:
    from governance import write_inputs

    write_inputs(folder, material.drawn(material.prose, size).to_list(), size)
    return _table(folder / "stamped.parquet")


def _labelled(material: Material, size: int, folder: Path) -> Input:
    made = SHAPES["prose"](material, size, folder)
    pl.read_parquet(made.corpus).with_columns(label=pl.int_range(pl.len()) % 2).write_parquet(folder / "with.parquet")
    return made._replace(corpus=folder / "with.parquet")


def _api_log(material: Material, size: int, folder: Path) -> Input:
    from usage import write_log

    (log := folder / "log").mkdir()
    write_log(log, size // 150, max(size // 15_000, 2), "parquet")
    return _table(log)


def _shards(material: Material, size: int, folder: Path) -> Input:
    return Input(folder / "shards", "prose", write_shards(folder / "shards", material.prose.to_list(), size))


_OTHER_SHAPES = {
    "shards": _shards,
    "people": _people,
    "census": _census,
    "stamped": _stamped,
    "labelled": _labelled,
    "api-log": _api_log,
}


def _scan(checks: str | None, policy: str = "") -> Callable[[Cell], Call]:
    """`policy` is TOML, where `{real}` and `{folder}` stand for the cell's reference and folder."""

    def call(cell: Cell) -> Call:
        options = {"checks": checks, **ONE_THREAD}
        if checks is None or "paraphrase" in checks:
            options["index"] = cell.index("verbatim,paraphrase")
        elif "verbatim" in checks:
            options["index"] = cell.index()
        if policy:
            options["policy"] = cell.folder / "matrix.toml"
            options["policy"].write_text(policy.format(real=cell.reference, folder=cell.folder))
        elif cell.shape == "stamped":
            options["policy"] = cell.folder / "policy.toml"
        return Call("scan", synthsieve.scan, (cell.corpus,), options)

    return call


def _on_corpus(command: str, function: Callable[..., Any], **options: Any) -> Callable[[Cell], Call]:
    return lambda cell: Call(command, function, (cell.corpus,), options)


def _on_run(command: str, function: Callable[..., Any], output: bool = False, **options: Any) -> Callable[[Cell], Call]:
    return lambda cell: Call(command, function, (cell.run,), options, output)


def _merge(cell: Cell) -> Call:
    def tasks() -> None:
        for task in range(4):
            synthsieve.scan(cell.corpus, run, index=cell.index(), checks=LIGHT_CHECKS, task=(task, 4), overwrite=True)

    return Call("merge", synthsieve.merge_run, (run := cell.folder / "tasks",), ONE_THREAD, False, tasks)


def _mix(cell: Cell) -> Call:
    peers.sample(cell.reference, cell.size // 4).to_frame().write_parquet(real := cell.folder / "real.parquet")
    return Call(
        "mix", synthsieve.check_mix, (), {"real": real, "synthetic": cell.corpus, "verified_by": "bench", "threads": 1}
    )


def _selftest(cell: Cell) -> Call:
    """A plant stands for about a kilobyte."""
    options = {"index": cell.index(), "count": max(cell.size // 1000, 10), **ONE_THREAD}
    return Call("selftest", synthsieve.run_selftest, (), options, False)


def _submit(cell: Cell) -> Call:
    options = {"checks": "pii", "image": "synthsieve", "tasks": 4, "output": "s3://bucket/run"}
    return Call("submit kubernetes", synthsieve.kubernetes_job, (cell.corpus,), options, False)


def _python_only(work: Callable[[Cell], Callable[[], object]]) -> Callable[[Cell], Call]:
    return lambda cell: Call(None, work(cell), output=False)


def _scanner(cell: Cell) -> Callable[[], object]:
    scanner, texts = synthsieve.Scanner(cell.index(), checks="verbatim", **ONE_THREAD), cell.texts
    return lambda: scanner.check_batch(texts)


def _ratio(cell: Cell) -> Callable[[], object]:
    pairs = cell.pairs
    return lambda: [synthsieve.ratio(*pair) for pair in pairs]


def _self_bleu(cell: Cell) -> Callable[[], object]:
    texts = cell.texts
    return lambda: synthsieve.self_bleu(texts, **ONE_THREAD)


_MAIN_SHAPES = [shape for shape in SHAPES if shape not in ("csv", "short-references")]
_MEMBERS = '[membership]\ntrain = "{folder}/train.parquet"\nholdout = "{folder}/holdout.parquet"\n'
_STAMP = {"generator_model_id": "acme/writer", "generator_model_version": "1", "generated_by": "data team"}

ROWS = [
    *(Row("verbatim", shape, _scan("verbatim"), peers.rensa) for shape in SHAPES),
    *(Row(checks.replace(",", "+"), "shards", _scan(checks), peers.rensa, 8) for checks in ("verbatim", LIGHT_CHECKS)),
    *(Row("default", shape, _scan(None), peers.fp32_encode, 0.5, shape == "prose") for shape in SHAPES),
    *(Row("paraphrase", shape, _scan("paraphrase"), peers.fp32_encode, 0.2, shape == "prose") for shape in SHAPES),
    *(
        Row(check, shape, _scan(check), peer, 1 if shape == "prose" else 0.3, shape in _MAIN_SHAPES)
        for check, peer in (("pii", peers.presidio), ("diversity", None), ("duplicates", peers.rensa_duplicates))
        for shape in SHAPES
    ),
    *(
        Row("drift", shape, _scan("drift", '[drift]\nreal = "{real}"\n'), None, 0.3, shape == "prose")
        for shape in SHAPES
    ),
    Row("drift", "census", _scan("drift", '[drift]\nreal = "{folder}/train.parquet"\n'), None, 0.03),
    Row("membership", "census", _scan("membership", _MEMBERS), peers.sdmetrics, 0.02),
    *(Row("poisoning", shape, _scan("poisoning"), None, 0.3, False) for shape in SHAPES),
    Row("poisoning", "labelled", _scan("poisoning"), None, 0.3),
    Row("provenance", "stamped", _scan("provenance")),
    Row("licence", "stamped", _scan("licence")),
    Row(
        "fairness",
        "people",
        _scan("fairness", '[fairness]\ngroup = ["sex", "race"]\noutcome = "label"\n'),
        peers.fairlearn,
        0.5,
    ),
    Row(
        "index",
        "prose",
        _on_corpus("index", synthsieve.build_index, checks="verbatim", **ONE_THREAD),
        peers.rensa_indexing,
        0.4,
    ),
    Row(
        "diversity-command",
        "prose",
        _on_corpus("diversity", synthsieve.score_diversity, **ONE_THREAD),
        peers.fast_bleu,
        0.3,
    ),
    Row("mask", "prose", _on_corpus("mask", synthsieve.mask_corpus, **ONE_THREAD), peers.presidio),
    Row("stamp", "prose", _on_corpus("stamp", synthsieve.stamp_corpus, **_STAMP), peers.polars_copy),
    Row("mix", "prose", _mix),
    Row("usage", "api-log", _on_corpus("usage", synthsieve.score_usage, threads=1), None, 0.5),
    Row("merge", "prose", _merge),
    Row("filter", "half-leaked", _on_run("filter", synthsieve.filter_run, True), peers.polars_copy),
    Row("show", "half-leaked", _on_run("show", lambda run: deque(synthsieve.show_run(run).evidence))),
    Row("audit-verify", "prose", _on_run("audit verify", synthsieve.verify_log)),
    Row("audit-replay", "prose", _on_run("audit replay", synthsieve.replay_scan, **ONE_THREAD), peers.rensa),
    Row("selftest", "prose", _selftest, None, 0.03),
    Row("submit", "prose", _submit),
    Row("Scanner", "prose", _python_only(_scanner), peers.rensa),
    Row("ratio", "prose", _python_only(_ratio), peers.difflib_fast, 0.03),
    Row("self_bleu", "prose", _python_only(_self_bleu), peers.fast_bleu, 0.3),
]
