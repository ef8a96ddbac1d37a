"""Findings of kind `identifier` for one name, number or address of a book.

The index graded each anchor: what it means bare, in the right shape, and beside a label. Here the text is asked which
of those signs it gives.
"""

import numpy as np
import polars as pl

from synthsieve.checks.verbatim.linking import COMPANY, Found, Line, sources_of
from synthsieve.index.kinds import ADDRESS, NAME, NAME_PART, NUMBER
from synthsieve.index.values import labels
from synthsieve.index.values.anchors import LABELLED_SURPLUS, NOTHING, REJECT, REVIEW, unpacked
from synthsieve.support.columns import Flags, ints, spans_as_column
from synthsieve_kernels.records.atoms import CHARACTER, LOOSE, Atom
from synthsieve_kernels.texts import Bytes, Ints

_RARE_NAME = 3.0  # bits beyond picking a row, under which strangers often share a name

# What may stand between the two words of a name: a space, which needs no capitals; a comma, an initial or the label of
# the second, which need them; other marks or a middle name, which also need company.
_APART, _SPREAD, _MARKED, _SPACED = range(4)
_NAME_LABEL = r"(?:\p{L}+[ _])?\p{L}*(?:name|nom)\b"
_AS_SPACED = r"^(?: |_| \p{L}\.? )?$"
_AS_MARKED = rf"^(?:, ?|-| ?\| ?|\PL*{_NAME_LABEL}\PL*)$"
_AS_SPREAD = r"^(?:[^\p{L}0-9.!?;]{1,6}|,? \p{L}+ )$"
_AFTER_INITIAL = r"^\.(?: ?\p{L}\.)? ?$"
_LOWER_CASE_WORD = r"(?:^|[^\p{L}\p{M}0-9])\p{Ll}"
_IN_LOWER_CASE = rf"\b(?:van|von|de|der|la|da|di|bin|al) |{_NAME_LABEL}"
_DETAILS = {
    (NUMBER, REJECT): "a number that singles out this reference record",
    (NUMBER, REVIEW): "a number of this reference record, though it may be chance",
    (NAME, REVIEW): "a name in the reference, though it may be a stranger's",
    (ADDRESS, REVIEW): "the start of an address in the reference",
}


def values_alone(line: Line, found: Found, *, however_weak: bool = False) -> pl.DataFrame | None:
    """Return a finding for each anchor that counts by itself, or None if there are none.

    With `however_weak`, every anchor is taken to have its label. The findings have three more columns: `from` and `to`
    in the line, and `by_chance`, which says that the same column of an unrelated table would often have the value.
    """
    book, grade = found.book, unpacked(found.book.anchors.grades[found.entries])
    values = book.anchors.values[found.entries].astype(np.int64)
    is_number, has_company = found.firsts.kind > CHARACTER, found.surpluses >= COMPANY
    may_have_label = is_number | (found.firsts.kind == CHARACTER) | has_company | however_weak
    chosen = np.flatnonzero((grade.shaped > NOTHING) | ((grade.labelled > NOTHING) & may_have_label))
    closeness = _closeness(line, found, chosen)
    chosen, closeness = chosen[closeness > _APART], closeness[closeness > _APART]
    if not len(chosen):
        return None

    starts, ends, values = found.firsts.start[chosen], found.lasts.end[chosen], values[chosen]
    begins = line.offsets[line.place_of(starts)]
    before = spans_as_column(line.data, np.maximum(starts - labels.CONTEXT, begins), starts)
    places = line.located(starts, ends).hstack(sources_of(book, values)).with_columns(before=before)
    columns = pl.DataFrame(book.columns, orient="row").select("kind", "is_id")[places["column"]]
    kinds = columns["kind"].replace(NAME_PART, NAME)
    is_number, is_serial = is_number[chosen], grade.serial[chosen] > 0

    groups = book.sources.groups[values]
    shaped = np.where(
        is_number, (groups > 0) & (groups == found.firsts.form[chosen].astype(np.int32)), _have_capitals(line, places)
    )
    by_custom, by_column = _labels(places, found)
    labelled = by_custom | (by_column & ~(is_serial & columns["is_id"].to_numpy())) | however_weak
    labelled = np.where(
        is_number, labelled, (shaped & has_company[chosen]) | _label_a_name(before) | (shaped & however_weak)
    )
    is_within = (found.firsts.kind[chosen] == LOOSE) | (is_number & _is_within_word(line, starts, ends))
    closeness[is_within] = _SPREAD
    by_signs = (
        grade.bare[chosen] * (closeness == _SPACED),
        grade.shaped[chosen] * (shaped & (closeness >= _MARKED)),
        grade.labelled[chosen] * labelled,
    )
    action = np.max(by_signs, axis=0)
    action = np.maximum(action, np.minimum(grade.labelled[chosen], REVIEW) * (by_column & is_number))

    # Unrelated tables share numbers where those are crowded, and each counts its own rows.
    bits = book.anchors.bits[found.entries[chosen]].astype(np.float64)
    surplus = bits - book.book.column_people[ints(places["column"])]
    is_whole_cell = (ends == line.offsets[line.place_of(starts) + 1] - 1) & ~before.str.contains(r"\s").to_numpy()
    action = np.where(is_whole_cell & (is_serial | (surplus < LABELLED_SURPLUS)), np.minimum(action, REVIEW), action)
    action[is_whole_cell & is_serial & (places["role"] == "metadata").to_numpy()] = NOTHING

    lead = _lead(places, found) * is_number
    details = pl.format("{}{}", kinds, pl.Series(action)).replace_strict(
        {f"{kind}{level}": text for (kind, level), text in _DETAILS.items()}, default=None
    )
    findings = places.drop("before", "role", "column").with_columns(
        pl.col("start") - pl.Series(lead),
        kind=pl.lit("identifier"),
        action=pl.Series(["", "review", "reject"]).gather(action),
        detail=details,
        bits=bits,
        by_chance=pl.Series((surplus < _RARE_NAME) & (action == REVIEW) & ~is_number),
        ordinary=columns["is_id"]
        & (pl.Series(is_serial) | (not any(column.kind in (NAME, NAME_PART) for column in book.columns))),
        **{"from": starts, "to": ends},
    )
    return findings.filter(action > NOTHING) if action.any() else None


