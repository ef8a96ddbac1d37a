"""The keys of the policy's `[membership]` section."""

from dataclasses import dataclass
from pathlib import Path

from synthsieve.checks.real import ComparisonOptions
from synthsieve.errors import UsageError


@dataclass(frozen=True)
class MembershipOptions(ComparisonOptions):
    """required: it is an error if the test cannot be made. That is false where the check joins a scan by default."""

    train: tuple[Path, ...] = ()
    holdout: tuple[Path, ...] = ()
    batch_field: str | None = None
    sample_size: int = 20_000
    max_auc: float = 0.52
    max_excess: float = 0.02
    significance: float = 0.005
    strict: bool = False
    known: tuple[str, ...] = ()
    secret: tuple[str, ...] = ()
    required: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, low, high in (
            ("sample_size", 100, 10**6),
            ("max_auc", 0.5, 1),
            ("max_excess", 0, 1),
            ("significance", 1e-12, 0.2),
        ):
            if not low <= getattr(self, name) <= high:
                raise UsageError(f"{name} must be from {low} to {high}, not {getattr(self, name)}")
