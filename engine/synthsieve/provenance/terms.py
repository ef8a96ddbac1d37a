"""What a licence or a contract allows."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from synthsieve.support.toml_files import hint


class Terms(NamedTuple):
    """None where it is not known.

    train: a model may be trained on the data. train_on_output: or on what the generator writes.
    commercial, distribute: the result may be used commercially; it may be passed on.
    share_alike: if so, only under the same licence.
    """

    train: bool | None = None
    train_on_output: bool | None = None
    commercial: bool | None = None
    distribute: bool | None = None
    share_alike: bool | None = None

    def over(self, others: "Terms") -> "Terms":
        """These terms, and the others where these are silent."""
        return Terms(*(theirs if ours is None else ours for ours, theirs in zip(self, others, strict=True)))


def read_terms(table: Any, key: str) -> Terms:
    """Raises ValueError."""
    if not isinstance(table, Mapping):
        raise ValueError(f"{key} must be a table such as {{ train_on_output = true, commercial = false }}")
    for name, value in table.items():
        if name not in Terms._fields:
            raise ValueError(f"{key} has no key {name}; {hint(name, Terms._fields)}")
        if not isinstance(value, bool):
            raise ValueError(f"{key}.{name} must be true or false")
    return Terms(**table)
