"""Write a scanned corpus back as `accepted/`, `review/` and `rejected/`."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from synthsieve.audit import AUDIT_FILE, check_log, record
from synthsieve.audit.entries import file_digest
from synthsieve.audit.seal import seal_of
from synthsieve.audit.verify import entries_of
from synthsieve.checks.policy import PolicySource
from synthsieve.commands.filtering.census import accepted_origins
from synthsieve.commands.filtering.datasheet import CARD_FILE, datasheet
from synthsieve.commands.filtering.dealing import deal
from synthsieve.commands.filtering.fates import (
    ACCEPTED,
    ARCHIVE,
    FOLDERS,
    REJECTED,
    by_file,
    fates_of,
    is_accepted,
    read_fates,
)
from synthsieve.commands.filtering.reviewed import Stamper
from synthsieve.commands.filtering.scanned import Scanned, open_scanned
from synthsieve.commands.filtering.splits import data_files, splits_of
from synthsieve.commands.filtering.versions import by_version
from synthsieve.corpus.writing.names import output_names
from synthsieve.decisions.kept import DECISIONS_FILE, KEPT_FILE, filter_folder
from synthsieve.errors import UsageError
from synthsieve.provenance.registry import Registry
from synthsieve.run.discretion import Discretion
from synthsieve.run.review_options import review_options
from synthsieve.support.folders import FILTER_FILE, new_folder, read_output, write_manifest
from synthsieve.support.progress import log
from synthsieve.support.urls import made_public
from synthsieve.support.values import several
from synthsieve.support.verdicts import EXIT_CODES
from synthsieve_kernels.texts import Bytes

if TYPE_CHECKING:
    from synthsieve.commands.review.outcome import Decided

_KIND = "filtered corpus"
_MOST_LOGGED = 1000


class _Counts(NamedTuple):
    accepted: int
    review: int
    rejected: int


class Filtered(_Counts):
    """How many records each folder got. Those that the scan could not read are among the rejected.

    decisions: what a person's decisions did, as `review` in `filter.json`. exit_code: 0 without decisions.
    """

    archived = 0
    decisions: dict[str, Any] | None = None
    exit_code = 0


def filter_run(
    run: str | Path,
    output: str | Path,
    *,
    decisions: str | Path | Sequence[str | Path] | None = None,
    reviewer: str | None = None,
    policy: PolicySource = None,
    max_error_rate: float | None = None,
    encoding: str | None = None,
    partition: bool = False,
    archive: bool = False,
    registry: str | Path | None = None,
    audit_log: str | Path | None = None,
    overwrite: bool = False,
) -> Filtered:
    """Deal the inputs of a finished run out by their records' dispositions, each in its own format.

    decisions: files from `export_review`, filled in, and earlier outputs of this function, whose decisions apply again.
        `encoding` is that of the files, and `reviewer` stands where they name none.
    policy: for its `[review]` section, in place of the scan's.
    partition: give each generator version a folder under `accepted/`.
    archive: put the records of retired versions under `archive/`, going by `registry` or else by the scan's.
    """
    scanned = open_scanned(run)
    names = output_names(scanned.files, output)
    generators = _registry(scanned, registry) if archive or registry is not None else None
    paths = several(decisions or ())
    if not paths and any(option is not None for option in (reviewer, policy, max_error_rate, encoding)):
        raise UsageError("--reviewer, --policy, --max-error-rate and --encoding need --decisions FILE")
    decided = None
    if paths or scanned.summary.get("decisions"):
        from synthsieve.commands.review.outcome import apply_decisions
        from synthsieve.commands.review.queue import open_queue

        options = review_options(scanned.summary, policy, max_error_rate=max_error_rate)
        queue = open_queue(run, [path for path in paths if filter_folder(path)])
        files = [path for path in paths if not filter_folder(path)]
        decided = apply_decisions(queue, files, options, reviewer, encoding)
        for gap in queue.identifier.gaps:
            log.warning("Decisions on its passages hold only while the reference is unchanged: %s", gap)
    check_log(audit_log, output)
    with new_folder(output, _KIND, FILTER_FILE, overwrite=overwrite) as draft:
        folders, fates, stamper = _plan(scanned, decided, partition, generators)
        counts, accepted, caches = deal(scanned, names, folders, fates, draft, partition, stamper)
        result = Filtered(*(_total(counts, top) for top in FOLDERS))
        result.archived = _total(counts, ARCHIVE)
        records = result._asdict() | ({"archived": result.archived} if generators else {})
        tops = np.array([ACCEPTED if is_accepted(name) else REJECTED for name in folders], np.uint8)
        for number in caches:
            fates[number][:] = REJECTED
        origins = Discretion().figures(accepted_origins(scanned, [tops[part] for part in fates]))
        content = {
            "format_version": 1,
            "run": str(made_public(run)),
            "records": records,
            "inputs": scanned.summary["inputs"],
        }
        content |= {"folders": dict(counts), **origins, "caches": [names[number] for number in caches]}
        content["sealed"] = seal_of(draft, FOLDERS[ACCEPTED])
        if decided:
            decided.figures["records"]["unstamped"] = stamper.unstamped if stamper else 0
            content["review"] = result.decisions = decided.figures
        if paths:
            rejected = result.rejected > scanned.summary["records"]["unreadable"]
            result.exit_code = EXIT_CODES["reject" if rejected else "review" if result.review else "pass"]
        splits = splits_of(scanned.files, names)
        patterns = data_files(draft, {path: splits[number] for path, number in accepted.items()})
        plain_names = output_names(scanned.files, output, keep_partitions=False)
        card = datasheet(scanned, content, plain_names, patterns, decided.decisions if decided else None)
        (draft / CARD_FILE).write_text(card, encoding="utf-8")
        settings = {"partition": partition, "archive": bool(generators), "registry": generators and generators.sha256}
        content["audit"] = _log(scanned, content, settings, decided, draft, output, audit_log)
        write_manifest(draft / FILTER_FILE, _KIND, content)
    return result


def _plan(
    scanned: Scanned, decided: "Decided | None", partition: bool, generators: Registry | None
) -> tuple[list[str], list[Bytes], Stamper | None]:
    """Return the folders, each record's number among them, and what sets `human_reviewed`, if that is needed."""
    files = len(scanned.files)
    fates = fates_of(decided.records, files) if decided else read_fates(scanned.run, files)
    folders, moved = by_version(scanned, fates, partition, generators) if partition or generators else (FOLDERS, fates)
    if not decided or not decided.records["reviewed"].any():
        return list(folders), moved, None
    reviewed = by_file(decided.records, decided.records["reviewed"], files, False)
    for place, fate, settled in zip(moved, fates, reviewed, strict=True):
        place[(fate == REJECTED) & (settled > 0)] = REJECTED  # what a person rejected is no part of an archive
    return list(folders), moved, Stamper(scanned, reviewed)


