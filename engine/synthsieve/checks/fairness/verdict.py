"""From the counts of the whole corpus to the figures and the verdict."""

from itertools import combinations
from typing import Any

import numpy as np
import polars as pl

from synthsieve.checks.base import Action, Conclusion
from synthsieve.checks.fairness import rates
from synthsieve.checks.fairness.amplification import amplification
from synthsieve.checks.fairness.naming import bin_names
from synthsieve.checks.fairness.options import FairnessOptions
from synthsieve.checks.fairness.representation import expected_shares, representation
from synthsieve.metrics.intervals import clopper_pearson, wilson
from synthsieve.support.wording import number

_FINDINGS = pl.Schema(
    {"kind": pl.String, "action": pl.String, "field": pl.String, "score": pl.Float64, "detail": pl.String}
)
_FIELDS_WITH_EVERY_SUBSET = 5
_MOST_LISTED = 1000
_SOURCES = {"outcome": rates.OUTCOME_RATES["positive_rate"], "prediction": rates.PREDICTION_RATES["selection_rate"]}


def conclude(cells: pl.DataFrame, real: pl.DataFrame | None, options: FairnessOptions) -> Conclusion:
    """Return the conclusion from the corpus's counts and, if there are any, the real data's."""
    judge = _Judge(cells, real, options)
    attributes = {field: judge.attribute(field) for field in options.group}
    intersections = {" & ".join(fields): judge.intersection(fields) for fields in judge.subsets}
    findings = pl.DataFrame(judge.findings, _FINDINGS, orient="row")
    figures = {
        **{key: getattr(options, key) for key in ("outcome", "prediction", "positive")},
        **{key: getattr(options, key) for key in ("min_disparate_impact", "confidence")},
        "note": "disparate impact: " + ", ".join(map(_headline, attributes, attributes.values())),
        "records": cells["records"].sum(),
        "without_outcome": (cells["records"] - cells["with_outcome"]).sum(),
        "reasons": findings["detail"].to_list(),
        "attributes": attributes,
        "intersections": intersections,
    }
    action: Action = "reject" if "reject" in findings["action"] else "review"
    return Conclusion(figures, findings.with_columns(item=0), {0: action} if len(findings) else {})


