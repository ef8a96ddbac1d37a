import datetime

import numpy as np
import polars as pl
import pytest

import synthsieve
from people import people
from synthsieve.index.spelling import by_value, day_first_columns

BOTH = pytest.mark.parametrize("language", ["en", "zh"])


def scan(corpus, reference, checks="verbatim", **options):
    return synthsieve.scan(corpus, reference=reference, checks=checks, **options)


def rows(result):
    return result.findings.filter(kind="row").select("row", "reference_id").rows()


def anonymous(count, seed, language="en"):
    table = people(count, seed, language).drop("ssn", "account")
    return table.with_columns(postcode=np.random.default_rng(seed).integers(10_000, 20_000, count))


def survey(count, seed):
    """No answer is rare, and each question is asked twice."""
    answers = np.random.default_rng(seed).integers(0, 4, (count, 20))
    return pl.DataFrame(np.hstack((answers, answers)), orient="row").with_row_index("id")


@BOTH
@pytest.mark.parametrize("count", [2, 30, 3000])
def test_a_row_with_any_one_value_changed_is_rejected_and_a_fresh_one_is_not(language, count):
    real, fresh = anonymous(count, 0, language), anonymous(300, 1, language)
    changed = pl.concat(real[1].with_columns(fresh[name][:1]) for name in real.columns)
    result = scan(pl.concat((changed, fresh)), real)
    assert rows(result) == [(row, "0-1") for row in range(real.width)]
    assert result.summary["records"]["rejected"] == real.width
    assert result.findings.filter(kind="row")["detail"][0].startswith("6 of 6 columns agree")


@pytest.mark.parametrize("suffix", ["csv", "ndjson", "parquet"])
def test_columns_match_by_name_and_values_by_value(suffix, tmp_path):
    real = anonymous(100, 0).drop("name").rename({"born": "date_of_birth"})
    copy = real[:5].select(
        POSTCODE=pl.col("postcode").cast(pl.Float64),
        Balance=pl.format("{}0", "balance"),
        **{"Date of birth": pl.col("date_of_birth").cast(pl.Datetime)},
    )
    getattr(copy, f"write_{suffix}")(path := tmp_path / f"copy.{suffix}")
    assert rows(scan(path, real)) == [(row, f"0-{row}") for row in range(5)]


def test_spellings():
    alike = [
        ["1200", "1,200.00", "1.2e3", "01200"],
        ["77.31", "77.30999755859375"],
        ["2024-03-25", "2024-03-25t00:00:00z", "3/25/2024", "25.03.2024", "2024年3月25日", "25 march 2024"],
        ["2024-03-25 10:30", "2024-03-25t10:30:00.000", "2024-03-25t12:30:00+02:00", "2024-03-25 05:00-0530"],
        ["12345678901234567890"],
        ["12345678901234567891"],
        ["n/a", "null"],
    ]
    spelt = [{*by_value(pl.Series(group), np.zeros(len(group), bool))} for group in alike]
    assert [len(group) for group in spelt] == [1] * len(alike)
    assert len(set.union(*spelt)) == len(alike)


def test_a_column_of_dates_has_one_order():
    cells, columns = pl.Series(["03/04/2025", "13/04/2025", "03/04/2025", "2025-04-03"]), np.array([0, 0, 1, 1])
    day_first = day_first_columns(cells, columns, usual=np.zeros(2, bool))
    assert by_value(cells, day_first[columns]).str.head(10).to_list() == [
        "2025-04-03",
        "2025-04-13",
        "2025-03-04",
        "2025-04-03",
    ]


def test_a_table_of_common_numbers():
    real, fresh = survey(4000, 0), survey(1000, 1)
    changed = real[:50].with_columns(column_3=(pl.col("column_3") + 1) % 4)
    gaps = real[50:60].with_columns(column_0=None, column_1=None).cast(real.schema)
    assert rows(scan(pl.concat((changed, gaps, fresh)), real)) == [(row, str(row)) for row in range(60)]
    assert scan(fresh, real).verdict == "pass"


def test_columns_that_follow_from_each_other_count_once():
    def table(seed):
        place = np.random.default_rng(seed).integers(0, 800, 3000)
        own = anonymous(3000, seed).select("born", "balance", "sex")
        return own.with_columns(postcode=place, town=pl.format("t{}", pl.Series(place)), lat=place / 7, lon=place / 9)

    assert scan(table(1), table(0)).summary["records"]["rejected"] <= 3


def test_customers_with_several_rows_each_are_still_found():
    real = anonymous(200, 0).drop("id")
    history = pl.concat(real.with_columns(version=version) for version in range(4))
    assert len(rows(scan(real.with_columns(version=9), history))) == len(real)


def test_chance_agreement_in_a_crowded_identifier_field_is_review():
    def table(count, seed):
        return anonymous(count, seed).with_columns(card=np.random.default_rng(seed).integers(0, 50_000, count) + 10**8)

    real = table(4000, 0).drop("name")
    assert scan(table(500, 1), real).verdict == "review"
    assert scan([f"card {real['card'][0]}"], real).verdict == "reject"


@BOTH
def test_a_table_passes_both_leak_checks(language):
    def table(seed):
        plan = "Monthly plan with unlimited calls and data" if language == "en" else "每月不限通话时长与流量的家庭套餐"
        return people(300, seed, language).with_columns(plan=pl.lit(plan), joined=datetime.date(2020, 1, 1))

    result = scan(table(1), table(0), "verbatim,paraphrase")
    assert result.summary["records"]["accepted"] >= 299
    assert result.summary["checks"]["paraphrase"]["verdict"] == "pass"