def _registry(scanned: Scanned, given: str | Path | None) -> Registry:
    if given is not None:
        return Registry(given)
    if (named := scanned.setting("registry")) is None:
        raise UsageError("--archive needs to know which versions are retired; pass --registry FILE")
    return Registry(Path(next(entries_of(scanned.run))["directory"], named))


def _total(counts: Counter[str], top: str) -> int:
    return sum(count for folder, count in counts.items() if folder.partition("/")[0] == top)


def _log(
    scanned: Scanned,
    content: dict[str, Any],
    settings: dict[str, Any],
    decided: "Decided | None",
    draft: Path,
    output: str | Path,
    shared: Any,
) -> dict[str, Any]:
    """Log the filtering, and return the manifest's `audit`.

    The output's log goes on from the scan's, so that it travels with the data.
    """
    summary = scanned.summary
    (draft / AUDIT_FILE).write_bytes(read_output(scanned.run, AUDIT_FILE))
    facts = {
        **summary["origins"],
        "decision": summary["verdict"],
        "scan": {"run": content["run"], "head": summary["audit"]["head"]},
        **{name: content[name] for name in ("records", "inputs", "sealed")},
        "settings": settings,
        "datasheet": file_digest(draft / CARD_FILE),  # not among the results, as the provider is to complete it
        "figures": {name: content[name] for name in ("folders", "sources", "generated")},
    }
    if decided:
        decided.decisions.write_parquet(draft / DECISIONS_FILE)
        decided.kept.write(draft)
        facts["overruled"] = decided.overruled.head(_MOST_LOGGED).to_dicts()
        facts |= {"review": decided.figures, "decisions": decided.decisions.head(_MOST_LOGGED).to_dicts()}
    return record(draft, "filter", facts, shared, output=output, results=[DECISIONS_FILE, KEPT_FILE] if decided else [])
