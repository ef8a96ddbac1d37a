"""The policy: which checks run, and with what options. A TOML file has one section per check."""

import dataclasses
import types
import typing
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from synthsieve.checks import CHECKS, DEFAULT_CHECKS, load_check
from synthsieve.errors import SieveError, UsageError
from synthsieve.support.toml_files import hint, read_toml, refuse_other_keys

PolicySource = str | Path | Mapping[str, Mapping[str, Any]] | None

Options = TypeVar("Options")

_COMMAND_SECTIONS = ("usage", "mix", "review")
_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text", Path: "a path"}


@dataclass(frozen=True)
class Policy:
    """checks: those to run, in order. sections: the options of every check that the user said something about."""

    checks: tuple[str, ...]
    sections: Mapping[str, Any]

    def options(self, check: str) -> Any:
        return self.sections[check] if check in self.sections else load_check(check).Options()


def load_policy(
    source: PolicySource, checks: str | Sequence[str] | None, overrides: Mapping[str, Mapping[str, Any]]
) -> Policy:
    """`checks` runs exactly those named. `overrides` are options given one by one; None leaves one as it is."""
    where, folder, tables = _tables(source)
    chosen = _named(checks) if checks is not None else {*DEFAULT_CHECKS, *tables}
    sections: dict[str, Any] = {}
    inherited = {key: value for key, value in tables.get("provenance", {}).items() if key in ("registry", "columns")}
    if "licence" in chosen and inherited:
        tables["licence"] = {**inherited, **tables.get("licence", {})}
    for name in CHECKS:
        given = {key: value for key, value in overrides.get(name, {}).items() if value is not None}
        if name in tables or (given and name in (*chosen, *DEFAULT_CHECKS)):
            sections[name] = _options(name, load_check(name).Options, {**tables.get(name, {}), **given}, folder, where)
    return Policy(tuple(name for name in CHECKS if name in chosen), sections)


def load_section(source: PolicySource, name: str, kind: type[Options], overrides: Mapping[str, Any]) -> Options:
    """The options of a command that is no check, from the same file."""
    where, folder, tables = _tables(source)
    given = {key: value for key, value in overrides.items() if value is not None}
    return _options(name, kind, {**tables.get(name, {}), **given}, folder, where)


def _tables(source: PolicySource) -> tuple[str, Path, dict[str, Any]]:
    """What messages call the policy, the folder that its paths start from, and its sections."""
    if isinstance(source, str | Path):
        where, folder, tables = str(source), Path(source).parent, read_toml(Path(source), "policy")
    elif isinstance(source, Mapping | None):
        where, folder, tables = "policy", Path(), dict(source or {})
    else:
        raise UsageError(f"a policy is a file's path or a dict of sections, not {type(source).__name__}")
    if "license" in tables and "licence" not in tables:
        tables["licence"] = tables.pop("license")
    known = (*CHECKS, *_COMMAND_SECTIONS)
    for name, table in tables.items():
        if not isinstance(table, Mapping):
            advice = f"write [{name}] on a line of its own" if name in known else "put it under one, such as [verbatim]"
            raise SieveError(f"{where}: the key {name} is not a check's section; {advice}")
        if name not in known:
            raise SieveError(f"{where}: {name} is not a check's section; {hint(name, known)}")
    return where, folder, tables


def _named(checks: str | Sequence[str]) -> set[str]:
    names = {
        name.strip().replace("license", "licence")
        for name in (checks.split(",") if isinstance(checks, str) else checks)
    } - {""}
    for name in sorted(names - set(CHECKS)):
        raise UsageError(f"--checks: there is no check named {name!r}; {hint(name, CHECKS)}")
    if not names:
        raise UsageError(f"--checks names no check; choose from {', '.join(CHECKS)}")
    return names


def _options(check: str, kind: type[Options], table: Mapping[str, Any], folder: Path, where: str) -> Options:
    hints = typing.get_type_hints(kind)
    known = [option.name for option in dataclasses.fields(kind)]  # type: ignore[arg-type]
    try:
        refuse_other_keys(table, known)
        return kind(**{key: _typed(key, value, hints[key], folder) for key, value in table.items()})
    except (ValueError, SieveError) as error:
        raise SieveError(f"{where}: [{check}] {error}") from None


def _typed(key: str, value: Any, wanted: Any, folder: Path) -> Any:
    """Check a value against its annotation. Paths are relative to the policy file."""
    if typing.get_origin(wanted) in (types.UnionType, typing.Union):
        wanted = typing.get_args(wanted)[0]
    if typing.get_origin(wanted) is tuple:
        items = value if isinstance(value, list | tuple) else [value]
        return tuple(_typed(key, item, typing.get_args(wanted)[0], folder) for item in items)
    if typing.get_origin(wanted) is Mapping:
        if not isinstance(value, Mapping):
            raise ValueError(f"{key} must be a table of keys and values")
        kind = typing.get_args(wanted)[1]
        return {str(name): _typed(f"{key}.{name}", item, kind, folder) for name, item in value.items()}
    if typing.get_origin(wanted) is typing.Literal:
        if value not in typing.get_args(wanted):
            raise ValueError(f"{key} must be one of {', '.join(typing.get_args(wanted))}, not {value!r}")
        return value
    if wanted is Any:
        return value
    if wanted is Path and isinstance(value, str | Path):
        return folder / value
    if type(value) is wanted or (wanted is float and type(value) is int) or (wanted is str and isinstance(value, Path)):
        return wanted(value)
    raise ValueError(f"{key} must be {_KINDS[wanted]}")
