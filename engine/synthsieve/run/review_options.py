"""The policy's `[review]` section."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from synthsieve.checks.policy import PolicySource, load_section

LARGEST = 999_999_999  # an item's name holds the sample's size and seed


@dataclass(frozen=True)
class ReviewOptions:
    sample: int = 0
    seed: int = 0
    max_error_rate: float = 0.05

    def __post_init__(self) -> None:
        if not (0 <= self.sample <= LARGEST and 0 <= self.seed <= LARGEST):
            raise ValueError(f"sample and seed must be from 0 to {LARGEST:,}")
        if not 0 <= self.max_error_rate <= 1:
            raise ValueError("max_error_rate must be a share from 0 to 1, such as 0.05")


def review_options(summary: Mapping[str, Any], policy: PolicySource, **overrides: Any) -> ReviewOptions:
    """Return the options of this policy or, without one, those that the scan was given."""
    scans = {"review": summary["settings"]["review"]}
    return load_section(scans if policy is None else policy, "review", ReviewOptions, overrides)
