"""The policy's `[verbatim]` section."""

from dataclasses import dataclass
from pathlib import Path

from synthsieve_kernels.copies.rule import Rule


@dataclass(frozen=True)
class VerbatimOptions:
    threshold: float = 0.85
    min_match: int = 100
    min_cover: float = 0.7
    min_reference: int = 32
    max_sources: int = 3
    work_limit: int = 5000
    allow: tuple[Path, ...] = ()

    def __post_init__(self) -> None:
        # Below these the seeds would miss copies that the rule names, and a pass would mean little.
        if not 0.7 <= self.threshold < 1:
            raise ValueError("threshold must be at least 0.7 and under 1")
        if not 0.5 <= self.min_cover <= 1:
            raise ValueError("min_cover must be from 0.5 to 1")
        if not all(32 <= size <= 10**9 for size in (self.min_match, self.min_reference)):
            raise ValueError("min_match and min_reference must be from 32 to 1,000,000,000")
        if self.max_sources < 1 or not 1 <= self.work_limit <= 10**9:
            raise ValueError("max_sources must be 1 or more, and work_limit from 1 to 1,000,000,000")

    @property
    def rule(self) -> Rule:
        return Rule(
            float(self.threshold), float(self.min_match), float(self.min_cover), self.min_reference, self.work_limit
        )
