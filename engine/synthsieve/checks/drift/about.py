"""What the runner, the policy and the report know of the `drift` check."""

from collections.abc import Iterator

from synthsieve.checks.about import MOST_BARS, About, Bar, Figures, Plot
from synthsieve.support.wording import number


def _plots(figures: Figures) -> Iterator[Plot]:
    yield _distances(figures)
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
    plots=_plots,
    real_data_options=("real",),
)
