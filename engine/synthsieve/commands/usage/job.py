"""The job behind the `usage` command: read the logs, sort them, score each client, and write the results."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow.parquet as pq

from synthsieve.audit import check_log, record
from synthsieve.checks.policy import PolicySource, load_section
from synthsieve.commands.usage.clients import BLOCKLIST_FILE, digest, spellings, write_blocklist
from synthsieve.commands.usage.options import UsageOptions
from synthsieve.commands.usage.ordering import in_order
from synthsieve.commands.usage.requests import Read, read_options, read_requests
from synthsieve.commands.usage.scorer import Scorer
from synthsieve.commands.usage.verdict import BRIEF, Judge
from synthsieve.corpus import Corpus, Source, open_corpus
from synthsieve.corpus.batch import Batch
from synthsieve.corpus.tally import Tally, problems
from synthsieve.corpus.workers import map_batches
from synthsieve.errors import OR_ALLOW, SieveError, UsageError
from synthsieve.results.findings import VERDICTS
from synthsieve.results.result import Judged
from synthsieve.support.devices import Devices
from synthsieve.support.folders import SUMMARY_FILE, new_folder, read_output, write_manifest
from synthsieve.support.progress import progress
from synthsieve.support.values import several

FORMAT_VERSION = 1
SESSIONS_FILE = "sessions.parquet"

_EXACT_ROWS = 1 << 19
_MOST_LISTED = 100
_OR_FIELD = ", or name the fields to scan with --field"  # advice for an option that this command lacks
_PLAIN_ARROW = pl.CompatLevel.oldest()


@dataclass(frozen=True)
class UsageScores(Judged):
    """summary: the content of `summary.json`. blocklist: the clients in `blocklist.json`."""

    blocklist: list[str]
    _held: pl.DataFrame | str | Path = field(repr=False)  # the sessions, or the folder that they are in

    @property
    def sessions(self) -> pl.DataFrame:
        """A row for each client, in the order of their names."""
        if isinstance(self._held, pl.DataFrame):
            return self._held
        return pl.read_parquet(read_output(self._held, SESSIONS_FILE))


def score_usage(
    logs: Source,
    output: str | Path | None = None,
    *,
    policy: PolicySource = None,
    columns: Mapping[str, str] | None = None,
    block: Sequence[str] = (),
    max_unreadable: int = 0,
    encoding: str = "utf-8",
    exclude: Sequence[str] = (),
    format: str | None = None,
    tokenizer: str | None = None,
    threads: int | None = None,
    audit_log: str | Path | None = None,
    overwrite: bool = False,
) -> UsageScores:
    """Score each client of an API for signs of distillation. `logs` are files, folders, globs or a table.

    columns: the log's own field for `client`, `timestamp`, `prompt`, `output`, `latency` or `end`.
    block: clients that a reviewer has decided to block, besides those in the policy.
    """
    options = load_section(policy, "usage", UsageOptions, {})
    blocked = (*options.blocked, *several(block))
    options = replace(options, columns={**options.columns, **(columns or {})}, blocked=blocked)
    threads = Devices.asked("cpu", threads).threads
    if output is None and audit_log is not None:
        raise UsageError("an audit entry describes results on disk; give an output folder with audit_log")
    check_log(audit_log, output)
    reading = read_options(options, encoding=encoding, exclude=exclude, format=format, tokenizer=tokenizer)
    job = _Job(open_corpus(logs, reading), options, threads)
    if output is None:
        sessions = pl.concat(job.sessions())
        return UsageScores(job.summary(max_unreadable), job.blocklist(), sessions)
    with new_folder(output, "usage", SUMMARY_FILE, overwrite=overwrite) as draft:
        tables = (part.to_arrow(compat_level=_PLAIN_ARROW) for part in job.sessions())
        first = next(tables)
        with pq.ParquetWriter(draft / SESSIONS_FILE, first.schema, compression="zstd") as writer:
            for table in chain([first], tables):
                writer.write_table(table)
        write_blocklist(draft, job.blocklist())
        summary = job.summary(max_unreadable)
        figures = {name: summary[name] for name in ("records", "clients", "flagged")}
        facts = {"decision": summary["verdict"], "inputs": summary["inputs"], "settings": summary["settings"]}
        results = (SESSIONS_FILE, BLOCKLIST_FILE)
        summary["audit"] = record(
            draft, "usage", facts | {"figures": figures}, audit_log, output=output, results=results
        )
        write_manifest(draft / SUMMARY_FILE, "usage", summary)
    return UsageScores(summary, job.blocklist(), output)


class _Job:
    def __init__(self, corpus: Corpus, options: UsageOptions, threads: int) -> None:
        self.corpus, self.options, self.threads = corpus, options, threads
        self.tally = Tally(options_met=list(corpus.options.fields))  # which fields a log needs is judged here
        self.roles: set[str] = set()
        self.verdicts: Counter[str] = Counter()
        self.flagged: list[pl.DataFrame] = []
        self.rejected: set[str] = set()

    @property
    def has_text(self) -> bool:
        return {"prompt", "output"} <= self.roles

    def sessions(self) -> Iterator[pl.DataFrame]:
        """A client is judged and forgotten once the sorted requests have moved on to the next."""
        scorer = Scorer(_EXACT_ROWS, self.threads)
        judge = Judge(self.options)
        for requests in in_order(self._read()):
            scorer.add(requests)
            goes_on = pl.col("client") == requests["client"][-1]
            if len(scorer.clients) > 1:
                yield self._counted(judge.sessions(scorer.figures(~goes_on), log_has_text=self.has_text))
                scorer.keep(goes_on)
        yield self._counted(judge.sessions(scorer.figures(pl.lit(True)), log_has_text=self.has_text))

    def blocklist(self) -> list[str]:
        return sorted(self.rejected | self._blocked_unseen())

    def summary(self, max_unreadable: int) -> dict[str, Any]:
        gaps = [gap.removesuffix(_OR_FIELD) for gap in problems(self.tally, self.corpus, max_unreadable)]
        scored, unreadable = self.tally.cells, self.tally.unreadable
        worst = max((*self.verdicts, "pass" if self.has_text else "review"), key=VERDICTS.index)
        return {
            "format_version": FORMAT_VERSION,
            "verdict": "incomplete" if gaps else worst,
            "problems": gaps,
            "has_text": self.has_text,
            "records": {"read": scored + unreadable, "scored": scored, "unreadable": unreadable},
            "clients": {name: self.verdicts[name] for name in VERDICTS},
            "blocked_not_in_log": len(self._blocked_unseen()),
            "flagged": self.flagged[0].to_dicts(),
            "unreadable": [message for _, _, message in self.tally.messages],
            "skipped": list(self.corpus.skipped),
            "settings": self.options.as_settings() | {"max_unreadable": max_unreadable},
            "inputs": self.corpus.describe_all(),
        }

    def _blocked_unseen(self) -> set[str]:
        return {digest(name) for name in self.options.blocked if self.rejected.isdisjoint(spellings([name]))}

    def _counted(self, sessions: pl.DataFrame) -> pl.DataFrame:
        self.verdicts.update(dict(sessions["verdict"].value_counts().iter_rows()))
        self.rejected.update(sessions.filter(verdict="reject")["client"])
        flagged = pl.concat([*self.flagged, sessions.filter(pl.col("verdict") != "pass").select(BRIEF)])
        order = flagged.sort("verdict", "score", "client", descending=[False, True, False], nulls_last=True)
        self.flagged = [order.head(_MOST_LISTED)]
        return sessions

    def _read(self) -> Iterator[pl.DataFrame]:
        parsed = 0
        with progress("Reading", self.corpus.size) as advance:
            for read, tally, done in map_batches(self.corpus, self._extract, self.threads):
                self.tally.add(tally)
                self.roles |= read.roles
                parsed += len(read.requests) + len(read.faults)
                advance(done)
                yield read.requests
        name = self.corpus.files[0].name
        if not self.tally.cells and not self.tally.unreadable:
            raise SieveError(f"{name} holds no requests; check that this is the right input")
        for role in dict.fromkeys(("client", "timestamp", *self.options.columns)) if parsed else ():
            if role not in self.roles:
                fields = " or ".join(self.options.fields_for(role))
                raise SieveError(f"{name}: no record has a {role} under {fields}; name it with --column {role}=FIELD")
        if not self.tally.cells:
            raise SieveError(self.tally.messages[0][2])

    def _extract(self, batch: Batch) -> tuple[Read, Tally, int]:
        read = read_requests(batch, self.options)
        messages = [(lost.file, -1 if lost.row is None else lost.row, lost.message) for lost in batch.unreadable]
        messages += [
            (file, row, f"{self.corpus.files[file].name} row {row}: {cause},{OR_ALLOW}")
            for file, row, cause in read.faults.head(_MOST_LISTED).iter_rows()
        ]
        unreadable = len(batch.unreadable) + len(read.faults)
        broken = sum(lost.row is None for lost in batch.unreadable)
        tally = Tally(cells=len(read.requests), unreadable=unreadable, broken=broken, messages=messages)
        tally.count_unscanned(batch.unscanned)
        return read, tally, batch.progress
