"""Choosing the anchors of a book, and grading what each means when it stands alone.

An anchor names only as many values as its rarity in ordinary text can pay for, so that ordinary text costs few
weighings. A row whose name is too common is found by its date instead.
"""

from typing import Generic, NamedTuple, TypeVar

import numpy as np
import polars as pl

from synthsieve.index.counting import run_starts
from synthsieve.index.kinds import ADDRESS, LONG_NUMBER, NAME, NAME_PART, SHORT_NUMBER
from synthsieve.support.columns import ints
from synthsieve_kernels.copies.sharing import LEAST_HOLDERS
from synthsieve_kernels.copies.table import bloom
from synthsieve_kernels.records.anchors import shares
from synthsieve_kernels.records.atoms import CHARACTER, WORD
from synthsieve_kernels.records.book import Anchors
from synthsieve_kernels.records.links import INITIAL_BITS, INITIAL_ORDINARY_BITS, SURPLUS
from synthsieve_kernels.texts import Bytes

NOTHING, REVIEW, REJECT = range(3)
LABELLED_SURPLUS = SURPLUS - 1  # of a number, whose label says which column to try

_ONE_VALUE_BITS = 20.0  # in ordinary text, from which an anchor may name one value; each further bit doubles that
_MOST_VALUES = 256
_NAME_BITS = 19.0  # in ordinary text, from which a name without capitals, as in Chinese, is more than chance
_LOWER_CASE_NAME_BITS = 28.0
_INITIALLED_SURPLUS = 3.0
_MOST_NAME_WORDS = 4
_LONG_IN_PROSE = 8  # digits from which a number with no label on either side goes to review
_ROUND_BITS = 14.0  # a number with no more own bits has four digits and then zeros
_CARD_DIGITS = (15, 16)
_UNLABELLED_SURPLUS = 13.0  # bits over any digits: ordinary text has far more long numbers than strangers

_ALONE, _FOLLOWING = pl.col("alone"), pl.col("following")

Action = TypeVar("Action")


class Grade(NamedTuple, Generic[Action]):
    """The action for an anchor alone, by the signs that the text gives. They are packed in a byte, two bits each."""

    bare: Action
    shaped: Action  # a number is grouped as in the reference; a name has capitals
    labelled: Action  # a label stands beside it; for a name, another of its row's values will do
    serial: Action  # 1 if the number is one of a series


def unpacked(grades: Bytes) -> Grade[Bytes]:
    return Grade(*(np.asarray(grades >> 2 * place & 3, np.uint8) for place in range(len(Grade._fields))))


def choose_anchors(values: pl.DataFrame, atoms: pl.DataFrame, scale: float) -> Anchors:
    """Return the anchors of weighed atoms. `scale` is the bits that it takes to pick this book among the others."""
    atoms = atoms.hstack(values.select("thing", "vouched", "in_prose", holds="kind")[atoms["value"]])
    atoms = atoms.with_columns(share=shares(ints(atoms["key"]), 0))
    atoms = atoms.filter(~pl.col("in_prose") | pl.col("vouched") | (pl.col("kind") > CHARACTER))
    kind, is_name = pl.col("kind"), pl.col("holds").is_in([NAME, NAME_PART])
    is_single = pl.col("counted") & (kind != CHARACTER) & ~((kind == WORD) & (pl.col("form") == 1))
    everything, share, ordinary = atoms.lazy(), pl.col("share"), pl.col("ordinary")
    unspaced_names = atoms.filter(is_name, kind == CHARACTER)
    found = (
        _anchors(
            everything.filter(
                is_single, ~pl.col("is_code"), ~(pl.col("in_prose") & is_name), ordinary >= _ONE_VALUE_BITS
            ),
            pl.lit(True),
            share,
            ordinary,
            pl.lit(0),
        ),
        _anchors(everything.filter(is_single, "is_code"), pl.lit(True), share, ordinary, _packed(_of_code(scale))),
        *_of_spaced_names(atoms.filter(is_name, kind == WORD), scale),
        _of_pairs(everything.filter(~is_name, kind <= CHARACTER)),
        _of_unspaced(unspaced_names, is_name=True),
        _of_unspaced(_with_parts_reversed(unspaced_names), is_name=True),
        _of_unspaced(atoms.filter(~is_name, kind == CHARACTER), is_name=False),
    )
    return _laid_out(pl.concat(found))


