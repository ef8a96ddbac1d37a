"""The policy: which checks run, and with what options. A TOML file has one section per check."""

import dataclasses
import types
import typing
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from synthsieve.checks import CHECKS, DEFAULT_CHECKS, about_check, load_check
from synthsieve.checks.actions import ACCEPT, Actions
from synthsieve.errors import SieveError, UsageError
from synthsieve.support.toml_files import hint, read_toml, refuse_other_keys

PolicySource = str | Path | Mapping[str, Mapping[str, Any]] | None

Options = TypeVar("Options")

_COMMAND_SECTIONS = ("usage", "mix", "review")
_ACTIONS = ("review", "reject")
_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text", Path: "a path"}


@dataclass(frozen=True)
class Policy:
    """`checks` are those to run, in order. `sections` has the options of each check that the user configured.

    `actions` has the key `action` of each section that sets it, except where it is one of the check's own options.
    """

    checks: tuple[str, ...]
    sections: Mapping[str, Any]
    actions: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    # The checks that join these against a reference with a table, each with the options that were given for it.
    for_tables: Mapping[str, Mapping[str, Any]] = dataclasses.field(default_factory=dict, kw_only=True)

    def against_tables(self) -> "Policy":
        """Return the policy for a reference that holds a table."""
        joining = {name: load_check(name).Options(**given, required=False) for name, given in self.for_tables.items()}
        checks = tuple(name for name in CHECKS if name in self.checks or name in joining)
        return dataclasses.replace(self, checks=checks, sections={**self.sections, **joining}, for_tables={})

    def needing_tables(self) -> list[str]:
        """Return those of the checks for whose real records the reference's tables have to stand in."""
        options = {name: about_check(name).reference_stands_in_for for name in self.checks}
        return [name for name, option in options.items() if option and not getattr(self.options(name), option)]

    def options(self, check: str) -> Any:
        """Return the check's `Options`, which are the defaults if the policy has no section for it."""
        return self.sections[check] if check in self.sections else load_check(check).Options()

    def actions_of(self, check: str) -> Actions:
        """Return what replaces the check's actions. A kind that it finds on another's behalf follows that one."""
        about = about_check(check)
        owner = about.shares_items_with or check
        of_owner = about_check(owner)
        by_kind = {kind: self.actions[kind] for kind in of_owner.acceptable_kinds if kind in self.actions}
        if owner == check:
            return Actions(self.actions.get(check), by_kind)
        by_section = {kind: self.actions.get(owner if kind in of_owner.meanings else check) for kind in about.meanings}
        return Actions(by_kind={kind: action for kind, action in (by_section | by_kind).items() if action})


def load_policy(
    source: PolicySource, checks: str | Sequence[str] | None, overrides: Mapping[str, Mapping[str, Any]]
) -> Policy:
    """Return the policy. With `checks`, exactly those run.

    `overrides` are options given one by one, by section. A value of None leaves its option as it is.
    """
    where, folder, tables = _tables(source)
    chosen = _named(checks) if checks is not None else {*DEFAULT_CHECKS, *tables}
    sections: dict[str, Any] = {}
    actions = {kind: _kind_action(kind, tables[kind], where) for kind in _acceptable_kinds() if tables.get(kind)}
    for name in CHECKS:
        given = _without_nones(overrides.get(name, {}))
        inherited = _inherited(name, tables) if name in chosen else {}
        if name in tables or inherited or (given and name in (*chosen, *DEFAULT_CHECKS)):
            table = {**inherited, **tables.get(name, {}), **given}
            kind = load_check(name).Options
            if "action" in table and "action" not in typing.get_type_hints(kind):
                actions[name] = _one_of(_ACTIONS, table.pop("action"), name, where)
            sections[name] = _options(name, kind, table, folder, where)
    for_tables = {
        name: _without_nones(overrides.get(name, {}))
        for name in CHECKS
        if checks is None and name not in chosen and about_check(name).reference_stands_in_for
    }
    return Policy(tuple(name for name in CHECKS if name in chosen), sections, actions, for_tables=for_tables)


def overrides_from(**arguments: Any) -> dict[str, dict[str, Any]]:
    """Return the `overrides` that these arguments of a command, such as `model`, make in the checks that take them."""
    return {name: {option: arguments.get(option) for option in about_check(name).overridden_by} for name in CHECKS}


