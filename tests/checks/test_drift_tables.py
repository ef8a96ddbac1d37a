"""What `drift` judges of tables alone: relations, far-out rows and a target."""

from functools import partial

import numpy as np
import polars as pl
import pytest

import synthsieve
from populations import people, run, shuffled
from synthsieve.checks.drift.far_out import bounds_of, extremes
from synthsieve.checks.drift.relations import relations
from synthsieve.errors import SieveError

REAL, FRESH = people(900, 1), people(900, 2)


@pytest.fixture
def drift(tmp_path):
    return partial(run, "drift", tmp_path, real=REAL)


def figures(result):
    return result.summary["checks"]["drift"]


def test_the_relations_that_differ_are_named(drift):
    result = drift(shuffled(FRESH, "label"))
    pairs = figures(result)["relations"]["pairs"]
    assert pairs[0]["columns"] == ["income", "label"] and pairs[0]["value"] < 0.15 < 0.5 < pairs[0]["expected"]
    assert all("label" in pair["columns"] for pair in pairs)
    assert set(result.findings["kind"]) == {"relation"} and result.summary["records"]["review"] == 900
    assert ["age", "income"] in [pair["columns"] for pair in figures(drift(shuffled(FRESH)))["relations"]["pairs"]]


def test_other_shares_of_a_column_change_no_relation(drift):
    mostly_positive = FRESH.filter((pl.col("label") == 1) | (pl.int_range(900) < 200))
    found = figures(drift(mostly_positive, columns=["label", "income"]))
    assert "label" in found["drifted"] and found["relations"]["drifted"] == 0


def test_relations_that_differ_by_chance_have_about_one_spread():
    rng = np.random.default_rng(0)
    cells = rng.normal(size=(1200, 30)) + rng.normal(size=(1200, 1))
    spreads = [pair.spreads for pair in relations(cells[:800], cells[800:], np.ones(30, bool))]
    assert len(spreads) == 435 and abs(np.mean(spreads)) < 0.3 and 0.85 < np.std(spreads) < 1.15


def test_far_out_rows_are_one_item_for_each_column(tmp_path):
    corpus = FRESH.with_columns(
        FRESH["age"].clone().scatter([3, 500, 899], [400, 1990, -40]), FRESH["hours_per_week"].clone().scatter(7, 900)
    )
    policy = {"drift": {"real": REAL, "sample_size": 200}}
    result = synthsieve.scan(corpus, tmp_path / "run", checks="drift", policy=policy)
    found = result.findings.select("kind", "row", "field").rows()
    assert found == [("far_out", *at) for at in ((3, "age"), (7, "hours_per_week"), (500, "age"), (899, "age"))]
    assert result.summary["records"]["review"] == 4
    synthsieve.export_review(tmp_path / "run", tmp_path / "queue.csv")
    assert sorted(pl.read_csv(tmp_path / "queue.csv")["records"]) == [1, 3]


@pytest.mark.parametrize("tail", ["lognormal", "standard_exponential", "standard_normal", "poisson", "random"])
def test_fresh_values_are_seldom_far_out(tail):
    real, fresh = getattr(np.random.default_rng(0), tail)(size=(2, 500, 200))
    bounds = bounds_of(real, extremes(np.vstack((extremes(real[:7]), extremes(real[7:])))), np.ones(200, bool))
    assert ((fresh < bounds.low) | (fresh > bounds.high)).any(axis=0).sum() <= 2
    assert np.array_equal(bounds.ranges, np.ptp(real, axis=0))


def test_a_model_trained_on_the_corpus_is_scored_beside_one_trained_on_real_rows(drift):
    columns = {"columns": ["age", "income", "married", "label"], "sample_size": 300}
    useless = figures(drift(shuffled(FRESH, "label"), target="label", **columns))["target"]
    assert useless["metric"] == "auc" and useless["corpus"] < 0.65 < 0.8 < useless["real"]
    useful = figures(drift(FRESH, target="income", **columns))["target"]
    assert useful["metric"] == "r2" and useful["corpus"] == pytest.approx(useful["real"], abs=0.2)
    assert (
        figures(drift(FRESH.with_columns(label=1), target="label", columns=["age", "label"]))["target"]["corpus"] == 0.5
    )
    with pytest.raises(SieveError, match="target 'labl' must be one of"):
        drift(FRESH, target="labl")
