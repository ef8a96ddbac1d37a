"""What the runner, the policy and the report know of the `diversity` check."""

from collections.abc import Iterator, Mapping
from typing import Any

from synthsieve.checks.about import MOST_BARS, About, Bar, Figures, Plot, Question, Quotation, gravity
from synthsieve.support.wording import counted, number

FEWEST_TEXTS = 10  # fewer may be alike by accident, and are never judged
_MOST_NAMED = 5  # files, in a finding


def describe(entry: Figures) -> str:
    """Return the `detail` of the finding about an entry of `batches`."""
    return f"batch {entry['batch']!r}{_where(entry)}: {entry['reason']}"


def _where(entry: Figures) -> str:
    """Return which files an entry is about, if it is only a part of its group."""
    inputs = entry.get("inputs")
    if not inputs:
        return "" if inputs is None else f" in its files of under {FEWEST_TEXTS} records"
    named = ", ".join(map(str, inputs[:_MOST_NAMED]))
    more = f" and {len(inputs) - _MOST_NAMED:,} more" if len(inputs) > _MOST_NAMED else ""
    return f" in input{'s' if len(inputs) > 1 else ''} {named}{more}"


def _quotations(finding: Mapping[str, Any], figures: Figures) -> Iterator[Quotation]:
    for entry in figures["batches"] if finding["row"] is None else ():
        if "examples" in entry and describe(entry) == finding["detail"]:
            for phrase in entry["phrases"]:
                span, side = (phrase["start"], phrase["end"]), phrase["of_input"]
                yield Quotation(f"In {phrase['share']:.0%} of the texts", phrase["input"], phrase["row"], span, side)
            yield from (Quotation("Example", record["input"], record["row"]) for record in entry["examples"])
            return


def _was_judged(group: Figures) -> bool:
    """Return False for a group that passed with a reason: the reason says why it was not judged."""
    return group["verdict"] != "pass" or not group["reason"]


def _note(figures: Figures) -> str:
    groups, clauses = figures.get("batches", ()), []
    if scores := [group["self_bleu"] for group in groups if group["self_bleu"] is not None]:
        clauses.append(f"self-BLEU up to {max(scores):.2f}, limit {figures['max_self_bleu']}")
    if unjudged := sum(not _was_judged(group) for group in groups):
        clauses.append(f"{unjudged:,} of {counted(len(groups), 'batch')} not judged")
    return "; ".join(clauses)


def _plots(figures: Figures) -> Iterator[Plot]:
    groups, limit = figures["batches"], figures["max_self_bleu"]
    worst = sorted(groups, key=lambda group: (gravity(group), -(group["self_bleu"] or 0)))[:MOST_BARS]
    caption = f"Higher is more alike. The dashed line is the limit, {limit}."
    if len(worst) < len(groups):
        caption += f" These are the worst {len(worst)} of {len(groups):,}."
    yield Plot("Self-BLEU per batch", caption, [_bar(group, limit) for group in worst])


def _bar(group: Figures, limit: float) -> Bar:
    label, score = group["batch"] + _where(group), group["self_bleu"]
    if _was_judged(group):
        return Bar(label, score, number(score), kind=group["verdict"], limit=limit)
    return Bar(label, score, f"{number(score)}, not judged", limit=limit)


ABOUT = About(
    purpose="Batches that say the same thing again and again",
    meanings={"thinned": "much the same text as others of their batch"},
    questions={"thinned": Question(pooled=True)},
    quotations=_quotations,
    note=_note,
    plots=_plots,
    overridden_by=("batch_field",),
)
