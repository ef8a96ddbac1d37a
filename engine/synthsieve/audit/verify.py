"""Whether a log is as it was written, and whether the folder that it stands in agrees with it."""

import io
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from synthsieve.audit.chain import MAX_LINE_BYTES, START, THREAD_TURN, is_torn, link_of
from synthsieve.audit.entries import AUDIT_FILE, output_place, stands_for
from synthsieve.audit.scans import FROM_SUMMARY
from synthsieve.audit.seal import breaches, digest_at
from synthsieve.errors import SieveError, UsageError
from synthsieve.support.folders import FILTER_FILE, SHARDS_MANIFEST, SUMMARY_FILE, entries_in, is_url, read_output
from synthsieve.support.verdicts import EXIT_CODES

_MANIFESTS = (SUMMARY_FILE, FILTER_FILE, SHARDS_MANIFEST)
_LOGGED_FORMATS = tuple(f"synthsieve-{kind}" for kind in ("run", "filtered corpus", "mix", "usage"))
_SEALING = {"filter": ("accepted", FILTER_FILE), "mix": ("mix", SUMMARY_FILE)}  # the data folder, and the manifest
_MOST_PROBLEMS = 100
# For each command, the manifest's key for each value that its entry repeats.
_REPEATED = {
    "scan": FROM_SUMMARY,
    "filter": {name: name for name in ("records", "inputs", "review", "sealed")},
    "mix": {"decision": "verdict", **{name: name for name in ("inputs", "settings", "verified_by", "sealed")}},
}


@dataclass
class Verification:
    """head: the last entry's hash. anchored: a head kept elsewhere was there to compare, so a cut end would show.

    unfinished: the bytes that a writer who was killed left after the last entry. They are no entry, and no fault.
    sealed: how many files of a data folder were compared with their seal; None if no seal was.
    unsealed: the data folder, such as `accepted`, of an output from before there were seals.
    """

    entries: int = 0
    head: str = START.hash
    problems: list[str] = field(default_factory=list)
    anchored: bool = False
    unfinished: int = 0
    sealed: int | None = None
    unsealed: str | None = None

    @property
    def verdict(self) -> str:
        return "reject" if self.problems else "pass"

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.verdict]


def verify_log(log: str | Path, *, head: str | None = None, summary: str | Path | None = None) -> Verification:
    """Return what is wrong with a log, if anything.

    `log` is a log, or an output folder that has one. The log must still hold the entry whose hash is `head`.
    `summary` is a manifest, or its folder, that gives the head. The one beside an output's own log is always used.
    The data that a manifest seals is compared too, unless a `summary` is kept apart from it.
    """
    folder, name = place_of(log)
    if name in _MANIFESTS:
        raise UsageError(f"{log} is a summary and no log; name its folder, or give it with --summary")
    beside, given = (None, None) if summary is None else _manifest_given(summary)
    wanted = [] if head is None else [_heads_given(head)]
    wanted += [] if given is None else [_heads(given)]
    own = _manifest_in(folder, _MANIFESTS[:2]) if name == AUDIT_FILE else None
    wanted += [] if own is None else [{own["audit"]["head"]}]
    result, found, sought = Verification(anchored=bool(wanted)), {}, set().union(*wanted)
    last = b"{}"
    for digest, last in _checked_lines(folder, name, result):
        if digest in sought:
            found[digest] = last
    if own is None and name == AUDIT_FILE:
        result.problems += _lost_heads(folder, json.loads(last), named=folder == log)
    for heads in wanted:
        if heads.isdisjoint(found):
            result.problems.append(f"no entry has the head hash {min(heads)}: the end was cut, or the log rewritten")
    if own is not None and not result.problems:
        entry = json.loads(found[own["audit"]["head"]])
        result.problems += _disagreements(entry, own, folder)
        _check_seal(entry, own, folder, result)
    if beside is not None and given is not None and not result.problems:
        entry = json.loads(found[min(_heads(given) & found.keys())])
        result.problems += _disagreements(entry, given, None)
        if given != own and _has_data(entry, beside):
            _check_seal(entry, given, beside, result)
    if not result.entries and not result.problems:
        raise SieveError(f"{log} holds no entry; check the path")
    return result


def entries_of(log: str | Path) -> Iterator[dict[str, Any]]:
    """Yield the entries of a log that has been verified."""
    return (json.loads(line) for _, line in _checked_lines(*place_of(log), Verification()))


def place_of(log: str | Path) -> tuple[str | Path, str]:
    """Return the folder and the name of a log."""
    if is_url(log):
        folder, _, name = str(log).rpartition("/")
        return (folder, name) if name.endswith(".jsonl") else (log, AUDIT_FILE)
    return (log, AUDIT_FILE) if Path(log).is_dir() else (Path(log).parent, Path(log).name)