def _anchors(
    atoms: pl.DataFrame | pl.LazyFrame,
    where: pl.Expr,
    key: pl.Expr,
    bits: pl.Expr,
    grade: pl.Expr,
    worth: pl.Expr = _ALONE,
) -> pl.DataFrame:
    """Return `key`, `value`, `grade`, `worth` and `room` for the atoms that start an anchor.

    `bits` are its rarity in ordinary text, which gives it room for so many values. `worth` is that in the reference.
    """
    room = (2 ** (bits - _ONE_VALUE_BITS)).clip(upper_bound=_MOST_VALUES).floor().cast(pl.UInt16)
    chosen = atoms.lazy().select(
        "value", key=key, grade=grade.cast(pl.UInt8), worth=worth.clip(0, 255).cast(pl.UInt8), room=room, keep=where
    )
    return chosen.filter("keep", (pl.col("room") > 0) | (pl.col("grade") > 0)).drop("keep").collect()


def _packed(grade: Grade[pl.Expr]) -> pl.Expr:
    return pl.sum_horizontal(action.cast(pl.UInt8).fill_null(0) * 4**place for place, action in enumerate(grade))


def _of_code(scale: float) -> Grade[pl.Expr]:
    digits, serial, in_prose = pl.col("digits"), pl.col("serial"), pl.col("in_prose")
    own_surplus = pl.col("own_surplus") - scale
    surplus = pl.when(serial).then(own_surplus).otherwise(pl.col("surplus") - scale)
    is_footer = in_prose & (pl.col("holders") >= LEAST_HOLDERS)
    counts = pl.col("is_code") & (pl.col("vouched") | in_prose) & ~is_footer & (digits >= SHORT_NUMBER)
    counts &= pl.col("own") > _ROUND_BITS
    is_long = counts & (digits >= LONG_NUMBER)
    # A long number is someone's own even where a stranger may hit on it. A short one then says little.
    is_rare = counts & (pl.when(is_long).then(own_surplus).otherwise(surplus) >= LABELLED_SURPLUS)

    # In prose a number that nothing vouches for may be a constant or a sum.
    is_sure = is_rare & is_long & (pl.col("vouched") | (pl.col("form") > 0) | digits.is_in(_CARD_DIGITS))
    doubt = pl.when(is_long | (is_rare & ~serial & (pl.col("vouched") | (digits >= _LONG_IN_PROSE)))).then(REVIEW)
    return Grade(
        bare=pl.when(is_sure & (own_surplus >= _UNLABELLED_SURPLUS)).then(REJECT).otherwise(doubt),
        shaped=pl.when(is_sure).then(REJECT).otherwise(doubt),
        labelled=pl.when(is_rare).then(REJECT).when(counts).then(REVIEW),
        serial=counts & serial,
    )


def _of_spaced_names(words: pl.DataFrame, scale: float) -> list[pl.DataFrame]:
    """Return each two words of a name, and its first and its last word each with the other's initial."""
    thing, share, ordinary, vouched = pl.col("thing"), pl.col("share"), pl.col("ordinary"), pl.col("vouched")
    words = words.with_columns(
        initial=shares(ints(words["short_key"]), 0), is_initial=pl.col("key") == pl.col("short_key")
    )
    is_sure = vouched & ~(pl.col("in_prose") & (pl.col("holders") >= LEAST_HOLDERS) & (pl.col("following") < 1))
    found = []
    for step in range(1, _MOST_NAME_WORDS):
        in_thing = thing.shift(-step) == thing
        counted = in_thing & (pl.col("counted") | pl.col("counted").shift(-step))
        bits = ordinary + ordinary.shift(-step)
        is_full = is_sure.shift(-step) & ~pl.col("is_initial") & ~pl.col("is_initial").shift(-step)
        grade = Grade(
            bare=is_full & (bits >= _LOWER_CASE_NAME_BITS), shaped=is_full, labelled=is_full, serial=pl.lit(0)
        )
        found.append(
            _anchors(words, counted, share + share.shift(-step), bits, _packed(grade), _ALONE + _FOLLOWING.shift(-step))
        )

        is_whole = (
            counted & (thing.shift() != thing).fill_null(True) & (thing.shift(-step - 1) != thing).fill_null(True)
        )
        for of_word, of_initial in ((-step, 0), (0, -step)):
            worth = _ALONE.shift(of_word) + INITIAL_BITS
            surplus = worth - pl.col("people").log(2) - scale
            grade = Grade(
                pl.lit(0), shaped=vouched & (surplus >= _INITIALLED_SURPLUS), labelled=vouched, serial=pl.lit(0)
            )
            key = share.shift(of_word) + pl.col("initial").shift(of_initial)
            found.append(
                _anchors(words, is_whole, key, ordinary.shift(of_word) + INITIAL_ORDINARY_BITS, _packed(grade), worth)
            )
    return found


