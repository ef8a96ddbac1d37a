"""The checks that judge one record at a time, held ready for use inside a generation loop."""

import json
import os
import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
import pyarrow as pa

from synthsieve.checks import CHECKS, about_check
from synthsieve.checks.policy import Policy, PolicySource, load_policy, overrides_from
from synthsieve.corpus import Corpus, Paths, ReadOptions, Source, paths
from synthsieve.corpus.batch import Batch
from synthsieve.corpus.content.token_ids import load_tokenizer
from synthsieve.corpus.content.unscanned import BLOCKING
from synthsieve.corpus.in_memory import RecordReader
from synthsieve.corpus.inputs.files import DataFile
from synthsieve.corpus.inputs.held import held_inputs, is_list, is_table, values_of
from synthsieve.corpus.inputs.records import Record
from synthsieve.corpus.inputs.sources import Inputs, settled
from synthsieve.corpus.inputs.spool import Spool
from synthsieve.corpus.workers import BATCH_BYTES, map_batches
from synthsieve.corpus.writing.saved import save_inputs
from synthsieve.errors import SieveError, UsageError
from synthsieve.index.roles import FieldRoles
from synthsieve.index.store import Index
from synthsieve.index.terms import Terms, term_items
from synthsieve.results.result import Verdict
from synthsieve.run.discretion import Discretion
from synthsieve.run.job import code_digest
from synthsieve.run.observe import observations
from synthsieve.run.prepare import Given, Indexes, prepare, reading_for
from synthsieve.run.store import digest
from synthsieve.support.devices import Devices, allowed_threads
from synthsieve.support.folders import scratch_folder
from synthsieve.support.forks import polars_would_hang, refuse_after_fork
from synthsieve.support.hosted import Hosted


class Finding(NamedTuple):
    """The columns of `findings.parquet` that don't name the record."""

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


class Scanner:
    """Opens the index once, and may then be called from many threads. Its arguments are those of `scan`.

    By default it runs those of the policy's checks that judge single records; `checks_not_run` names the rest.
    It can be pickled, and works in forked processes.
    """

    def __init__(
        self,
        index: Indexes = None,
        *,
        reference: Source | None = None,
        checks: str | Sequence[str] | None = None,
        policy: PolicySource = None,
        allow: Source | None = None,
        terms: Terms = (),
        reference_fields: FieldRoles = (),
        model: str | Path | None = None,
        reference_encoding: str = "utf-8",
        tokenizer: str | None = None,
        threads: int | None = None,
        device: str = "auto",
    ) -> None:
        if index is not None and reference is not None:
            raise UsageError("give an index or a reference, not both")
        if reference_fields and reference is None:
            raise UsageError("reference_fields needs a reference; an index has the roles that it was built with")
        rules = load_policy(policy, checks, overrides_from(model=model))
        possible = [name for name in CHECKS if about_check(name).judges_records]
        chosen = tuple(name for name in rules.checks if name in possible)
        if checks is not None and chosen != rules.checks:
            raise UsageError(f"a scanner runs only {', '.join(possible)}; the other checks need `scan`")
        rules = Policy(chosen, {name: options for name, options in rules.sections.items() if name in possible})
        devices = Devices(device, threads or allowed_threads())
        given = Given(index, reference, allow, terms, reference_fields)
        reading = ReadOptions(reference_encoding=reference_encoding, tokenizer=tokenizer)
        self._own: _Screener | Hosted | None
        if polars_would_hang():
            self._own = Hosted(partial(_Screener, Given._make(map(_portable, given)), rules, devices, reading))
        else:
            self._own = _Screener(given, rules, devices, reading)
        self._owner: int | None = os.getpid()
        self._is_closed = False
        self._recipe: Recipe = self._own.call("recipe")

    @property
    def checks(self) -> tuple[str, ...]:
        return self._recipe.policy.checks

    @property
    def checks_not_run(self) -> tuple[str, ...]:
        return tuple(name for name in CHECKS if name not in self.checks)

    def check(self, record: Record) -> Screening:
        """Return the result for a text, or for a record as it would stand in JSON Lines: a chat, a table row."""
        if not isinstance(record, str | Mapping):
            raise UsageError(
                f"a scanner checks a text or a dict, not {type(record).__name__}; check_batch takes a list"
            )
        return self._ask("screen", [record])[0]

    def check_batch(self, records: Source) -> list[Screening]:
        """Return one result for each text, record or row, in order."""
        if isinstance(records, str | Path | Paths):
            raise UsageError("check_batch takes a list of texts or records; give a single one to check")
        return self._ask("screen_batch", records)

    def close(self) -> None:
        """Remove the index that was built for a `reference`. That also happens when the program ends."""
        if self._own and self._owner == os.getpid():
            self._own.close()
        self._is_closed = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_own": None, "_owner": None}

    def _ask(self, method: str, records: Any) -> list[Screening]:
        if self._is_closed:
            raise UsageError("this scanner is closed; make another")
        screener = self._own if self._own and self._owner == os.getpid() else _opened_here(self._recipe)
        results: list[Screening] = screener.call(
            method, _portable(records) if isinstance(screener, Hosted) else records
        )
        return results


_MOST_OPENED = 4
_opened: dict[tuple[int, str, tuple[Path, ...]], "_Screener | Hosted"] = {}
_opening: dict[int, threading.Lock] = {}  # by process, as a lock may be held at a fork


