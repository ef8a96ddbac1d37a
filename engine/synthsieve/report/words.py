"""The wording that the page and the terminal share."""

from collections.abc import Mapping
from typing import Any

from synthsieve.errors import without_credentials

MEANINGS = {
    "pass": "the checks that ran found nothing",
    "review": "nothing was rejected, but something needs a person's decision",
    "reject": "something must not enter training",
    "incomplete": "not all of the input was checked",
}
PURPOSES = {
    "verbatim": "Copies of the reference's passages, identifiers and rows",
    "paraphrase": "Reworded passages of the reference",
    "pii": "Personal data and keys, whether in a reference or not",
    "diversity": "Batches that say the same thing again and again",
    "duplicates": "Records that repeat others in the corpus",
    "drift": "Distance from real data, and signs of model collapse",
    "membership": "Records that give away what the generator was trained on",
    "poisoning": "Triggers, hidden characters and degenerate text",
    "provenance": "Records that don't say how they were made",
    "licence": "Terms that forbid the intended use",
    "fairness": "Outcomes that differ between groups",
}
_KINDS = {
    "copy": "a passage copied from the reference",
    "identifier": "an identifier from the reference, or a listed term",
    "template": "text that many references share",
    "split": "a copy spread over turns or content parts",
    "row": "a row that agrees with one of the reference",
    "unverified": "a likely copy that was too costly to verify",
    "paraphrase": "a reworded passage of the reference",
}
_FAULTS = {
    "pii": "personal data",
    "duplicates": "the content of an earlier record",
    "membership": "a sign of the generator's training data",
    "poisoning": "a sign of poisoning",
    "provenance": "a fault in its provenance",
    "licence": "a doubt about a licence",
}


def meaning_of(check: str, kind: str) -> str | None:
    """What a record with such a finding has."""
    return _FAULTS.get(check) or _KINDS.get(kind)


def printable(text: str) -> str:
    """Users' names and ids stay text: control characters are spelt out. No URL shows its credentials."""
    text = without_credentials(text)
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def clipped(text: str, most: int) -> str:
    """The middle goes, since names often differ at the end."""
    return text if len(text) <= most else f"{text[: most // 2]}…{text[-((most - 1) // 2) :]}"


def listed(names: list[str], most: int = 8) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return printable(", ".join(clipped(name, 80) for name in names[:most]) or "none") + more


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('ch') else 's'}"


def size_of(size: int) -> str:
    if size >= 1e9:
        return f"{size / 1e9:,.1f} GB"
    return f"{size / 1e6:,.1f} MB" if size >= 1e5 else f"{size:,} bytes"


def indexes_of(summary: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Earlier releases name one index."""
    return list(summary.get("indexes") or filter(None, [summary.get("index")]))


def note_on(name: str, entry: Mapping[str, Any]) -> str | None:
    """A check's figures in one sentence."""
    if name == "diversity" and entry.get("batches"):
        scores = [batch["self_bleu"] for batch in entry["batches"] if batch["self_bleu"] is not None]
        unjudged = sum(batch["verdict"] == "pass" and bool(batch["reason"]) for batch in entry["batches"])
        parts = [f"self-BLEU up to {max(scores):.2f}, limit {entry['max_self_bleu']}"] if scores else []
        parts += [f"{unjudged:,} of {counted(len(entry['batches']), 'batch')} not judged"] if unjudged else []
        return "; ".join(parts)
    if name == "verbatim" and entry.get("allowed_matches"):
        return f"{counted(entry['allowed_matches'], 'match')} left out as allowed text"
    return entry.get("note") or next(iter(entry.get("reasons") or ()), None)


def review_step(summary: Mapping[str, Any], run: str) -> str | None:
    waiting = summary["verdict"] != "incomplete" and summary["records"]["review"]
    return f"synthsieve review {run} -o review.csv" if waiting else None


def unmatchable_in(index: Mapping[str, Any]) -> list[str]:
    lost = index.get("unmatchable")
    if not lost or not lost["records"]:
        return []
    ids = listed(lost["ids"][:5]) + ", ..." * (lost["records"] > 5)
    return [f"nothing can be matched in {lost['records']:,} reference records: {ids}"]


def left_out_of(account: Mapping[str, Any], most: int = 8) -> list[str]:
    """Give a line for each reason why a part of a corpus or a reference was not scanned, though that blocks no pass."""
    names: dict[str, list[str]] = {}
    if "not_scanned" not in account and account.get("skipped"):
        names["side file, or left out by --exclude"] = account["skipped"]
    for entry in account.get("not_scanned") or ():
        if not entry["blocks"] and (name := entry["field"] or entry["file"]):
            names.setdefault(entry["why"], []).append(name if entry["field"] else _last_steps(name))
    return [f"{listed(list(dict.fromkeys(left_out)), most)} ({why})" for why, left_out in names.items()]


def _last_steps(path: str) -> str:
    """A file and its folder are enough to know it by, and the summary has the whole path."""
    return "/".join(path.split("/")[-3 if path.endswith("/") else -2 :])


def record_place(finding: Mapping[str, Any]) -> str | None:
    if finding["file"] is None:
        return None
    name = "" if finding["id"] is None else f" (id {clipped(finding['id'], 80)})"
    row = "" if finding["row"] is None else f" row {finding['row']}"
    where = f"{clipped(finding['file'], 120)}{row}{name}"
    return where + _span(finding["field"], finding["start"], finding["end"])


def reference_place(finding: Mapping[str, Any]) -> str | None:
    if finding["reference_id"] is None:
        return None
    span = _span(finding["reference_field"], finding["reference_start"], finding["reference_end"])
    return clipped(finding["reference_id"], 120) + span


def _span(field: str | None, start: int | None, end: int | None) -> str:
    return ("" if field is None else f", {clipped(field, 80)}") + ("" if start is None else f" {start}–{end}")
