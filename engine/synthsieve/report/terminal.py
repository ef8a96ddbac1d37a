"""Results in a few lines for a terminal."""

import shlex
from typing import Any

_MEANINGS = {
    "pass": "everything was read, and nothing was found",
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


def describe_scan(summary: dict[str, Any], folder: str) -> str:
    records = summary["records"]
    counts = ", ".join(f"{records[name]:,} {name}" for name in ("accepted", "review", "rejected", "unreadable"))
    lines = [
        f"Verdict: {summary['verdict'].upper()} ({_MEANINGS[summary['verdict']]})",
        f"Records: {records['read']:,} read: {counts}",
        f"Text:    {_size(summary['text_bytes'])} in {summary['seconds']['total']:.1f} s; fields: {_listed(summary['fields'])}",
    ]
    for name, entry in summary["checks"].items():
        found = entry["findings"]
        lines.append(
            f"  {name:<11} {entry['verdict']:<7} findings: {found['reject']:,} reject, {found['review']:,} review"
        )
    lines += [f"  {name:<11} not run" for name in summary["checks_not_run"]]
    lines.append(f"Results: {printable(folder)} (summary.json, findings.parquet)")
    return "\n".join(lines)


def describe_index(manifest: dict[str, Any], folder: str) -> str:
    return "\n".join(
        [
            f"Indexed {manifest['texts']:,} texts ({_size(manifest['text_bytes'])}) of {manifest['records']:,} records",
            f"Fields:  {_listed(manifest['fields'])}",
            f"Checks:  {', '.join(manifest['parts'])}",
            f"Size:    {_size(sum(manifest['files'].values()))}; it holds the reference's text, so only you may read it",
            f"Next:    synthsieve scan CORPUS --index {printable(shlex.quote(folder))} -o RUN",
        ]
    )


def describe_diversity(summary: dict[str, Any], folder: str) -> str:
    records = summary["records"]
    mean = summary["reason"] or f"{summary['self_bleu']:.4f}, the mean of {records['scored']:,} records"
    return "\n".join(
        [
            f"Self-BLEU: {mean}",
            f"Records:   {records['read']:,} read, {records['unreadable']:,} unreadable; batches: {summary['batches']:,}",
            f"Results:   {printable(folder)} (scores.parquet, summary.json)",
        ]
    )
