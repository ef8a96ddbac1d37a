"""Results in a few lines for a terminal."""

import shlex
import textwrap
from collections.abc import Mapping
from typing import Any

from synthsieve.checks import DEFAULT_CHECKS
from synthsieve.report.words import (
    MEANINGS,
    clipped,
    indexes_of,
    left_out_of,
    listed,
    note_on,
    review_step,
    size_of,
    unmatchable_in,
)
from synthsieve.report.words import printable as printable

_WIDTH = 100


def _counts(counts: dict[str, int], *names: str) -> str:
    return ", ".join(f"{counts[name]:,} {name}" for name in names)


def _fitted(line: str) -> str:
    line = printable(line)
    while len(line) > _WIDTH and line.rfind("; ") > _WIDTH // 2:  # better to lose a whole clause than half
        line = line.rpartition("; ")[0]
    return line if len(line) <= _WIDTH else line[: _WIDTH - 1] + "…"


def _wrapped(label: str, text: str, indent: int) -> list[str]:
    first, others = label.ljust(indent), " " * indent
    return textwrap.wrap(text, _WIDTH, initial_indent=first, subsequent_indent=others, break_on_hyphens=False)


def _names(names: list[str]) -> str:
    """As many as fit a line."""
    names = [clipped(name, 40) for name in names]
    return next(text for most in range(12, 0, -1) if len(text := listed(names, most)) <= _WIDTH - 9 or most == 1)


def _describe_check(name: str, entry: Mapping[str, Any]) -> str:
    found = ", ".join(f"{count:,} to {action}" for action, count in sorted(entry["findings"].items()) if count)
    parts = (f"findings: {found}" if found else None, note_on(name, entry))
    return f"  {name:<11} {entry['verdict']:<7} {'; '.join(filter(None, parts))}".rstrip()


def describe_verdict(summary: Mapping[str, Any]) -> list[str]:
    verdict, records = summary["verdict"], summary["records"]
    return [
        f"Verdict: {verdict.upper()} ({MEANINGS[verdict]})",
        f"Records: {records['read']:,} read: {_counts(records, 'accepted', 'review', 'rejected', 'unreadable')}",
    ]


def describe_scan(summary: Mapping[str, Any], folder: str) -> str:
    """One screen, however many checks ran."""
    lines = [
        *describe_verdict(summary),
        f"Text:    {size_of(summary['text_bytes'])} in {summary['seconds']['total']:.1f} s",
        f"Fields:  {_names(summary['fields'])}",
        *[f"Warning: {gap}" for index in indexes_of(summary) for gap in unmatchable_in(index)][:1],
        *(f"Skipped: {line}" for line in left_out_of(summary, 2)),
        *(f"Skipped in the reference: {line}" for index in indexes_of(summary) for line in left_out_of(index, 2)),
        *(_describe_check(name, entry) for name, entry in summary["checks"].items()),
    ]
    lines = [*map(_fitted, lines)]
    lines += _wrapped("  not run:", ", ".join(summary["checks_not_run"]), 14)
    run = printable(shlex.quote(folder))
    steps = [f"synthsieve show {run}"] if any(any(of["findings"].values()) for of in summary["checks"].values()) else []
    if summary["verdict"] == "incomplete":
        steps.insert(0, "mend or exclude what the errors name, and scan again with --overwrite")
    elif review := review_step(summary, run):
        steps += [review, f"synthsieve filter {run} -o DIR --decisions review.csv"]
    else:
        steps.append(f"synthsieve filter {run} -o DIR")
    lines.append(f"Report:  {printable(folder.rstrip('/'))}/report.html")
    return "\n".join([*lines, *(f"{'Then:' if at else 'Next:':<9}{step}" for at, step in enumerate(steps))])


def _describe_roles(roles: dict[str, str]) -> list[str]:
    named = {role: [name for name in roles if roles[name] == role] for role in sorted({*roles.values()})}
    lines = [f"{role}: {listed(names, 40)}" for role, names in named.items()]
    if "category" in named:
        lines.append("A category's value alone is no leak. To change a role: --reference-field NAME=ROLE")
    return [part for number, line in enumerate(lines) for part in _wrapped("" if number else "Fields:", line, 9)]


def _describe_values(part: dict[str, Any] | None) -> list[str]:
    if not part:
        return []
    table = f"; rows are compared in {len(part['columns']):,} columns" if part["columns"] else ""
    return [f"Values:  {part['values']:,} to be found exactly{table}"]


def describe_index(manifest: dict[str, Any], folder: str) -> str:
    """Give what `index` prints. `manifest` has its `unmatchable` records at the top, as a summary's `indexes` do."""
    absent = {"verbatim", "paraphrase"} - manifest["parts"].keys()
    checks = f" --checks {','.join(name for name in DEFAULT_CHECKS if name not in absent)}" if absent else ""
    return "\n".join(
        [
            *(f"Skipped: {line}" for line in left_out_of(manifest)),
            f"Indexed: {_counts(manifest, 'records', 'texts')}, {size_of(manifest['text_bytes'])}",
            *_describe_roles(manifest["roles"]),
            *_describe_values(manifest["parts"].get("verbatim")),
            *(f"Warning: {gap}" for gap in unmatchable_in(manifest)),
            f"Checks:  {', '.join(manifest['parts'])}",
            f"Size:    {size_of(manifest['bytes'])}, private to you: it holds the reference's text",
            f"Next:    synthsieve scan CORPUS --index {printable(shlex.quote(folder))}{checks} -o RUN",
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


def describe_selftest(figures: Mapping[str, Any]) -> str:
    def line(name: str, of: Mapping[str, Any]) -> str:
        low, high = of["interval"]
        return f"{name:<16}{of['planted']:>8,}{of['found']:>8,}{of['recall']:>9.1%}   {low:.1%} to {high:.1%}"

    host = "your text" if figures["own_text"] else "its own words, shuffled (name a CORPUS to use your text)"
    lines = [f"Planted edited passages of the reference in {host}.", f"Checks: {', '.join(figures['checks'])}", ""]
    for title, key in (("Edit", "by_edit"), ("Length in bytes", "by_length")):
        lines.append(f"{title:<16}{'Planted':>8}{'Found':>8}{'Recall':>9}   95% interval")
        lines += [*(line(f"  {name}", of) for name, of in figures[key].items()), ""]
    lines.append(line("All", figures))
    if reviewed := figures["found"] - figures["rejected"]:
        lines.append(f"Of those found, {reviewed:,} would go to review and the rest be rejected.")
    if figures["left_out"]:
        lines.append(f"{figures['left_out']:,} more are left out: their surroundings are flagged by themselves.")
    if figures["verdict"] != "pass":
        lines.append(f"Recall is under {figures['min_recall']:.1%}: a pass says little about this reference.")
    return "\n".join(lines)
