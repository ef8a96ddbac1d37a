"""The review queue as a CSV that opens safely in a spreadsheet."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import polars as pl

from synthsieve.checks import pooled_kinds
from synthsieve.checks.policy import PolicySource
from synthsieve.commands.review.items import MOST_EXAMPLES, Listing, as_items, as_questions, evidence_of, list_items
from synthsieve.commands.review.names import Draw, parse_names
from synthsieve.commands.review.queue import Queue, Scope, open_queue
from synthsieve.commands.review.reading import SAMPLE_COLUMN
from synthsieve.corpus.inputs.unchanged import Changed
from synthsieve.decisions.holds import KEY, PLACE, POOL, REJECT, SAMPLE
from synthsieve.errors import SieveError, UsageError
from synthsieve.report.evidence import Evidence
from synthsieve.report.passages import Passage
from synthsieve.report.words import printable
from synthsieve.run.review_options import review_options
from synthsieve.support.folders import is_url, new_file, not_written, scratch_folder
from synthsieve.support.values import several

_OPENING = "\ufeffitem,decision,"  # without the mark, Excel takes UTF-8 for the local encoding
_FACTS = (
    *("records", "questions", "within", "action", "check", "kind", "detail", "generator"),
    *("file", "row", "id", "field", "start", "end", "score", "bits", "reference_id"),
)
_LONGEST_CELL = 32_000
# Where the locale's separator is the semicolon, a spreadsheet starts a new cell at each, whatever the quotes.
_FORMULA = r"""(^|;)([\s"]*[=+\-@＝＋－＠])"""


class _Counts(NamedTuple):
    items: int
    records: int
    sampled: int
    gaps: tuple[str, ...] = ()


class Exported(_Counts):
    """items: decisions to make, on so many `records`. sampled: records to mark. gaps: why some text is missing.

    closed: the kinds whose item holds several questions and was not opened.
    """

    closed: tuple[str, ...] = ()


def export_review(
    run: str | Path,
    output: str | Path,
    *,
    decisions: str | Path | Sequence[str | Path] = (),
    again: bool = False,
    open: str | Sequence[str] = (),
    rejected: bool = False,
    sample: int | None = None,
    seed: int | None = None,
    policy: PolicySource = None,
    snippets: bool = False,
    overwrite: bool = False,
) -> Exported:
    """Write a row for each decision that a run awaits, for `filter_run(decisions=...)`.

    decisions: earlier outputs of `filter_run`. What they decide is left out, unless it is to be asked `again`.
    open: kinds or names of items, such as `stock`, whose questions each get a row as well.
    rejected: add the rejections, which a person may overrule with a reason.
    sample: add so many accepted records of each generator, to be marked right or wrong.
    snippets: add the text. The file is then readable by its owner alone.
    """
    _refuse_unusable(output, overwrite)
    queue, scope = open_queue(run, several(decisions or ())), Scope(rejected=rejected, again=again)
    if rejected and not queue.asked.is_complete:
        raise SieveError(f"{run} is of an earlier release, which did not store all that rejects a record; scan again")
    options = review_options(queue.summary, policy, sample=sample, seed=seed)
    draw = Draw(options.sample, options.seed)
    holds, ending = queue.holds.filter(queue.listed(scope)), queue.ending(scope, draw)
    opened = _pools_named(queue, holds, several(open))
    parts = [as_items(holds), as_questions(holds.filter(pl.col("pool").is_in(opened)))]
    listing = list_items(queue, pl.concat(parts), draw, ending)

    table, gaps = _table(listing, draw), dict.fromkeys(queue.identifier.gaps)
    if snippets:
        evidence = evidence_of(queue, listing.examples)
        for gap in (gap for one in evidence for gap in one.gaps):
            if isinstance(gap, Changed):
                raise gap
            gaps[str(gap)] = None
        table = table.hstack(_snippets(listing, evidence))
    _write(table, Path(output), private=snippets)

    items = listing.items.filter(pl.col("within").is_null())
    sampled = int((items["sort"] == SAMPLE).sum())
    exported = Exported(len(items) - sampled, holds.select(PLACE).n_unique(), sampled, tuple(gaps))
    closed = items.filter(pl.col("questions") > 1, ~pl.col("number").is_in(opened), sort=POOL)
    exported.closed = tuple(closed["kind"].unique(maintain_order=True))
    return exported


def show_items(run: str | Path, names: Sequence[str], decisions: Sequence[str | Path] = ()) -> list[Evidence]:
    """Return the text of the examples of the items with these names, which a file without snippets lacks."""
    queue, evidence = open_queue(run, decisions), []
    for name in several(names):
        parsed = parse_names(pl.Series([name], dtype=pl.String))
        examples = None
        if export := queue.export_of(parsed.row(0, named=True)):
            scope, draw = export
            holds = queue.holds.filter(queue.listed(scope))
            itemised = as_items(holds) if parsed["sort"][0] == POOL else as_questions(holds)
            listing = list_items(queue, itemised.join(parsed, KEY, "semi"), draw, parsed["ending"][0])
            examples = listing.examples.join(parsed, KEY, "semi", maintain_order="left")
        if examples is None or examples.is_empty():
            raise UsageError(
                f"--show {name}: {run} has no such item; copy a whole cell of the column `item`, "
                "and give the same --decisions as for the export"
            )
        evidence += evidence_of(queue, examples)
    return evidence


def _pools_named(queue: Queue, holds: pl.DataFrame, names: Sequence[str]) -> list[int]:
    """Return the numbers of the pools that these kinds, or names of items, stand for."""
    pools = queue.asked.findings_at(holds["pool"].unique() if names else holds["pool"].clear())
    numbers: list[int] = []
    for name in names:
        parsed = parse_names(pl.Series([name], dtype=pl.String)).filter(sort=POOL)
        chosen = pools.filter((pl.col("kind") == name) | pl.col("finding").is_in(parsed["number"].implode()))
        if chosen.is_empty() and name not in pooled_kinds():
            choices = ", ".join(sorted({*pools["kind"], *pooled_kinds()}))
            raise UsageError(f"--open {name}: no such item can be opened; choose from {choices}")
        numbers.extend(chosen["finding"])
    return numbers


def _table(listing: Listing, draw: Draw) -> pl.DataFrame:
    """Return the file's columns, but for the text."""
    sampled, none = pl.col("sort") == SAMPLE, pl.lit(None, pl.String)
    choices = (
        pl.when(sampled)
        .then(pl.lit("right or wrong"))
        .when(action=REJECT)
        .then(pl.lit("accept, with a reason, or reject"))
        .otherwise(pl.lit("accept or reject"))
    )
    places = pl.format("{}:{}", *PLACE).str.join(", ").alias("more_examples")
    more = listing.examples.filter(pl.col("example") > 0).group_by(KEY).agg(places)
    items = listing.items.join(more, KEY, "left", maintain_order="left").with_columns(
        pl.col("score").round(3), pl.col("bits").round(1), decision=none, choices=choices, reviewer=none, reason=none
    )
    seed = [pl.when(sampled).then(draw.seed).alias(SAMPLE_COLUMN)] if draw.size else []
    return items.select("item", "decision", "choices", "reviewer", "reason", *_FACTS, "more_examples", *seed)


def _snippets(listing: Listing, evidence: Sequence[Evidence]) -> pl.DataFrame:
    """Return for each item the text of both sides of each example. All but the first have their number in the name."""
    texts = listing.examples.select(*KEY, "example").with_columns(
        record_text=pl.Series([_quoted(one.record) for one in evidence], dtype=pl.String),
        reference_text=pl.Series([_quoted(one.reference) for one in evidence], dtype=pl.String),
    )
    table = listing.items.select(KEY)
    for example in range(MOST_EXAMPLES):
        own = texts.filter(example=example).drop("example")
        table = table.join(own, KEY, "left", suffix=f"_{example + 1}", maintain_order="left")
    return table.drop(KEY)


def _quoted(passage: Passage | None) -> str | None:
    if passage is None or not (passage.before or passage.after):
        return passage and passage.match
    return f"{passage.before}«{passage.match}»{passage.after}"


def _inert(cells: pl.Series) -> pl.Series:
    """Return each value as one line that no spreadsheet runs and no terminal obeys."""
    cells = cells.str.replace_all(r"\r?\n", " ¶ ")
    odd = cells.str.contains(r"[\p{C}\p{Zl}\p{Zp}]").arg_true()
    if len(odd):
        cells = cells.scatter(odd, [*map(printable, cells.gather(odd))])
    cells = cells.str.replace_all(_FORMULA, "${1}'${2}")
    return (cells.str.head(_LONGEST_CELL) + "…").zip_with(cells.str.len_chars() > _LONGEST_CELL, cells)


def _refuse_unusable(output: str | Path, overwrite: bool) -> None:
    if is_url(output) or Path(output).suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise UsageError(f"-o {output}: the queue is written as a local CSV file; name one, such as review.csv")
    if not os.path.lexists(output):
        return
    if not Path(output).is_file():
        raise SieveError(f"{output} is not a file; name one, such as review.csv")
    with Path(output).open("rb") as file:
        if not file.read(64).removeprefix(_OPENING[0].encode()).startswith(_OPENING[1:].encode()):
            raise SieveError(f"{output} is in the way and is no review file as exported; choose another name")
    if not overwrite:
        raise SieveError(f"{output} exists and may hold decisions; choose another name or pass --overwrite")


def _write(table: pl.DataFrame, path: Path, private: bool) -> None:
    table = table.with_columns(_inert(column) for column in table if column.dtype == pl.String)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # A draft in a scratch folder goes with the next job if this one is killed. It may hold records' text.
        with scratch_folder(inside=path.parent) as scratch, new_file(path, private=private, drafts=scratch) as file:
            file.write(f"{_OPENING[0]}{','.join(table.columns)}\r\n".encode())
            file.flush()
            table.write_csv(file, include_header=False, line_terminator="\r\n", quote_style="non_numeric")
    except OSError as error:
        raise not_written(path, error) from None
