"""The keys of the policy's `[pii]` section."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import polars as pl

# Each list has the surest first.
_SHAPED_KINDS = ("private_key", "api_key", "password", "email", "iban", "resident_id", "card", "ssn", "ip")
LABELLED_KINDS = ("health_id", "national_id", "bank_account", "pin", "member_id", "birth_date", "address", "person")
KINDS = (*_SHAPED_KINDS, *LABELLED_KINDS, "phone", "place")
NAME_KINDS = ("address", "person", "place")  # those that the name model finds
NAME_MODEL = "dslim/bert-base-NER"
_REGIONS = ("US", "GB", "FR", "AU", "DE", "JP", "IN", "CN")


@dataclass(frozen=True)
class PiiOptions:
    """kinds: those to look for; `place` also needs `names`.
    hold: the kinds whose routine values, such as `john.doe@gmail.com`, are findings too, and not only counted.
    patterns: the user's own kinds, each with its regular expression.
    allow: values that are public, such as a help desk's address, in any spelling.
    regions: the countries whose phone numbers count in national form with no cue word.
    names: look for names, places and addresses that have no label too. Giving a `model` says the same.
    """

    action: Literal["review", "reject"] = "review"
    kinds: tuple[str, ...] = KINDS
    hold: tuple[str, ...] = ()
    patterns: Mapping[str, str] = field(default_factory=dict)
    allow: tuple[str, ...] = ()
    regions: tuple[str, ...] = _REGIONS
    names: bool = False
    model: str | None = None

    def __post_init__(self) -> None:
        for key, kinds in {"kinds": self.kinds, "hold": self.hold}.items():
            for kind in sorted({*kinds} - {*KINDS}):
                raise ValueError(f"{key} has no {kind}; choose from {', '.join(KINDS)}")
        for name, pattern in self.patterns.items():
            _check_pattern(name, pattern)
        if self.regions != _REGIONS:
            from phonenumbers import SUPPORTED_REGIONS

            for region in sorted({*self.regions} - SUPPORTED_REGIONS):
                raise ValueError(f"regions has no {region}; use two-letter codes in capitals, such as GB")
        if not self.sought:
            raise ValueError("has nothing to look for; add kinds or patterns, or set names = true")

    @property
    def name_model(self) -> str | None:
        wanted = any(kind in NAME_KINDS for kind in self.kinds)
        return (self.model or (NAME_MODEL if self.names else None)) if wanted else None

    @property
    def sought(self) -> tuple[str, ...]:
        """Where two kinds claim the same text, the earlier has it."""
        built_in = (kind for kind in KINDS if kind in self.kinds and (kind != "place" or self.name_model))
        return tuple(dict.fromkeys((*self.patterns, *built_in)))


def _check_pattern(name: str, pattern: str) -> None:
    if not name.replace("-", "_").replace(" ", "_").isidentifier():
        raise ValueError(f"patterns has the name {name!r}; use letters, digits and _")
    try:
        matches_nothing = pl.Series([""]).str.contains(pattern)[0]
    except pl.exceptions.PolarsError as error:
        cause = str(error).rpartition("error: ")[2].partition("\n")[0]
        raise ValueError(f"patterns.{name} is not a pattern that runs in linear time ({cause}); mend it") from None
    if matches_nothing:
        raise ValueError(f"patterns.{name} matches the empty string; make it need at least one character")
