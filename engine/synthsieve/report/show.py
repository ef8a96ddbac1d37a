"""`synthsieve show`: a run's findings with their text, for a terminal."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any
from unicodedata import east_asian_width

import click
import polars as pl

from synthsieve.checks import checks_with_index
from synthsieve.corpus import covers
from synthsieve.corpus.inputs.unchanged import Unavailable
from synthsieve.errors import SieveError, UsageError
from synthsieve.index.store import Index, open_index
from synthsieve.report.differences import Pieces, marked
from synthsieve.report.evidence import Evidence, gather_evidence
from synthsieve.report.overview import gravest_first, with_generators
from synthsieve.report.passages import Extent
from synthsieve.report.words import counted, listed, printable, record_place, reference_place, review_step, side_names
from synthsieve.results.exposure import summed, worst_first
from synthsieve.results.findings import DISPOSITIONS_FILE, FINDINGS_FILE, read_findings, refusing_damage
from synthsieve.results.summary import read_summary
from synthsieve.support.folders import read_output

_INDENT = " " * 4
_COLOURS = {"reject": "red", "review": "yellow"}
_STYLES: dict[str, dict[str, Any]] = {"context": {"dim": True}, "changed": {"fg": "red", "underline": True}}


@dataclass(frozen=True)
class Shown:
    """evidence: of the findings chosen. matching: how many passed the filters. total: how many the run has.

    exposure: with `by_reference`, the reference records chosen. `matching` then counts those, and there is no evidence.
    """

    summary: dict[str, Any]
    evidence: list[Evidence]
    matching: int
    total: int
    exposure: pl.DataFrame | None = None

    @property
    def gaps(self) -> list[Unavailable]:
        return [*{str(gap): gap for item in self.evidence for gap in item.gaps}.values()]


def show_run(
    run: str | Path,
    *,
    check: Sequence[str] = (),
    kind: Sequence[str] = (),
    action: Sequence[str] = (),
    file: Sequence[str] = (),
    row: Sequence[int] = (),
    id: Sequence[str] = (),
    field: Sequence[str] = (),
    reference_id: Sequence[str] = (),
    reference_file: Sequence[str] = (),
    reference_row: Sequence[int] = (),
    by_reference: bool = False,
    generator: Sequence[str] = (),
    min_score: float | None = None,
    limit: int | None = 20,
    offset: int = 0,
    context: int = 80,
    full: bool = False,
    index: Sequence[Index | str | Path] = (),
) -> Shown:
    """Return the findings that pass every filter, rejections first, with their text. A filter takes any of its values.

    `by_reference` sums them up for each reference record instead. `index` names indexes that have moved since the scan.
    """
    summary, findings = read_summary(run), _findings_of(run)
    total, names = len(findings), [facts["name"] for facts in summary["inputs"]]
    for name in set(_several(check)) - set(summary["checks"]):
        raise UsageError(f"--check {name}: this run has only {', '.join(summary['checks'])}")
    exact = {"check": check, "kind": kind, "action": action, "id": id, "reference_id": reference_id}
    tests = [pl.col(name).is_in([*map(str, _several(given))]) for name, given in exact.items() if _several(given)]
    tests += [pl.col("row").is_in(rows)] if (rows := _several(row)) else []
    tests += [pl.col("reference_row").is_in(rows)] if (rows := _several(reference_row)) else []
    if files := _several(file):
        tests.append(pl.col("file").is_in(_files_named("--file", files, names)))
    if files := _several(reference_file):
        references = [facts["name"] for account in summary["indexes"] for facts in account["inputs"]]
        tests.append(pl.col("reference_file").is_in(_files_named("--reference-file", files, references)))
    if fields := _several(field):
        paths = [path for path in findings["field"].drop_nulls().unique() if any(covers(by, path) for by in fields)]
        tests.append(pl.col("field").is_in(paths))
    tests += [] if min_score is None else [pl.col("score") >= min_score]
    findings = findings.filter(True, *tests)
    if generators := _several(generator):
        findings = _of_generators(findings, _records_of(run), names, generators)
    if by_reference:
        sourced = findings.filter(pl.col("check").is_in(checks_with_index()), pl.col("reference_id").is_not_null())
        exposure = worst_first(summed(sourced))
        return Shown(summary, [], len(exposure), total, exposure.slice(offset, limit))
    page = findings.sort(gravest_first(), maintain_order=True).slice(offset, limit)
    indexes = _in_order(list(map(open_index, _several(index))), summary)
    extent = Extent(context, 10_000) if full else Extent(context, 600)
    return Shown(summary, gather_evidence(page, summary, indexes, extent=extent), len(findings), total)


def _files_named(option: str, patterns: list[str], names: list[str]) -> list[str]:
    """Return the names that equal or match one of the patterns. Raise UsageError if there is none."""
    chosen = [name for name in names if any(name == given or Path(name).match(given or "/") for given in patterns)]
    if not chosen:
        raise UsageError(f"{option} {listed(patterns)} names no input of this run; it has {listed(names, 3)}")
    return chosen


def _in_order(indexes: list[Index], summary: dict[str, Any]) -> list[Index | None]:
    """Return, for each index that the run used, the one of these that is the same, or None."""
    given, used = {index.manifest["sha256"]: index for index in indexes}, [of["sha256"] for of in summary["indexes"]]
    for digest in given.keys() - used:
        raise SieveError(f"{given[digest].path} is not an index that this run used; leave out --index")
    return [*map(given.get, used)]


def _several(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple | set | range) else [given]


def _findings_of(run: str | Path) -> pl.DataFrame:
    with refusing_damage(run, FINDINGS_FILE):
        return read_findings(read_output(run, FINDINGS_FILE))


def _records_of(run: str | Path) -> pl.DataFrame:
    with refusing_damage(run, DISPOSITIONS_FILE):
        return pl.read_parquet(read_output(run, DISPOSITIONS_FILE), columns=["file", "row", "generator"])


def _of_generators(findings: pl.DataFrame, records: pl.DataFrame, names: list[str], wanted: list[str]) -> pl.DataFrame:
    """Return the findings in records that these generators made. A name without `@version` takes every version."""
    name = pl.col("generator")
    records = records.filter(name.is_in(wanted) | name.str.replace(r"@[^@]*$", "").is_in(wanted))
    return with_generators(findings.lazy(), records.lazy(), names).drop("generator").collect()


def describe_evidence(evidence: Evidence, width: int, colour: bool) -> str:
    """Return one finding as text. Without colour, «guillemets» enclose the match and [brackets] what differs."""
    finding = evidence.finding | evidence.true_names
    score = "" if finding["score"] is None else f", score {finding['score']:.2f}"
    score += "" if finding["bits"] is None else f", {finding['bits']:.0f} bits"
    action = finding["action"].upper()
    action = click.style(action, _COLOURS[finding["action"]], bold=True) if colour else action
    lines = [f"{action}: {printable(str(finding['kind']))} ({printable(finding['check'])} check{score})"]
    places = record_place(finding), reference_place(finding)
    for name, place, pieces in zip(side_names(finding), places, marked(evidence), strict=True):
        if place:
            lines += [
                f"  {name}: {printable(place)}",
                *_wrapped(pieces if colour else _bracketed(pieces), width, colour),
            ]
    if finding["detail"]:
        lines += [line[2:] for line in _wrapped([("same", f"Why: {finding['detail']}")], width, False)]
    for caption, passage in evidence.quoted:
        lines += [f"  {printable(caption)}", *_wrapped([("same", f"«{passage.match}{passage.after}»")], width, False)]
    return "\n".join(lines)


def describe_exposed(shown: Shown, run: str, offset: int) -> str:
    """Return a line for each reference record that was chosen, and a last one that says what to do next."""
    assert shown.exposure is not None
    lines = []
    for record in shown.exposure.iter_rows(named=True):
        place = record["reference_file"] and f"{record['reference_file']}:{record['reference_row']}"
        name = (
            record["reference_id"]
            if place in (None, record["reference_id"])
            else f"{place} (id {record['reference_id']})"
        )
        score = "" if record["score"] is None else f", score {record['score']:.2f}"
        found = f"in {counted(record['records'], 'record')}: {', '.join(record['kinds'])}{score}"
        lines.append(printable(f"{record['action'].upper()}: {name} {found}"))
    if not lines:
        return f"Nothing to show: {counted(shown.matching, 'reference record')}."
    after = offset + len(lines)
    text = f"For the text: synthsieve show {printable(shlex.quote(run))} --reference-id ID"
    more = f"For more, add --offset {after} or --all." if after < shown.matching else text
    last = f"Shown: {offset + 1:,} to {after:,} of {counted(shown.matching, 'reference record')}. {more}"
    return "\n".join([*lines, "", last])


def describe_position(shown: Shown, run: str, offset: int) -> str:
    """Return the last line: which findings were shown, and what to do next."""
    after = offset + len(shown.evidence)
    among = f" under these filters, of {shown.total:,} in all" if shown.matching < shown.total else ""
    if not shown.evidence:
        return f"Nothing to show: {counted(shown.matching, 'finding')}{among}."
    step = f"synthsieve filter {printable(shlex.quote(run))} -o DIR"
    step = review_step(shown.summary, printable(shlex.quote(run))) or step
    step = "mend the input and scan again" if shown.summary["verdict"] == "incomplete" else step
    more = f"For more, add --offset {after} or --all." if after < shown.matching else f"Next: {step}"
    return f"Shown: {offset + 1:,} to {after:,} of {counted(shown.matching, 'finding')}{among}. {more}"


def _bracketed(pieces: Pieces) -> Pieces:
    parts = []
    for around, run in groupby(pieces, lambda piece: piece[0] == "context"):
        text = "".join(f"[{text}]" if style == "changed" else text for style, text in run)
        parts.append(text if around else f"«{text}»")
    return [("same", "".join(parts))] if parts else []


def _wrapped(pieces: Pieces, width: int, colour: bool) -> Iterator[str]:
    line, used, room = "", 0, max(width - len(_INDENT), 20)
    for style, text in pieces:
        for word in re.findall(r"[^ \u2e80-\ud7a3]{1,20} ?|.", printable(re.sub(r"[^\S\x1c-\x1f]+", " ", text))):
            size = len(word) + sum(east_asian_width(char) in "WF" for char in word)
            if used + size - word.endswith(" ") > room:
                yield _INDENT + line.rstrip()
                line, used = "", 0
            line += click.style(word, **_STYLES[style]) if colour and style in _STYLES else word
            used += size
    if line:
        yield _INDENT + line.rstrip()
