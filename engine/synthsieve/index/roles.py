"""Sorting the reference's values into prose, identifiers and categories.

A field's role follows from its kind (`kinds.py`), unless the user names one. A value that does not fit is used as what
it is, so that a long confidential text is never lost for standing among labels or account numbers.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from synthsieve.corpus import covers
from synthsieve.errors import SieveError, UsageError
from synthsieve.index import kinds
from synthsieve.index.counting import are_first, count_equal, paired, run_starts
from synthsieve.index.shapes import LEAST_BYTES, LONG, SHORT, is_made_up, may_hold_code
from synthsieve.support.columns import Flags
from synthsieve.support.values import is_withheld

PROSE, IDENTIFIER, CATEGORY = ROLES = ("prose", "identifier", "category")
FieldRoles = Mapping[str, str] | Sequence[str]  # or as on the command line: NAME=ROLE

_ROLE = pl.Enum(ROLES)
_ROLE_OF_KIND = {
    **dict.fromkeys((kinds.NAME, kinds.NAME_PART, kinds.NUMBER, kinds.KEY, kinds.ADDRESS), IDENTIFIER),
    **dict.fromkeys((kinds.DATE, kinds.AMOUNT, kinds.LABEL), CATEGORY),
    kinds.TEXT: PROSE,
}
_MOST_FIELDS = 1000  # that the manifest lists

# No calibration is on record for these. tests/checks/test_identifiers.py holds the cases that they must meet.
_LEAST_NAMED = 3  # bytes of a value in a field that the user calls an identifier
_LABEL_HOLDERS = 3  # distinct records, from which a phrase in a category is one of its labels
_PLACEHOLDER_HOLDERS = 100


class Field(NamedTuple):
    """What a field of the reference holds, and how it is used. The role is `named` if the user gave it."""

    kind: str
    role: str
    named: bool
    digits: float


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


def assign_roles(cells: pl.DataFrame, overrides: Mapping[str, str]) -> tuple[pl.DataFrame, dict[str, Field]]:
    """Return the cells with more columns, and what each field is. Ids that are no identifiers are left out.

    use: the role that the value itself has. kind: its field's. named: the user gave the role.
    first: its record is the first of those that are identical.
    holders: how many distinct records have this value in this field. coded: its field holds codes, not words.
    """
    is_first = _first_of_identical(cells) | cells["is_id"].to_numpy()
    values = paired(cells["key"].to_numpy(), cells["field"].hash().to_numpy())
    cells = cells.with_columns(first=is_first, holders=count_equal(values, is_first), new=are_first(values))

    fields = kinds.field_kinds(cells)
    names = fields["field"].to_list()
    chosen: dict[str, str] = {}
    for name, role in overrides.items():
        chosen |= dict.fromkeys(_covered(name, names), role)
    named = pl.col("field").replace_strict(chosen, default=None, return_dtype=_ROLE)
    inferred = pl.col("kind").cast(pl.String).replace_strict(_ROLE_OF_KIND, return_dtype=_ROLE)
    # The keys of documents are no secret, and a corpus may well name its sources by them.
    ids = cells.select("field", "plain", "is_id").filter("is_id")
    id_fields, of_people = ids["field"].unique().implode(), pl.col("kind").is_in([kinds.NAME, kinds.NAME_PART]).any()
    is_document_key = pl.col("field").is_in(id_fields) & (pl.col("kind") == kinds.KEY) & ~of_people
    if not ids["plain"].str.contains("@", literal=True).any():
        inferred = pl.when(is_document_key).then(pl.lit(CATEGORY, _ROLE)).otherwise(inferred)
    fields = fields.with_columns(field_role=named.fill_null(inferred), named=named.is_not_null())

    listed = fields.filter(~pl.col("field").is_in(id_fields) | (pl.col("field_role") == IDENTIFIER) | pl.col("named"))
    with_use = cells.lazy().join(fields.lazy(), on="field", maintain_order="left").with_columns(use=_value_role())
    used = (
        with_use.filter(~pl.col("is_id") | (pl.col("use") == IDENTIFIER))
        .drop("field_role", "values", "digits", "new")
        .collect()
    )
    return used, {
        name: Field(*rest) for name, *rest in listed.select("field", "kind", "field_role", "named", "digits").rows()
    }


def listed_fields(fields: Mapping[str, Field], overrides: Mapping[str, str]) -> dict[str, dict[str, str]]:
    """Return the manifest's `roles` and `kinds` of the whole reference. An override of no field is an error."""
    for name in overrides:
        if not _covered(name, fields):
            raise SieveError(f"--reference-field: the reference has no field {name}; check the name")
    listed = sorted(fields.items())[:_MOST_FIELDS]
    return {
        "roles": {name: field.role for name, field in listed},
        "kinds": {name: _kind_in_effect(field) for name, field in listed},
    }


