from functools import partial

import numpy as np
import polars as pl
import pytest

from populations import census, noisy, notes, people, run, survey
from synthsieve.checks.membership import with_holdout
from synthsieve.errors import SieveError


@pytest.fixture
def membership(tmp_path):
    return partial(run, "membership", tmp_path)


def figures(result):
    return result.summary["checks"]["membership"]


def rejected(result):
    return result.findings.filter(action="reject")["row"].to_list()


@pytest.mark.parametrize("made", [census, notes])
def test_a_fresh_sample_passes_and_a_noisy_copy_fails(membership, made):
    real = {"train": made(500, 1), "holdout": made(500, 2)}
    fresh = membership(made(500, 3), **real)
    assert fresh.summary["verdict"] == "pass"
    assert figures(fresh)["auc_interval"][0] < 0.5 < figures(fresh)["auc_interval"][1]
    copied = membership(noisy(real["train"]), **real)
    assert copied.summary["records"]["accepted"] == 0
    assert len(rejected(copied)) > 400
    assert figures(copied)["auc"] > 0.95 and figures(copied)["closer_to_train"] > 0.95
    assert figures(copied)["batches"][0]["verdict"] == "review"


@pytest.mark.parametrize(
    ("made", "train", "holdout", "corpus"),
    [(census, 60, 60, 30_000), (census, 2000, 50, 500), (census, 50, 2000, 500), (survey, 900, 100, 5000)],
)
def test_chance_is_allowed_for_at_any_sizes(membership, made, train, holdout, corpus):
    found = figures(membership(made(corpus, 4), train=made(train, 1), holdout=made(holdout, 2)))
    assert found["verdict"] == "pass"
    assert found["closer_to_train"] == pytest.approx(train / (train + holdout), abs=0.12)
    assert found["sampled"] == min(corpus, 20_000)
    assert ("sample of 20,000" in found["note"]) == (corpus > 20_000)


def test_a_copy_fails_where_twins_are_common(membership):
    train = survey(400, 1)
    assert membership(train, train=train, holdout=survey(400, 2)).summary["records"]["accepted"] == 0


@pytest.mark.parametrize("made", [census, notes])
def test_one_copy_outside_the_sample_is_rejected_alone(membership, made):
    train = made(400, 1)
    result = membership(pl.concat((made(1500, 3), train[7])), train=train, holdout=made(400, 2), sample_size=100)
    assert rejected(result)[-1] == 1500 and result.summary["records"]["accepted"] > 1490
    assert result.findings["reference_id"][-1] == "r1-7" or result.findings["reference_id"][-1].endswith("parquet:7")


def codes(count, seed):
    """Rows that come near each other often, but are equal only once in a few million pairs."""
    rng = np.random.default_rng(seed)
    columns = {f"q{number}": rng.zipf(1.3, count) % 9 for number in range(3)}
    return pl.DataFrame(columns).with_columns(pl.all().cast(pl.String) + "x", weight=rng.integers(50_000, size=count))


def test_twins_are_rejected_if_no_real_records_have_any(membership):
    train, holdout, fresh = (codes(500, seed) for seed in (1, 2, 3))
    by_rarity = train.sort(pl.sum_horizontal((pl.len().over(name)).log() for name in train.columns))
    assert membership(fresh, train=train, holdout=holdout).verdict == "pass"
    for copies in (by_rarity[:1], by_rarity[-2:]):
        found = rejected(membership(pl.concat((copies, fresh)), train=train, holdout=holdout))
        assert found[: len(copies)] == list(range(len(copies)))
    assert membership(pl.concat((by_rarity[-1:], fresh)), train=train, holdout=holdout).verdict == "pass"


def test_a_corpus_that_leaks_gets_no_benefit_of_the_doubt(membership):
    train, holdout, fresh = (census(count, seed) for count, seed in ((100, 1), (100, 2), (3000, 3)))
    clean = figures(membership(fresh, train=train, holdout=holdout))
    assert clean["verdict"] == "pass" and clean["too_close"]["records"] > 0
    for corpus, policy in ((pl.concat((fresh, train[:1])), {}), (fresh, {"strict": True})):
        close = figures(membership(corpus, train=train, holdout=holdout, **policy))["too_close"]
        assert close["rejected"] == close["records"] >= clean["too_close"]["records"]


def test_twins_like_those_of_real_records_go_to_review_once_there_is_a_leak(membership, monkeypatch):
    result = membership(survey(400, 3), train=survey(400, 1), holdout=survey(400, 2), strict=True)
    assert result.verdict == "review" and set(result.findings["kind"]) == {"too_close"}
    assert 0 < result.summary["records"]["review"] == len(result.findings) < 200
    monkeypatch.setattr(with_holdout, "MOST_LISTED", 3)
    few = membership(survey(400, 3), train=survey(400, 1), holdout=survey(400, 2), strict=True)
    assert (few.summary["records"], len(few.findings)) == (result.summary["records"], 4)


