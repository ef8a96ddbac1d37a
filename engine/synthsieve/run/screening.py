"""Judging records one by one for a `Scanner`, in a process where Polars works.

A record's result does not depend on the others that it is screened with.
"""

import json
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from synthsieve.checks.policy import Policy
from synthsieve.corpus import Corpus, ReadOptions, paths
from synthsieve.corpus.batch import Batch
from synthsieve.corpus.content.tokenizer import load_tokenizer
from synthsieve.corpus.content.unscanned import BLOCKING
from synthsieve.corpus.in_memory import RecordReader
from synthsieve.corpus.inputs.files import DataFile
from synthsieve.corpus.inputs.held import held_inputs, is_list, is_table, values_of
from synthsieve.corpus.inputs.sources import Inputs, settled
from synthsieve.corpus.inputs.spool import Spool
from synthsieve.corpus.workers import BATCH_BYTES, map_batches
from synthsieve.corpus.writing.saved import save_inputs
from synthsieve.errors import SieveError, UsageError
from synthsieve.index.terms import term_items
from synthsieve.results.result import Verdict
from synthsieve.run.discretion import Discretion
from synthsieve.run.job import code_digest
from synthsieve.run.observe import observations
from synthsieve.run.prepare import Given, prepare, reading_for
from synthsieve.run.store import digest
from synthsieve.support.devices import Devices
from synthsieve.support.folders import scratch_folder
from synthsieve.support.threads import map_all

_BYTES_OF_A_DICT = 1024  # a guess at a record that is no plain text; it only decides where batches are cut


class Finding(NamedTuple):
    """One finding in a record. Its fields mean what the columns of `findings.parquet` with these names do."""

    check: str
    kind: str
    action: str
    field: str | None
    start: int | None
    end: int | None
    reference_id: str | None
    reference_field: str | None
    reference_start: int | None
    reference_end: int | None
    score: float | None
    detail: str | None
    bits: float | None = None


@dataclass(frozen=True)
class Screening:
    """What was found in one record. `problem` says why it could not be read, if the verdict is `incomplete`."""

    verdict: Verdict
    findings: tuple[Finding, ...] = ()
    problem: str | None = None

    @property
    def passed(self) -> bool:
        return self.verdict == "pass"

    def __bool__(self) -> bool:
        raise UsageError("a result is neither true nor false; test its .passed or .verdict")


_PASS = Screening("pass")


class Recipe(NamedTuple):
    """What another process needs to open the same scanner. It holds paths, and no reference text or terms.

    directory: where relative paths start. terms: files, and at most one file in which the listed terms are kept.
    identity: a digest of all that the results depend on. It is what changes the fingerprint of `datasets`.
    """

    directory: str
    indexes: tuple[Path, ...]
    allow: tuple[str, ...]
    terms: tuple[Path, ...]
    listed_terms: Path | None
    policy: Policy
    reading: ReadOptions
    device: str
    threads: int
    identity: str


