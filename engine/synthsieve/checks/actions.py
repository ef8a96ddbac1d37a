"""The policy's `action` keys, which replace the actions that a check gives.

Checks do not know of them. They are applied to what a check returns, after the later checks have been shown it, so
a passage that the policy accepts is not reported again as something else.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import polars as pl

if TYPE_CHECKING:
    from synthsieve.checks.base import Action, Conclusion, Observation

ACCEPT = "accept"  # only a kind of finding can have this action; a check that is to accept everything is left out

_FIGURES_WITH_ACTIONS = ("verdict", "action")


@dataclass(frozen=True)
class Actions:
    """What the policy makes of one check's findings. `by_kind` wins over `overall`, and None changes nothing."""

    overall: "Action | None" = None
    by_kind: Mapping[str, str] = field(default_factory=dict)

    def observed(self, seen: "Observation") -> "Observation":
        """Return the observation with the policy's actions."""
        if not (self.overall or self.by_kind):
            return seen
        return replace(seen, findings=self._applied(seen.findings), tallied=self._applied(seen.tallied))

    def concluded(self, conclusion: "Conclusion") -> "Conclusion":
        """Return the conclusion with the policy's actions, in its findings, its groups and its figures."""
        conclusion = replace(conclusion, findings=self._applied(conclusion.findings))
        if self.overall is None:
            return conclusion
        groups = dict.fromkeys(conclusion.group_actions, self.overall)
        return replace(conclusion, group_actions=groups, figures=self._in_figures(conclusion.figures))

    def _applied(self, findings: pl.DataFrame | None) -> pl.DataFrame | None:
        if findings is None or findings.is_empty() or not (self.overall or self.by_kind):
            return findings
        action = pl.lit(self.overall) if self.overall else pl.col("action")
        if self.by_kind and "kind" in findings.columns:
            action = pl.col("kind").replace_strict(self.by_kind, default=action, return_dtype=pl.String)
        return findings.with_columns(action=action).filter(pl.col("action") != ACCEPT)

    def _in_figures(self, figures: Any, key: str = "") -> Any:
        if isinstance(figures, dict):
            return {name: self._in_figures(member, name) for name, member in figures.items()}
        if isinstance(figures, list):
            return [self._in_figures(member) for member in figures]
        return self.overall if key in _FIGURES_WITH_ACTIONS and figures in ("review", "reject") else figures