def load_section(source: PolicySource, name: str, kind: type[Options], overrides: Mapping[str, Any]) -> Options:
    """Return the options of a command that is no check, from the same file."""
    where, folder, tables = _tables(source)
    return _options(name, kind, {**tables.get(name, {}), **_without_nones(overrides)}, folder, where)


def _acceptable_kinds() -> list[str]:
    """Return the kinds of finding that have a section of their own."""
    return [kind for check in CHECKS for kind in about_check(check).acceptable_kinds]


def _kind_action(kind: str, table: Mapping[str, Any], where: str) -> str:
    """Return the action in the section of a kind of finding, which has no other key."""
    if others := sorted(table.keys() - {"action"}):
        raise SieveError(f"{where}: [{kind}] has no key {others[0]}; its only key is action")
    return _one_of((ACCEPT, *_ACTIONS), table["action"], kind, where)


def _one_of(choices: Sequence[str], action: Any, section: str, where: str) -> str:
    if action not in choices:
        raise SieveError(f"{where}: [{section}] action must be one of {', '.join(choices)}, not {action!r}")
    return str(action)


def _without_nones(options: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in options.items() if value is not None}


def _inherited(check: str, tables: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """Return the options that the check takes over from the sections that it follows."""
    return {
        key: value
        for section, keys in about_check(check).follows.items()
        for key, value in tables.get(section, {}).items()
        if key in keys
    }


def _usual_spelling(name: str) -> str:
    """Return the name of the check that this is another spelling of, or else the name itself."""
    if name in CHECKS:
        return name
    return next((check for check in CHECKS if name in about_check(check).spellings), name)


def _tables(source: PolicySource) -> tuple[str, Path, dict[str, Any]]:
    """Return what messages call the policy, the folder that its paths start from, and its sections."""
    if isinstance(source, str | Path):
        where, folder, tables = str(source), Path(source).parent, read_toml(Path(source), "policy")
    elif isinstance(source, Mapping | None):
        where, folder, tables = "policy", Path(), dict(source or {})
    else:
        raise UsageError(f"a policy is a file's path or a dict of sections, not {type(source).__name__}")
    for name in list(tables):
        if (usual := _usual_spelling(name)) not in tables:
            tables[usual] = tables.pop(name)
    known = (*CHECKS, *_acceptable_kinds(), *_COMMAND_SECTIONS)
    for name, table in tables.items():
        if not isinstance(table, Mapping):
            advice = f"put it under one, such as [{known[0]}]"
            if name in known:
                advice = f"write [{name}] on a line of its own"
            raise SieveError(f"{where}: the key {name} is not a check's section; {advice}")
        if name not in known:
            raise SieveError(f"{where}: {name} is not a check's section; {hint(name, known)}")
    return where, folder, tables


def _named(checks: str | Sequence[str]) -> set[str]:
    """Return the checks that a list, or a string with commas, names."""
    given = checks.split(",") if isinstance(checks, str) else checks
    names = {_usual_spelling(name.strip()) for name in given} - {""}
    if unknown := sorted(names - set(CHECKS)):
        raise UsageError(f"--checks: there is no check named {unknown[0]!r}; {hint(unknown[0], CHECKS)}")
    if not names:
        raise UsageError(f"--checks names no check; choose from {', '.join(CHECKS)}")
    return names


def _options(check: str, kind: type[Options], table: Mapping[str, Any], folder: Path, where: str) -> Options:
    """Return one section as its dataclass, `kind`, or raise an error that names the section."""
    hints = typing.get_type_hints(kind)
    known = [option.name for option in dataclasses.fields(kind)]  # type: ignore[arg-type]
    try:
        refuse_other_keys(table, known)
        return kind(**{key: _typed(key, value, hints[key], folder) for key, value in table.items()})
    except (ValueError, SieveError) as error:
        raise SieveError(f"{where}: [{check}] {error}") from None


def _typed(key: str, value: Any, wanted: Any, folder: Path) -> Any:
    """Return the value as its annotation wants it, or raise ValueError. Paths are relative to the policy file."""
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
