"""The keys of the policy's `[drift]` section."""

from dataclasses import dataclass
from pathlib import Path

from synthsieve.checks.real import ComparisonOptions
from synthsieve.errors import UsageError


@dataclass(frozen=True)
class DriftOptions(ComparisonOptions):
    real: tuple[Path, ...] = ()
    generation_field: str | None = None
    sample_size: int = 12_000
    max_spreads: float | None = None
    model: str | None = None
    target: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 100 <= self.sample_size <= 200_000:
            raise UsageError(f"sample_size must be from 100 to 200,000, not {self.sample_size}")
        if self.max_spreads is not None and not 0 < self.max_spreads < float("inf"):
            raise UsageError(f"max_spreads must be a number above 0, not {self.max_spreads}")

    @property
    def generation_fields(self) -> tuple[str, ...]:
        return (self.generation_field,) if self.generation_field else ("generation_number", "generation")
