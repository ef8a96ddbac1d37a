"""The checks that judge one record at a time, held ready for use inside a generation loop.

This is the object that programs hold, and `screening.py` does the judging. A scanner that is pickled or forked takes
only a recipe along, from which each process opens a screener of its own.
"""

import json
import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
import pyarrow as pa

from synthsieve.checks import CHECKS, about_check
from synthsieve.checks.policy import Policy, PolicySource, load_policy, overrides_from
from synthsieve.corpus import Paths, ReadOptions, Source, paths
from synthsieve.corpus.inputs.held import is_list
from synthsieve.corpus.inputs.records import Record
from synthsieve.errors import SieveError, UsageError
from synthsieve.index.roles import FieldRoles
from synthsieve.index.store import Index
from synthsieve.index.terms import Terms
from synthsieve.run.prepare import Given, Indexes
from synthsieve.run.screening import Recipe, Screener, Screening
from synthsieve.support.devices import Devices, allowed_threads
from synthsieve.support.forks import polars_would_hang, refuse_after_fork
from synthsieve.support.hosted import Hosted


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
        rules = Policy(
            chosen, {name: options for name, options in rules.sections.items() if name in possible}, rules.actions
        )
        devices = Devices(device, threads or allowed_threads())
        given = Given(index=index, reference=reference, allow=allow, terms=terms, reference_fields=reference_fields)
        reading = ReadOptions(reference_encoding=reference_encoding, tokenizer=tokenizer)
        self._own: Screener | Hosted | None
        if polars_would_hang():
            self._own = Hosted(partial(Screener, Given._make(map(_portable, given)), rules, devices, reading))
        else:
            self._own = Screener(given, rules, devices, reading)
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
        """Return what a method of this process's screener makes of the records."""
        if self._is_closed:
            raise UsageError("this scanner is closed; make another")
        screener = self._own if self._own and self._owner == os.getpid() else _opened_here(self._recipe)
        if isinstance(screener, Hosted):
            records = _portable(records)
        results: list[Screening] = screener.call(method, records)
        return results


_MOST_OPENED = 4  # screeners kept for copies of scanners; each holds its indexes open
_opened: dict[tuple[int, str, tuple[Path, ...]], Screener | Hosted] = {}
_opening: dict[int, threading.Lock] = {}  # by process, as a lock may be held at a fork


def _opened_here(recipe: Recipe) -> Screener | Hosted:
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


def _reopened(recipe: Recipe) -> Screener:
    """Return a new screener, or raise if it would not judge as the one that gave the recipe."""
    if not all(path.exists() for path in (*recipe.indexes, recipe.listed_terms) if path):
        raise SieveError("this scanner's index or terms are gone; keep the scanner that it was copied from open")
    listed = json.loads(recipe.listed_terms.read_bytes()) if recipe.listed_terms else []
    given = Given(
        index=recipe.indexes,
        reference=None,
        allow=paths(*recipe.allow) or None,
        terms=[*recipe.terms, *listed],
        reference_fields=(),
    )
    screener = Screener(given, recipe.policy, Devices(recipe.device, recipe.threads), recipe.reading)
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