def _kind_in_effect(field: Field) -> str:
    """Return the kind that tells what can be found of a field. A number's length counts, and a role that was named."""
    if not field.named and field.kind == kinds.NUMBER and round(field.digits) >= kinds.SHORT_NUMBER:
        return "long number" if round(field.digits) >= kinds.LONG_NUMBER else "short number"
    if not field.named or (field.role != IDENTIFIER and _ROLE_OF_KIND[field.kind] == field.role):
        return field.kind
    return {IDENTIFIER: kinds.KEY, CATEGORY: kinds.LABEL, PROSE: kinds.TEXT}[field.role]


def _first_of_identical(cells: pl.DataFrame) -> Flags:
    """Return whether each cell's record is the first of those that are identical. The cells are in order of record.

    Metadata counts only in a record that has nothing else, and an id never does.
    """
    keys, starts = cells["key"].to_numpy() * ~cells["is_id"].to_numpy(), run_starts(cells["record"].to_numpy())
    if not len(starts):
        return np.zeros(0, np.bool_)
    content, everything = (
        np.add.reduceat(some, starts) for some in (keys * (cells["role"] != "metadata").to_numpy(), keys)
    )
    return np.repeat(are_first(np.where(content != 0, content, everything)), np.diff(starts, append=len(keys)))


def _covered(name: str, fields: Iterable[str]) -> list[str]:
    """Return the fields that a name given by the user stands for."""
    return [field for field in fields if covers(name, field.replace("[]", "[0]"))]


def _value_role() -> pl.Expr:
    """Return the role of each value, given its field's."""
    size, holders, role = pl.col("size"), pl.col("holders"), pl.col("field_role")
    inferred = ~pl.col("named")
    remark = _test_where(pl.col("coded"), lambda plain: plain.str.contains(r"[a-z]{3} [a-z]{3}|\p{Han}{3}"))
    is_long_enough = (size >= LEAST_BYTES) | (pl.col("kind") != kinds.KEY)
    fits = is_long_enough & (size < LONG) & ~_is_placeholder() & ~remark
    identifier = pl.when(inferred).then(fits).otherwise(size >= _LEAST_NAMED)

    among_labels = (
        (role == CATEGORY)
        & (pl.col("kind") == kinds.LABEL)
        & (pl.col("role") != "metadata")
        & ~pl.col("coded")
        & (size >= LEAST_BYTES)
    )
    stray_code = _test_where(among_labels & (holders < _LABEL_HOLDERS), may_hold_code)
    label = ((size < SHORT) & ~stray_code) | ((size < LONG) & (holders >= _LABEL_HOLDERS))
    return (
        pl.when((role == IDENTIFIER) & identifier)
        .then(pl.lit(IDENTIFIER, _ROLE))
        .when((role == PROSE) | (inferred & ~label & ~pl.col("typed")))
        .then(pl.lit(PROSE, _ROLE))
        .otherwise(pl.lit(CATEGORY, _ROLE))
    )


def _is_placeholder() -> pl.Expr:
    """Return whether a value stands in for an identifier that is not known, as `unknown` and `000-00-0000` do."""
    holders = pl.col("holders")
    over_one_percent = holders * 100 > pl.col("values")
    frequent = over_one_percent & (holders > _PLACEHOLDER_HOLDERS)
    made_up = frequent & _test_where(frequent & pl.col("kind").is_in([kinds.NUMBER, kinds.KEY]), is_made_up)
    no_code = _test_where(pl.col("coded") & (holders > 1), lambda plain: ~plain.str.contains("[1-9@]"))
    return made_up | no_code | _test_where(pl.col("field_role") == IDENTIFIER, is_withheld)


def _test_where(chosen: pl.Expr, test: Callable[[pl.Expr], pl.Expr]) -> pl.Expr:
    """Return what a costly test says of the chosen values, and false for the others, which it does not read."""
    return test(pl.when(chosen).then("plain")).fill_null(False)
