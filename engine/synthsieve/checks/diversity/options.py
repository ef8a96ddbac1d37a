"""The keys of the policy's `[diversity]` section."""

from dataclasses import dataclass

from synthsieve.errors import UsageError


@dataclass(frozen=True)
class DiversityOptions:
    """Self-BLEU rises with `draw_size` and `max_tokens`: whoever changes them must set `max_self_bleu` anew."""

    max_self_bleu: float = 0.7
    batch_field: str | None = None
    draws: int = 4
    draw_size: int = 500
    max_tokens: int = 256
    min_records: int = 50
    min_distinct_share: float = 0.5
    repeat_self_bleu: float = 0.9
    max_repeat_share: float = 0.2
    thin: bool = False

    @property
    def most_sampled(self) -> int:
        return self.draws * self.draw_size

    def __post_init__(self) -> None:
        for name in ("max_self_bleu", "min_distinct_share", "repeat_self_bleu", "max_repeat_share"):
            if type(share := getattr(self, name)) not in (int, float) or not 0 <= share <= 1:
                raise UsageError(f"diversity.{name} must be a number from 0 to 1, not {share!r}")
        for name, least in (("draws", 1), ("draw_size", 2), ("max_tokens", 1), ("min_records", 0)):
            if type(count := getattr(self, name)) is not int or not least <= count <= 10**9:
                raise UsageError(f"diversity.{name} must be a whole number from {least} to 10^9, not {count!r}")
        if self.batch_field is not None and not (isinstance(self.batch_field, str) and self.batch_field):
            raise UsageError(f"diversity.batch_field must name a field, not {self.batch_field!r}")
