"""From parts to the run folder's tables and each check's verdict, in memory that does not grow with the corpus."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow.parquet as pq

from synthsieve.checks.base import Check, Conclusion
from synthsieve.corpus import Corpus
from synthsieve.run.findings import DISPOSITIONS, FINDINGS, LEVELS, NUMBERED, VERDICTS, complete, levels_of
from synthsieve.run.parts import States, Streams, read_part
from synthsieve.run.second_look import reduce_spill, revisit
from synthsieve.run.tally import Tally

FINDINGS_FILE = "findings.parquet"
DISPOSITIONS_FILE = "dispositions.parquet"

_DISPOSITIONS = pl.Schema({"file": pl.UInt32, "row": pl.Int64, "disposition": pl.String})
_ROW_GROUP = 1 << 17


@dataclass(frozen=True)
class Merged:
    """records: a count for each disposition. checks: the summary's entry for each check."""

    tally: Tally
    records: dict[str, int]
    checks: dict[str, dict[str, Any]]


def merge(parts: Sequence[Streams], checks: Sequence[Check], corpus: Corpus, threads: int, run: Path) -> Merged:
    tally, states = Tally(), States(checks)
    for part in parts:
        part_tally, part_states = read_part(part)
        tally.add(part_tally)
        for name, state in part_states.items():
            states.add(name, state)

    late, conclusions = [NUMBERED.to_frame()], {}
    for check in checks:
        for stage in ("reduce", "revisit"):
            for seen in (
                reduce_spill(check, parts, run / "partitions")
                if stage == "reduce"
                else revisit(check, states[check.name], corpus, threads)
            ):
                states.add(check.name, seen.state)
                late += [] if seen.findings is None else [complete(check.name, seen.findings, NUMBERED)]
        conclusions[check.name] = conclusion = check.conclude(states[check.name])
        late += [] if conclusion.findings is None else [complete(check.name, conclusion.findings, NUMBERED)]
    late_findings = pl.concat(late).sort("file", "row", pl.exclude("file", "row"), nulls_last=True)

    found = _write_findings(chain(*(part.read("findings") for part in parts), [late_findings]), corpus, run)
    records = _write_dispositions(chain(*(part.read("records") for part in parts)), late_findings, conclusions, run)
    entries = {}
    for check in checks:
        conclusion, counts = conclusions[check.name], found[check.name]
        level = max((LEVELS[action] for action in (*counts, *conclusion.group_actions.values())), default=0)
        entries[check.name] = {
            "verdict": VERDICTS[level],
            "findings": {action: counts[action] for action in LEVELS},
            **conclusion.figures,
        }
    return Merged(tally, records, entries)


def _write_findings(frames: Iterable[pl.DataFrame], corpus: Corpus, run: Path) -> Mapping[str, Counter[str]]:
    names = pl.Series("file", [file.name for file in corpus.files], pl.String)
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    with _writer(run / FINDINGS_FILE, FINDINGS) as writer:
        for findings in _gathered(frames):
            for check, action, count in findings.group_by("check", "action").len().iter_rows():
                counts[check][action] += count
            writer.write_table(findings.with_columns(names.gather(findings["file"])).to_arrow())
    return counts


def _write_dispositions(
    frames: Iterable[pl.DataFrame], late: pl.DataFrame, conclusions: Mapping[str, Conclusion], run: Path
) -> dict[str, int]:
    late = late.select("file", "row", late=levels_of(late)).drop_nulls().group_by("file", "row").max()
    totals = np.zeros(len(DISPOSITIONS), np.int64)
    encoding = {"use_dictionary": ["file", "disposition"], "column_encoding": {"row": "DELTA_BINARY_PACKED"}}
    with _writer(run / DISPOSITIONS_FILE, _DISPOSITIONS, **encoding) as writer:
        for records in _gathered(frames):
            levels = [pl.col("level")]
            if len(late):
                records = records.join(late, on=["file", "row"], how="left", maintain_order="left")
                levels.append(pl.col("late"))
            for check, conclusion in conclusions.items():
                if actions := conclusion.group_actions:
                    groups = pl.Series(list(actions), dtype=pl.UInt64)
                    of_group = [LEVELS[action] for action in actions.values()]
                    levels.append(pl.col(check).replace_strict(groups, of_group, default=0, return_dtype=pl.UInt8))
            level = records.select(pl.max_horizontal(levels)).to_series()
            totals += np.bincount(level.to_numpy(), minlength=len(totals))
            named = records.select("file", "row", disposition=pl.Series(DISPOSITIONS).gather(level))
            writer.write_table(named.to_arrow())
    return dict(zip(DISPOSITIONS, totals.tolist(), strict=True))


def _writer(path: Path, schema: pl.Schema, **options: Any) -> pq.ParquetWriter:
    return pq.ParquetWriter(path, schema.to_frame().to_arrow().schema, compression="zstd", **options)


def _gathered(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """The same rows in frames of a row group's size."""
    held, rows = [], 0
    for frame in frames:
        held.append(frame)
        rows += len(frame)
        if rows >= _ROW_GROUP:
            yield pl.concat(held)
            held, rows = [], 0
    if rows:
        yield pl.concat(held)
