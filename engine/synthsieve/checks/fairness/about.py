"""What the runner, the policy and the report know of the `fairness` check."""

from collections.abc import Iterator

from synthsieve.checks.about import MOST_BARS, About, Bar, Figures, Plot, bar_with_interval
from synthsieve.support.wording import clipped

_MOST_ATTRIBUTES = 6  # that get a plot of their own, so that the page stays short


def _plots(figures: Figures) -> Iterator[Plot]:
    attributes = list(figures["attributes"].items())
    if not attributes:
        return
    limit, whiskers = figures["min_disparate_impact"], f"Whiskers are {figures['confidence']:.0%} intervals."
    bars = [
        bar_with_interval(name, judged, "disparate_impact", kind=judged["verdict"], limit=limit)
        for name, judged in [*attributes, *figures["intersections"].items()][:MOST_BARS]
    ]
    caption = f"The lowest group's positive rate over the highest. The dashed line is the least, {limit}. {whiskers}"
    yield Plot("Disparate impact", caption, bars)

    beside_real = [_beside_real(name, judged) for name, judged in attributes if judged.get("real")]
    yield Plot("Disparate impact beside the real data", f"The dashed line is the real data's. {whiskers}", beside_real)

    for name, attribute in attributes[:_MOST_ATTRIBUTES]:
        largest = sorted(attribute["groups"], key=lambda group: -group["records"])[:MOST_BARS]
        caption = f"The largest groups, with their records. {whiskers}"
        yield Plot(f"Positive rate by {clipped(name, 60)}", caption, [_rate_bar(group) for group in largest])


def _beside_real(name: str, attribute: Figures) -> Bar:
    kind = "review" if attribute["real"]["amplified"] else "plain"
    return bar_with_interval(name, attribute, "disparate_impact", kind, limit=attribute["real"]["disparate_impact"])


def _rate_bar(group: Figures) -> Bar:
    name = "(none)" if group["group"] is None else group["group"]
    return bar_with_interval(f"{name} ({group['records']:,})", group, "positive_rate")


ABOUT = About(purpose="Outcomes that differ between groups", plots=_plots, real_data_options=("real",))
