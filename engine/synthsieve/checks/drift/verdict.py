"""From the samples to figures and findings."""

from typing import Any

import numpy as np
import polars as pl

from synthsieve.checks.base import Conclusion
from synthsieve.checks.drift.measures import EITHER, Measures
from synthsieve.checks.drift.options import DriftOptions
from synthsieve.checks.drift.relations import relations
from synthsieve.checks.drift.samples import measures_of
from synthsieve.checks.drift.spread import Comparison, compare, slopes
from synthsieve.checks.real import LEAST_RECORDS
from synthsieve.checks.tables import Cells, Columns
from synthsieve.index.table import column_name
from synthsieve.metrics.intervals import z_score
from synthsieve_kernels.texts import Ints

WHOLE = 0  # the group of every record

_FALSE_ALARMS = 0.005  # of all the metrics together, and again of all the relations
_MOST_RELATIONS = 50  # that are listed; a shuffled wide table has thousands that differ
_FINDINGS = pl.Schema({"kind": pl.String, "field": pl.String, "score": pl.Float64, "detail": pl.String})
_Finding = tuple[str, str | None, float | None, str]


def conclude(
    real: pl.DataFrame,
    real_records: int,
    sample: pl.DataFrame,
    generations: pl.DataFrame,
    counts: pl.DataFrame,
    table: Columns,
    options: DriftOptions,
) -> Conclusion:
    records = int(counts["records"].sum())
    figures: dict[str, Any] = {
        "kind": "table" if table.names else "text",
        "records": records,
        "sampled": len(sample),
        "real_records": real_records,
        "real_sampled": len(real),
        "compared": 0,
        "max_spreads": options.max_spreads,
        "drifted": [],
        "metrics": [],
        "relations": None,
        "target": None,
        "generations": [],
        "trend": None,
    }
    if len(sample) < LEAST_RECORDS:
        note = f"not judged: {LEAST_RECORDS} records are needed, and the corpus has {records}"
        return _conclusion({"note": note, **figures}, [("too_few", None, None, note)])

    rows = pl.concat((real, sample, generations.drop("group")))
    measures = measures_of(rows, len(real), table, options.model)
    real_rows, corpus_rows, numbered = np.split(np.arange(len(rows)), (len(real), len(real) + len(sample)))
    comparison = compare(measures, real_rows, [corpus_rows])
    limit = options.max_spreads or round(z_score(1 - _FALSE_ALARMS, len(measures.metrics)), 2)
    metrics = _metrics(measures, comparison, limit)
    drifted = sorted((metric for metric in metrics if metric["drifted"]), key=lambda metric: -abs(metric["spreads"]))
    findings: list[_Finding] = [("drift", m["column"], abs(m["spreads"]), _detail(m)) for m in drifted]
    names = list(dict.fromkeys(metric["column"] or metric["metric"] for metric in drifted))
    figures.update(compared=comparison.size, max_spreads=limit, drifted=names, metrics=metrics)

    group = generations["group"].to_numpy()
    sizes = dict(counts.filter(pl.col("generation") >= 0).sort("generation").iter_rows())
    figures["generations"], figures["trend"] = _trend(
        measures, real_rows, {number: numbered[group == number] for number in sizes}, sizes, limit
    )
    if figures["trend"] and figures["trend"]["collapse"]:
        findings.append(_collapse(figures["generations"], figures["trend"], measures, limit))
    note = f"{len(drifted)} of {len(metrics)} measures differ from the real data"
    if table.names:
        real_cells, cells = real["cells"].to_numpy(), sample["cells"].to_numpy()
        figures["relations"] = related = _relations(real_cells, cells, table, options.max_spreads)
        findings += [("relation", None, pair["spreads"], _relation_detail(pair)) for pair in related["pairs"]]
        note += f", and {related['drifted']:,} of {related['compared']:,} relations"
        if options.target:
            figures["target"] = _target(real_cells, cells, table, options.target)
    if len(sample) < records or len(real) < real_records:
        note += f", in samples of {len(sample):,} records and {len(real):,} real ones"
    if figures["target"] and not figures["target"]["reason"]:
        note += "; {metric} for {column!r} is {corpus:.3f}, and {real:.3f} from real rows".format(**figures["target"])
    return _conclusion({"note": note, **figures}, findings)


def _metrics(measures: Measures, comparison: Comparison, limit: float) -> list[dict[str, Any]]:
    numbers = np.column_stack((comparison.values[0], comparison.expected, comparison.spread, comparison.spreads[0]))
    return [
        {
            **{"metric": metric.name, "column": metric.column},
            **{"value": value, "expected": expected, "spread": spread, "spreads": spreads},
            "drifted": (abs(spreads) if metric.drifts == EITHER else metric.drifts * spreads) > limit,
        }
        for metric, (value, expected, spread, spreads) in zip(measures.metrics, numbers.tolist(), strict=True)
    ]


