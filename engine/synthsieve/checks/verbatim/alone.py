"""Findings of kind `identifier` for one name, number or address of a book.

The index graded each anchor: what it means bare, in the right shape, and beside a label. Here the text is asked which
of those signs it gives (`signs.py`).
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from synthsieve.checks.verbatim import signs
from synthsieve.checks.verbatim.linking import COMPANY, Found, Line, sources_of
from synthsieve.index.kinds import ADDRESS, NAME, NAME_PART, NUMBER
from synthsieve.index.values.anchors import LABELLED_SURPLUS, NOTHING, REJECT, REVIEW, unpacked
from synthsieve.index.values.labels import labels_han_name
from synthsieve.index.values.shelf import ValueBook
from synthsieve.support.columns import Flags
from synthsieve_kernels.records.atoms import CHARACTER, WORD, Atom
from synthsieve_kernels.texts import Ints

_RARE_NAME = 3.0  # bits beyond picking a row, under which strangers often share a name
_ACTIONS = pl.Series(["", "review", "reject"])
_DETAILS = {
    (NUMBER, REJECT): "a number that singles out this reference record",
    (NUMBER, REVIEW): "a number of this reference record, though it may be chance",
    **dict.fromkeys(((NAME, REVIEW), (NAME_PART, REVIEW)), "a name in the reference, though it may be a stranger's"),
    (ADDRESS, REVIEW): "the start of an address in the reference",
}


class _Signs(NamedTuple):
    """What the text says of each anchor. `lead` counts the characters before a number that belong to it."""

    shaped: Flags
    labelled: Flags
    by_own_label: Flags
    is_whole_cell: Flags
    lead: Ints


def values_alone(line: Line, found: Found, *, however_weak: bool = False) -> pl.DataFrame | None:
    """Return a finding for each anchor that counts by itself, or None if there are none.

    With `however_weak`, every anchor is taken to have its label. The findings have three more columns: `from` and `to`
    in the line, and `by_chance`, which says that the same column of an unrelated table would often have the value.
    """
    book, has_company = found.book, (found.surpluses >= COMPANY) | however_weak
    grade = unpacked(book.anchors.grades[found.entries])
    may_have_label = (found.firsts.kind != WORD) | has_company
    chosen = np.flatnonzero((grade.shaped > NOTHING) | ((grade.labelled > NOTHING) & may_have_label))
    if not len(chosen):
        return None
    closeness = signs.closeness_of(line, _some(found.firsts, chosen), _some(found.lasts, chosen))
    is_close = closeness > np.where(may_have_label[chosen], signs.APART, signs.SPREAD)
    chosen, closeness = chosen[is_close], closeness[is_close]
    if not len(chosen):
        return None

    first, last, entries = _some(found.firsts, chosen), _some(found.lasts, chosen), found.entries[chosen]
    grade, values = unpacked(book.anchors.grades[entries]), book.anchors.values[entries].astype(np.int64)
    places, column = line.located(first.start, last.end), book.book.value_columns[values]
    is_number, is_serial = first.kind > CHARACTER, grade.serial > 0
    is_id = np.array([each.is_id for each in book.columns])[column]
    seen = _signs(line, book, places, first, last, values)
    vouched = seen.labelled | (seen.by_own_label & ~(is_serial & is_id))
    vouched |= np.where(is_number, however_weak, seen.shaped & has_company[chosen])
    by_signs = (
        grade.bare * (closeness == signs.SPACED),
        grade.shaped * (seen.shaped & (closeness >= signs.MARKED)),
        grade.labelled * vouched,
        np.minimum(grade.labelled, REVIEW) * seen.by_own_label,
    )
    action = np.max(by_signs, axis=0).astype(np.int64)

    # Unrelated tables share numbers where those are crowded, and each counts its own rows.
    bits = book.anchors.bits[entries].astype(np.float64)
    surplus = bits - book.book.column_people[column]
    is_crowded = seen.is_whole_cell & (is_serial | (surplus < LABELLED_SURPLUS - 1))
    action[is_crowded] = np.minimum(action[is_crowded], REVIEW)
    action[seen.is_whole_cell & is_serial & (places["role"] == "metadata").to_numpy()] = NOTHING
    if not action.any():
        return None

    details = pl.Series(
        [_DETAILS.get((each.kind, level)) for each in book.columns for level in range(3)], dtype=pl.String
    )
    of_documents = not any(each.kind in (NAME, NAME_PART) and not each.in_prose for each in book.columns)
    findings = places.drop("role").with_columns(
        (pl.col("start") - pl.Series(seen.lead)).clip(0),
        kind=pl.lit("identifier"),
        action=_ACTIONS.gather(action),
        detail=details.gather(3 * column + action),
        bits=bits,
        by_chance=(surplus < _RARE_NAME) & (action == REVIEW) & ~is_number,
        ordinary=is_id & (is_serial | of_documents),
        **{"from": first.start, "to": last.end},
    )
    return findings.filter(action > NOTHING).hstack(sources_of(book, values[action > NOTHING]).drop("column"))


def _some(atoms: Atom[Ints], rows: Ints) -> Atom[Ints]:
    return Atom(*(column[rows] for column in atoms))


def _signs(
    line: Line, book: ValueBook, places: pl.DataFrame, first: Atom[Ints], last: Atom[Ints], values: Ints
) -> _Signs:
    shaped, labelled, by_own_label, is_whole_cell = np.zeros((4, len(places)), np.bool_)
    lead = np.zeros(len(places), np.int64)

    words = np.flatnonzero((first.kind == WORD) & places["string"].is_not_null().to_numpy())
    shaped[words] = signs.have_capitals(line, places[words])

    characters = np.flatnonzero(first.kind == CHARACTER)
    shaped[characters] = True
    labelled[characters] = list(map(labels_han_name, signs.text_before(line, first.start[characters])))

    numbers = np.flatnonzero(first.kind > CHARACTER)
    if len(numbers):
        groups, before = book.sources.groups[values[numbers]], signs.text_before(line, first.start[numbers])
        shaped[numbers] = (groups > 0) & (groups == first.form[numbers].astype(np.int32))
        columns = [book.columns[column] for column in book.book.value_columns[values[numbers]]]
        found = map(signs.label_of, before, places["field"][numbers], columns)
        labelled[numbers], by_own_label[numbers], lead[numbers] = zip(*found, strict=True)
        ends_entry = last.end[numbers] == line.offsets[line.place_of(first.start[numbers]) + 1] - 1
        is_whole_cell[numbers] = ends_entry & [" " not in text for text in before]
    return _Signs(shaped, labelled, by_own_label, is_whole_cell, lead)
