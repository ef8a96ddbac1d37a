"""Sorting the reference's fields into prose, identifiers and categories.

A role says what most of a field's values are. A value that does not fit is used as what it is, so that a long
confidential text is never lost for standing among labels or account numbers.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence

import polars as pl

from synthsieve.corpus import covers
from synthsieve.errors import SieveError, UsageError
from synthsieve.index.shapes import LEAST_BYTES, is_code, is_made_up, is_personal, may_hold_code
from synthsieve.support.times import is_bare_date, is_date
from synthsieve.support.values import WHOLE_NUMBER, is_measure, is_withheld
from synthsieve_kernels.copies.sharing import LEAST_HOLDERS

PROSE, IDENTIFIER, CATEGORY = ROLES = ("prose", "identifier", "category")
FieldRoles = Mapping[str, str] | Sequence[str]  # or as on the command line: NAME=ROLE

SHORT, LONG = 32, 100  # bytes from which a text can be copied as a whole, and in part

_ROLE = pl.Enum(ROLES)
_SAMPLE = 2000  # values of a field whose shapes are looked at
_MOST_FIELDS = 1000  # that the manifest lists

# No calibration is on record for these. tests/checks/test_identifiers.py holds the cases that they must meet.
_MOSTLY = 0.5  # the share of a field's values that gives it their shape
_ALL_DATES = 0.95  # the share for dates of digits alone, which account numbers may resemble
_LEAST_NAMED = 3  # bytes of a value in a field that the user calls an identifier
_NEAR_UNIQUE = 0.8  # distinct values for each value
_LABEL_HOLDERS = 3  # distinct records, from which a phrase in a category is one of its labels
_MOST_REPEATS = 50  # rows for each code, as for each account in a table of payments


def _ending_in(*words: str) -> str:
    """Return a pattern for the names of fields that end in one of these words, and perhaps a number."""
    return rf"(?:^|_)(?:{'|'.join(words)})(?:_?\d+)?$"


_SECRETS = _ending_in("secret", "password", "passphrase", "api_?key", ".*(?:密码|密钥)")
_PERSONAL_KEYS = _ending_in(
    "(?:account|acct|ssn|mrn|phone|mobile|card|iban|passport|patient|customer|member)(?:_?(?:id|no|num|number))?",
    ".*(?:身份证|[账帐][号户]|卡号|电话|手机|护照|病历号)(?:号|号码)?",
)
_KEYS = (
    _SECRETS
    + "|"
    + _ending_in(
        *("id", "no", "num", "number", "key", "token", "user_?name", "login", "handle"),
        *("account", "acct", "ssn", "mrn", "phone", "mobile", "card", "iban", "passport", ".*(?:号|号码)"),
    )
)
_PEOPLE = _ending_in(
    "(?:full|patient|customer|client|employee|member|student|person|contact|holder)_?name",
    *(".*姓名", "address", ".*[地住]址"),
)
_MEASURES = _ending_in(
    *("amount", "price", "cost", "salary", "income", "revenue", "balance", "total", "count", "size", "bytes", "cents"),
    *("population", "volume", "time", "timestamp", "ts", "at", "epoch", "ms", "date", "created", "updated", "added"),
    ".*(?:额|价格|收入|工资|时间|日期|数量)",
)
_PROVENANCE = _ending_in("models?", "model_(?:id|name)", "version", "licen[cs]e", "generator.*", "system_fingerprint")
_TEXTS = _ending_in("text", "content", "body", "document", "notes?", "comments?", "message", "value")


def parse_roles(given: FieldRoles) -> dict[str, str]:
    """Return the roles that the user gave, by the field's name."""
    items = [given] if isinstance(given, str) else given
    if isinstance(items, Mapping):
        roles = dict(items)
    else:
        roles = {name: role for name, _, role in (item.rpartition("=") for item in items)}
    for name, role in roles.items():
        if not name or role not in ROLES:
            raise UsageError(f"--reference-field takes NAME=ROLE, where the role is one of {', '.join(ROLES)}")
    return roles


