"""`membership` with no holdout, as a scan against a reference table has it by default."""

import json
import shutil

import numpy as np
import polars as pl
import pytest

import synthsieve
from populations import notes, people, run, shuffled, survey
from synthsieve.checks import policy
from synthsieve.errors import SieveError
from synthsieve.run.replay import replay_scan

REAL, FRESH = people(600, 1), people(600, 2)


@pytest.fixture(autouse=True)
def no_model(monkeypatch):
    monkeypatch.setattr(policy, "DEFAULT_CHECKS", ("verbatim",))


def with_noise(rows):
    """Return a bootstrap with noise of 5% of each measure's deviation, and with ids of its own."""
    rng, drawn = np.random.default_rng(0), rows.sample(fraction=1, with_replacement=True, seed=0).drop("id")
    measures = ("age", "income", "hours_per_week")
    return drawn.with_columns(drawn[name] + rng.normal(0, 0.05 * rows[name].std(), len(rows)) for name in measures)


def with_identities(rows, seed):
    rng = np.random.default_rng(seed)
    names = [f"{first} {last}" for first, last in rng.choice([f"name{number}x" for number in range(300)], (600, 2))]
    numbers = {"card": rng.integers(10**11, 10**12, 600), "patient": rng.permutation(600) + 1000}
    return rows.with_columns(name=pl.Series(names), **numbers)


def figures(result):
    return result.summary["checks"]["membership"]


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    """An index of a table that lay beside another and some text. Their files are gone."""
    (folder := tmp_path_factory.mktemp("tables") / "reference").mkdir()
    with_identities(REAL, 1)[:300].write_csv(folder / "people-1.csv")
    with_identities(REAL, 1)[300:].write_parquet(folder / "people-2.parquet")
    survey(100, 1).write_csv(folder / "survey.csv")
    notes(30, 1).write_ndjson(folder / "notes.jsonl")
    built = synthsieve.build_index(folder, folder.parent / "index", checks="verbatim,membership")
    shutil.rmtree(folder)
    return built


def test_real_rows_with_noise_are_held_by_default(index, tmp_path):
    (corpus := tmp_path / "corpus").mkdir()
    with_identities(with_noise(REAL), 2).write_csv(corpus / "people.csv")
    notes(20, 2).write_ndjson(corpus / "text.jsonl")
    result = synthsieve.scan(corpus, tmp_path / "run", index=index)
    assert result.findings.filter(check="membership")["kind"].to_list() == ["leaks_membership"]
    assert result.summary["records"]["accepted"] == 20
    assert replay_scan(tmp_path / "run").differences == []


def test_a_reference_gives_what_its_index_does():
    result = synthsieve.scan(with_noise(REAL).drop("job"), reference=REAL)
    assert figures(result)["verdict"] == "review" and "job" not in figures(result)["columns"]


def test_a_fresh_table_passes_and_its_rejected_copies_say_nothing_against_it(index):
    result = synthsieve.scan(pl.concat((FRESH, REAL[:100])).drop("id"), index=index)
    assert figures(result)["verdict"] == "pass" and figures(result)["compared"] < 620
    assert result.summary["records"]["accepted"] >= 595


def test_the_index_holds_nothing_that_says_whose_a_row_is(index):
    of_people, of_survey = index.manifest["parts"]["membership"]["tables"]
    assert (of_people["columns"], of_people["rows"]) == (sorted(REAL.drop("id").columns), 600)
    assert of_survey["rows"] == 100
    ages = np.load(index.path / "membership" / "table-0.npy")[:, 0]
    assert sorted(ages) == sorted(REAL["age"]) and (ages == REAL["age"].to_numpy()).mean() < 0.1


def test_an_upgraded_index_keeps_the_test_and_a_second_index_hides_nothing(index, tmp_path):
    upgraded = synthsieve.upgrade_index(index, tmp_path / "new")
    other = synthsieve.build_index(people(100, 5), tmp_path / "other", checks="membership")
    assert synthsieve.scan(with_noise(REAL), index=[other, upgraded], checks="membership").verdict == "review"


def test_an_index_without_the_part_says_that_the_test_was_not_made(tmp_path):
    manifest = synthsieve.build_index(REAL, tmp_path / "index", checks="verbatim").manifest
    del manifest["has_table"]  # as in an index of an earlier release
    manifest["roles"] = dict.fromkeys(REAL.columns, "category")
    (tmp_path / "index" / "index.json").write_text(json.dumps(manifest))
    result = synthsieve.scan(FRESH, tmp_path / "run", index=tmp_path / "index")
    assert figures(result)["note"].startswith("not made: an index was built without")
    assert "was not made" in (tmp_path / "run" / "report.html").read_text()
    with pytest.raises(SieveError, match="index the reference again"):
        synthsieve.scan(FRESH, index=tmp_path / "index", checks="membership")


def test_text_gets_no_such_test(index):
    labelled = notes(50, 1).with_columns(label=pl.int_range(50) % 2, score=pl.int_range(50) % 5)
    with_choices = notes(50, 1).hstack(survey(50, 1))
    for reference in (labelled, with_choices):
        assert "membership" in synthsieve.scan(notes(20, 2), reference=reference).summary["checks_not_run"]
    assert figures(synthsieve.scan(notes(20, 2), index=index))["note"].startswith("not made: the corpus has no rows")
    with pytest.raises(SieveError, match="no rows with the columns"):
        synthsieve.scan(notes(20, 2), index=index, checks="membership")


def test_the_reference_stands_in_for_train_beside_a_holdout():
    result = synthsieve.scan(with_noise(REAL), reference=REAL, policy={"membership": {"holdout": FRESH}})
    assert figures(result)["auc"] > 0.7 and result.summary["records"]["accepted"] == 0


@pytest.mark.parametrize(
    ("corpus", "train", "verdict"),
    [
        (shuffled(REAL), REAL, "pass"),
        (pl.concat([FRESH[:5]] * 100), REAL, "pass"),
        (with_noise(FRESH)["age", "married", "label"], REAL["age", "married", "label"], "pass"),
        (survey(2000, 2), survey(500, 1), "pass"),
        (survey(500, 1), survey(500, 1), "review"),
        (with_noise(REAL), pl.concat((REAL, REAL)), "review"),
        (with_noise(REAL), pl.concat((REAL, REAL[:300])), "review"),
        (pl.concat((with_noise(REAL)[:60], FRESH.drop("id")), how="vertical_relaxed"), REAL, "review"),
    ],
    ids=["shuffled", "collapsed", "unrounded", "twins", "only twins", "given twice", "partly twice", "a tenth"],
)
def test_only_copies_are_held(tmp_path, corpus, train, verdict):
    assert run("membership", tmp_path, corpus, train=train).verdict == verdict
