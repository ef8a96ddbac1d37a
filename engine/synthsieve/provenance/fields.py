"""The provenance fields, and what makes a value of each valid."""

from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, date, datetime
from typing import NamedTuple

import polars as pl

from synthsieve.support.times import parse_times, time_faults
from synthsieve.support.toml_files import hint
from synthsieve.support.values import as_text, parse_numbers, parse_truths, stated

MODEL, VERSION = GENERATOR = ("generator_model_id", "generator_model_version")
TEMPERATURE, PROMPT_HASH, TIMESTAMP = "generation_temperature", "generation_prompt_hash", "generation_timestamp"
BASE_DATASET = ("base_dataset", "base_dataset_version")
REQUIRED = (*GENERATOR, TEMPERATURE, PROMPT_HASH, TIMESTAMP)
EXPECTED = ("generated_by", *BASE_DATASET, "seed")
LICENCES = ("base_dataset_licence", "generator_licence", "licence")
MISSING = "is missing"

_MOST_TEMPERATURE = 10
_DIGEST = (
    r"^\s*(?:[A-Za-z][\w-]{1,11}[:=-])?"
    r"(?:(?:0x)?[0-9a-fA-F]{6,128}|-\d{6,20}|[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"
    r"|[A-Za-z0-9+/_-]{43}=?|[A-Za-z0-9+/_-]{22}==|[A-Za-z0-9+/_-]{27}=|[A-Za-z0-9+/_-]{86}==)\s*$"
)


class Field(NamedTuple):
    """valid: true for each value that is. wanted: what to say of one that is there but is not."""

    valid: Callable[[pl.Series], pl.Series]
    wanted: str = ""


def _is_name(column: pl.Series) -> pl.Series:
    """An object or a truth value names nothing, whether it came typed or, among other values, as text."""
    return ~stated(column).str.contains(r"^(?:[\[{].*[\]}]|(?i:true|false))$")


def _is_names(column: pl.Series) -> pl.Series:
    """A list or an object may name several datasets."""
    return ~stated(column).str.to_lowercase().is_in(["true", "false"])


def _is_whole(column: pl.Series) -> pl.Series:
    return column.is_not_null() if column.dtype.is_integer() else parse_numbers(column) % 1 == 0


def _is_past(column: pl.Series, today: date | None = None) -> pl.Series:
    """1970 and before is a field left at zero. The margin covers time zones and clocks that run fast."""
    days = parse_times(column).to_physical() // (86_400 * 10**6)
    return days.is_between(365, ((today or datetime.now(UTC).date()) - date(1970, 1, 1)).days + 1)


_NAME = Field(_is_name, "is not a name")
_ANYTHING = Field(lambda column: stated(column).is_not_null())

FIELDS = {
    MODEL: _NAME,
    VERSION: _NAME,
    TEMPERATURE: Field(
        lambda column: parse_numbers(column).is_between(0, _MOST_TEMPERATURE),
        f"is not a number from 0 to {_MOST_TEMPERATURE}",
    ),
    PROMPT_HASH: Field(lambda column: as_text(column).str.contains(_DIGEST), "is not a digest in hex or base64"),
    TIMESTAMP: Field(_is_past, "is in the future, or in 1970 or before"),
    "generated_by": _NAME,
    **dict.fromkeys(BASE_DATASET, Field(_is_names, _NAME.wanted)),
    "seed": Field(_is_whole, "is not a whole number"),
    "label": Field(lambda column: ~as_text(column).str.strip_chars().is_in(["", "NaN"])),  # `none` may be a class
    "human_reviewed": Field(lambda column: parse_truths(column).is_not_null(), "is not true or false"),
    "generation_top_p": Field(
        lambda column: parse_numbers(column).is_between(0, 1, "right"), "is not a number above 0 and up to 1"
    ),
    "generation_number": Field(
        lambda column: _is_whole(column) & (parse_numbers(column) >= 1), "is not a whole number from 1"
    ),
    "dp_epsilon": Field(lambda column: parse_numbers(column) >= 0, "is not a number of 0 or more"),
    **dict.fromkeys(LICENCES, _ANYTHING),
    "data_origin": _NAME,
    "verified_by": _NAME,
}
_SPELLINGS = {"top_p": "generation_top_p", "epsilon": "dp_epsilon", "temperature": TEMPERATURE}


def known_name(name: str) -> str:
    """Raises ValueError for what is no provenance field."""
    spelt = name.strip().lower().replace("-", "_").replace("license", "licence")
    if (spelt := _SPELLINGS.get(spelt, spelt)) not in FIELDS:
        raise ValueError(f"{name} is not a provenance field; {hint(spelt, FIELDS)}")
    return spelt


def columns_for(names: Iterable[str], mapped: Mapping[str, str] | None) -> dict[str, str]:
    """The column that holds each of these fields."""
    others = {known_name(name): column for name, column in (mapped or {}).items()}
    return {name: others.get(name, name) for name in names}


def faults(name: str, column: pl.Series, today: date | None = None) -> pl.DataFrame:
    """`record` and `cause` of each value that is not valid. A cause follows the field's name and quotes no value."""
    if column.null_count() == len(column):
        return pl.select(record=pl.int_range(len(column), dtype=pl.UInt32), cause=pl.lit(MISSING))
    if name == "seed" and column.dtype.is_integer() and not column.has_nulls():
        return _NO_FAULTS
    valid = _is_past(column, today) if name == TIMESTAMP else FIELDS[name].valid(column)
    if valid.all(ignore_nulls=False):
        return _NO_FAULTS
    records = (~valid.fill_null(False)).arg_true()
    values = column.gather(records)
    causes = pl.repeat(FIELDS[name].wanted, len(values), eager=True)
    if name == TIMESTAMP:
        causes = causes.zip_with(valid.gather(records).is_not_null(), time_faults(values))
    return pl.DataFrame({"record": records, "cause": causes.set(stated(values).is_null(), MISSING)})


_NO_FAULTS = pl.DataFrame(schema={"record": pl.UInt32, "cause": pl.String})
