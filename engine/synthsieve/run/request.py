"""What a user asks of a scan."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from synthsieve.checks import about_check
from synthsieve.checks.policy import PolicySource
from synthsieve.corpus import Source, paths
from synthsieve.corpus.inputs.held import is_list, is_series, is_table
from synthsieve.corpus.inputs.sources import named_paths
from synthsieve.errors import UsageError
from synthsieve.index.roles import FieldRoles
from synthsieve.index.store import Index
from synthsieve.index.terms import Terms, term_items
from synthsieve.run.prepare import Indexes

_SOURCES = ("corpus", "reference", "allow")


@dataclass(frozen=True)
class ScanRequest:
    """The arguments of `scan` that all tasks of a run share."""

    corpus: Source
    index: Indexes = None
    reference: Source | None = None
    checks: str | Sequence[str] | None = None
    policy: PolicySource = None
    allow: Source | None = None
    terms: Terms = ()
    reference_fields: FieldRoles = ()
    fields: Sequence[str] = ()
    id_field: str | None = None
    batch_field: str | None = None
    model: str | Path | None = None
    thorough: bool = False
    decisions: str | Path | Sequence[str | Path] = ()
    max_unreadable: int = 0
    encoding: str = "utf-8"
    reference_encoding: str = "utf-8"
    exclude: Sequence[str] = ()
    format: str | None = None
    tokenizer: str | None = None
    snippets: bool = False
    audit_log: str | Path | None = None
    overwrite: bool = False

    def __post_init__(self) -> None:
        if self.index and self.reference is not None:
            raise UsageError("give --index or --reference, not both")
        if self.reference_fields and self.reference is None:
            raise UsageError("--reference-field needs --reference; an index has the roles that it was built with")

    def stored(self) -> dict[str, Any] | None:
        """Return the request as JSON values for another process, or None if it holds data in place of files."""
        if held_in_policy(self.policy):
            return None
        stored = {name: _plain(value) for name, value in vars(self).items() if name not in (*_SOURCES, "terms")}
        for name in (*_SOURCES, "terms"):
            source = getattr(self, name)
            names = () if source is None or (isinstance(source, list | tuple) and not source) else named_paths(source)
            # Beside a Path, a string is one more path; but among terms it is a term.
            if names is None or (name == "terms" and any(isinstance(item, str) for item in term_items(source))):
                return None
            stored[name] = list(names)
        return stored

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> "ScanRequest":
        sources = {name: paths(*stored[name]) if stored[name] else None for name in _SOURCES}
        return cls(**{**stored, **sources, "terms": list(map(Path, stored["terms"]))})


def held_in_policy(policy: PolicySource) -> dict[tuple[str, str], Source]:
    """Return the real records that a policy holds in place of their paths, by section and key."""
    sections = policy if isinstance(policy, Mapping) else {}
    return {
        (name, key): section[key]
        for name, section in sections.items()
        if isinstance(section, Mapping)
        for key in about_check(name).real_data_options
        if section.get(key) is not None and _is_data(section[key])
    }


def _is_data(value: Any) -> bool:
    """Return whether the value is records rather than paths. In a policy, a list of strings holds paths."""
    if isinstance(value, list | tuple):
        return any(isinstance(item, Mapping) or is_table(item) for item in value)
    return is_table(value) or is_series(value) or is_list(value) or isinstance(value, Mapping)


def _plain(value: Any) -> Any:
    if isinstance(value, Index):
        return str(value.path)
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set):
        return list(map(_plain, value))
    return value if isinstance(value, str | int | float | None) else str(value)
