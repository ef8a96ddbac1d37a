"""What the runner, the policy and the report know of the `drift` check."""

from collections.abc import Iterator

from synthsieve.checks.about import MOST_BARS, About, Bar, Figures, Plot, Question
from synthsieve.support.wording import number


def _plots(figures: Figures) -> Iterator[Plot]:
    yield _distances(figures)
    if figures.get("relations"):
        yield _relations(figures["relations"])
    if figures.get("target"):
        yield _target(figures["target"])
    if figures.get("generations"):
        yield _by_generation(figures, "tail_coverage", "Long tail covered")
        yield _by_generation(figures, "distinct", "Distinct content")


def _distances(figures: Figures) -> Plot:
    """Return the plot of the metrics that lie farthest from the real data."""
    limit, bars = figures.get("max_spreads") or 0, []
    farthest = sorted(figures.get("metrics", ()), key=lambda metric: -abs(metric["spreads"] or 0))[:MOST_BARS]
    for metric in farthest:
        spreads = metric["spreads"]
        bars.append(
            Bar(
                label=" ".join(filter(None, (metric["column"], metric["metric"]))),
                value=None if spreads is None else abs(spreads),
                text=number(None if spreads is None else round(spreads, 1)),
                kind="review" if metric["drifted"] else "pass",
                limit=limit,
                top=3 * limit,
            )
        )
    caption = f"In spreads between two real samples. The dashed line is the limit, {limit:g}."
    return Plot("Drift from the real data", caption, bars)


def _relations(relations: Figures) -> Plot:
    """Return the plot of the pairs of columns whose relation differs most."""
    bars = [
        Bar(" & ".join(pair["columns"]), pair["value"], number(pair["value"]), kind="review", limit=pair["expected"])
        for pair in relations["pairs"][:MOST_BARS]
    ]
    return Plot("Relations that differ", "Their strength, from 0 to 1. The dashed line is the real data's.", bars)


def _target(target: Figures) -> Plot:
    """Return the plot of the two models' scores."""
    bars = [
        Bar(label, max(target[key], 0), number(target[key]))
        for key, label in (("corpus", "trained on the corpus"), ("real", "trained on real rows"))
        if target[key] is not None
    ]
    return Plot(f"Predicting {target['column']}", f"The score is {target['metric']}, on real rows kept aside.", bars)


def _by_generation(figures: Figures, key: str, title: str) -> Plot:
    """Return the plot of one figure over the latest generations."""
    generations, trend = figures["generations"][-MOST_BARS:], figures.get("trend")
    real = trend[key]["expected"] if trend else None
    highest = max(real or 0, *(generation[key] or 0 for generation in generations))
    bars = [
        Bar(f"generation {one['generation']}", one[key], number(one[key]), limit=real, top=1.1 * highest)
        for one in generations
    ]
    caption = "A steady fall warns of model collapse."
    if trend:
        caption += " The dashed line is the real data's level."
    return Plot(f"{title}, by generation", caption, bars)


ABOUT = About(
    purpose="Distance from real data, and signs of model collapse",
    meanings={"far_out": "a number far outside the real data"},
    plots=_plots,
    questions={"far_out": Question("detail")},  # which names the column
    real_data_options=("real",),
)
