from datetime import UTC, date, datetime, timedelta, timezone

import polars as pl
import pytest

from synthsieve.support.times import parse_times, time_faults
from synthsieve.support.values import as_text, is_blank, parse_numbers, parse_truths, stated

MOMENT = datetime(2024, 3, 25, 14, 5, 9, tzinfo=UTC)
SPELLINGS = [
    *("2024-03-25T14:05:09Z", "2024-03-25 14:05:09", "2024-03-25t14:05:09z", " 2024-03-25 14:05:09 UTC "),
    *("2024-03-25T16:05:09+02:00", "2024-03-25 09:05:09-0500", "2024-03-25 19:35:09 +05:30", "2024-03-25 15:05:09+01"),
    *("2024-03-25T14:05:09.000000000Z", "2024-03-25 14:05:09,000", "2024-03-25 14:05:09 +0000 UTC"),
    *("2024-03-25T15:05:09+01:00[Europe/Paris]", "20240325T140509Z", "20240325_140509", "20240325140509"),
    *("2024/3/25 14:05:09", "2024年3月25日 14:05:09", "25.03.2024 14:05:09", "25/03/2024 14:05:09"),
    *("3/25/2024 2:05:09 PM", "Mon, 25 Mar 2024 14:05:09 GMT", "March 25th, 2024 at 7:05:09 a.m. PDT"),
    *("Mon Mar 25 14:05:09 2024", "Mon Mar 25 15:05:09 CET 2024", "25/Mar/2024:14:05:09 +0000"),
    *("2024-03-25_14-05-09", "2024-03-25T14-05-09Z", "25.03.2024 14.05.09"),
    "Mon Mar 25 2024 15:05:09 GMT+0100 (Central European Standard Time)",
    *("1711375509", "1711375509000", "1711375509000000", "1711375509000000000", "1711375509.0"),
]
REFUSED = {
    "03/04/2024": "day-first",
    "2024-02-30": "does not exist",
    "2024-03-25 24:30": "does not exist",
    "2024-03-25 13:00 pm": "does not exist",
    "2024-03-25 14:05 IST": "time zone",
    "2024-W13-1": "not a timestamp",
    "2024-13-01": "does not exist",
    "yesterday": "not a timestamp",
    "2024": "is a number",
    "0": "is a number",
    "n/a": "missing",
    None: "missing",
}


def test_each_spelling_gives_the_same_time_alone_and_among_others():
    assert dict(zip(SPELLINGS, parse_times(pl.Series(SPELLINGS)), strict=True)) == dict.fromkeys(SPELLINGS, MOMENT)
    assert [parse_times(pl.Series([text]))[0] for text in SPELLINGS] == [MOMENT] * len(SPELLINGS)


@pytest.mark.parametrize("text", ["2024-03-25", "2024-03-25T14", "2024-03-25 14:05Z", "2024-03-25 14:05:09.25-03"])
def test_the_quick_way_agrees_with_the_general_one(text):
    expected = datetime.fromisoformat(text)
    expected = expected if expected.tzinfo else expected.replace(tzinfo=UTC)
    assert parse_times(pl.Series([text]))[0] == parse_times(pl.Series([text, "x"]))[0] == expected


def test_typed_times():
    east = MOMENT.astimezone(timezone(timedelta(hours=2)))
    for value in (MOMENT, east, MOMENT.replace(tzinfo=None), 1711375509, 1711375509.0, 1711375509000):
        assert parse_times(pl.Series([value, None])).to_list() == [MOMENT, None]
    assert parse_times(pl.Series([MOMENT]).dt.convert_time_zone("Asia/Tokyo"))[0] == MOMENT
    for value in (date(2024, 3, 25), 20240325):
        assert parse_times(pl.Series([value]))[0] == datetime(2024, 3, 25, tzinfo=UTC)
    for column in (pl.Series([None]), pl.Series([True]), pl.Series([[1]]), pl.Series([float("nan")])):
        assert parse_times(column).to_list() == [None]


def test_what_is_no_time_is_refused_with_the_cause():
    column = pl.Series(list(REFUSED))
    assert parse_times(column).null_count() == len(REFUSED)
    for cause, expected in zip(time_faults(column), REFUSED.values(), strict=True):
        assert expected in cause


def test_a_date_that_reads_both_ways():
    column = pl.Series(["03/04/2024", "4/04/2024"])
    months = {first: parse_times(column, first).dt.month().to_list() for first in (None, True, False)}
    assert months == {None: [None, 4], True: [4, 4], False: [3, 4]}


def test_numbers():
    written = {"0.7": 0.7, " .7 ": 0.7, "7e-1": 0.7, "0,7": 0.7, "0,700": 0.7, "０.７": 0.7, "−1": -1, "+2": 2}
    written |= {"1,024": 1024, "1 024": 1024, "1_000_000": 1e6, "1,024.5": 1024.5, "1 024,5": 1024.5}
    written |= dict.fromkeys(("hot", "", "nan", "inf", "1,2,3", "true", "0.7 0.8", None))
    assert dict(zip(written, parse_numbers(pl.Series(list(written))), strict=True)) == written
    assert parse_numbers(pl.Series([0.7], dtype=pl.Float32))[0] == 0.7
    assert parse_numbers(pl.Series([True])).to_list() == parse_numbers(pl.Series([float("inf")])).to_list() == [None]


def test_names_and_truths():
    assert stated(pl.Series([" a ", "Unknown", "", None])).to_list() == ["a", None, None, None]
    assert as_text(pl.Series([1.0, 1.5])).to_list() == ["1", "1.5"]
    assert as_text(pl.Series([["a"], None])).to_list() == ['["a"]', None]
    assert parse_truths(pl.Series(["Yes", "0", "maybe"])).to_list() == [True, False, None]


def test_stand_ins_name_nothing():
    blanks = ["(null)", "<NA>", "#N/A", r"\N", "--", "???", "[]", "{}", '[""]', "\u200b", "Not set"]
    names = ["-1", "v.1", "n", "+", "unknown-7b", "[a]"]
    assert stated(pl.Series(blanks + names)).to_list() == [None] * len(blanks) + names
    assert list(filter(is_blank, blanks + names)) == blanks
