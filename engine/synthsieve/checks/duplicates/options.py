"""The keys of the policy's `[duplicates]` section, and the bands that follow from them."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from synthsieve.checks.base import Action
from synthsieve.errors import UsageError
from synthsieve_kernels.duplicates.minhash import PERMUTATIONS

_RECALL = 0.998  # of pairs right at the threshold
_HIGHEST_BANDED = 0.95  # beyond it datasketch may choose a single band, which it then refuses


@dataclass(frozen=True)
class DuplicatesOptions:
    threshold: float = 0.8
    ngram: int = 5
    action: Action = "reject"
    semantic: Literal["review", "reject", "off"] = "review"
    semantic_threshold: float = 0.95
    model: str | None = None

    def __post_init__(self) -> None:
        if not 0.3 <= self.threshold <= 1:
            raise UsageError(f"threshold must be a number from 0.3 to 1, not {self.threshold!r}")
        if not 0.5 <= self.semantic_threshold < 1:
            raise UsageError(f"semantic_threshold must be from 0.5 to under 1, not {self.semantic_threshold!r}")
        if not 1 <= self.ngram <= 64:
            raise UsageError(f"ngram must be a whole number from 1 to 64, not {self.ngram!r}")


class Bands(NamedTuple):
    bands: int
    rows: int

    def recall(self, jaccard: float) -> float:
        """Return the chance that such a pair agrees in some band."""
        return 1 - (1 - jaccard**self.rows) ** self.bands


def bands_for(threshold: float) -> Bands:
    """Return the bands for a threshold. The default's are written out: datasketch takes half a second to import."""
    return Bands(21, 6) if threshold == DuplicatesOptions.threshold else choose_bands(threshold)


def choose_bands(threshold: float) -> Bands:
    """Return datasketch's choice, with false candidates weighed less and less until the recall is high enough."""
    from datasketch import MinHashLSH

    for power in range(2, 10):
        index = MinHashLSH(min(threshold, _HIGHEST_BANDED), PERMUTATIONS, (1 - (1 - 0.1**power), 1 - 0.1**power))
        if (bands := Bands(index.b, index.r)).recall(threshold) >= _RECALL:
            break
    return bands
