"""The results of `usage` in a few lines for a terminal."""

from typing import Any

from synthsieve.report.terminal import printable

_MOST_SHOWN = 10
_NAME_WIDTH = 72


def describe_usage(summary: dict[str, Any], folder: str) -> str:
    records, clients = summary["records"], summary["clients"]
    lines = [
        f"Verdict:  {summary['verdict'].upper()}",
        f"Requests: {records['read']:,} read, {records['unreadable']:,} unreadable",
        f"Clients:  {clients['pass']:,} pass, {clients['review']:,} review, {clients['reject']:,} blocked",
    ]
    for row in summary["flagged"][:_MOST_SHOWN]:
        lines += [f"  {row['verdict']:<7}{printable(row['client'])[:_NAME_WIDTH]}: {row['reason']}"]
        lines += [f"         {part}" for part in _figures(row)]
    if not summary["has_text"]:
        lines.append("Note:     only rates were measured; if the log has text, name it with --column prompt=FIELD")
    if summary["blocked_not_in_log"]:
        lines.append(f"Note:     {summary['blocked_not_in_log']:,} blocked clients are not in the log; check the names")
    if clients["review"] and summary["has_text"]:
        lines.append("Next:     a busy honest application scores high too; authorise each client, or --block it")
    lines.append(f"Results:  {printable(folder)} (sessions.parquet, blocklist.json, summary.json)")
    return "\n".join(lines)


def _figures(row: dict[str, Any]) -> list[str]:
    daily = row["distinct_prompts_per_day"]
    counts = f"{row['requests']:,} requests, {row['requests_per_minute']:,.1f} a minute"
    counts += "" if daily is None else f", {daily:,} distinct prompts in a day"
    if row["score"] is None:
        return [counts]
    terms = "{unique_term:.2f} unique prompts + {repetition_term:.2f} repetitive outputs + {rate_term:.2f} rate"
    return [("score {score:.2f} ({score_low:.2f} to {score_high:.2f}) = " + terms).format_map(row), counts]
