"""Whether the files of a mix passed a scan, and are still what passed."""

import json
import posixpath
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from synthsieve.audit import AUDIT_FILE
from synthsieve.audit.verify import verify_log
from synthsieve.commands.filtering.clearance import screen_for
from synthsieve.commands.filtering.fates import ACCEPTED, ARCHIVE, FOLDERS, REJECTED, REVIEW
from synthsieve.commands.filtering.scanned import Scanned, verified_summary
from synthsieve.corpus import Corpus, ReadOptions
from synthsieve.corpus.inputs.files import DataFile
from synthsieve.corpus.inputs.unchanged import StoredFiles, Unavailable
from synthsieve.corpus.writing.saved_datasets import is_map_cache
from synthsieve.corpus.writing.screening import Screen
from synthsieve.errors import SieveError
from synthsieve.support.folders import FILTER_FILE, SUMMARY_FILE, entries_in, is_url, read_output

MIX_FOLDER = "mix"
SEALED, PASSED, UNSCANNED, BROKEN_SEAL = STANDINGS = ("sealed", "passed", "unscanned", "broken_seal")

_MANIFESTS = {FOLDERS[ACCEPTED]: FILTER_FILE, MIX_FOLDER: SUMMARY_FILE}
_HELD_BACK = (FOLDERS[REVIEW], FOLDERS[REJECTED])


class Standing(NamedTuple):
    """kind: one of STANDINGS. proof: the output or run folder that shows it."""

    kind: str
    proof: str | None = None


def without_held_back(corpus: Corpus, side: str) -> Corpus:
    """Refuse what `filter` held back. Return the corpus without a filter's own files and `Dataset.map`'s caches."""
    manifests = [_located(file) for file in corpus.files if file.name.rpartition("/")[2] == FILTER_FILE]
    whole = set(filter(_is_filter_output, map(posixpath.dirname, manifests)))  # outputs that were named as a whole
    folders = {(output, top) for file in corpus.files for output, top, _ in _folders_above(file)}
    for output, top in sorted(folders):
        if (top in _HELD_BACK and _is_filter_output(output)) or (top == ARCHIVE and output in whole):
            shown = output if is_url(output) else _shortest(Path(output))
            raise SieveError(f"--{side} takes in records that `filter` held back; name {shown}/accepted alone")
    own = {
        f"{output}/{name}"
        for output in whole
        for name in (FILTER_FILE, *_manifest(output, FILTER_FILE).get("entries", ()))
    }
    files = [file for file in corpus.files if _located(file) not in own and not is_map_cache(file)]
    if not files:
        raise SieveError(f"--{side} {corpus.files[0].name} is no data; check the path")
    return corpus if len(files) == len(corpus.files) else replace(corpus, files=files)