class Screener:
    """The checks, made ready. It stays in the process that made it; others make their own from its `recipe`."""

    def __init__(self, given: Given, policy: Policy, devices: Devices, reading: ReadOptions) -> None:
        self._threads = devices.threads
        if reading.tokenizer:
            load_tokenizer(reading.tokenizer)  # so that a wrong name is an error now
        with ExitStack() as stack:
            scratch = stack.enter_context(scratch_folder())
            # What the program holds is kept in files, where copies of the scanner can find it.
            allow = paths() if given.allow is None else settled(given.allow)
            if isinstance(allow, Inputs):
                saved = save_inputs(allow.files, scratch / "allow", reading.reference_encoding)
                allow = paths(*(str(file.location) for file in saved))
            terms, listed_terms = term_items(given.terms), None
            if listed := [term for term in terms if isinstance(term, str)]:
                listed_terms = scratch / "terms.json"
                listed_terms.write_text(json.dumps(listed))
            given = given._replace(allow=allow or None, terms=terms)
            prepared = prepare(given, policy, reading, devices, scratch)
            self._checks = prepared.checks
            self._scratch = stack.pop_all()
        indexes, account = prepared.indexes, prepared.sources
        self._discretion = Discretion(self._checks, indexes)
        manifests = [index.manifest for index in indexes]
        contents = [file["sha256"] for file in (*manifests, *account["allowed"], *account["terms"])]
        options = {name: asdict(policy.options(name)) for name in policy.checks}
        self._recipe = Recipe(
            directory=str(Path.cwd()),
            indexes=tuple(index.path.absolute() for index in indexes),
            allow=tuple(allow),
            terms=tuple(term for term in terms if isinstance(term, Path)),
            listed_terms=listed_terms,
            policy=policy,
            reading=reading,
            device=devices.request,
            threads=devices.threads,
            identity=digest([code_digest(), contents, options, policy.actions, asdict(reading)]),
        )
        self._options = reading_for(self._checks, reading)
        self._reader = RecordReader(self._options)

    def call(self, method: str, *arguments: Any) -> Any:
        """Return the result of one of the methods, as `Hosted.call` does for a screener in another process."""
        return getattr(self, method)(*arguments)

    def recipe(self) -> Recipe:
        return self._recipe

    def close(self) -> None:
        self._checks = []
        self._scratch.close()

    def screen(self, records: list[Any]) -> list[Screening]:
        """Return the result of each record. They are judged as one batch."""
        batch, results = self._reader.batch_of(records), [_PASS] * len(records)
        if problem := _unread_field(batch):  # a batch does not say which of its records have such a field
            if len(records) == 1:
                return [Screening("incomplete", problem=problem)]
            return [*self.screen(records[: len(records) // 2]), *self.screen(records[len(records) // 2 :])]
        for row, result in self._judge(batch).items():
            results[row] = result
        return results

    def screen_batch(self, records: Any) -> list[Screening]:
        """Return the result of each record in a list, a column or a table of any size."""
        if isinstance(records, pl.LazyFrame):
            records = records.collect()
        if is_list(records) or isinstance(records, pl.Series):
            records = values_of(records)
            if not records or not is_table(records[0]):
                return self._screen_list(records)
        return [result for file in held_inputs(records) for result in self._screen_input(file)]

    def _screen_list(self, listed: list[Any]) -> list[Screening]:
        """Return the result of each record. A long list is cut into batches, which are judged side by side."""
        sizes = np.cumsum(
            [len(record) if isinstance(record, str) else _BYTES_OF_A_DICT for record in listed], dtype=np.int64
        )
        bounds = [*np.flatnonzero(np.diff(sizes // BATCH_BYTES, prepend=-1)).tolist(), len(listed)]
        batches = [listed[start:end] for start, end in pairwise(bounds)]
        threads = self._threads if len(batches) > 1 else 1
        return [result for results in map_all(self.screen, batches, threads) for result in results]

    def _screen_input(self, file: DataFile) -> list[Screening]:
        if isinstance(file.held, pl.LazyFrame):
            file = replace(file, held=file.held.collect())
        assert isinstance(file.held, pl.DataFrame | Spool)
        results = [_PASS] * (file.held.records or 0 if isinstance(file.held, Spool) else len(file.held))
        for judged in map_batches(Corpus([file], self._options), self._judge, self._threads):
            for row, result in judged.items():
                results[row] = result
        return results

    def _judge(self, batch: Batch) -> dict[int, Screening]:
        """Return, by row, the results of the records that don't pass. A template counts in each that holds it."""
        if not self._checks:
            raise UsageError("this scanner is closed; make another")
        if problem := _unread_field(batch):
            raise SieveError(problem)
        results = {}
        for lost in batch.unreadable:
            if lost.row is None:
                raise SieveError(lost.message)
            cause = lost.refusal.partition(": ")[2]
            results[lost.row] = Screening("incomplete", problem=cause)
        found = [
            {**finding, "check": check.name}
            for check, seen in (observations(batch, self._checks) if len(batch.records) else ())
            for frame in seen.found()
            for finding in frame.to_dicts()
        ]
        for row, findings in _by_row(found, batch, self._discretion).items():
            rejected = any(finding.action == "reject" for finding in findings)
            results[row] = Screening("reject" if rejected else "review", tuple(findings))
        return results


def _unread_field(batch: Batch) -> str | None:
    """Return why a field that may hold text was not read, if there is one."""
    causes = (f"a field {BLOCKING[entry.why]}, or leave the field out" for entry in batch.unscanned if entry.blocks)
    return next(causes, None)


def _by_row(found: list[dict[str, Any]], batch: Batch, discretion: Discretion) -> dict[int, list[Finding]]:
    """Return the findings of each row, in order, as they may be shown."""
    rows: dict[int, list[Finding]] = defaultdict(list)
    for finding in sorted(found, key=_place):
        record = finding.get("record")
        if (string := finding.get("string")) is not None:
            record, field = batch.strings.item(string, "record"), batch.strings.item(string, "field")
            finding["field"] = finding.get("field") or field
        assert record is not None
        shown = discretion.finding(finding)
        rows[batch.records.item(record, "row")].append(Finding._make(map(shown.get, Finding._fields)))
    return rows


def _place(finding: dict[str, Any]) -> tuple[Any, ...]:
    """Return a key to sort by that does not depend on the other records of the batch."""
    string, start, score = map(finding.get, ("string", "start", "score"))
    return string is None, string or 0, finding.get("field") or "", start or 0, -(score or 0)
