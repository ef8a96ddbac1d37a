"""Each check's figures: any JSON as tables, and the plots that checks declare."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import polars as pl
from markupsafe import Markup

from synthsieve.checks import about_check
from synthsieve.checks.about import Bar, gravity
from synthsieve.report.markup import Content, badge, facts, rest, table, tag
from synthsieve.report.overview import KIND, MOST_ROWS
from synthsieve.report.plots import bars, histogram
from synthsieve.results.findings import VERDICTS
from synthsieve.support.wording import clipped, number

# These keep the page small and readable, whatever a check puts into its figures.
_MOST_KEYS, _MOST_COLUMNS, _MOST_HISTOGRAMS = 40, 20, 6
_ROOM_IN_A_CELL = 8  # values
_BINS = 20


def tabulated(value: Any, room: int = 1000) -> Content:
    """Return any JSON value as markup. `room` is roughly how many values may still be shown."""
    if isinstance(value, Mapping) and value:
        return _as_facts(value, room)
    if isinstance(value, list) and value:
        return _as_table(value, room) if all(isinstance(row, Mapping) for row in value) else _as_list(value, room)
    return _scalar(value)


def _as_facts(value: Mapping[str, Any], room: int) -> Content:
    keys = list(value)[: max(min(_MOST_KEYS, room), 1)]
    nested = sum(isinstance(value[key], Mapping | list) for key in keys)
    pairs = [(_label(key), tabulated(value[key], room // max(nested, 1))) for key in keys]
    return facts(pairs), rest(len(keys), len(value), "summary.json")


def _as_table(objects: list[Mapping[str, Any]], room: int) -> Content:
    """Return a table with a row for each object, those with the gravest verdicts first."""
    heads = list(dict.fromkeys(key for row in objects[:MOST_ROWS] for key in row))[:_MOST_COLUMNS]
    rows_with_room = room // max(len(heads), 1)
    worst = sorted(objects, key=gravity)[: max(min(MOST_ROWS, rows_with_room), 1)]
    numbers = [at for at, key in enumerate(heads) if any(isinstance(row.get(key), float) for row in worst)]
    rows = [[tabulated(row.get(key), _ROOM_IN_A_CELL) for key in heads] for row in worst]
    return table([*map(_label, heads)], rows, numbers), rest(len(rows), len(objects), "summary.json")


def _as_list(values: list[Any], room: int) -> Content:
    shown = values[: max(min(MOST_ROWS, room), 2)]
    items = [(", " if at else "", tabulated(item, room // len(shown))) for at, item in enumerate(shown)]
    more = f" and {len(values) - len(shown):,} more" if len(values) > len(shown) else None
    return items, more


def _scalar(value: Any) -> Content:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return number(value)
    if isinstance(value, str) and value:
        return badge(value) if value in VERDICTS else clipped(value, 300)
    return value if isinstance(value, int) else "–"


def _label(key: object) -> str:
    return clipped(str(key), 80)


def plot_checks(checks: Mapping[str, Mapping[str, Any]]) -> Iterator[Markup]:
    """Yield the plots that each check makes of its own figures. `checks` is the summary's."""
    for name, figures in checks.items():
        for plot in about_check(name).plots(figures):
            if plot.bars:
                yield bars(plot.title, plot.caption, plot.bars)


def plot_scores(scores: pl.DataFrame) -> Iterator[Markup]:
    """Yield a histogram for each kind of finding whose scores differ."""
    varied = scores.filter(pl.len().over(KIND) > 1).sort(KIND).partition_by(KIND, as_dict=True)
    for (check, kind, action), rows in [*varied.items()][:_MOST_HISTOGRAMS]:
        values = rows["score"].to_numpy()
        low = min(math.floor(values.min() * 20) / 20, 0.9)  # a multiple of 0.05
        high = max(float(values.max()), 1.0)
        nudged = values + 1e-9 * (values < high)  # so that a rounded score on a bin's edge falls into the upper bin
        counts, _ = np.histogram(nudged, _BINS, (low, high), weights=rows["len"].to_numpy())
        yield histogram(f"Scores: {kind} ({check})", "Findings by score.", counts.tolist(), low, high, action)


def plot_times(seconds: Mapping[str, Any]) -> Markup:
    """Return the plots of the summary's `seconds`."""

    def plot(title: str, caption: str, times: Mapping[str, Any]) -> Markup | None:
        times = {stage: time for stage, time in times.items() if isinstance(time, float | int) and stage != "total"}
        rows = [Bar(stage, time, f"{time:,.2f} s", top=max(times.values())) for stage, time in times.items()]
        return bars(title, caption, rows) if rows else None

    wall = plot("Wall time", f"{seconds['total']:,.1f} s in all.", seconds)
    return tag("div", wall, plot("Work by stage", "Summed over the threads.", seconds["stages"]), kind="plots")
