"""What the page needs of a run's tables. Its size does not grow with the number of findings."""

from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from synthsieve.checks import CHECKS, checks_with_index
from synthsieve.results.findings import FINDINGS, RESULTS

KIND = ("check", "kind", "action")
MOST_EXAMPLES = 20  # of each kind
MOST_ROWS = 15

_SLICE = 1 << 17  # findings
_STRETCH = 256  # code points: copies whose middles lie in one stretch of a reference count as one passage
_TEXT = ("reference_id", "reference_field", "reference_index")  # the columns that name one text of a reference
_RECORDS = ("records", "rejected", "review")


class Overview(NamedTuple):
    """A run's findings and dispositions, summed up.

    kinds: KIND, `findings` and `records`, the gravest first.
    examples: the first findings of each kind.
    files, generators: `name`, `records`, `rejected`, `review`, `findings` and `checks`, the worst first.
    scores: KIND, a rounded `score`, and `len`.
    passages: the most copied, each with the `reference_` columns of a finding, `check`, `kind` and `copies`.
    """

    kinds: pl.DataFrame
    examples: pl.DataFrame
    files: pl.DataFrame
    generators: pl.DataFrame | None
    scores: pl.DataFrame
    passages: list[dict[str, Any]]


def gravest_first() -> tuple[pl.Expr, pl.Expr]:
    """Return keys to sort by: rejections first, and leaks before a check that may fault every record."""
    places = {name: at for at, name in enumerate(CHECKS)}
    return pl.col("action"), pl.col("check").replace_strict(places, default=len(places), return_dtype=pl.Int8)


def with_generators(findings: pl.LazyFrame, dispositions: pl.LazyFrame, names: list[str]) -> pl.LazyFrame:
    """Return the findings about records, each with its record's `generator`. `names` are the run's inputs'."""
    numbers = pl.LazyFrame({"file": names}).with_row_index("number")
    records = dispositions.select("row", "generator", number="file")
    numbered = findings.join(numbers, on="file", maintain_order="left")
    return numbered.join(records, on=["number", "row"], maintain_order="left").drop("number")


def read_overview(run: Path, names: list[str]) -> Overview:
    """Return the overview of the tables in a run folder. `names` are those of the run's inputs."""
    findings, dispositions = (pl.scan_parquet(run / name, glob=False) for name in RESULTS)
    counted, fate = _counted(findings), pl.col("disposition")
    fates = (
        dispositions.group_by("file", "generator")
        .agg(records=pl.len(), rejected=(fate == "rejected").sum(), review=(fate == "review").sum())
        .collect(engine="streaming")
    )
    firsts = pl.col("firsts").explode().bottom_k(MOST_EXAMPLES)
    kinds = counted.group_by(KIND).agg(pl.col("findings", "records").sum(), firsts)
    kinds = kinds.sort(*gravest_first(), -pl.col("findings").cast(pl.Int64), "check", "kind")
    generators = None
    if fates["generator"].count():
        joined = with_generators(findings.select("file", "row", "check"), dispositions, names)
        by_generator = joined.group_by("generator", "check").len("findings").collect(engine="streaming")
        generators = _breakdown(fates, by_generator, "generator")
    named_fates = fates.with_columns(file=pl.Series(names, dtype=pl.String).gather(fates["file"]))
    scored = findings.filter(pl.col("score").is_finite(), pl.col("row").is_not_null())
    return Overview(
        kinds=kinds.drop("firsts"),
        examples=_findings_at(findings, kinds["firsts"].explode()) if len(kinds) else FINDINGS.to_frame(),
        files=_breakdown(named_fates, counted, "file"),
        generators=generators,
        scores=scored.group_by(*KIND, pl.col("score").round_sig_figs(3)).len().collect(engine="streaming"),
        passages=_passages(_stretches(findings)),
    )


