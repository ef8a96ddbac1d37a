"""The generator registry: a TOML file with each version's status, terms and parent."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from typing import Any

from synthsieve.errors import SieveError
from synthsieve.provenance.terms import Terms, read_terms
from synthsieve.support.directory import located
from synthsieve.support.times import read_date
from synthsieve.support.toml_files import read_toml, refuse_other_keys
from synthsieve.support.values import is_blank

FORMAT_VERSION = 1
STATUSES = ("active", "superseded", "deprecated")

_KEYS = ("id", "version", "status", "since", "parent", "licence", "license", "terms", "reevaluation", "note")
_REEVALUATION_KEYS = ("by", "date", "max_generation", "note")


@dataclass(frozen=True)
class Generator:
    """parents: the versions whose output it was trained on, as `id@version`.

    reevaluated: someone judged it again, and not before it was retired. max_generation: what they allowed.
    """

    id: str
    version: str
    status: str
    parents: tuple[str, ...]
    licence: str | None
    terms: Terms
    reevaluated: bool
    max_generation: int

    @property
    def name(self) -> str:
        return f"{self.id}@{self.version}"

    @property
    def retired(self) -> bool:
        return self.status != "active" and not self.reevaluated


class Registry:
    def __init__(self, path: str | Path) -> None:
        self._by_name: dict[str, Generator] = {}
        self._generations: dict[str, int] = {}
        content = read_toml(Path(path), "registry")
        self.sha256 = hashlib.sha256(Path(located(path)).read_bytes()).hexdigest()
        try:
            for generator in _generators(content):
                if self._by_name.setdefault(generator.name, generator) is not generator:
                    raise ValueError(f"{generator.name} is listed twice; keep one")
            self._count_generations()
        except ValueError as error:
            raise SieveError(f"{path}: {error}") from None

    def find(self, model: str | None, version: str | None) -> Generator | None:
        if model is None:
            return None
        return next(filter(None, map(self._by_name.get, versioned_names(model, version))), None)

    def generation(self, generator: Generator) -> int:
        """How many generators stand between real data and this one's output, itself included."""
        return self._generations[generator.name]

    def ancestors(self, generator: Generator) -> list[Generator]:
        names = list(generator.parents)
        for name in names:
            names += [parent for parent in self._by_name[name].parents if parent not in names]
        return [self._by_name[name] for name in names]

    def _count_generations(self) -> None:
        try:
            order = list(TopologicalSorter({name: one.parents for name, one in self._by_name.items()}).static_order())
        except CycleError as error:
            raise ValueError(f"{error.args[1][0]} is its own ancestor; mend its parent") from None
        for name in order:
            if name not in self._by_name:
                raise ValueError(f"the parent {name} is not listed; add it, and name a parent as id@version")
            parents = self._by_name[name].parents
            self._generations[name] = 1 + max((self._generations[parent] for parent in parents), default=0)


def versioned_names(name: str, version: str | None) -> list[str]:
    """As `name@version`. A version that was stored as a number may come back as 1, 1.0 or, from a spreadsheet, 1,0."""
    if version is None:
        return []
    spellings = [version]
    if number := re.fullmatch(r"(\d+)(?:[.,](\d+))?", version):
        spellings += [f"{number[1]}.{number[2] or 0}", *([number[1]] if number[2] == "0" else [])]
    return [f"{name}@{spelt}" for spelt in spellings]


def _generators(content: Mapping[str, Any]) -> list[Generator]:
    if content.get("format_version", FORMAT_VERSION) != FORMAT_VERSION:
        raise ValueError("this format_version is newer than this release reads; upgrade synthsieve")
    refuse_other_keys(content, ("format_version", "generator"))
    tables = content.get("generator")
    if not isinstance(tables, list) or not tables or not all(isinstance(table, dict) for table in tables):
        raise ValueError("lists no generator; add a [[generator]] with id, version and status")
    generators = []
    for number, table in enumerate(tables, 1):
        try:
            generators.append(_generator(table))
        except ValueError as error:
            raise ValueError(f"[[generator]] {number}: {error}") from None
    return generators


def _generator(table: dict[str, Any]) -> Generator:
    refuse_other_keys(table, _KEYS)
    model, version, status = (_text(table.get(key), key) for key in ("id", "version", "status"))
    if status.lower() not in STATUSES:
        raise ValueError(f"status must be one of {', '.join(STATUSES)}")
    given = table.get("parent", [])
    parents = [_text(parent, "parent") for parent in (given if isinstance(given, list) else [given])]
    licence, terms = table.get("licence", table.get("license")), table.get("terms", {})
    if isinstance(terms, str) and licence is None:
        licence, terms = terms, {}
    since = read_date(table["since"], "since") if "since" in table else date.min
    reevaluated, most = _reevaluation(table["reevaluation"], since) if "reevaluation" in table else (False, 0)
    return Generator(
        model,
        version,
        status.lower(),
        tuple(parent if "@" in parent else f"{model}@{parent}" for parent in parents),
        None if licence is None else _text(licence, "licence"),
        read_terms(terms, "terms"),
        reevaluated,
        most,
    )


def _reevaluation(table: Any, since: date) -> tuple[bool, int]:
    if not isinstance(table, dict):
        raise ValueError('reevaluation must say who and when: { by = "NAME", date = 2025-03-04 }')
    refuse_other_keys(table, _REEVALUATION_KEYS)
    _text(table.get("by"), "reevaluation.by")
    if type(most := table.get("max_generation", 0)) is not int:
        raise ValueError("reevaluation.max_generation must be a whole number")
    if (when := read_date(table.get("date"), "reevaluation.date")).toordinal() > date.today().toordinal() + 1:
        raise ValueError("reevaluation.date is in the future; record it once it is done")
    return (True, most) if when >= since else (False, 0)


def _text(value: Any, key: str) -> str:
    if value is not None and type(value) not in (str, int, date):
        raise ValueError(f"{key} must be text; put it in quotes")
    if value is None or is_blank(str(value)):
        raise ValueError(f"{key} is missing")
    return str(value).strip()