def _detail(metric: dict[str, Any]) -> str:
    name = metric["metric"] + (f" of column {metric['column']!r}" if metric["column"] else "")
    return (
        f"{name} is {metric['value']:.3g}, where a real sample gives {metric['expected']:.3g};"
        f" that is {abs(metric['spreads']):.1f} times the spread between two real samples"
    )


def _relations(real: Cells, corpus: Cells, table: Columns, max_spreads: float | None) -> dict[str, Any]:
    """Return the figure `relations`, with the pairs of columns that differ most."""
    compared = list(relations(real, corpus, table.numeric(real)))
    limit = max_spreads or round(z_score(1 - _FALSE_ALARMS, len(compared)), 2)
    drifted = sorted((pair for pair in compared if pair.spreads > limit), key=lambda pair: -pair.spreads)
    pairs = [
        {
            "columns": [table.names[pair.first], table.names[pair.second]],
            "value": pair.value,
            "expected": pair.real,
            "spreads": pair.spreads,
        }
        for pair in drifted[:_MOST_RELATIONS]
    ]
    return {"compared": len(compared), "max_spreads": limit, "drifted": len(drifted), "pairs": pairs}


def _relation_detail(pair: dict[str, Any]) -> str:
    first, second = pair["columns"]
    return (
        f"columns {first!r} and {second!r} go together otherwise than in the real data, by {pair['spreads']:.1f}"
        f" spreads; the strength is {pair['value']:.2f}, and {pair['expected']:.2f} there"
    )


def _target(real: Cells, corpus: Cells, table: Columns, target: str) -> dict[str, Any]:
    """Return the figure `target`."""
    from synthsieve.checks.drift.utility import utility  # scikit-learn takes a second to import

    column = [column_name(name) for name in table.names].index(column_name(target))
    return {"column": table.names[column], **utility(real, corpus, table.numeric(real), column)}


def _trend(
    measures: Measures, real: Ints, samples: dict[int, Ints], sizes: dict[int, int], limit: float
) -> tuple[list[dict[str, Any]], dict[str, Any] | None]:
    """Return the figures of each generation, and their trend.

    All generations are measured at one size, so one far smaller than the others is left out.
    """
    entries = {
        number: {
            "generation": number,
            "records": sizes[number],
            "sampled": len(rows),
            **dict.fromkeys(measures.variety),
        }
        for number, rows in samples.items()
    }
    usable = sorted(len(rows) for rows in samples.values() if len(rows) >= LEAST_RECORDS)
    if len(usable) < 2:
        return list(entries.values()), None
    least = max(usable[(len(usable) - 1) // 2] // 4, LEAST_RECORDS)
    samples = {number: rows for number, rows in samples.items() if len(rows) >= least}
    comparison = compare(measures, real, list(samples.values()))
    slope, errors = slopes(comparison, np.array(list(samples), np.float64))
    names = [metric.name for metric in measures.metrics]
    lines = {}
    for shown, name in measures.variety.items():
        at = names.index(name)
        for number, value in zip(samples, comparison.values[:, at].tolist(), strict=True):
            entries[number][shown] = value
        numbers = {"expected": comparison.expected, "spread": comparison.spread, "slope": slope, "spreads": errors}
        lines[shown] = {key: float(values[at]) for key, values in numbers.items()}
    collapse = any(line["spreads"] < -limit for line in lines.values())
    return list(entries.values()), {"collapse": collapse, "compared": comparison.size, **lines}


def _collapse(generations: list[dict[str, Any]], trend: dict[str, Any], measures: Measures, limit: float) -> _Finding:
    first, *_, last = (entry for entry in generations if entry["distinct"] is not None)
    falling = [name for name in measures.variety if trend[name]["spreads"] < -limit]
    falls = " and ".join(f"{measures.variety[name]} from {first[name]:.3g} to {last[name]:.3g}" for name in falling)
    detail = (
        f"variety falls from generation {first['generation']} to {last['generation']}, a sign of model collapse:"
        f" {falls}; keep real data in the training mix of every generation"
    )
    return "collapse", None, -min(trend[name]["spreads"] for name in falling), detail


def _conclusion(figures: dict[str, Any], findings: list[_Finding]) -> Conclusion:
    table = pl.DataFrame(findings, _FINDINGS, orient="row").with_columns(action=pl.lit("review"), item=WHOLE)
    return Conclusion(figures, table, {WHOLE: "review"} if findings else {})