@pytest.mark.parametrize("sample_size", [20_000, 100])
def test_noisy_copies_do_not_hide_among_short_near_twins(membership, sample_size):
    def with_stock_replies(seed):
        rng = np.random.default_rng(seed)
        stock = [" ".join(f"s{form}x{word}" for word in range(6)) for form in rng.integers(1500, size=1000)]
        short = [f"{text} {ending}" for text, ending in zip(stock, rng.integers(9, size=1000), strict=True)]
        return pl.concat((notes(1000, seed), pl.DataFrame({"text": short})))

    train, holdout, fresh = map(with_stock_replies, (1, 2, 3))
    real = {"train": train, "holdout": holdout, "sample_size": sample_size}
    assert membership(fresh, **real).verdict == "pass"
    assert membership(pl.concat((noisy(train[:20], 0.03), fresh)), **real).summary["records"]["accepted"] == 0


def test_short_twins_do_not_excuse_long_copies(membership):
    def with_stock_replies(rows):
        return pl.concat((rows, pl.DataFrame({"text": ["yes", "no thanks"] * 10})))

    train, holdout, fresh = (with_stock_replies(notes(300, seed)) for seed in (1, 2, 3))
    rows = rejected(membership(pl.concat((train[:6], fresh)), train=train, holdout=holdout))
    assert rows[:6] == list(range(6))
    assert len(rows) < 10 and max(rows) < 306


def test_only_the_batch_that_leaks_goes_to_review(membership):
    train = census(500, 1)
    batches = {"fresh": census(400, 3), "leaky": noisy(train[:200], 0.3)}
    corpus = pl.concat(rows.with_columns(generator_model_id=pl.lit(name)) for name, rows in batches.items())
    result = membership(corpus, train=train, holdout=census(500, 2))
    assert {batch["batch"]: batch["verdict"] for batch in figures(result)["batches"]} == {
        "fresh": "pass",
        "leaky": "review",
    }
    assert result.summary["records"]["accepted"] in range(395, 401)  # a fresh row may beat the holdout too
    scattered = batches["leaky"].with_row_index("job_number")
    result = membership(scattered, train=train, holdout=census(500, 2), batch_field="job_number")
    assert result.summary["records"]["accepted"] == 0


def test_rows_past_the_listing_limit_are_still_rejected(membership, monkeypatch):
    monkeypatch.setattr(with_holdout, "MOST_LISTED", 10)
    result = membership(census(200, 1), train=census(200, 1), holdout=census(200, 2))
    assert (len(rejected(result)), result.summary["records"]["rejected"]) == (10, 200)


def test_the_overfitting_score_follows_the_definition_of_sdmetrics(membership):
    train, holdout = (census(150, seed).drop("id", "born") for seed in (1, 2))
    corpus = pl.concat((census(120, 3).drop("id", "born"), noisy(train[:40], 0.5)))

    def closest(real):
        total = 0
        for name in real.columns:
            ours, theirs = corpus[name].to_numpy()[:, None], real[name].to_numpy()
            total += (
                (abs(ours - theirs) / np.ptp(theirs)).clip(max=1) if real[name].dtype.is_numeric() else ours != theirs
            )
        return total.min(axis=1)

    score = 2 * (1 - (closest(train) < closest(holdout)).mean())
    assert score < 0.9
    assert figures(membership(corpus, train=train, holdout=holdout))["overfitting_score"] == pytest.approx(score)


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_a_copy_is_exact_in_any_format_and_spelling(membership, tmp_path, suffix):
    train, holdout = (census(100, seed).cast({"income": pl.Float32}) for seed in (1, 2))
    copy = train.drop("id").with_columns(pl.col("age").cast(float), pl.col("job").str.to_uppercase(), extra=1)
    copy = copy.rename({"hours_per_week": "Hours per week"}).select(pl.nth(range(6, -1, -1)))
    (copy.write_csv if suffix == "csv" else copy.write_ndjson)(path := tmp_path / f"copy.{suffix}")
    assert figures(membership(path, train=train, holdout=holdout))["dcr"]["synthetic_to_train"]["median"] == 0
    assert membership(train, train=path, holdout=holdout, ignore="extra").findings["score"].to_list() == [1] * 101


def test_a_table_of_numbers_alone_is_read(membership):
    train, holdout, fresh = (census(200, seed)["age", "income"] for seed in (1, 2, 3))
    assert membership(fresh, train=train, holdout=holdout).summary["verdict"] == "pass"


