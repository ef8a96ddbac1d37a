import json
import time

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chisquare

from synthsieve import SieveError, merge_run, scan
from synthsieve.checks.base import Setup
from synthsieve.checks.fairness.check import FairnessCheck
from synthsieve.checks.fairness.options import FairnessOptions
from synthsieve.commands.fairness import audit_fairness
from synthsieve.corpus.batch import STRINGS, Batch
from synthsieve.support.devices import Devices


def table(**groups):
    """Each group is (records, positives)."""
    rows = [(name, int(row < hits)) for name, (size, hits) in groups.items() for row in range(size)]
    return pl.DataFrame(rows, ["sex", "label"], orient="row").with_columns(pl.col("sex").replace("none", None))


def run(corpus, output=None, **policy):
    section = {"group": ["sex"], "outcome": "label", **policy}
    return scan(corpus, output, checks="fairness", policy={"fairness": section}, threads=1)


def sex(result):
    return result.summary["checks"]["fairness"]["attributes"]["sex"]


def figures(frame, cuts=1, **options):
    """The check alone, on the frame cut into batches that are merged last to first."""
    check = FairnessCheck(FairnessOptions(**options), Setup(None, Devices()))
    parts = frame.with_row_index("row").iter_slices(-(-len(frame) // cuts))
    states = [check.observe(Batch(part[["row"]], STRINGS.to_frame(), part), None).state for part in parts]
    return check.conclude(check.merge(states[::-1])).figures


def test_a_skewed_batch_goes_to_review_whole():
    result = run(table(f=(200, 60), m=(200, 100)))
    assert result.exit_code == 4 and result.summary["records"]["review"] == 400
    assert (sex(result)["disparate_impact"], sex(result)["lowest"], sex(result)["highest"]) == (0.6, "f", "m")
    assert sex(result)["disparate_impact_interval"] == pytest.approx([0.464, 0.770], abs=2e-3)
    assert result.findings.select("kind", "field", "score").rows() == [("disparate_impact", "sex", 0.6)]
    assert run(table(f=(200, 60), m=(200, 100)), action="reject").exit_code == 3


def test_exactly_four_fifths_passes():
    assert run(table(f=(100, 28), m=(100, 35))).verdict == "pass"
    assert run(table(f=(100, 27), m=(100, 35))).verdict == "review"


@pytest.mark.parametrize("rate", [100, 190])
def test_a_group_of_one(rate):
    result = run(table(a=(200, rate), b=(200, rate), c=(1, 1)), prediction="label")
    groups = sex(result)["groups"]
    assert [group["records"] for group in groups] == [200, 200, 1] and result.verdict == "review"
    assert groups[2]["false_positive_rate"] is None and "undefined" in groups[2]["reason"]
    assert groups[2]["positive_rate_interval"][0] < 0.25


@pytest.mark.parametrize(
    ("groups", "why"),
    [
        ({"a": (50, 0), "b": (50, 0)}, "no outcome is positive"),
        ({"a": (50, 20)}, "fewer than two"),
        ({"a": (50, 20), "none": (50, 20)}, "fewer than two"),
        ({"none": (50, 20)}, "fewer than two"),
    ],
)
def test_undefined_is_null_with_a_reason_and_no_pass(groups, why):
    result = run(table(**groups))
    assert sex(result)["disparate_impact"] is None and why in sex(result)["reason"]
    assert result.verdict == "review"


def test_records_without_a_group_are_a_group():
    result = run(table(a=(100, 50), b=(100, 50), none=(40, 4)))
    assert [(group["group"], group["records"]) for group in sex(result)["groups"]] == [
        ("a", 100),
        ("b", 100),
        (None, 40),
    ]
    assert sex(result)["disparate_impact"] == 0.2 and result.verdict == "review"


@pytest.mark.parametrize(("missing", "verdict"), [(2, "pass"), (80, "review")])
def test_missing_outcomes_pass_only_if_they_cannot_hide_a_bias(missing, verdict):
    blank = pl.DataFrame({"sex": ["f"] * missing, "label": None})
    result = run(pl.concat([table(f=(100, 50), m=(100, 50)), blank]))
    assert result.verdict == verdict and result.summary["checks"]["fairness"]["without_outcome"] == missing


@pytest.mark.parametrize("suffix", ["parquet", "csv", "ndjson"])
def test_a_table_of_numbers_with_bins(tmp_path, suffix):
    frame = pl.DataFrame({"Age": [19.0, 25, 25.5, 60, 70] * 10, "label": [0, 1, 1, 1, 1] * 10})
    getattr(frame, f"write_{suffix}")(path := tmp_path / f"people.{suffix}")
    result = run(path, group="age", bins={"age": [25, 65]})
    age = result.summary["checks"]["fairness"]["attributes"]["age"]
    assert [(group["group"], group["records"]) for group in age["groups"]] == [
        ("<=25", 20),
        ("(25, 65]", 20),
        (">65", 10),
    ]
    assert age["disparate_impact"] == 0.5 and result.verdict == "review"


@pytest.mark.parametrize(
    ("no", "yes", "positive"),
    [
        (False, True, None),
        (0.0, 1.0, None),
        (" No", "YES", None),
        (-1, 1, None),
        ("FALSE", "1.0", True),
        ("<=50K", ">50K", ">50K"),
        ("none", "hired", ["Hired", "offer"]),
        (1, 0, 0),
    ],
)
def test_outcomes_as_people_write_them(no, yes, positive):
    frame = table(f=(10, 3), m=(10, 6)).with_columns(pl.col("label").replace_strict({0: no, 1: yes}))
    found = figures(frame, group=("sex",), outcome="label", positive=positive)
    assert found["attributes"]["sex"]["disparate_impact"] == 0.5


def test_shards_of_different_types_name_the_same_groups(tmp_path):
    for name, one, two in (("a", 1, 2), ("b", 1.0, 2.0), ("c", "1.0", " ２")):
        rows = [{"who": {"sex": value}, "label": True} for value in (one, two)]
        (tmp_path / f"{name}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    groups = run(tmp_path, group="who.sex").summary["checks"]["fairness"]["attributes"]["who.sex"]["groups"]
    assert [(group["group"], group["records"]) for group in groups] == [("1", 3), ("2", 3)]


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        ({"group": ["sexx"]}, "group field 'sexx'"),
        ({"outcome": "lable"}, "outcome field 'lable'"),
        ({"prediction": "guess"}, "prediction field 'guess'"),
        ({"group": []}, "needs fields"),
        ({"outcome": "sex"}, "give the favourable value"),
        ({"bins": {"sex": [1]}}, "row 0 has bins but is no number"),
        ({"bins": {"age": [1]}}, "not in group"),
        ({"bins": {"sex": [2, 1]}}, "rising"),
        ({"expected": {"sex": {"f": 50, "m": 50}}}, "add up to 1"),
        ({"group": ["tags"]}, "holds lists"),
        ({"group": ["essay"]}, "over 200 characters"),
    ],
)
def test_mistakes_are_errors(policy, message):
    with pytest.raises(SieveError, match=message):
        run(table(f=(10, 3), m=(10, 6)).with_columns(tags=["x"], essay=pl.lit("word " * 50)), **policy)


def test_a_field_of_a_million_values_is_refused_at_the_first_batch():
    frame = pl.select(sex=pl.int_range(1_000_000), label=1)
    started = time.process_time()
    with pytest.raises(SieveError, match="over 1,000 distinct values"):
        run(frame)
    assert time.process_time() - started < 5


@pytest.mark.parametrize(
    ("values", "times"),
    [([f"jane.quill{n}@corp-mail.com" for n in "ab"], 50), ([f"Jane Quill{n}" for n in range(30)], 2)],
)
def test_values_that_may_name_a_person_stay_out_of_the_results(tmp_path, values, times):
    rows = [(value, "x", int(value != values[0])) for value in [*values * times, *["m"] * 20]]
    result = run(pl.DataFrame(rows, ["sex", "site", "label"], orient="row"), tmp_path / "run", group=["sex", "site"])
    assert [group["group"] for group in sex(result)["groups"]][-2:] == [f"<hidden {min(len(values), 9)}>", "m"]
    assert sum(group["records"] for group in sex(result)["groups"]) == len(rows) and result.verdict == "review"
    written = [(tmp_path / "run" / name).read_text() for name in ("summary.json", "audit.jsonl", "report.html")]
    assert "quill" not in "".join([*written, result.findings.write_json()]).lower()


def test_truth_values_are_one_group_however_they_are_spelt():
    frame = pl.DataFrame({"sex": ["true", "True", "TRUE", "false", "False"] * 4, "label": [1, 0] * 10})
    assert [(group["group"], group["records"]) for group in sex(run(frame))["groups"]] == [("false", 8), ("true", 12)]


def test_representation():
    even, short = table(f=(480, 240), m=(520, 260)), table(f=(300, 150), m=(700, 350))
    expected = {"sex": {"f": 0.5, "m": 0.5}}
    assert run(even, expected=expected).verdict == run(short).verdict == "pass"
    result = run(short, expected=expected)
    assert result.verdict == "review" and sex(result)["representation"]["under_represented"] == ["f"]
    assert sex(result)["representation"]["p_value"] == pytest.approx(chisquare([300, 700]).pvalue, rel=1e-9, abs=0)
    absent = run(even, expected={"sex": {"f": 0.5, "m": 0.499, "x": 0.001}})
    assert sex(absent)["representation"]["under_represented"] == ["x"]


def test_an_intersection_can_fail_where_no_attribute_does():
    cells = [
        table(f=(200, f), m=(200, m)).with_columns(race=pl.lit(race)) for race, f, m in (("a", 140, 60), ("b", 60, 140))
    ]
    result = run(pl.concat(cells), group=["sex", "race"])
    assert sex(result)["verdict"] == "pass" and result.findings["kind"].to_list() == ["intersection"]
    assert result.summary["checks"]["fairness"]["intersections"]["sex & race"]["lowest"] == ["f", "b"]


@pytest.mark.parametrize("rate", [0.03, 0.5])
def test_small_equal_intersections_pass_on_their_interval(rate):
    for seed in range(10):
        random = np.random.default_rng(seed)
        frame = pl.DataFrame({"a": random.integers(8, size=600), "b": random.integers(8, size=600)})
        found = figures(frame.with_columns(y=random.random(600) < rate), group=("a", "b"), outcome="y")
        both = found["intersections"]["a & b"]
        assert both["disparate_impact"] < 0.8 and both["verdict"] == "pass"


def test_one_task_and_seven_agree_with_a_frame(tmp_path):
    frame = table(f=(300, 100), m=(390, 200), none=(10, 5)).sample(fraction=1, shuffle=True, seed=0)
    (tmp_path / "in").mkdir()
    for number, part in enumerate(frame.iter_slices(50)):
        part.write_parquet(tmp_path / "in" / f"{number}.parquet")
    policy = {"fairness": {"group": ["sex"], "outcome": "label"}}
    for task in range(7):
        scan(tmp_path / "in", tmp_path / "run", checks="fairness", policy=policy, task=f"{task}/7", threads=1)
    one, seven = run(tmp_path / "in"), merge_run(tmp_path / "run")
    assert one.summary["checks"] == seven.summary["checks"] and one.findings.equals(seven.findings)
    assert audit_fairness(frame.lazy(), **policy["fairness"]).items() < one.summary["checks"]["fairness"].items()
    assert '"disparate_impact":0.65' in (tmp_path / "run" / "audit.jsonl").read_text()
    with pytest.raises(SieveError, match="no column 'sexx'"):
        audit_fairness(frame, group="sexx", outcome="label")


ROWS = st.lists(
    st.tuples(st.sampled_from("abc"), st.sampled_from("xy"), st.integers(0, 1), st.integers(0, 1)),
    min_size=4,
    max_size=60,
)


@settings(max_examples=25)
@given(ROWS, st.integers(1, 7))
def test_agrees_with_fairlearn_however_the_rows_are_cut(rows, cuts):
    from fairlearn import metrics

    frame = pl.DataFrame([*rows, ("a", "x", 1, 1), ("b", "y", 0, 0)], ["g", "h", "y", "p"], orient="row")
    options = {"group": ("g", "h"), "outcome": "y", "prediction": "p"}
    found = figures(frame, cuts, **options)
    assert found.items() < audit_fairness(frame, **options).items()
    y, p = frame["y"].to_numpy(), frame["p"].to_numpy()
    names = ("selection_rate", "false_positive_rate", "false_negative_rate")
    for fields, ours in ((["g"], found["attributes"]["g"]), (["g", "h"], found["intersections"]["g & h"])):
        features = {name: frame[name].to_numpy() for name in fields}
        rates = {name: getattr(metrics, name) for name in names} | {"positive_rate": lambda y, _: y.mean()}
        theirs = metrics.MetricFrame(metrics=rates, y_true=y, y_pred=p, sensitive_features=features)
        assert ours["disparate_impact"] == pytest.approx(theirs.ratio()["positive_rate"])
        assert ours["prediction"]["disparate_impact"] == pytest.approx(theirs.ratio()["selection_rate"])
        assert ours["disparate_impact_interval"][0] <= ours["disparate_impact"] <= ours["disparate_impact_interval"][1]
        assert sum(group["records"] for group in ours["groups"]) == len(frame)
        for group in ours["groups"]:
            row = theirs.by_group.loc[group["group"] if len(fields) == 1 else tuple(group["group"])]
            assert {name: group[name] or 0 for name in rates} == pytest.approx(
                row.to_dict()
            )  # fairlearn's undefined is 0
