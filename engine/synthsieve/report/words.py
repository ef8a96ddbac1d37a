"""The wording that the page and the terminal share."""

from collections.abc import Mapping, Sequence
from typing import Any

from synthsieve.checks import about_check
from synthsieve.errors import without_credentials
from synthsieve.support.wording import clipped as clipped
from synthsieve.support.wording import counted as counted

MEANINGS = {
    "pass": "the checks that ran found nothing",
    "review": "nothing was rejected, but something needs a person's decision",
    "reject": "something must not enter training",
    "incomplete": "not all of the input was checked",
}
_MOST_UNMATCHABLE = 5  # ids that a warning lists


def meaning_of(check: str, kind: str) -> str | None:
    """Return what a record with such a finding has, as in "personal data", if the check says so."""
    about = about_check(check)
    return about.meanings.get(kind, about.meaning)


def printable(text: str) -> str:
    """Return a user's name or id as plain text: control characters are spelt out, and no URL shows credentials."""
    text = without_credentials(text)
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def listed(names: list[str], most: int = 8) -> str:
    """Return the first names with commas between them, and the count of the rest."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return printable(", ".join(clipped(name, 80) for name in names[:most]) or "none") + more


def size_of(size: int) -> str:
    if size >= 1e9:
        return f"{size / 1e9:,.1f} GB"
    return f"{size / 1e6:,.1f} MB" if size >= 1e5 else f"{size:,} bytes"


def note_on(check: str, figures: Mapping[str, Any]) -> str | None:
    """Return a check's figures in one sentence, if it has anything to say."""
    return about_check(check).note(figures)


def review_step(summary: Mapping[str, Any], run: str) -> str | None:
    """Return the command that starts a review, if any records wait for one."""
    waiting = summary["verdict"] != "incomplete" and summary["records"]["review"]
    return f"synthsieve review {run} -o review.csv" if waiting else None


def earlier_decisions(summary: Mapping[str, Any]) -> str:
    """Return what the decisions that a scan was given did."""
    decisions = summary["decisions"]
    effect = f"{counted(decisions['released'], 'record')} released, {decisions['refused']:,} rejected"
    return f"Earlier decisions settled {counted(decisions['questions'], 'question')}: {effect}"


def beyond_checks(summary: Mapping[str, Any]) -> list[str]:
    """Return a sentence for each thing that the checks of a run could not find, though they read every record."""
    leaks = "Leaks of text that is not in the reference." if summary["indexes"] else "Leaks: no reference was given."
    of_checks = (gap for name, entry in summary["checks"].items() for gap in about_check(name).not_checked(entry))
    return [leaks, *of_checks, "Whether the records are true: no check looks at facts."]


def exposed_files(summary: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """Return the summary's `exposure`, the files with the most matched records first."""
    return sorted(summary.get("exposure") or (), key=lambda entry: (-entry["matched"], -entry["rejected"]))


def describe_exposure(entries: Sequence[Mapping[str, Any]]) -> str:
    """Return how many records of these reference files were matched, as in "3 of 164 records (2 with a rejection)"."""
    matched, records, rejected = (sum(entry[key] for entry in entries) for key in ("matched", "records", "rejected"))
    return f"{matched:,} of {counted(records, 'record')}" + (f" ({rejected:,} with a rejection)" if matched else "")


def unmatchable_in(index: Mapping[str, Any]) -> list[str]:
    """Return a warning, in a list, if some of the index's records cannot be found by any scan."""
    lost = index.get("unmatchable")
    if not lost or not lost["records"]:
        return []
    ids = listed(lost["ids"][:_MOST_UNMATCHABLE])
    if lost["records"] > _MOST_UNMATCHABLE:
        ids += ", ..."
    return [f"nothing can be matched in {lost['records']:,} reference records: {ids}"]


def left_out_of(account: Mapping[str, Any], most: int = 8) -> list[str]:
    """Return a line for each reason why some of a corpus or reference was not scanned, though that blocks no pass."""
    names: dict[str, list[str]] = {}
    if "not_scanned" not in account and account.get("skipped"):
        names["side file, or left out by --exclude"] = account["skipped"]
    for entry in account.get("not_scanned") or ():
        if not entry["blocks"] and (name := entry["field"] or entry["file"]):
            names.setdefault(entry["why"], []).append(name if entry["field"] else _last_steps(name))
    return [f"{listed(list(dict.fromkeys(left_out)), most)} ({why})" for why, left_out in names.items()]


def _last_steps(path: str) -> str:
    """Return the file and its folder, which are enough to know it by. The summary has the whole path."""
    return "/".join(path.split("/")[-3 if path.endswith("/") else -2 :])


def record_place(finding: Mapping[str, Any]) -> str | None:
    """Return the file, row, id, field and span of a finding, or None if it is about no file."""
    if finding["file"] is None:
        return None
    name = "" if finding["id"] is None else f" (id {clipped(finding['id'], 80)})"
    row = "" if finding["row"] is None else f" row {finding['row']}"
    where = f"{clipped(finding['file'], 120)}{row}{name}"
    return where + _span(finding["field"], finding["start"], finding["end"])


def side_names(finding: Mapping[str, Any]) -> tuple[str, str]:
    """Return what the two sides of a finding are called."""
    return "Record", "Reference" if finding.get("twin_row") is None else "Twin"


def reference_place(finding: Mapping[str, Any]) -> str | None:
    """Return the id, field and span of a finding's source, the place of its twin, or None if it has neither."""
    if finding.get("twin_row") is not None:
        file = clipped(finding.get("twin_file") or f"input {finding['twin_input']}", 120)
        name = "" if finding["reference_id"] is None else f" (id {clipped(finding['reference_id'], 80)})"
        return f"{file} row {finding['twin_row']}{name}"
    if finding["reference_id"] is None:
        return None
    span = _span(finding["reference_field"], finding["reference_start"], finding["reference_end"])
    return clipped(finding["reference_id"], 120) + span


def _span(field: str | None, start: int | None, end: int | None) -> str:
    return ("" if field is None else f", {clipped(field, 80)}") + ("" if start is None else f" {start}–{end}")
