"""Plots as inline SVG. Places are percentages and labels are HTML, so both stay legible at any width."""

from collections.abc import Sequence

from markupsafe import Markup

from synthsieve.checks.about import Bar
from synthsieve.report.markup import Content, tag
from synthsieve.report.words import clipped

_HEIGHT = 90  # of a histogram, in pixels
_LEAST_WIDTH = 0.006  # as a share of the whole bar


def bars(title: str, caption: Content, rows: Sequence[Bar]) -> Markup:
    """Return a figure with one horizontal bar on each line."""
    lines = ((tag("span", clipped(bar.label, 60)), _bar(bar), tag("span", bar.text, kind="number")) for bar in rows)
    return _figure(title, caption, tag("div", lines, kind="bars"))


def shares(counts: dict[str, int]) -> Markup:
    """Return one bar with a colour for each count. Any count above zero is wide enough to see."""
    total = sum(counts.values())
    widths = {name: max(count / total, _LEAST_WIDTH) for name, count in counts.items() if count}
    parts, at, whole = [], 0.0, sum(widths.values())
    for name, width in widths.items():
        parts.append(tag("rect", x=_percent(at / whole), width=_percent(width / whole), height=12, kind=name))
        at += width
    return tag("svg", parts, height=12, aria_hidden="true")


def histogram(title: str, caption: Content, counts: Sequence[int], low: float, high: float, kind: str) -> Markup:
    """Return a figure of the counts in equal bins from `low` to `high`. `kind` gives the colour."""
    step, parts = (high - low) / len(counts), []
    for at, count in enumerate(counts):
        if count:
            height = max(round(_HEIGHT * count / max(counts)), 2)
            hint = tag("title", f"{low + at * step:.3g} to {low + (at + 1) * step:.3g}: {count:,}")
            place = {"x": _percent(at / len(counts)), "width": _percent(0.9 / len(counts))}
            parts.append(tag("rect", hint, **place, y=_HEIGHT - height, height=height, kind=kind))
    plot = tag("svg", parts, height=_HEIGHT, role="img", aria_label=title)
    axis = tag("div", (tag("span", f"{value:.3g}") for value in (low, (low + high) / 2, high)), kind="axis")
    return _figure(title, (caption, f" The tallest bar is {max(counts):,}."), (plot, axis))


def _figure(title: str, caption: Content, plot: Content) -> Markup:
    return tag("figure", tag("figcaption", tag("b", title), tag("span", caption, kind="aside")), plot)


def _bar(bar: Bar) -> Markup:
    def at(value: float) -> str:
        return _percent(value / bar.top if bar.top else 0)

    parts = [tag("rect", y=3, width="100%", height=12, kind="track")]
    if bar.value is not None:
        parts.append(tag("rect", y=3, width=at(bar.value), height=12, kind=bar.kind))
    if bar.span:
        low, high = map(at, bar.span)
        parts.append(tag("line", x1=low, x2=high, y1=9, y2=9, kind="span"))
        parts += [tag("line", x1=end, x2=end, y1=5, y2=13, kind="span") for end in (low, high)]
    if bar.limit is not None:
        parts.append(tag("line", x1=at(bar.limit), x2=at(bar.limit), y1=-3, y2=21, kind="limit"))
    return tag("svg", parts, height=18, aria_hidden="true")


def _percent(share: float) -> str:
    return f"{100 * min(max(share, 0), 1):.2f}%"
