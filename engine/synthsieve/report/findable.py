"""What can be found of each field of a reference, in plain words."""

from collections.abc import Mapping
from typing import NamedTuple

_ROW = "rejected with enough other values of its record"

# For each of the manifest's `kinds`: what becomes of a record that holds such a value alone, and in company.
_FATES = {
    "key": ("rejected, spelt as in the reference", "rejected"),
    "long number": ("rejected, however it is grouped", "rejected"),
    "short number": ("rejected beside its label, else review", _ROW),
    "name": ("review", "rejected with a date, number or address of its record"),
    "name part": ("review, as a full name", "rejected with a date, number or address of its record"),
    "address": ("rejected if whole, else review", _ROW),
    "number": ("nothing", _ROW),
    "date": ("nothing", _ROW),
    "amount": ("nothing", _ROW),
    "label": ("nothing", _ROW),
    "text": ("copies, paraphrases and the codes within", "short texts, and the names and dates within, count too"),
}


class Findable(NamedTuple):
    fields: list[str]
    alone: str
    in_company: str


def findable(kinds: Mapping[str, str]) -> list[Findable]:
    """Return the fields that fare alike, the most telling first."""
    alike: dict[tuple[str, str], list[str]] = {fates: [] for fates in _FATES.values()}
    for field, kind in kinds.items():
        alike[_FATES[kind]].append(field)
    return [Findable(fields, *fates) for fates, fields in alike.items() if fields]