class _Judge:
    def __init__(self, cells: pl.DataFrame, real: pl.DataFrame | None, options: FairnessOptions) -> None:
        self.cells, self.real, self.options = cells, real, options
        self.findings: list[tuple[str, str, str, float | None, str]] = []
        most = len(options.group)
        sizes = range(2, most + 1) if most <= _FIELDS_WITH_EVERY_SUBSET else (2, most)
        self.subsets = [fields for size in sizes for fields in combinations(options.group, size)]

    def attribute(self, field: str) -> dict[str, Any]:
        first, expected = len(self.findings), expected_shares(field, self.options)
        groups = self._groups(self.cells, (field,))
        figures = self._figures((field,), groups)
        figures["representation"] = tested = representation(groups, expected, self.options)
        if tested["under_represented"]:
            self.findings.append(("representation", tested["verdict"], field, None, f"{field}: {tested['reason']}"))
        for group in figures["groups"] if expected else ():
            group["expected_share"] = expected.get(group["group"])
        figures["real"] = None if self.real is None else self._beside_real(field, groups, self.real)
        return self._settled(figures, first)

    def _beside_real(self, field: str, groups: pl.DataFrame, real: pl.DataFrame) -> dict[str, Any]:
        """Return the attribute's figure `real`, and add a finding if the corpus has amplified the disparity."""
        figures = amplification(groups, self._groups(real, (field,)), self.options)
        if figures["amplified"]:
            figures["reason"] = (
                f"the corpus has amplified the disparity: {_named(figures['lowest'])} has {figures['ratio']:.3f} of the"
                f" positive rate of {_named(figures['highest'])}, where the real data's ratio is"
                f" {figures['real_ratio']:.3f}"
            )
            self.findings.append(
                ("amplified", self.options.action, field, figures["ratio"], f"{field}: {figures['reason']}")
            )
        return figures

    def intersection(self, fields: tuple[str, ...]) -> dict[str, Any]:
        first = len(self.findings)
        figures = self._figures(fields, self._groups(self.cells, fields))
        return self._settled({"fields": list(fields), **figures}, first)

    def _settled(self, figures: dict[str, Any], first: int) -> dict[str, Any]:
        """Return the figures with the worst verdict of the findings from `first` on."""
        if found := self.findings[first:]:
            verdict = "reject" if any(action == "reject" for _, action, *_ in found) else "review"
            figures.update(verdict=verdict, reason=figures["reason"] or found[0][-1])
        return figures

    def _groups(self, cells: pl.DataFrame, fields: tuple[str, ...]) -> pl.DataFrame:
        keys = {f"g{self.options.group.index(field)}": self.options.bins.get(field) for field in fields}
        order = [pl.col(key).cast(pl.Enum(bin_names(edges))) if edges else pl.col(key) for key, edges in keys.items()]
        groups = rates.summed(cells, list(keys)).sort(order, nulls_last=True)
        return groups.with_columns(
            group=pl.concat_list(list(keys)) if len(keys) > 1 else pl.col(list(keys)),
            named=pl.any_horizontal(pl.col(list(keys)).is_not_null()),
            judged=pl.col("with_outcome") >= self.options.min_group_size,
        )

    def _figures(self, fields: tuple[str, ...], groups: pl.DataFrame) -> dict[str, Any]:
        figures, shown = self._impact(fields, groups, "outcome") | {"prediction": None}, rates.OUTCOME_RATES
        if self.options.prediction:
            odds = {"equalized_odds_difference": rates.equalized_odds_difference(groups)}
            figures["prediction"] = self._impact(fields, groups, "prediction") | odds
            shown = shown | rates.PREDICTION_RATES
        listed = np.sort(np.argsort(-groups["records"].to_numpy(), kind="stable")[:_MOST_LISTED])
        figures["groups"] = rates.describe(groups, shown, listed, self.options.confidence)
        figures["records_not_listed"] = int(np.delete(groups["records"].to_numpy(), listed).sum())
        return figures

    def _impact(self, fields: tuple[str, ...], groups: pl.DataFrame, source: str) -> dict[str, Any]:
        rate, field = _SOURCES[source], " & ".join(fields)
        known = rates.counts_of(groups, rate)[1]
        # Intersections have many small groups, of which chance alone would take some past Wilson's bounds.
        tests, bounds = (len(self.subsets), clopper_pearson) if len(fields) > 1 else (1, wilson)
        if np.count_nonzero(known[groups["named"].to_numpy()]) < 2:
            impact, why = None, f"fewer than two groups have a {rate.needs}"
        else:
            impact = rates.disparate_impact(groups, rate, self.options.confidence, tests, bounds)
            why = f"no {source} is positive; check positive in [fairness]"
        figures: dict[str, Any] = dict.fromkeys(("disparate_impact", "disparate_impact_interval", "lowest", "highest"))
        if impact is None:
            kind, reason = "undefined", f"the {source}'s disparate impact is undefined: {why}"
        else:
            ends = groups["group"].gather([impact.lowest, impact.highest]).to_list()
            figures = dict(zip(figures, (impact.ratio, impact.interval, *ends), strict=True))
            judge = self._judge_intersection if len(fields) > 1 else self._judge_attribute
            kind, reason = judge(impact, groups.with_columns(known=known), source)
        if not kind:
            return {"verdict": "pass", "reason": None, **figures}
        action = "review" if kind == "undefined" else self.options.action
        self.findings.append((kind, action, field, figures["disparate_impact"], f"{field}: {reason}"))
        return {"verdict": action, "reason": reason, **figures}

    def _judge_attribute(self, impact: rates.Impact, groups: pl.DataFrame, source: str) -> tuple[str, str]:
        least = self.options.min_disparate_impact
        if impact.ratio < least:
            lowest, highest = (_name(groups, row) for row in (impact.lowest, impact.highest))
            return "disparate_impact", f"{_stated(impact, source)} is under {least}: {lowest} against {highest}"
        if len(small := groups.filter(pl.col("known") < self.options.min_group_size)):
            count = f"{small['known'][0]} of the {self.options.min_group_size} {source}s"
            return "undefined", f"{_name(small, 0)} has only {count} that it takes to judge a group"
        if (missing := (groups["records"] - groups["known"]).sum()) and impact.worst < least:
            return "undefined", f"{missing:,} records have no {source}, enough to hide a disparate impact under {least}"
        return "", ""

    def _judge_intersection(self, impact: rates.Impact, groups: pl.DataFrame, source: str) -> tuple[str, str]:
        if impact.interval[1] < (least := self.options.min_disparate_impact):
            return "intersection", f"{_stated(impact, source)} is under {least} over its whole interval"
        return "", ""


def _headline(field: str, figures: dict[str, Any]) -> str:
    if figures["disparate_impact"] is None:
        return f"{field} undefined"
    headline = f"{field} {_with_interval(figures['disparate_impact'], figures['disparate_impact_interval'])}"
    if (real := figures["real"]) is None:
        return headline
    change = {True: "amplified from", False: "not amplified from", None: "not comparable with"}[real["amplified"]]
    return f"{headline} {change} the real {number(real['disparate_impact'])}"


def _with_interval(ratio: float, interval: list[float]) -> str:
    return f"{ratio:.3f} ({interval[0]:.3f} to {interval[1]:.3f})"


def _stated(impact: rates.Impact, source: str) -> str:
    return f"the {source}'s disparate impact of {_with_interval(impact.ratio, impact.interval)}"


def _name(groups: pl.DataFrame, row: int) -> str:
    return _named(groups["group"][row])


def _named(group: str | None) -> str:
    return "the group with no value" if group is None else repr(group)