def _checked_lines(folder: str | Path, name: str, result: Verification) -> Iterator[tuple[str, bytes]]:
    """Yield the hash and the line of each entry that is intact, and fill in the result."""
    last, number = START, 0
    with THREAD_TURN, _opened(folder, name) as file:
        while (line := file.readline(MAX_LINE_BYTES + 1)) and len(result.problems) < _MOST_PROBLEMS:
            number += 1
            if len(line) <= MAX_LINE_BYTES and is_torn(line, last):
                result.unfinished = len(line)
                return  # a writer may be finishing it now
            if (link := link_of(line)) is None:
                result.problems.append(
                    f"line {number} is not an entry as synthsieve writes one: it was edited or added"
                )
                continue
            if not link.intact:
                result.problems.append(f"line {number} does not match its hash: it was edited")
            elif link.sequence != last.sequence + 1:
                result.problems.append(
                    f"line {number} is entry {link.sequence} where {last.sequence + 1} is due: "
                    "an entry was removed, repeated or moved"
                )
            elif link.previous != last.hash:
                result.problems.append(f"line {number} does not follow the line before: one of the two was replaced")
            last, result.head, result.entries = link, link.hash, result.entries + 1
            if link.intact:
                yield link.hash, line


def _opened(folder: str | Path, name: str) -> io.BufferedIOBase:
    if is_url(folder):
        return io.BytesIO(read_output(folder, name))
    try:
        return (Path(folder) / name).open("rb")
    except OSError as error:
        raise SieveError(f"{error.filename}: {error.strerror}; check the path") from None


def _heads_given(head: str) -> set[str]:
    if not re.fullmatch("[0-9a-f]{64}", head := head.strip().lower()):
        raise UsageError("--head takes the 64 hex digits of `audit.head`, or of `audit.shared.head` for a shared log")
    return {head}


def _manifest_given(summary: str | Path) -> tuple[str | Path, dict[str, Any]]:
    """Return its folder and its content."""
    parent, _, name = str(summary).rpartition("/")
    folder, names = (parent or ".", (name,)) if name.endswith(".json") else (summary, _MANIFESTS)
    if (manifest := _manifest_in(folder, names)) is None:
        raise SieveError(f"{summary} gives no head hash; name the summary.json of a run that has an audit log")
    return folder, manifest


def _lost_heads(folder: str | Path, last: Mapping[str, Any], *, named: bool) -> list[str]:
    """Return why a folder in which no manifest gives a head should have one. A shared log's folder need not.

    named: the user named the folder, and not the log in it.
    """
    for name in _MANIFESTS[:2]:
        with suppress(SieveError, ValueError, KeyError, TypeError):
            if json.loads(read_output(folder, name))["format"] in _LOGGED_FORMATS:
                return [f"{name} has lost its `audit` key: it was changed"]
    if (named or last.get("output") == output_place(folder)) and _has_data(last, folder):
        data, manifest = _SEALING[last["command"]]
        return [f"{manifest} is missing or was changed, so nothing vouches for {data}/"]
    return []


def _has_data(entry: Mapping[str, Any], folder: str | Path) -> bool:
    return entry.get("command") in _SEALING and _SEALING[entry["command"]][0] in entries_in(folder)


def _check_seal(
    entry: Mapping[str, Any], manifest: Mapping[str, Any], folder: str | Path, result: Verification
) -> None:
    """The manifest has the whole seal, which has been compared with the entry's or with its digest."""
    if "sealed" not in entry:
        result.unsealed = _SEALING[entry["command"]][0] if _has_data(entry, folder) else None
    elif not result.problems and manifest["sealed"]:
        result.sealed = len(manifest["sealed"]["files"])
        result.problems += breaches(folder, manifest["sealed"])[:_MOST_PROBLEMS]


def _heads(manifest: Mapping[str, Any]) -> set[str]:
    """Return the head hashes that a manifest gives.

    An entry has one hash in its folder's log and another in the shared one.
    """
    return {str(log["head"]) for log in (manifest["audit"], manifest["audit"].get("shared")) if log and log["head"]}


def _manifest_in(folder: str | Path, names: tuple[str, ...] = _MANIFESTS) -> dict[str, Any] | None:
    for name in names:
        try:
            manifest: dict[str, Any] = json.loads(read_output(folder, name))
            if _heads(manifest):
                return manifest
        except (SieveError, ValueError, KeyError, TypeError, AttributeError):
            continue
    return None


def _disagreements(entry: Mapping[str, Any], manifest: Mapping[str, Any], folder: str | Path | None) -> list[str]:
    """Return where a manifest and its entry differ.

    With no folder the tables are not compared: a summary may be kept apart from them.
    """
    changed = [
        f"`{key}` in the summary"
        for name, key in _REPEATED.get(entry["command"], {"decision": "verdict"}).items()
        if name in entry and not stands_for(entry, name, manifest.get(key))
    ]
    if entry["command"] == "mix":
        changed += [f"`{key}` in the summary" for key, value in entry["figures"].items() if manifest.get(key) != value]
    changed += [name for name, digest in entry["results"].items() if folder and not _has_digest(folder, name, digest)]
    return [f"{what} is not what entry {entry['sequence']} recorded: it was changed" for what in changed]


def _has_digest(folder: str | Path, name: str, digest: str) -> bool:
    try:
        return digest_at(folder, name) == digest
    except SieveError:
        return False
