"""What the runner, the policy and the report know of the `diversity` check."""

from collections.abc import Iterator

from synthsieve.checks.about import MOST_BARS, About, Bar, Figures, Plot, gravity
from synthsieve.support.wording import counted, number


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
    score = group["self_bleu"]
    if _was_judged(group):
        return Bar(group["batch"], score, number(score), kind=group["verdict"], limit=limit)
    return Bar(group["batch"], score, f"{number(score)}, not judged", limit=limit)


ABOUT = About(
    purpose="Batches that say the same thing again and again",
    note=_note,
    plots=_plots,
    overridden_by=("batch_field",),
)
