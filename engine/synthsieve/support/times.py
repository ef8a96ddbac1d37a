"""Timestamps as people write them. What a value gives never depends on its neighbours.

Three questions are answered here, and they differ on purpose. `parse_times` asks which moment a value means: it applies
zones, and refuses `03/04/2025`. `is_date` asks only whether text looks like a date, and so is no identifier.
`time_spelling` gives the form in which two cells of a table are compared.
"""

from contextlib import suppress
from datetime import date

import polars as pl
import pyarrow as pa

from synthsieve.support.values import as_text, stated

UTC_TIME = pl.Datetime("us", "UTC")

_NAMES = "january february march april may june july august september october november december"
_MONTHS = {
    spelling: number
    for number, name in enumerate(_NAMES.split(), 1)
    for spelling in (name, name[:3], name[:4], f"{number}", f"{number:02}")
}
_UP_TO_12 = r"(?:0?[1-9]|1[0-2])"
_UP_TO_31 = r"(?:0?[1-9]|[12][0-9]|3[01])"
# Hours east of UTC. CST, IST and BST each name several zones, and are left out.
_ZONES = {"z": 0, "utc": 0, "gmt": 0, "ut": 0, "wet": 0, "west": 1, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "msk": 3}
_ZONES |= {"est": -5, "edt": -4, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7, "sgt": 8, "hkt": 8, "jst": 9}
_ZONES |= {"kst": 9, "aest": 10, "aedt": 11, "nzst": 12, "nzdt": 13}