class Custody:
    """Knows the seals around files, and the runs that the user gave to show that other files passed as they are."""

    def __init__(self, runs: Sequence[str | Path]) -> None:
        self._runs = {str(run): verified_summary(run) for run in runs}
        for run, summary in self._runs.items():
            if summary["verdict"] != "pass":
                raise SieveError(f"--scanned {run} did not pass; run `synthsieve filter` on it, and mix its accepted/")
        self._passed = {file["sha256"]: run for run, summary in self._runs.items() for file in summary["inputs"]}
        self._seals: dict[str, dict[str, str] | None] = {}
        self._heads = {run: summary["audit"]["head"] for run, summary in self._runs.items()}
        self._screens: dict[str, Screen] = {}
        self._found: dict[str, DataFile] = {}

    def standings(self, corpus: Corpus, inputs: Sequence[Mapping[str, Any]]) -> list[Standing]:
        """Return the standing of each file, given what `Corpus.describe_all` says of them."""
        return [self._standing(file, facts["sha256"]) for file, facts in zip(corpus.files, inputs, strict=True)]

    def _standing(self, file: DataFile, digest: str) -> Standing:
        broken = None
        for output, top, name in _folders_above(file):
            if top in _MANIFESTS:
                if (digests := self._seal(output, top)) is None:
                    broken = Standing(BROKEN_SEAL, output)
                elif name in digests and digests[name] == digest:
                    return Standing(SEALED, output)
        if digest in self._passed:
            self._found[digest] = file
            return Standing(PASSED, self._passed[digest])
        return broken or Standing(UNSCANNED)

    def heads(self, standings: Sequence[Standing]) -> list[str]:
        """Return the hashes of the audit entries that show that these files passed."""
        return sorted({self._heads[str(proof)] for kind, proof in standings if kind in (SEALED, PASSED)})

    def screen(self, standing: Standing) -> Screen | None:
        """Return what of a file's metadata its run has cleared. A sealed file has been screened already."""
        if standing.kind != PASSED:
            return None
        if (run := str(standing.proof)) not in self._screens:
            summary = self._runs[run]
            try:
                stored = StoredFiles()
                files = [self._found.get(facts["sha256"]) or stored.find(facts) for facts in summary["inputs"]]
            except Unavailable:  # without all its inputs, nothing shows which metadata the run saw
                inputs = [facts for facts in summary["inputs"] if facts["sha256"] in self._found]
                summary = {**summary, "inputs": inputs, "metadata": None}
                files = [self._found[facts["sha256"]] for facts in inputs]
            self._screens[run] = screen_for(
                Scanned(run, summary, ReadOptions.from_stored(summary["settings"]["read"]), files)
            )
        return self._screens[run]

    def _seal(self, output: str, top: str) -> dict[str, str] | None:
        """Return the digests of the scanned files in `output/top` by their paths, or None if its seal is broken."""
        if (key := f"{output}/{top}") not in self._seals:
            manifest = _manifest(output, _MANIFESTS[top])
            sealed = manifest.get("sealed") or {}
            if sealed.get("folder") != top:
                self._seals[key] = {}
            elif not _verifies(output):
                self._seals[key] = None
            else:
                self._heads[output] = manifest["audit"]["head"]
                doubtful = any(
                    counts[UNSCANNED] or counts[BROKEN_SEAL] for counts in manifest.get("files", {}).values()
                )
                self._seals[key] = {} if doubtful else {file["name"]: file["sha256"] for file in sealed["files"]}
        return self._seals[key]


def refuse_unscanned(corpus: Corpus, standings: Sequence[Standing], side: str) -> None:
    for file, (kind, proof) in zip(corpus.files, standings, strict=True):
        if kind == BROKEN_SEAL:
            raise SieveError(
                f"--{side} {file.name}: its seal is broken, as `synthsieve audit verify {proof}` shows; "
                "write that folder again, or pass --allow-unscanned"
            )
        if kind == UNSCANNED:
            raise SieveError(
                f"--{side} {file.name}: nothing shows that it passed a scan; name the sealed accepted/ of `filter`, "
                "give a run that it passed with --scanned RUN, or pass --allow-unscanned"
            )


def _verifies(output: str) -> bool:
    try:
        result = verify_log(output)
    except SieveError:
        return False
    return result.sealed is not None and not result.problems


def _manifest(output: str, name: str) -> Mapping[str, Any]:
    try:
        content = json.loads(read_output(output or "/", name))
    except (SieveError, ValueError):
        return {}
    return content if isinstance(content, dict) and str(content.get("format")).startswith("synthsieve-") else {}


def _is_filter_output(output: str) -> bool:
    """Return whether `filter` wrote this folder.

    A user's own folder may be called `review`. One whose `filter.json` is lost or damaged is still a filter's.
    """
    if _manifest(output, FILTER_FILE):
        return True
    try:
        return {AUDIT_FILE, FOLDERS[ACCEPTED]} <= set(entries_in(output or "/"))
    except (SieveError, OSError):
        return False


def _located(file: DataFile) -> str:
    """Return where a file is. Links are followed, so that one to a held-back file is that file."""
    location = (file.location or "").removeprefix("file://")
    return location if not location or is_url(location) else str(Path(location).resolve())


def _folders_above(file: DataFile) -> Iterator[tuple[str, str, str]]:
    """Yield, for each folder that holds the file: its parent, its name, and the file's path in it."""
    for location in dict.fromkeys((_located(file), (file.location or "").removeprefix("file://"))):
        steps = (location if is_url(location) else posixpath.normpath(location)).split("/")
        for at in range(len(steps) - 2, 0, -1):
            yield "/".join(steps[:at]), steps[at], "/".join(steps[at + 1 :])


def _shortest(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