def _opened_here(recipe: Recipe) -> "_Screener | Hosted":
    """Return this process's screener for a recipe. A pool unpickles a scanner for each task, and opens it once."""
    key = os.getpid(), recipe.identity, recipe.indexes
    with _opening.setdefault(os.getpid(), threading.Lock()):
        if key not in _opened:
            directory = recipe.directory if Path(recipe.directory).is_dir() else None
            is_elsewhere = directory not in (None, str(Path.cwd()))
            hosted = polars_would_hang() or is_elsewhere
            _opened[key] = Hosted(partial(_reopened, recipe), directory) if hosted else _reopened(recipe)
            for oldest in list(_opened)[:-_MOST_OPENED]:
                del _opened[oldest]
        return _opened[key]


def _reopened(recipe: Recipe) -> "_Screener":
    if not all(path.exists() for path in (*recipe.indexes, recipe.listed_terms) if path):
        raise SieveError("this scanner's index or terms are gone; keep the scanner that it was copied from open")
    listed = json.loads(recipe.listed_terms.read_bytes()) if recipe.listed_terms else []
    given = Given(recipe.indexes, None, paths(*recipe.allow) or None, [*recipe.terms, *listed], ())
    screener = _Screener(given, recipe.policy, Devices(recipe.device, recipe.threads), recipe.reading)
    if screener.recipe().identity != recipe.identity:
        raise SieveError("this scanner's index, terms, allowed text or code changed since it was made; make another")
    return screener


def _portable(data: Any) -> Any:
    """Return the data in a form that can be pickled without Polars, and without more than it shows."""
    if isinstance(data, pl.DataFrame | pl.LazyFrame | pl.Series):
        refuse_after_fork("a Polars frame")
    if isinstance(data, Index):
        return data.path
    if isinstance(data, pa.Table | pa.RecordBatch):
        return data.take(np.arange(len(data)))  # a slice would take the whole table along
    if isinstance(data, pa.RecordBatchReader):
        return data.read_all()
    if isinstance(data, Mapping):
        return {key: list(value) if isinstance(value, Iterator) else value for key, value in data.items()}
    return list(map(_portable, data)) if is_list(data) and not isinstance(data, Paths) else data


class _Screener:
    """The checks themselves, in a process where Polars works."""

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
                (listed_terms := scratch / "terms.json").write_text(json.dumps(listed))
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
            identity=digest([code_digest(), contents, options, asdict(reading)]),
        )
        self._options = reading_for(self._checks, reading)
        self._reader = RecordReader(self._options)

    def call(self, method: str, *arguments: Any) -> Any:
        """As `Hosted.call`."""
        return getattr(self, method)(*arguments)

    def recipe(self) -> Recipe:
        return self._recipe

    def close(self) -> None:
        self._checks = []
        self._scratch.close()

    def screen(self, records: list[Any]) -> list[Screening]:
        batch, results = self._reader.batch_of(records), [_PASS] * len(records)
        if problem := _unread_field(batch):  # a batch does not say which of its records have such a field
            if len(records) == 1:
                return [Screening("incomplete", problem=problem)]
            return [*self.screen(records[: len(records) // 2]), *self.screen(records[len(records) // 2 :])]
        for row, result in self._judge(batch).items():
            results[row] = result
        return results

    def screen_batch(self, records: Any) -> list[Screening]:
        if isinstance(records, pl.LazyFrame):
            records = records.collect()
        if is_list(records) or isinstance(records, pl.Series):
            records = values_of(records)
            if not records or not is_table(records[0]):
                return self._screen_list(records)
        return [result for file in held_inputs(records) for result in self._screen_input(file)]

    def _screen_list(self, listed: list[Any]) -> list[Screening]:
        sizes = np.cumsum([len(record) if isinstance(record, str) else 1024 for record in listed], dtype=np.int64)
        bounds = [*np.flatnonzero(np.diff(sizes // BATCH_BYTES, prepend=-1)).tolist(), len(listed)]
        shares = [listed[start:end] for start, end in pairwise(bounds)]
        if len(shares) < 2 or self._threads == 1:
            return [result for share in shares for result in self.screen(share)]
        with ThreadPoolExecutor(self._threads) as pool:
            return [result for results in pool.map(self.screen, shares) for result in results]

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
        """By row, for the records that don't pass. A template is a finding in each record that holds it."""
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
            for frame in (seen.findings, seen.tallied)
            if frame is not None and len(frame)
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
    rows: dict[int, list[Finding]] = defaultdict(list)
    for finding in sorted(found, key=_place):
        record = finding.get("record")
        if (string := finding.get("string")) is not None:
            record, field = batch.strings.item(string, "record"), batch.strings.item(string, "field")
            finding["field"] = finding.get("field") or field
        assert record is not None
        rows[batch.records.item(record, "row")].append(
            Finding._make(map(discretion.finding(finding).get, Finding._fields))
        )
    return rows


def _place(finding: dict[str, Any]) -> tuple[Any, ...]:
    """An order that does not depend on the other records of the batch."""
    string, start, score = map(finding.get, ("string", "start", "score"))
    return string is None, string or 0, finding.get("field") or "", start or 0, -(score or 0)
