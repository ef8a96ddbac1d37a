"""What a user asks of a scan."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from synthsieve.corpus import Paths, Source, paths
from synthsieve.errors import UsageError
from synthsieve.index.roles import FieldRoles
from synthsieve.index.store import Index
from synthsieve.index.terms import Terms
from synthsieve.policy import PolicySource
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
    max_unreadable: int = 0
    encoding: str = "utf-8"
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
        """As JSON values, for another process. None if frames or texts are given in place of files."""
        stored = {name: _plain(value) for name, value in vars(self).items() if name not in _SOURCES}
        for name in (*_SOURCES, "terms"):
            source = getattr(self, name)
            items = [source] if isinstance(source, str | Path) else () if source is None else source
            if not isinstance(items, list | tuple):
                return None
            if not isinstance(source, str | Paths) and not all(isinstance(item, Path) for item in items):
                return None
            stored[name] = list(map(str, items))
        return stored

    @classmethod
    def from_stored(cls, stored: Mapping[str, Any]) -> "ScanRequest":
        sources = {name: paths(*stored[name]) if stored[name] else None for name in _SOURCES}
        return cls(**{**stored, **sources, "terms": list(map(Path, stored["terms"]))})


def _plain(value: Any) -> Any:
    if isinstance(value, Index):
        return str(value.path)
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set):
        return list(map(_plain, value))
    return value if isinstance(value, str | int | float | None) else str(value)