def assign_roles(cells: pl.DataFrame, overrides: Mapping[str, str]) -> tuple[pl.DataFrame, dict[str, str]]:
    """Return the cells with four more columns, and the role of each field.

    use: the role that the value itself has. first: its record is the first of those that are identical.
    holders: how many distinct records have this value in this field. coded: its field holds codes, not words.
    """
    firsts = _first_of_identical(cells)
    cells = cells.with_columns(first=pl.col("record").is_in(firsts.implode()))
    cells = cells.with_columns(holders=pl.col("first").sum().over("field", "key"))

    fields = _describe(cells)
    names = fields["field"].to_list()
    chosen: dict[str, str] = {}
    for name, role in overrides.items():
        chosen |= dict.fromkeys(_covered(name, names), role)
    fields = fields.with_columns(named=pl.col("field").replace_strict(chosen, default=None, return_dtype=_ROLE))
    fields = fields.with_columns(kind=pl.col("named").fill_null(_field_role()))

    coded = (pl.col("codes") >= _MOSTLY) & (pl.col("size") >= LEAST_BYTES)
    kept = fields.select("field", "kind", "named", "values", coded=coded)
    used = cells.join(kept, on="field", maintain_order="left").with_columns(use=_value_role())
    return used.drop("kind", "named", "values"), dict(fields.select("field", "kind").iter_rows())


def listed_roles(roles: Mapping[str, str], overrides: Mapping[str, str]) -> dict[str, str]:
    """Return the roles of the whole reference as the manifest lists them. An override of no field is an error."""
    for name in overrides:
        if not _covered(name, roles):
            raise SieveError(f"--reference-field: the reference has no field {name}; check the name")
    return dict(sorted(roles.items())[:_MOST_FIELDS])


def _first_of_identical(cells: pl.DataFrame) -> pl.Series:
    """Return the first record of each set of identical ones. Metadata counts only in a record that has nothing else."""
    key = pl.col("key")
    hashes = cells.group_by("record").agg(content=key.filter(pl.col("role") != "metadata").sum())
    hashes = hashes.join(cells.group_by("record").agg(all=key.sum()), on="record")
    identity = pl.when(pl.col("content") != 0).then("content").otherwise("all")
    return hashes.group_by(identity).agg(pl.col("record").min())["record"]


def _covered(name: str, fields: Iterable[str]) -> list[str]:
    """Return the fields that a name given by the user stands for."""
    return [field for field in fields if covers(name, field.replace("[]", "[0]"))]