# Each other way to write a date, and the same as year-month-day.
_REWRITES = (
    (r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ", ""),
    (r" ?(?:\[[\w/+-]+\]|\([\w ]+\))$", ""),  # a zone's name after its offset
    (r"^([a-z]{3,9}) (\d\d?) (\d\d?:[\d:.]+(?: [a-z]+| [+-][\d:]+)?) (\d{4})$", "${4}-${1}-${2} ${3}"),
    (r"^([a-z]{3,9})\.? (\d\d?)(?:st|nd|rd|th)?,? (\d{4})", "${3}-${1}-${2}"),
    (r"^(\d\d?)(?:st|nd|rd|th|\.)?[ /-]([a-z]{3,9})\.?,?[ /-](\d{4})", "${3}-${2}-${1}"),
    (r"^(\d\d?)\.(\d\d?)\.(\d{4})", "${3}-${2}-${1}"),
    (r"^(1[3-9]|[23]\d)[/-](\d\d?)[/-](\d{4})", "${3}-${2}-${1}"),
    (r"^(\d\d?)[/-](1[3-9]|[23]\d)[/-](\d{4})", "${3}-${1}-${2}"),
    (r"^(\d{4})[/.年] ?(\d\d?)[/.月] ?(\d\d?)日?", "${1}-${2}-${3}"),
    (r"^(\d{4}-\w+-\d\d?[t_ ]\d\d)[._-](\d\d)[._-](\d\d)", "${1}:${2}:${3}"),  # as in a file's name
    (r"^((?:19|20)\d\d)(\d\d)(\d\d)[t_ -]?(\d\d)(\d\d)(\d\d)(\D|$)", "${1}-${2}-${3} ${4}:${5}:${6}${7}"),
    (r"^((?:19|20)\d\d)(\d\d)(\d\d)($|[t ])", "${1}-${2}-${3}${4}"),
)
_EITHER_WAY = rf"^({_UP_TO_12})[/-]({_UP_TO_12})[/-](\d{{4}})"
_PARTS = (
    r"^(?<year>\d{4})-(?<month>\w+)-(?<day>\d\d?)"
    r"(?:(?:[t_:]|,? (?:at )?)(?<hour>\d\d?)(?::?(?<minute>\d\d)(?::?(?<second>\d\d)(?:[.,](?<fraction>\d+))?)?)?"
    r" ?(?:(?<half>[ap])\.?m\.?)?)?"
    r" ?(?<zone>[a-z]{1,5})?(?: ?(?<sign>[+-])(?<hours>\d\d?)(?::?(?<minutes>[0-5]\d))?(?: [a-z]{1,5})?)?$"
)
_FIRST_EPOCH, _LAST_EPOCH = 1e8, 1e10  # in seconds: 1973 and 2286. A number outside is taken for no time

# What looks like a date in normalised text.
_MONTH = rf"(?:{'|'.join(name[:3] for name in _NAMES.split())})[a-z]*\.?"
_YEAR = r"(?:1[5-9]|2[01])[0-9]{2}"
_DAYS = (
    rf"{_YEAR} ?[-/.年] ?{_UP_TO_12} ?[-/.月] ?{_UP_TO_31} ?日?",
    rf"{_UP_TO_31}[-/.]{_UP_TO_31}[-/.](?:{_YEAR}|[0-9]{{2}})",
    rf"(?:{_UP_TO_31}[ -]{_MONTH}|{_MONTH}(?: {_UP_TO_31})?),?[ -][0-9]{{2,4}}",
    rf"{_YEAR}[-/ ](?:{_YEAR}|q[1-4]|w[0-9]{{2}})",
)
_TIME = r"[0-9]{1,2}:[0-9]{2}[0-9:.]* ?(?:[ap]m)? ?(?:z|utc|gmt|[-+][0-9:]+)?"
_DATE = rf"^(?:(?:{'|'.join(_DAYS)})(?:[t ,]+(?:{_TIME}|[0-9]+))?|{_TIME})$"
_BARE_DATE = r"^(?:19|20)[0-9]{2}(?:0[1-9]|1[0-2])(?:0[1-9]|[12][0-9]|3[01])(?:t?[0-2][0-9](?:[0-5][0-9]){2}z?)?$"

# What `time_spelling` reads, and the format of what it writes.
MAY_BE_TIME = (
    r"^(?:[0-9]{4}[-/年][0-9]{1,2}[-/月][0-9]|(?:[0-9]+[/.][0-9]+[/.]|[0-9]+ [a-z]+ |[a-z]+ [0-9]+, )[0-9]{4})"
)
_DAY_FORMATS = ("%Y-%m-%d", "%Y/%m/%d", "%Y年%m月%d日", "%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y", "%d %B %Y", "%B %d, %Y")
SPELLING_FORMAT = "%Y-%m-%d%H:%M:%S%.f"


def parse_times(column: pl.Series, day_first: bool | None = None) -> pl.Series:
    """Return UTC times, with null for what is none; `time_faults` says why. A time with no zone is taken as UTC.

    It takes dates and times of any type, ISO 8601, RFC 2822, month names, and seconds, milliseconds, microseconds or
    nanoseconds since 1970. `03/04/2025` is refused unless `day_first` says how to read it.
    """
    if isinstance(column.dtype, pl.Datetime) or column.dtype == pl.Date:
        return column.cast(UTC_TIME)
    if column.dtype.is_numeric() and (since := _since_1970(column)).null_count() == column.null_count():
        return since
    text = as_text(column)
    array = text.to_arrow()
    for kind in (pa.timestamp("us", "UTC"), pa.timestamp("us")):
        with suppress(pa.ArrowInvalid):  # Arrow reads plain ISO 8601 far faster, but all or nothing
            array[:1].cast(kind)
            return pl.Series(text.name, array.cast(kind)).cast(UTC_TIME)
    distinct = text.unique()
    return text.replace_strict(distinct, _written(distinct, day_first), return_dtype=UTC_TIME)


def time_faults(column: pl.Series) -> pl.Series:
    """Return why `parse_times` refuses each value, in words that follow the field's name and quote nothing."""
    text = pl.first()
    parts = text.str.extract_groups(_PARTS).struct
    cause = (
        pl.when(text.is_null())
        .then(pl.lit("is missing"))
        .when(text.str.contains(_EITHER_WAY))
        .then(pl.lit("could be day-first or month-first; write it as YYYY-MM-DD"))
        .when(text.cast(pl.Float64, strict=False).is_not_null())
        .then(pl.lit("is a number, but not a time since 1970 in seconds, milliseconds, microseconds or nanoseconds"))
        .when(~parts.field("zone").is_in(list(_ZONES)))
        .then(pl.lit("has an unknown or ambiguous time zone; give an offset such as +02:00"))
        .when(parts.field("month").is_in(list(_MONTHS)) | parts.field("month").str.contains(r"^\d+$"))
        .then(pl.lit("is a date or time that does not exist"))
        .otherwise(pl.lit("is not a timestamp; write it as 2025-03-04T10:15:00Z"))
    )
    return _rewritten(stated(column), None).to_frame().select(cause.alias(column.name)).to_series()


def read_date(value: object, key: str) -> date:
    """Return a setting's date, or raise ValueError with the cause."""
    column = pl.Series([None if value is None else str(value)])
    if (time := parse_times(column).item()) is None:
        raise ValueError(f"{key} {time_faults(column).item()}")
    return date(time.year, time.month, time.day)


def is_date(plain: pl.Expr) -> pl.Expr:
    """Return whether normalised text looks like a date, a time of day, a range of years, a quarter or a week."""
    return plain.str.contains(_DATE)


def is_bare_date(plain: pl.Expr) -> pl.Expr:
    """Return whether digits alone could be a date, as `20250304` could.

    So could one account number in a thousand, so only a whole column of them is taken for dates.
    """
    return plain.str.contains(_BARE_DATE)


def time_spelling(plain: pl.Expr) -> pl.Expr:
    """Return normalised text that fits MAY_BE_TIME in SPELLING_FORMAT, or null if it is no date.

    The zone is dropped, and `03/04/2025` is read month first. An index's table keys are hashes of this spelling, so it
    cannot change within one format of the index.
    """
    without_clock = plain.str.replace(r"[t ][0-9]{2}:.*", "")
    day = pl.coalesce(without_clock.str.to_date(form, strict=False, cache=False) for form in _DAY_FORMATS)
    clock = plain.str.extract(r"[t ]([0-9]{2}:[0-9]{2}(?::[0-9]{2})?)")
    with_seconds = clock.str.pad_end(6, ":").str.pad_end(8, "0").fill_null("00:00:00")
    fraction = plain.str.extract(r":[0-9]{2}(\.[0-9]*[1-9])").fill_null("")
    return day.cast(pl.String) + with_seconds + fraction


def _since_1970(column: pl.Series) -> pl.Series:
    """Return the times that numbers since 1970 stand for. The size of each tells its unit."""
    number = pl.first().cast(pl.Float64, strict=False)
    scaled = (
        pl.when(number.is_between(_FIRST_EPOCH * unit, _LAST_EPOCH * unit, "left")).then(number * (1e6 / unit))
        for unit in (1, 1e3, 1e6, 1e9)
    )
    return column.to_frame().select(pl.coalesce(scaled).round().cast(pl.Int64).cast(UTC_TIME)).to_series()


def _rewritten(text: pl.Series, day_first: bool | None) -> pl.Series:
    """Return the text with each date that can be read in one way only written as year-month-day."""
    value = pl.first().str.normalize("NFKC").str.strip_chars().str.to_lowercase().str.replace_all(r"\s+", " ")
    for pattern, form in _REWRITES:
        value = value.str.replace(pattern, form)
    plain = text.to_frame().select(value).to_series()
    either = plain.str.replace(_EITHER_WAY, "${3}-${2}-${1}" if day_first else "${3}-${1}-${2}")
    if day_first is not None:
        return either
    parts = plain.str.extract_groups(_EITHER_WAY).struct
    return either.zip_with((parts["1"].cast(pl.Int8) == parts["2"].cast(pl.Int8)).fill_null(False), plain)


def _written(text: pl.Series, day_first: bool | None) -> pl.Series:
    """Return the UTC time that each text spells out, or null."""
    plain = _rewritten(text, day_first)

    def number(name: str) -> pl.Expr:
        return pl.col(name).fill_null("0").cast(pl.Int64, strict=False)

    month = pl.col("month").replace_strict(_MONTHS, default=None, return_dtype=pl.String)
    day = pl.concat_str("year", month, "day", separator="-").str.to_date("%Y-%m-%d", strict=False)
    hour, half = number("hour"), pl.col("half")
    zone = pl.col("zone").fill_null("z").replace_strict(_ZONES, default=None, return_dtype=pl.Int64)
    offset = (number("hours") * 60 + number("minutes")) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    east = pl.when(pl.col("sign").is_null()).then(zone * 60).otherwise(offset)
    hours = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p").cast(pl.Int64))
    seconds = (hours * 60 + number("minute") - east) * 60 + number("second")
    fraction = pl.col("fraction").fill_null("").str.pad_end(6, "0").str.head(6).cast(pl.Int64, strict=False)
    exists = (hour < pl.when(half.is_null()).then(24).otherwise(13)) & (number("hours") < 24)
    exists &= (number("minute") < 60) & (number("second") <= 60)
    time = pl.when(exists).then(day.cast(pl.Int64) * 86_400_000_000 + seconds * 1_000_000 + fraction).cast(UTC_TIME)
    return plain.str.extract_groups(_PARTS).struct.unnest().select(time).to_series().fill_null(_since_1970(plain))
