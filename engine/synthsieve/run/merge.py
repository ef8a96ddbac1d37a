"""From parts to the run folder's tables and each check's verdict, in memory that does not grow with the corpus."""

import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow.parquet as pq

from synthsieve.checks.base import Conclusion
from synthsieve.corpus.tally import Tally
from synthsieve.results.findings import (
    DISPOSITIONS,
    DISPOSITIONS_FILE,
    FINDINGS,
    FINDINGS_FILE,
    LEVELS,
    VERDICTS,
    levels_of,
)
from synthsieve.run.exposure import ExposureWriter
from synthsieve.run.items import ItemWriter, ValueNumbers
from synthsieve.run.job import Job
from synthsieve.run.late import LateFindings
from synthsieve.run.metadata import ScannedMetadata, scan_metadata
from synthsieve.run.order import in_corpus_order
from synthsieve.run.parts import States, StoredPart, read_part
from synthsieve.run.second_look import revisit, settle
from synthsieve.support.columns import gathered

_DISPOSITIONS = pl.Schema({"file": pl.UInt32, "row": pl.Int64, "disposition": pl.String, "generator": pl.String})
_ROW_ENCODING = {"row": "DELTA_BINARY_PACKED"}
_ROW_GROUP = 1 << 17


@dataclass(frozen=True)
class Merged:
    """What the summary needs of a merge.

    records: a count for each disposition. checks: the summary's entry for each check that gives a verdict.
    gathered: the figures of each that gives none. exposure: the summary's.
    """

    tally: Tally
    records: dict[str, int]
    checks: dict[str, dict[str, Any]]
    gathered: dict[str, dict[str, Any]]
    metadata: ScannedMetadata
    exposure: list[dict[str, Any]]


def merge(parts: Sequence[StoredPart], job: Job, run: Path) -> Merged:
    """Let each check conclude, write the tables into the folder `run`, and return what the summary needs."""
    checks, corpus, threads, discretion = job.checks, job.corpus, job.devices.threads, job.discretion
    tally, states = Tally(), States(checks)
    for part in parts:
        part_tally, part_states = read_part(part)
        tally.add(part_tally)
        for name, state in part_states.items():
            states.add(name, state)

    with tempfile.TemporaryDirectory(prefix="scratch-", dir=run) as scratch:
        late, conclusions = LateFindings(Path(scratch, "late")), {}
        for check in checks:
            for seen in settle(check, states[check.name], parts, Path(scratch, check.name), threads):
                states.add(check.name, seen.state)
                late.add(check.name, check.actions.observed(seen).findings)
            for seen in revisit(check, states[check.name], corpus, threads):
                states.add(check.name, seen.state)
                late.add(check.name, check.actions.observed(seen).findings)
            conclusion = check.actions.concluded(check.conclude(states[check.name]))
            conclusions[check.name] = replace(conclusion, figures=discretion.figures(conclusion.figures, check.columns))
            late.add(check.name, conclusion.findings)
        metadata = scan_metadata(corpus.files, checks, threads)
        for name, findings in metadata.findings:
            late.add(name, findings)
        exposure = ExposureWriter(job)
        found, records = _write_tables(parts, late, conclusions, exposure, job, run)
    return Merged(
        tally=tally,
        records=records,
        checks={one.name: _entry(conclusions[one.name], found[one.name]) for one in checks if one.gives_verdict},
        gathered={one.name: conclusions[one.name].figures for one in checks if not one.gives_verdict},
        metadata=metadata,
        exposure=exposure.finish(run),
    )


def _entry(conclusion: Conclusion, counts: Counter[str]) -> dict[str, Any]:
    """Return a check's entry in the summary. `counts` are of its findings, by action."""
    level = max((LEVELS[action] for action in (*counts, *conclusion.group_actions.values())), default=0)
    findings = {action: counts[action] for action in LEVELS}
    return {"verdict": VERDICTS[level], "findings": findings, **conclusion.figures}


def _write_tables(
    parts: Sequence[StoredPart],
    late: LateFindings,
    conclusions: Mapping[str, Conclusion],
    exposure: ExposureWriter,
    job: Job,
    run: Path,
) -> tuple[Mapping[str, Counter[str]], dict[str, int]]:
    """Write the tables. Return each check's count of findings by action, and the count of records by disposition."""
    names, discretion, values = job.corpus.names, job.discretion, ValueNumbers()
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    totals = np.zeros(len(DISPOSITIONS), np.int64)
    encoding = {"use_dictionary": ["file", "disposition", "generator"], "column_encoding": _ROW_ENCODING}

    def stored(table: str) -> Iterator[pl.DataFrame]:
        return chain.from_iterable(part.read(table) for part in parts)

    def late_findings(dispositions: pq.ParquetWriter) -> Iterator[pl.DataFrame]:
        """Yield the late findings about records, and on the way write the dispositions, which depend on them."""
        for records in gathered(stored("records"), len, _ROW_GROUP):
            findings = late.take_for(records)
            level = _levels(records, findings, conclusions)
            totals[:] += np.bincount(level.to_numpy(), minlength=len(totals))
            named = records.with_columns(
                discretion.column(records["generator"]), disposition=pl.Series(DISPOSITIONS).gather(level)
            )
            dispositions.write_table(named.select(_DISPOSITIONS.names()).to_arrow())
            items.add_groups(records)
            yield findings

    def all_findings(dispositions: pq.ParquetWriter) -> Iterator[pl.DataFrame]:
        yield from in_corpus_order(stored("findings"), late_findings(dispositions))
        yield late.take_rest()

    with (
        _writer(run / FINDINGS_FILE, FINDINGS) as writer,
        _writer(run / DISPOSITIONS_FILE, _DISPOSITIONS, **encoding) as dispositions,
        ItemWriter(run, conclusions) as items,
    ):
        for findings in gathered(all_findings(dispositions), len, _ROW_GROUP):
            for check, action, count in findings.group_by("check", "action").len().iter_rows():
                counts[check][action] += count
            named = exposure.placed(values.numbered(findings)).with_columns(names.gather(findings["file"]))
            writer.write_table(discretion.findings(named.select(FINDINGS.names())).to_arrow())
            items.add_findings(findings)
        items.finish(gathered(stored("held"), len, _ROW_GROUP))
    return counts, dict(zip(DISPOSITIONS, totals.tolist(), strict=True))


def _levels(records: pl.DataFrame, late: pl.DataFrame, conclusions: Mapping[str, Conclusion]) -> pl.Series:
    """Return each record's final level: the highest of its own, its late findings' and its groups'."""
    levels = [pl.col("level")]
    if len(late):
        late = late.select("file", "row", late=levels_of(late)).group_by("file", "row").max()
        records = records.join(late, on=["file", "row"], how="left", maintain_order="left")
        levels.append(pl.col("late"))
    for check, conclusion in conclusions.items():
        if actions := conclusion.group_actions:
            groups = pl.Series(list(actions), dtype=pl.UInt64)
            of_group = [LEVELS[action] for action in actions.values()]
            levels.append(pl.col(check).replace_strict(groups, of_group, default=0, return_dtype=pl.UInt8))
    return records.select(pl.max_horizontal(levels)).to_series()


def _writer(path: Path, schema: pl.Schema, **options: Any) -> pq.ParquetWriter:
    return pq.ParquetWriter(path, schema.to_frame().to_arrow().schema, compression="zstd", **options)
