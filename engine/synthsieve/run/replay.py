"""Run a logged scan again, and compare."""

import hashlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from synthsieve.audit.entries import AUDIT_FILE, file_digest, stands_for
from synthsieve.audit.scans import FROM_SUMMARY, tables_in
from synthsieve.audit.verify import entries_of, place_of, verify_log
from synthsieve.checks import CHECKS, about_check
from synthsieve.corpus import ReadOptions
from synthsieve.corpus.inputs.files import DataFile
from synthsieve.corpus.inputs.unchanged import refuse_changed, stored_files
from synthsieve.errors import SieveError
from synthsieve.index.store import open_index
from synthsieve.results.comparison import same_table
from synthsieve.results.summary import read_summary
from synthsieve.run.scan import scan
from synthsieve.support.directory import starting_from
from synthsieve.support.folders import is_url, read_output, scratch_folder
from synthsieve.support.verdicts import EXIT_CODES


@dataclass(frozen=True)
class Replay:
    """entry: the scan's number in the log. decision: the verdict that it gives now."""

    entry: int
    decision: str
    differences: list[str]

    @property
    def verdict(self) -> str:
        return "reject" if self.differences else "pass"

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.verdict]


def replay_scan(
    log: str | Path, *, entry: int | None = None, threads: int | None = None, device: str = "auto"
) -> Replay:
    """Return how a logged scan differs when it is run again.

    `log` is a run folder or a log; `entry` is a scan's number in it, by default the last.
    Raises SieveError if the log does not verify, or if something that the scan read is gone or has changed.
    """
    if problems := verify_log(log).problems:
        raise SieveError(f"{log}: {problems[0]}; only a log that verifies can be replayed")
    logged = _scan_entry(log, entry)
    folder, name = place_of(log)
    own_folder = folder if name == AUDIT_FILE else None
    # Where the scan's own results may be: beside this log, or where it wrote them.
    runs = [run if is_url(run) else Path(run).absolute() for run in (own_folder, logged["output"]) if run]
    facts = {name: _whole(logged, name, runs) for name in ("inputs", "indexes", "allowed", "terms", "settings")}
    with starting_from(logged["directory"]), scratch_folder() as scratch:
        again = scratch / "run"
        summary = scan(output=again, threads=threads, device=device, **_arguments(logged, **facts)).summary
        if not stands_for(logged, "terms", summary["terms"]):
            raise SieveError(
                f"the terms have changed since the scan; put {facts['terms'][0]['name']} and any others back"
            )
        if _decision_files(logged) != _decision_files(summary):
            raise SieveError("the earlier decisions have changed since the scan; put them back")
        differences = [
            f"`{FROM_SUMMARY[name]}` differs{_where(logged, name, summary[FROM_SUMMARY[name]])}"
            for name in ("decision", "records", "figures", "inputs", "allowed")
            if not stands_for(logged, name, summary[FROM_SUMMARY[name]])
        ]
        differences += [
            f"{name} differs"
            for name in logged["results"]
            if name not in tables_in(again) or not _same_table(logged, name, runs, again)
        ]
    return Replay(logged["sequence"], summary["verdict"], differences)


def _decision_files(scan: Mapping[str, Any]) -> Any:
    """Return the names and digests of the earlier decisions in a scan's entry or summary, or None."""
    return (scan.get("decisions") or {}).get("files")


def _scan_entry(log: str | Path, number: int | None) -> dict[str, Any]:
    """Return the scan's entry that has this number or, with none, the last."""
    last = None
    for entry in entries_of(log):
        if entry["command"] == "scan" and number in (None, entry["sequence"]):
            last = entry
    if last is None:
        raise SieveError(f"{log} has no scan{'' if number is None else f' as entry {number}'}; name a scan's entry")
    return last


def _whole(entry: Mapping[str, Any], name: str, runs: Sequence[str | Path]) -> Any:
    """Return a fact of the entry. One that was too long for the log is taken from a summary that agrees with it."""
    if name not in entry.get("abridged", ()):
        return entry[name]
    for run in runs:
        with suppress(SieveError, KeyError):
            if stands_for(entry, name, value := read_summary(run)[FROM_SUMMARY[name]]):
                return value
    raise SieveError(f"entry {entry['sequence']} has only a digest of its {name}; replay its run folder instead")


def _arguments(
    entry: Mapping[str, Any], inputs: Any, indexes: Any, allowed: Any, terms: Any, settings: Any
) -> dict[str, Any]:
    """Return the arguments with which `scan` does what the entry describes."""
    policy = {name: _without_nulls(options) for name, options in settings["checks"].items()}
    for name in CHECKS:
        about = about_check(name)
        if about.replay_options:
            policy[name] = {**about.replay_options(entry), **policy.get(name, {})}
        if about.allow_option and name in policy:
            policy[name][about.allow_option] = []  # `allowed` has the policy's files too
    for section, action in settings.get("actions", {}).items():
        policy[section] = {**policy.get(section, {}), "action": action}
    if any(file["name"] == "<terms>" for file in terms):
        raise SieveError("the scan's terms were a list, which the log does not hold; it cannot be replayed")
    built = [index for index in indexes if index["path"] is None]
    return {
        "corpus": _files(inputs),
        "index": [_same_index(index) for index in indexes if index["path"]] or None,
        "reference": _files(built[0]["inputs"]) if built and built[0]["inputs"] else None,
        "allow": _files(allowed) if allowed else None,
        "terms": [Path(file["name"]) for file in terms],
        "checks": list(settings["checks"]),
        "policy": policy,
        "reference_fields": settings.get("reference_fields") or (),
        "decisions": settings.get("decisions") or (),
        "max_unreadable": settings["max_unreadable"],
        **{name: settings["read"][name] for name in ("fields", "id_field", "encoding", "format")},
        "reference_encoding": ReadOptions.from_stored(settings["read"]).reference_encoding,
        "tokenizer": settings["read"].get("tokenizer"),
    }


def _without_nulls(options: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in options.items() if value is not None}


def _files(described: Sequence[Mapping[str, Any]]) -> list[DataFile]:
    """Return the described files. Raise if one is gone or has changed."""
    files = stored_files(described)
    for file, facts in zip(files, described, strict=True):
        refuse_changed(file, facts["sha256"])
    return [file.as_named for file in files]


def _same_index(facts: Mapping[str, Any]) -> Any:
    if (index := open_index(facts["path"])).manifest["sha256"] != facts["sha256"]:
        raise SieveError(f"{facts['path']} has changed since the scan; put that index back")
    return index


def _where(entry: Mapping[str, Any], name: str, now: Any) -> str:
    """Return the words that name the keys in which a fact differs, or "" if they are not known."""
    if name in entry.get("abridged", ()) or not isinstance(now, Mapping):
        return ""
    return " in " + ", ".join(key for key in {**entry[name], **now} if entry[name].get(key) != now.get(key))


def _same_table(entry: Mapping[str, Any], name: str, runs: Sequence[str | Path], again: Path) -> bool:
    """Return whether a table of the new run equals the logged one.

    Equal tables may be stored in other bytes, as when the tasks differ. Then the logged file must be at hand.
    """
    if file_digest(again / name) == entry["results"][name]:
        return True
    for run in runs:
        with suppress(SieveError):
            if hashlib.sha256(read_output(run, name)).hexdigest() == entry["results"][name]:
                return same_table(name, partial(read_output, run), partial(read_output, again))
    raise SieveError(f"the scan's own {name} is needed to compare with; replay its run folder instead")