def test_a_column_that_names_the_side_is_left_out(membership):
    train, holdout, fresh = (
        census(200, n).with_columns(split=pl.lit("test" if n == 2 else "train")) for n in (1, 2, 3)
    )
    found = figures(membership(fresh, train=train, holdout=holdout))
    assert found["verdict"] == "pass"
    assert found["columns"] == ["age", "born", "hours_per_week", "income", "job", "married"]


def test_text_is_compared_whatever_its_field(membership):
    train = notes(100, 1)
    corpus = train.select(prompt=notes(100, 4)["text"], output="text")
    result = membership(corpus, {"fields": ["output"]}, train=train, holdout=notes(100, 2))
    assert figures(result)["dcr"]["synthetic_to_train"]["median"] == 0


def test_a_shard_without_a_column_is_not_passed(membership, tmp_path):
    (folder := tmp_path / "corpus").mkdir()
    census(200, 3).write_parquet(folder / "a.parquet")
    census(5, 4).drop("income").write_parquet(folder / "b.parquet")
    result = membership(folder, train=census(200, 1), holdout=census(200, 2))
    assert result.findings["kind"].to_list() == ["missing_column"]
    assert result.summary["records"]["review"] == 5


@pytest.mark.parametrize(
    ("changed", "message"),
    [
        ({"holdout": (), "train": notes(30, 1)}, "holdout is not set"),
        ({"train": ()}, "train is not set"),
        ({"holdout": (), "secret": "job"}, "need a holdout"),
        ({"known": "agee"}, "compares no column 'agee'"),
        ({"train": "nowhere.csv"}, r"\[membership\] train: .*nowhere"),
        ({"train": census(0, 1)}, "train has no records"),
        ({"holdout": census(5, 2)}, "holdout has 5 records"),
        ({"holdout": census(100, 1)[:50]}, "100% of its records in train too"),
        ({"holdout": census(100, 2).drop("age")}, "holdout has no usable values in column 'age'"),
        ({"holdout": notes(30, 2)}, "holdout has no usable values in column"),
        ({"corpus": census(100, 3).drop("age")}, "corpus has no usable values in column 'age'.*ignore"),
        ({"corpus": notes(30, 3)}, "corpus has no usable values in column"),
        ({"corpus": census(100, 1).with_columns(pl.format("{} kr", "income").alias("income"))}, "column 'income'"),
        ({"corpus": census(100, 1).with_columns(pl.col("age") + 1900)}, "usable values in column 'age'"),
        ({"corpus": census(100, 1).with_columns(pl.col("job").rank("dense")), "train": census(600, 1)}, "column 'job'"),
        ({"columns": ["agee"]}, "no values in a column 'agee'"),
        ({"max_auc": 0.1}, "max_auc must be from"),
    ],
)
def test_what_cannot_be_compared_is_an_error(membership, changed, message):
    with pytest.raises(SieveError, match=message):
        membership(**{"corpus": census(100, 3), "train": census(100, 1), "holdout": census(100, 2), **changed})


def test_a_broken_train_file_is_an_error(membership, tmp_path):
    (path := tmp_path / "train.jsonl").write_text(notes(50, 1).write_ndjson() + '{"text": \n')
    with pytest.raises(SieveError, match=r"train\.jsonl line 51"):
        membership(notes(50, 3), train=path, holdout=notes(50, 2))


def test_a_label_beside_text_counts_in_no_format(membership, tmp_path):
    train = notes(100, 1).with_columns(label=1, checked=True)
    train.write_csv(tmp_path / "copy.csv")
    assert membership(tmp_path / "copy.csv", train=train, holdout=notes(100, 2)).findings["score"].min() == 1


def keeping(columns, train, others, count):
    """Return the other rows, of which the first have these columns of as many train rows."""
    return pl.concat((others[:count].with_columns(train[:count][columns]), others[count:]))


@pytest.mark.parametrize("named", [{}, {"known": ["income", "age"], "secret": "married"}])
def test_rows_that_keep_a_few_columns_disclose_them(membership, named):
    train, holdout, fresh = (people(1000, seed) for seed in (1, 2, 3))
    corpus = keeping(["age", "income", "married"], train, fresh, 60)
    result = membership(corpus, train=train, holdout=holdout, **named)
    (detail,) = result.findings.filter(kind="discloses_attribute")["detail"]
    assert "'income'" in detail and ("'married'" in detail or not named)
    assert result.summary["records"]["accepted"] == 0


def test_reusing_single_values_discloses_nothing(membership):
    train, holdout = people(1000, 1), people(1000, 2)
    by_income = people(1000, 3).sort("income").with_columns(train["income"].sort())  # as a copula would
    assert membership(by_income, train=train, holdout=holdout).verdict == "pass"