def _describe(cells: pl.DataFrame) -> pl.DataFrame:
    """Return a row of figures for each field.

    `values` counts its values in distinct records, `distinct` the different ones, and `once` those of one record only.
    `size` is the median. `spoken` says that it is a side of a chat, and `name` is the field's name in snake case. Each
    shape is the share of a sample of its distinct values that have it.
    """
    size, plain = pl.col("size"), pl.col("plain")
    counts = (
        cells.with_row_index()
        .group_by("field")
        .agg(
            values=pl.col("first").sum().clip(1),
            distinct=pl.col("key").n_unique(),
            once=(pl.col("first") & (pl.col("holders") == 1)).sum(),
            size=size.median(),
            typed=pl.col("typed").all(),
            spoken=pl.col("role").is_in(["input", "output"]).any(),
            sample=pl.col("index").filter(pl.int_range(pl.len()) % (pl.len() // _SAMPLE + 1) == 0),
        )
    )
    sample = cells[counts["sample"].explode()].unique(("field", "key"))
    sample = sample.with_columns(pl.when(size < LONG).then(plain).otherwise(pl.lit("")).alias("plain"))
    whole_number = plain.str.contains(WHOLE_NUMBER)
    tests = {
        "codes": is_code(plain) & (size >= LEAST_BYTES),
        "personal": is_personal(plain),
        "measures": is_date(plain) | is_measure(plain) | (whole_number & (size < LEAST_BYTES)),
        "bare_dates": is_bare_date(plain),
        "numbers": whole_number,
        "round": whole_number & plain.str.ends_with("000"),
        "tokens": (size >= LEAST_BYTES) & plain.str.contains("^[!-~]+$"),
        "phrases": (size >= LEAST_BYTES) & plain.str.contains(r" |\p{Han}"),
    }
    shares = sample.select("field", **tests).group_by("field").mean()
    name = pl.col("field").str.replace_all("([a-z])([A-Z])", "${1}_${2}").str.to_lowercase()
    return counts.join(shares, on="field").with_columns(name=name.str.replace_all(r"\W+", "_").str.strip_chars("_"))


def _named(pattern: str) -> pl.Expr:
    """Return whether the field's name fits the pattern."""
    return pl.col("name").str.contains(pattern)


def _mostly(shape: str, share: float = _MOSTLY) -> pl.Expr:
    """Return whether that share of the field's values have one of the shapes that `_describe` counts."""
    return pl.col(shape) >= share


def _field_role() -> pl.Expr:
    """Return the role of each field that `_describe` describes."""
    values, distinct, size = pl.col("values"), pl.col("distinct"), pl.col("size")
    unique = distinct >= _NEAR_UNIQUE * values
    quantity = _named(_MEASURES) | _mostly("round") | _mostly("bare_dates", _ALL_DATES)
    counted = _mostly("numbers") & ~_named(_KEYS) & quantity

    # A patient's number is no label, however many readings stand under it.
    personal = _mostly("personal") | (_named(_PERSONAL_KEYS) & _mostly("codes") & ~counted)
    secret = _named(_SECRETS) & _mostly("phrases") & unique & (size < LONG)
    keys = ((_holds_keys(unique) & ~counted) | personal | secret) & ~_named(_PROVENANCE)

    # Where each person has many rows, names repeat as often as their numbers do.
    as_varied_as_personal = personal.any() & (distinct >= _NEAR_UNIQUE * (distinct * personal).max())
    named_for_people = _named(_PEOPLE) | ((pl.col("name") == "name") & keys.any())
    people = named_for_people & _mostly("phrases") & (unique | as_varied_as_personal) & (size < LONG)

    texts = (_named(_TEXTS) | pl.col("spoken")) & (size >= LEAST_BYTES * 2)
    labels = (2 * distinct <= values) | _mostly("measures") | counted | (size < LEAST_BYTES) | _named(_PROVENANCE)
    return (
        pl.when(keys | people)
        .then(pl.lit(IDENTIFIER, _ROLE))
        .when(pl.col("typed") | (labels & (size < LONG) & ~texts))
        .then(pl.lit(CATEGORY, _ROLE))
        .otherwise(pl.lit(PROSE, _ROLE))
    )


def _holds_keys(unique: pl.Expr) -> pl.Expr:
    """Return whether the field holds codes that vary from record to record, or unique tokens under a key's name."""
    values, distinct = pl.col("values"), pl.col("distinct")
    few_repeats = (distinct * _MOST_REPEATS >= values) & ((distinct >= LEAST_HOLDERS) | _named(_KEYS + "|mail"))
    unique_but_for_placeholder = (pl.col("once") >= _NEAR_UNIQUE * distinct) & _mostly("codes", _NEAR_UNIQUE)
    varied = unique | few_repeats | unique_but_for_placeholder
    # Of a column of whole numbers that grew past 7 digits, the longer ones are identifiers if its name says so.
    codes = _mostly("codes") | (_named(_KEYS) & (pl.col("codes") > 0))
    tokens = _named(_KEYS) & _mostly("tokens") & ~_mostly("measures")
    return (codes & varied) | (tokens & unique)


def _value_role() -> pl.Expr:
    """Return the role of each value, given its field's role (`kind`) and the role that the user gave it (`named`)."""
    size, holders, kind = pl.col("size"), pl.col("holders"), pl.col("kind")
    inferred = pl.col("named").is_null()
    remark = pl.col("coded") & pl.col("plain").str.contains(r"[a-z]{3} [a-z]{3}|\p{Han}{3}")
    fits = (size >= LEAST_BYTES) & (size < LONG) & ~_is_placeholder() & ~remark
    identifier = pl.when(inferred).then(fits).otherwise(size >= _LEAST_NAMED)

    among_labels = (kind == CATEGORY) & (pl.col("role") != "metadata") & ~pl.col("coded") & (size >= LEAST_BYTES)
    stray_code = _test_where(among_labels & (holders < _LABEL_HOLDERS), may_hold_code)
    label = ((size < SHORT) & ~stray_code) | ((size < LONG) & (holders >= _LABEL_HOLDERS))
    return (
        pl.when((kind == IDENTIFIER) & identifier)
        .then(pl.lit(IDENTIFIER, _ROLE))
        .when((kind == PROSE) | (inferred & ~label & ~pl.col("typed")))
        .then(pl.lit(PROSE, _ROLE))
        .otherwise(pl.lit(CATEGORY, _ROLE))
    )


def _is_placeholder() -> pl.Expr:
    """Return whether a value stands in for an identifier that is not known, as `unknown` and `000-00-0000` do."""
    holders, plain = pl.col("holders"), pl.col("plain")
    over_one_percent = holders * 100 > pl.col("values")
    frequent = (holders >= LEAST_HOLDERS) & over_one_percent & (holders > 2 * _MOST_REPEATS)
    made_up = frequent & _test_where(frequent & (pl.col("kind") == IDENTIFIER), is_made_up)
    no_code = pl.col("coded") & (holders > 1) & ~plain.str.contains("[1-9@]")
    return made_up | no_code | is_withheld(plain)


def _test_where(chosen: pl.Expr, test: Callable[[pl.Expr], pl.Expr]) -> pl.Expr:
    """Return what a costly test says of the chosen values, and false for the others, which it does not read."""
    return test(pl.when(chosen).then("plain")).fill_null(False)
