"""The policy's `[paraphrase]` section."""

from dataclasses import dataclass

USUAL_EVIDENCE = 0.7  # with this `min_evidence`, the bar is as the size of the reference sets it


@dataclass(frozen=True)
class ParaphraseOptions:
    """With no `model`, the reference's language decides; with no `threshold`, the model does."""

    model: str | None = None
    threshold: float | None = None
    thorough: bool = False
    min_evidence: float = USUAL_EVIDENCE

    def __post_init__(self) -> None:
        if self.model is not None and not self.model.strip():
            raise ValueError("model must name a sentence-transformers model or its folder")
        if self.threshold is not None and not 0 < self.threshold <= 1:
            raise ValueError("threshold must be above 0 and at most 1")
        if not -2 <= self.min_evidence <= 2:
            raise ValueError("min_evidence must be from -2 to 2")