def _of_pairs(words: pl.LazyFrame) -> pl.DataFrame:
    """Return each two words in a row. A house's number with its street may be someone's address."""
    is_word, is_number = pl.col("kind") == WORD, pl.col("form") == 1
    where = is_word & is_word.shift(-1) & (pl.col("value").shift(-1) == pl.col("value"))
    bits = pl.col("ordinary") + pl.col("ordinary_following").shift(-1)
    opens_value = (pl.col("value").diff() != 0).fill_null(True)
    numbers_so_far = is_number.cum_sum() - pl.when(opens_value).then(is_number.cum_sum() - is_number).forward_fill()
    is_house = (is_number != is_number.shift(-1)) & (numbers_so_far.shift(-1) == 1) & (pl.col("holds") == ADDRESS)
    worth = _ALONE + _FOLLOWING.shift(-1)
    is_rare = worth > pl.col("people").log(2)
    no = pl.lit(0)
    grade = Grade(no, shaped=is_house & is_rare & pl.col("vouched"), labelled=no, serial=no)
    return _anchors(words, where, pl.col("share") + pl.col("share").shift(-1), bits, _packed(grade), worth)


def _of_unspaced(atoms: pl.DataFrame, *, is_name: bool) -> pl.DataFrame:
    """Return each three characters in a row, and each value of two. Of a name only the start is taken."""
    thing, following, keys = pl.col("thing"), pl.col("ordinary_following"), ints(atoms["key"])
    atoms = atoms.with_columns(second_last=shares(keys, 1), third_last=shares(keys, 2))
    is_first = (thing.shift() != thing).fill_null(True)
    has_two, has_three = ((thing.shift(-step) == thing).fill_null(False) for step in (1, 2))
    of_two = pl.col("second_last") + pl.col("share").shift(-1)
    of_three = pl.col("third_last") + pl.col("second_last").shift(-1) + pl.col("share").shift(-2)
    bits = pl.col("ordinary") + following.shift(-1) + pl.when(has_three).then(following.shift(-2)).otherwise(0)
    vouched = pl.col("vouched") & is_name
    by_itself = vouched & (bits >= _NAME_BITS)
    grade = Grade(bare=by_itself, shaped=by_itself, labelled=vouched, serial=pl.lit(0))
    where = (is_first & has_two) | (has_three & (not is_name))
    worth = _ALONE + _FOLLOWING.shift(-1) + pl.when(has_three).then(_FOLLOWING.shift(-2)).otherwise(0)
    return _anchors(atoms, where, pl.when(has_three).then(of_three).otherwise(of_two), bits, _packed(grade), worth)


def _with_parts_reversed(names: pl.DataFrame) -> pl.DataFrame:
    """Return the names that are in several columns, last column first, since either may hold the surname."""
    thing, value = pl.col("thing"), pl.col("value")
    starts_later_part = (thing.shift() == thing) & (value.shift() != value)
    in_parts = names.filter(thing.is_in(thing.filter(starts_later_part).implode()))
    return in_parts.sort("thing", "value", descending=(False, True), maintain_order=True)


def _laid_out(found: pl.DataFrame) -> Anchors:
    """Return the anchors in order. One with too many values keeps its first few if it has a grade, or else none."""
    found = pl.concat((found.filter(pl.col("grade") > 0), found.filter(grade=0)))
    found = found.sort("key", maintain_order=True)
    keys, room, grades = (found[name].to_numpy() for name in ("key", "room", "grade"))
    firsts = run_starts(keys)
    counts = np.diff(firsts, append=len(keys))
    rank = np.arange(len(keys)) - np.repeat(firsts, counts)
    kept = np.where(grades > 0, rank < np.maximum(room, 1), np.repeat(counts, counts) <= room)
    keys = keys[kept]
    top_bits = max(len(keys) // 4, 2).bit_length()
    bounds = np.bincount((keys >> np.uint64(64 - top_bits)).astype(np.int64), minlength=1 << top_bits)
    return Anchors(
        keys=keys,
        values=found["value"].to_numpy()[kept].astype(np.int32),
        grades=grades[kept],
        bits=found["worth"].to_numpy()[kept],
        directory=np.append(0, np.cumsum(bounds)).astype(np.int32),
        known=bloom([keys], keys_per_word=4),
    )