def _findings_at(findings: pl.LazyFrame, numbers: pl.Series) -> pl.DataFrame:
    """Return these rows of the findings. Nothing after the last of them is read."""
    early = findings.head(int(numbers.sort()[-1]) + 1).with_row_index()
    return early.filter(pl.col("index").is_in(numbers.implode())).drop("index").collect(engine="streaming")


def _counted(findings: pl.LazyFrame) -> pl.DataFrame:
    """Return `findings`, `records` and the numbers of the `firsts` by KIND and `file`, counted a slice at a time."""
    row, slices = pl.col("row").filter(pl.col("kind") != "template").drop_nulls(), []
    for start in range(0, findings.select(pl.len()).collect().item() or 1, _SLICE):
        groups = findings.slice(start, _SLICE).with_row_index(offset=start).group_by(*KIND, "file")
        firsts = pl.col("index").head(MOST_EXAMPLES)
        counts = groups.agg(findings=pl.len(), records=row.n_unique(), low=row.min(), high=row.max(), firsts=firsts)
        slices.append(counts.collect(engine="in-memory"))
    # A record whose findings lie in two slices counts once.
    again = (pl.col("low") == pl.col("high").shift().over(*KIND, "file")).fill_null(False)
    return pl.concat(slices).with_columns(pl.col("records") - again)


def _breakdown(fates: pl.DataFrame, counted: pl.DataFrame, by: str) -> pl.DataFrame:
    """Return the counts of records and findings for each file or generator, as `Overview` has them."""
    found = counted.lazy().group_by(by).agg(pl.col("findings").sum(), checks=pl.col("check").unique().sort())
    return (
        fates.lazy()
        .group_by(by)
        .agg(pl.col(_RECORDS).cast(pl.Int64).sum())
        .join(found, on=by, how="left", nulls_equal=True)
        .select(*_RECORDS, pl.col("findings").fill_null(0), "checks", name=by)
        .sort("rejected", "review", "name", descending=[True, True, False], nulls_last=True)
        .collect()
    )


def _stretches(findings: pl.LazyFrame) -> pl.DataFrame:
    """Return the stretches of reference texts that were copied most. A template counts once for each record."""
    start, end = pl.col("reference_start"), pl.col("reference_end")
    matches = findings.filter(pl.col("check").is_in(checks_with_index()), pl.col("reference_id").is_not_null())
    matches = matches.with_columns(
        copies=pl.col("template_records").fill_null(1),
        stretch=(start + end) // (2 * _STRETCH),
    ).with_columns(key=pl.struct(*_TEXT, "stretch").hash())
    counts = matches.group_by("key").agg(pl.col("copies").sum()).top_k(10 * MOST_ROWS, by=["copies", "key"])
    return (
        matches.filter(pl.col("key").is_in(counts.collect(engine="streaming")["key"].implode()))
        .group_by(*_TEXT, "stretch")
        .agg(start.min(), end.max(), pl.col("check", "kind").min(), pl.col("copies").sum())
        .sort(-pl.col("copies"), *_TEXT, "stretch")
        .collect(engine="streaming")
    )


def _passages(stretches: pl.DataFrame) -> list[dict[str, Any]]:
    """Return the most copied passages. Copies of one may have fallen on both sides of a stretch's border."""
    by_text: dict[tuple[Any, ...], list[dict[str, Any]]] = {}
    for new in stretches.iter_rows(named=True):
        passages = by_text.setdefault(tuple(new[at] for at in _TEXT), [])
        if same := next((old for old in passages if _mostly_within(new, old)), None):
            same["copies"] += new["copies"]
        else:
            passages.append(new)
    return sorted(chain(*by_text.values()), key=lambda passage: -passage["copies"])[:MOST_ROWS]


def _mostly_within(new: dict[str, Any], old: dict[str, Any]) -> bool:
    """Return whether over three quarters of the new passage lie in the old one."""
    if None in (new["stretch"], old["stretch"]):
        return False
    shared = min(new["reference_end"], old["reference_end"]) - max(new["reference_start"], old["reference_start"])
    return bool(4 * shared > 3 * (new["reference_end"] - new["reference_start"]))
