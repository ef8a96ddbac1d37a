"""Results in a few lines for a terminal."""

import shlex
import textwrap
from typing import Any

_MEANINGS = {
    "pass": "nothing was found",
    "review": "nothing was rejected, but something needs a person's decision",
    "reject": "something must not enter training",
    "incomplete": "not all of the input was checked",
}


def printable(text: str) -> str:
    """Users' names and ids stay text: control characters are spelt out."""
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def _listed(names: list[str], most: int = 8) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return printable(", ".join(names[:most]) or "none") + more


def _size(size: int) -> str:
    return f"{size / 1e6:,.1f} MB" if size >= 1e5 else f"{size:,} bytes"


def _counts(counts: dict[str, int], *names: str) -> str:
    return ", ".join(f"{counts[name]:,} {name}" for name in names)


def describe_scan(summary: dict[str, Any], folder: str) -> str:
    verdict, records = summary["verdict"], summary["records"]
    lines = [
        f"Verdict: {verdict.upper()} ({_MEANINGS[verdict]})",
        f"Records: {records['read']:,} read: {_counts(records, 'accepted', 'review', 'rejected', 'unreadable')}",
        f"Text:    {_size(summary['text_bytes'])} in {summary['seconds']['total']:.1f} s",
        f"Fields:  {_listed(summary['fields'])}",
    ]
    if summary["skipped"]:
        lines.append(f"Skipped: {_listed(summary['skipped'], 3)}")
    for name, entry in summary["checks"].items():
        lines.append(f"  {name:<11} {entry['verdict']:<7} findings: {_counts(entry['findings'], 'reject', 'review')}")
    lines += [f"  {name:<11} not run" for name in summary["checks_not_run"]]
    lines.append(f"Results: {printable(folder)} (summary.json, findings.parquet)")
    if verdict != "incomplete":
        lines.append(f"Next:    synthsieve filter {printable(shlex.quote(folder))} -o DIR")
    return "\n".join(lines)


def describe_finding(finding: dict[str, Any], record: str | None, reference: str | None) -> str:
    """With the two texts, where the finding names any."""
    score = "" if finding["score"] is None else f", score {finding['score']:.2f}"
    parts = {
        finding["id"]: record and record[finding["start"] : finding["end"]],
        finding["reference_id"]: reference and reference[finding["reference_start"] : finding["reference_end"]],
        "why": finding["detail"],
    }
    lines = [f"{finding['action'].upper()}: {finding['kind']} ({finding['check']} check{score})"]
    for label, text in parts.items():
        if text:
            lines += textwrap.wrap(
                printable(text), 100, initial_indent=f"  {printable(label):<15}", subsequent_indent=" " * 17
            )
    return "\n".join(lines)


def describe_index(manifest: dict[str, Any], folder: str) -> str:
    return "\n".join(
        [
            f"Indexed: {_counts(manifest, 'records', 'texts')}, {_size(manifest['text_bytes'])}",
            f"Fields:  {_listed(manifest['fields'])}",
            f"Checks:  {', '.join(manifest['parts'])}",
            f"Size:    {_size(manifest['bytes'])}, private to you: it holds the reference's text",
            f"Next:    synthsieve scan CORPUS --index {printable(shlex.quote(folder))} -o RUN",
        ]
    )


def describe_diversity(summary: dict[str, Any], folder: str) -> str:
    mean = summary["reason"] or f"{summary['self_bleu']:.4f}, the mean over the records"
    return "\n".join(
        [
            f"Self-BLEU: {mean}",
            f"Records:   {_counts(summary['records'], 'read', 'scored', 'unreadable')}",
            f"Batches:   {summary['batches']:,}",
            f"Results:   {printable(folder)} (scores.parquet, summary.json)",
        ]
    )
