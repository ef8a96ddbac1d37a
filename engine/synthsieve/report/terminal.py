"""Results in a few lines for a terminal."""

import shlex
import textwrap
from collections.abc import Mapping
from typing import Any

from synthsieve.checks import DEFAULT_CHECKS, about_check
from synthsieve.report.findable import findable
from synthsieve.report.words import (
    MEANINGS,
    clipped,
    describe_exposure,
    earlier_decisions,
    exposed_files,
    left_out_of,
    listed,
    note_on,
    review_step,
    size_of,
    unmatchable_in,
)
from synthsieve.report.words import printable as printable

_WIDTH = 100
_MOST_EXPOSED = 4  # lines


def _counts(counts: dict[str, int], *names: str) -> str:
    return ", ".join(f"{counts[name]:,} {name}" for name in names)


def _fitted(line: str) -> str:
    """Return the line, cut to the width of the screen."""
    line = printable(line)
    while len(line) > _WIDTH and line.rfind("; ") > _WIDTH // 2:  # better to lose a whole clause than half
        line = line.rpartition("; ")[0]
    return line if len(line) <= _WIDTH else line[: _WIDTH - 1] + "…"


def _wrapped(label: str, text: str, indent: int) -> list[str]:
    first, others = label.ljust(indent), " " * indent
    return textwrap.wrap(text, _WIDTH, initial_indent=first, subsequent_indent=others, break_on_hyphens=False)


def _names(names: list[str]) -> str:
    """Return as many of the names as fit a line."""
    names = [clipped(name, 40) for name in names]
    room = _WIDTH - len("Fields:  ")
    for most in range(12, 1, -1):
        if len(text := listed(names, most)) <= room:
            return text
    return listed(names, 1)


def _describe_check(name: str, entry: Mapping[str, Any]) -> str:
    found = ", ".join(f"{count:,} to {action}" for action, count in sorted(entry["findings"].items()) if count)
    parts = (f"findings: {found}" if found else None, note_on(name, entry))
    return f"  {name:<11} {entry['verdict']:<7} {'; '.join(filter(None, parts))}".rstrip()


def _describe_exposure(summary: Mapping[str, Any]) -> list[str]:
    """Return a line for each of the most exposed reference files, and one for all the others."""
    files = exposed_files(summary)
    listed_apart = files if len(files) <= _MOST_EXPOSED else files[: _MOST_EXPOSED - 1]
    lines = [
        f"{describe_exposure([file])} of {(file['file'] or 'the reference').rpartition('/')[2]}"
        for file in listed_apart
    ]
    if others := files[len(listed_apart) :]:
        lines.append(f"{describe_exposure(others)} of {len(others):,} other files")
    return [f"{'' if number else 'Matched:':<9}{line}" for number, line in enumerate(lines)]


def describe_verdict(summary: Mapping[str, Any]) -> list[str]:
    verdict, records = summary["verdict"], summary["records"]
    return [
        f"Verdict: {verdict.upper()} ({MEANINGS[verdict]})",
        f"Records: {records['read']:,} read: {_counts(records, 'accepted', 'review', 'rejected', 'unreadable')}",
    ]


def describe_scan(summary: Mapping[str, Any], folder: str) -> str:
    """Return what `scan` prints. It fits one screen, however many checks ran."""
    lines = [
        *describe_verdict(summary),
        f"Text:    {size_of(summary['text_bytes'])} in {summary['seconds']['total']:.1f} s",
        f"Fields:  {_names(summary['fields'])}",
        *[f"Warning: {gap}" for index in summary["indexes"] for gap in unmatchable_in(index)][:1],
        *(f"Skipped: {line}" for line in left_out_of(summary, 2)),
        *(f"Skipped in the reference: {line}" for index in summary["indexes"] for line in left_out_of(index, 2)),
        *([earlier_decisions(summary)] if summary.get("decisions") else []),
        *(_describe_check(name, entry) for name, entry in summary["checks"].items()),
    ]
    lines = [*map(_fitted, lines)]
    lines += _wrapped("  not run:", ", ".join(summary["checks_not_run"]), 14)
    lines += map(_fitted, _describe_exposure(summary))
    lines.append(f"Report:  {printable(folder.rstrip('/'))}/report.html")
    first, *later = _next_steps(summary, printable(shlex.quote(folder)))
    return "\n".join([*lines, f"Next:    {first}", *(f"Then:    {step}" for step in later)])


def _next_steps(summary: Mapping[str, Any], run: str) -> list[str]:
    """Return what to do after a scan, in order. There is at least one step."""
    has_findings = any(count for entry in summary["checks"].values() for count in entry["findings"].values())
    show = [f"synthsieve show {run}"] if has_findings else []
    if summary["verdict"] == "incomplete":
        return ["mend or exclude what the errors name, and scan again with --overwrite", *show]
    if review := review_step(summary, run):
        return [*show, review, f"synthsieve filter {run} -o DIR --decisions review.csv"]
    return [*show, f"synthsieve filter {run} -o DIR"]


def _describe_roles(roles: dict[str, str]) -> list[str]:
    named = {role: [name for name in roles if roles[name] == role] for role in sorted({*roles.values()})}
    lines = [f"{role}: {listed(names, 40)}" for role, names in named.items()]
    lines.append("To change a role: --reference-field NAME=ROLE")
    return [part for number, line in enumerate(lines) for part in _wrapped("" if number else "Fields:", line, 9)]


def _describe_findable(kinds: dict[str, str]) -> list[str]:
    lines: list[str] = []
    for fields, alone, in_company in findable(kinds):
        lines += _wrapped("" if lines else "Found:", listed(fields, 40), 9)
        lines += [f"{'':11}alone: {alone}", f"{'':11}in company: {in_company}"]
    return lines


def describe_index(manifest: dict[str, Any], folder: str) -> str:
    """Return what `index` prints. `manifest` has its `unmatchable` records at the top, as a summary's `indexes` do."""
    built = manifest["parts"]
    usable = [name for name in DEFAULT_CHECKS if name in built or not about_check(name).needs_index]
    checks = f" --checks {','.join(usable)}" if len(usable) < len(DEFAULT_CHECKS) else ""
    return "\n".join(
        [
            *(f"Skipped: {line}" for line in left_out_of(manifest)),
            f"Indexed: {_counts(manifest, 'records', 'texts')}, {size_of(manifest['text_bytes'])}",
            *_describe_roles(manifest["roles"]),
            *_describe_findable(manifest["kinds"]),
            *(line for name, facts in built.items() for line in about_check(name).index_lines(facts)),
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
    lines = [
        f"Planted edited and disguised passages of the reference in {host}.",
        f"Checks: {', '.join(figures['checks'])}",
        "",
    ]
    for title, key in (("Edit", "by_edit"), ("Disguise", "by_disguise"), ("Length in bytes", "by_length")):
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