def _closeness(line: Line, found: Found, chosen: Ints) -> Ints:
    """Return how closely each anchor's atoms are written together, from _APART to _SPACED."""
    if not len(chosen):
        return chosen
    first, last = (Atom(*(column[chosen] for column in atoms)) for atoms in (found.firsts, found.lasts))
    between = spans_as_column(line.data, first.end, np.maximum(last.start, first.end))
    is_initial = spans_as_column(line.data, first.start, first.end).str.len_chars() == 1
    places, last_places = line.place_of(first.start), line.place_of(last.start)
    are_cells = (line.offsets[places] == first.start) & (line.offsets[last_places + 1] == last.end + 1)
    records = line.entries["record"].to_numpy()
    tests = {
        _APART: (records[line.order[places]] != records[line.order[last_places]])
        | ((places != last_places) & ~are_cells),
        _SPACED: (first.kind >= CHARACTER) | between.str.contains(_AS_SPACED).to_numpy(),
        _MARKED: are_cells
        | (between.str.contains(_AS_MARKED) | (is_initial & between.str.contains(_AFTER_INITIAL))).to_numpy(),
        _SPREAD: between.str.contains(_AS_SPREAD).to_numpy(),
    }
    is_marked = (first.kind == CHARACTER) & between.str.contains(r"[^\p{L} \n]").to_numpy()
    return np.where(is_marked, _APART, np.select(list(tests.values()), list(tests), _APART))


def _is_within_word(line: Line, starts: Ints, ends: Ints) -> Flags:
    """Return whether letters lead into each span or go on after it, as in a digest. One may be a check letter."""
    before, after, second = (line.data[at] for at in (starts - 1, ends, ends + 1))
    goes_on = _is_letter(after) & (after != ord("x")) & (_is_letter(second) | (second - np.uint8(ord("0")) < 10))
    return np.asarray(_is_letter(before) | goes_on)


def _is_letter(data: Bytes) -> Flags:
    return np.asarray(data - np.uint8(ord("a")) < 26)


def _have_capitals(line: Line, places: pl.DataFrame) -> Flags:
    """Return whether no word of each span starts in lower case, as stored, but for the `van` of a name."""
    in_strings = places.with_row_index().drop_nulls("string")
    strings = ints(in_strings["string"])
    starts, ends = (line.stored_bytes(strings, ints(in_strings[name])) for name in ("start", "end"))
    stored = spans_as_column(line.batch.raw.data, starts, ends).str.replace_all(_IN_LOWER_CASE, "")
    flags = np.zeros(len(places), np.bool_)
    flags[in_strings["index"]] = ~stored.str.contains(_LOWER_CASE_WORD).to_numpy()
    return flags


def _label_a_name(before: pl.Series) -> Flags:
    return np.asarray(before.str.contains(f"(?:{labels.BEFORE_NAME}|{labels.BEFORE_HAN_NAME})$").to_numpy())


def _labels(places: pl.DataFrame, found: Found) -> tuple[Flags, Flags]:
    """Return whether a usual label of people's numbers stands before each span, and whether its column's own does.

    The name of the field counts as text at the start of its string.
    """
    name = pl.col("field").str.replace_all(r"(\p{Ll})(\p{Lu})", "${1} ${2}").str.to_lowercase()
    text = places.select("column", text=pl.concat_str(name.str.replace_all(r"\[\d+\]", ""), pl.lit(": "), "before"))
    own = [
        (pl.col("column") == number) & labels.ends_with_label(pl.col("text"), words)
        for number in places["column"].unique()
        if (words := found.book.columns[number].labels)
    ]
    flags = text.with_columns(usual=labels.ends_with_label(pl.col("text")), own=pl.any_horizontal(False, *own))
    return flags["usual"].to_numpy(), flags["own"].to_numpy()


def _lead(places: pl.DataFrame, found: Found) -> Ints:
    """Return how many characters before each number belong to it: its prefix, or a bracket or a plus."""
    prefixes = {pl.escape_regex(word) for column in found.book.columns for word in column.labels if word.isascii()}
    lead = places["before"].str.extract(rf"((?:\b(?:{'|'.join(sorted(prefixes)) or 'mrn'})[-_]?|[(+]))$")
    return np.minimum(ints(lead.str.len_chars().fill_null(0)), ints(places["start"].fill_null(0)))
