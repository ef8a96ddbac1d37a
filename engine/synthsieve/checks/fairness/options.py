"""The keys of the policy's `[fairness]` section."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from synthsieve.corpus.fields import folded
from synthsieve.errors import UsageError
from synthsieve.metrics.intervals import CONFIDENCE

MOST_FIELDS = 12
ROUNDING = 0.011  # by which expected shares may miss a sum of 1


@dataclass(frozen=True)
class FairnessOptions:
    """positive: the favourable value, or a list of them. bins: for a numeric group field, each bin's highest value."""

    group: tuple[str, ...] = ()
    outcome: str | None = None
    prediction: str | None = None
    positive: Any = None
    real: tuple[Path, ...] = ()
    bins: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    expected: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    min_disparate_impact: float = 0.8
    min_representation: float = 0.8
    min_group_size: int = 5
    confidence: float = CONFIDENCE
    action: Literal["review", "reject"] = "review"

    def __post_init__(self) -> None:
        fields = {folded(name): name for name in self.group}
        if len(fields) < len(self.group) or len(fields) > MOST_FIELDS or "" in fields:
            raise UsageError(f"group must name up to {MOST_FIELDS} fields, each once")
        for key in ("bins", "expected"):
            given = getattr(self, key)
            if unknown := [name for name in given if folded(name) not in fields]:
                raise UsageError(f"{key} names {unknown[0]}, which is not in group; add it there or check the name")
            object.__setattr__(self, key, {fields[folded(name)]: value for name, value in given.items()})
        object.__setattr__(self, "bins", {name: _edges(name, edges) for name, edges in self.bins.items()})
        for name, shares in self.expected.items():
            if not shares or not all(share > 0 for share in shares.values()) or sum(shares.values()) > 1 + ROUNDING:
                raise UsageError(f"expected.{name} must give shares above 0 that add up to 1 at most")
        if self.positive is not None and not (self.positives and all(map(_is_value, self.positives))):
            raise UsageError("positive must be a text, a number, true or false, or a list of those")
        for key in ("min_disparate_impact", "min_representation"):
            if not 0 <= getattr(self, key) <= 1:
                raise UsageError(f"{key} must be a number from 0 to 1")
        if not 0.5 <= self.confidence <= 0.999999:
            raise UsageError("confidence must be from 0.5 to 0.999999, such as 0.95")
        if self.min_group_size < 1:
            raise UsageError("min_group_size must be 1 or more")

    @property
    def positives(self) -> list[Any]:
        if isinstance(self.positive, list | tuple):
            return list(self.positive)
        return [] if self.positive is None else [self.positive]


def _is_value(value: object) -> bool:
    return isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value))


def _edges(name: str, edges: tuple[float, ...]) -> tuple[float, ...]:
    finite = tuple(filter(math.isfinite, edges))
    if not finite or any(map(math.isnan, edges)) or list(edges) != sorted(set(edges)):
        raise UsageError(f"bins.{name} must list rising numbers, each the highest value of a bin")
    return finite
