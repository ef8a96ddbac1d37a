"""The datasheet's sections for an auditor: who did what and when, what was searched for, decisions, and digests."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import polars as pl

from synthsieve.audit.entries import current_user, digest_of
from synthsieve.audit.verify import entries_of
from synthsieve.checks import about_check
from synthsieve.commands.filtering.markdown import table, text
from synthsieve.commands.filtering.omissions import last_step
from synthsieve.commands.filtering.scanned import Scanned
from synthsieve.commands.review.terminal import describe_rate
from synthsieve.decisions.holds import ACCEPT, REJECT
from synthsieve.report.words import beyond_checks, counted
from synthsieve.support.version import __version__

_MOST_FILES, _MOST_DECISIONS = 50, 200

Facts = Mapping[str, Any]


def who_and_when(scanned: Scanned, filtered: Facts, decisions: pl.DataFrame | None) -> list[str]:
    """Return the section that dates the scan, the decisions and the filtering, and gives the counts after each."""
    scan = next(entry for entry in entries_of(scanned.run) if entry["hash"] == scanned.summary["audit"]["head"])
    read = scanned.summary["records"]
    rows = [("Scan", _when(scan["time"]), scan["user"], scan["synthsieve_version"], _counts(read))]
    if decisions is not None:
        people = decisions.group_by("reviewer", "earlier").agg(pl.col("date").max(), pl.len())
        for reviewer, earlier, date, count in people.sort("date", "reviewer").head(_MOST_FILES).iter_rows():
            step = "Decisions on an earlier run" if earlier else "Decisions"
            rows.append((step, _when(date), reviewer, "", counted(count, "decision")))
    now = datetime.now(UTC).isoformat()
    rows.append(("Filter", _when(now), current_user(), __version__, _counts(filtered["records"])))
    cells = [(step, time, text(name), text(release), result) for step, time, name, release, result in rows]
    return [
        "## Who and when",
        table(("Step", "Time (UTC)", "By", "Release", "Result"), cells, plain=True),
        "Names are logins, or what the review file states. Decisions are dated when `filter` first applied them.",
    ]


def searched_for(summary: Facts) -> list[str]:
    """Return what each check looks for, with its result, and what no check of this run could find."""
    rows: list[Sequence[Any]] = []
    for name, entry in summary["checks"].items():
        kinds = f" ({', '.join(entry['looked_for'])})" if entry.get("looked_for") else ""
        findings = entry["findings"]
        rows.append((name, entry["verdict"], findings["reject"], findings["review"], about_check(name).purpose + kinds))
    rows += [(name, "not run", "", "", about_check(name).purpose) for name in summary.get("checks_not_run", ())]
    heads = ("Check", "Verdict on the whole input", "Findings that reject", "Findings for review", "Looks for")
    sections = [table(heads, rows)]
    if actions := summary["settings"].get("actions"):
        changes = "; ".join(f"{action} for {name}" for name, action in actions.items())
        sections.append(f"**The policy replaced the usual actions: {changes}.**")
    return [*sections, "Not searched for:", "\n".join(f"- {text(gap)}" for gap in beyond_checks(summary))]


def human_review(review: Facts | None, decisions: pl.DataFrame | None) -> list[str]:
    """Return the section on what people decided. Every rejection that they overruled is there with its reason."""
    if review is None or decisions is None:
        return ["## Human review", "No decisions were applied: all that the scan held is outside `accepted/`."]
    items, records = review["items"], review["records"]
    unstamped = f", except {records['unstamped']:,} that can hold no field" if records["unstamped"] else ""
    earlier = f" {counted(review['earlier']['items'], 'earlier decision')} applied too." * bool(
        review["earlier"]["files"]
    )
    overrules = (pl.col("action") == REJECT) & (pl.col("decision") == ACCEPT)
    sections = [
        "## Human review",
        f"Review items: {', '.join(f'{count:,} {name}' for name, count in items.items())}.{earlier} The decisions "
        f"released {records['released']:,} records into `accepted/` and rejected {records['refused']:,}. "
        f"The {records['reviewed']:,} records that they settled have `human_reviewed` set to true{unstamped}. "
        "One decision may cover a whole value, template or batch, so this does not say that each was read.",
    ]
    if len(others := decisions.filter(~overrules)):
        alike = ["check", "kind", "decision", "reviewer"]
        totals = others.group_by(alike).agg(pl.len(), pl.col("records").sum()).sort(alike)
        sections += _listed(("Check", "Kind", "Decision", "By", "Items", "Records that they hold"), totals)
    if len(overruled := decisions.filter(overrules)):
        alike = ["check", "kind", "reviewer", "reason"]
        day = pl.col("date").max().str.head(len("2000-01-01"))
        totals = overruled.group_by(alike).agg(day, pl.len(), pl.col("records").sum()).sort(alike)
        sections += [
            "### Overruled rejections",
            f"**People overruled {counted(len(overruled), 'rejection')}, "
            f"which released {counted(review['overruled']['released'], 'record')}.**",
            *_listed(("Check", "Kind", "By", "Reason", "Date", "Items", "Records that they hold"), totals),
        ]
    return [*sections, "`decisions.parquet` lists each decision.", *_spot_check(review["sample"])]


def digests(summary: Facts, filtered: Facts) -> list[str]:
    """Return the section with the digests of all that the result depends on besides the corpus, and of the result."""
    return [
        "## Audit",
        table(("Use", "Name", "SHA-256"), _digests(summary, filtered)),
        f"The scan's entry in `audit.jsonl` has the hash `{summary['audit']['head']}`. The next entry seals "
        "`accepted/`: `synthsieve audit verify` on this folder finds any file that was changed, added or removed.",
    ]


def _digests(summary: Facts, filtered: Facts) -> Iterator[tuple[str, str, str | None]]:
    review = filtered.get("review") or {"files": [], "earlier": {"files": []}}
    files = {
        "Reference": [file for index in summary["indexes"] for file in index["inputs"]],
        "Allowed text": summary["allowed"],
        "Review file": review["files"],
        "Earlier decisions": review["earlier"]["files"],
        "Accepted": filtered["sealed"]["files"],
    }
    for index in summary["indexes"]:
        yield "Index", counted(index["records"], "record"), index["sha256"]
    if summary["terms"]:  # the card may be published, and a short list could be guessed from its digest
        yield "Terms", counted(len(summary["terms"]), "list"), "in the audit log"
    yield "Settings", "as the audit log has them", digest_of(summary["settings"])
    for use, listed in files.items():
        yield from ((use, last_step(file["name"]), file["sha256"]) for file in listed[:_MOST_FILES])
        if len(listed) > _MOST_FILES:
            yield use, f"the list of all {len(listed):,}", digest_of([file["sha256"] for file in listed])


def _spot_check(sample: Facts | None) -> list[str]:
    if sample is None:
        return ["synthsieve checks no facts, and no sample was checked by a person."]
    counts = ("generator", "sampled", "wrong", "unmarked")
    rows = [
        (*(rate[key] for key in counts), describe_rate(rate), "held back" if rate["held_back"] else "within the limit")
        for rate in sample["generators"]
    ]
    return [
        f"synthsieve checks no facts. A random sample of each generator's records (seed {sample['seed']}) was drawn "
        f"for a person to mark. An unmarked record counts as wrong. The limit was {sample['max_error_rate']:.1%}.",
        table(("Generator", "Sampled", "Wrong", "Unmarked", "Error rate", "Result"), rows),
    ]


def _listed(heads: Sequence[str], rows: pl.DataFrame) -> list[str]:
    more = [f"These are the first {_MOST_DECISIONS} of {len(rows):,} rows."] if len(rows) > _MOST_DECISIONS else []
    return [table(heads, rows.head(_MOST_DECISIONS).iter_rows()), *more]


def _when(time: str) -> str:
    return f"{datetime.fromisoformat(time):%Y-%m-%d %H:%M}"


def _counts(records: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in records.items())
