import html
import json
import re
import shutil
import stat

import numpy as np
import polars as pl
import pytest

import synthsieve
from people import people
from synthsieve.checks import CHECKS, about_check
from synthsieve.report.figures import tabulated
from synthsieve.report.markup import joined
from synthsieve.report.overview import read_overview
from synthsieve.report.page import write_report
from synthsieve.report.terminal import describe_scan


def text_of(run):
    page = (run / "report.html").read_text().partition("<main>")[2]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", re.sub("</?(b|i|span|mark)>", "", page))).split())


def test_the_verdict_and_its_reasons_come_first(sample):
    text = text_of(sample.run)
    first = text[: text.index("Coverage")]
    assert "Reject" in first
    assert "verbatim: 4 records with a passage copied from the reference" in first
    assert "14 records read 5 accepted 1 review 8 rejected 0 unreadable" in re.sub(r"(\d)([a-z])", r"\1 \2", first)
    assert "Not run: paraphrase, pii" in first
    purposes = {about_check(name).purpose for name in CHECKS} - {""}
    assert len(purposes) == len(CHECKS)
    assert all(purpose in text for purpose in purposes)


@pytest.mark.parametrize("at_a_time", [2, 1000])
def test_findings_by_kind_file_generator_and_passage(sample, monkeypatch, at_a_time):
    monkeypatch.setattr("synthsieve.report.overview._SLICE", at_a_time)
    overview = read_overview(sample.run, [str(sample.corpus)])
    found = sample.result.findings
    assert dict(overview.kinds.select("kind", "findings").rows()) == dict(found["kind"].value_counts().rows())
    records = {"copy": 4, "identifier": 3, "row": 1, "split": 1, "template": 0}
    assert dict(overview.kinds.select("kind", "records").rows()) == records
    assert overview.examples.equals(found)
    assert overview.files.select("records", "rejected", "review", "findings").rows() == [(14, 8, 1, len(found))]
    by_generator = {name: rest for name, *rest in overview.generators.select("name", "rejected", "findings").rows()}
    assert by_generator == {"parrot": [3, 3], "honest": [0, 0], None: [5, len(found) - 3]}
    assert (overview.passages[0]["reference_id"], overview.passages[0]["copies"]) == ("doc-1", 3)
    assert "parrot 3 3 0 3 verbatim" in text_of(sample.run)


def test_an_incomplete_run_says_why(sample, tmp_path):
    (tmp_path / "cut.jsonl").write_text('{"text": "fine"}\n{"text": "private\n')
    synthsieve.scan(tmp_path / "cut.jsonl", tmp_path / "run", index=sample.index, checks="verbatim")
    first = text_of(tmp_path / "run").partition("Coverage")[0]
    assert "Incomplete" in first
    assert "cut.jsonl line 2" in first


@pytest.mark.parametrize("as_frame", [False, True])
def test_snippets_mark_the_differences_and_are_private(sample, tmp_path, as_frame):
    corpus = pl.DataFrame([sample.records["edited"]]) if as_frame else sample.corpus
    synthsieve.scan(corpus, tmp_path, reference=sample.reference, checks="verbatim", snippets=True)
    assert stat.S_IMODE((tmp_path / "report.html").stat().st_mode) == 0o600
    assert re.search("<mark>[^<]*INSERTED", (tmp_path / "report.html").read_text())
    assert text_of(tmp_path).count(sample.secrets[0][150:200]) == 2


def test_the_page_does_not_grow_with_the_findings(sample, tmp_path):
    count, summary = 200_000, json.loads((sample.run / "summary.json").read_text())
    summary["inputs"] = [{**summary["inputs"][0], "name": f"part-{number}.jsonl"} for number in range(2000)]
    rows = pl.DataFrame({"file": np.arange(count, dtype=np.uint32) // 100, "row": np.arange(count) % 100})
    named = pl.format("name-{}", pl.int_range(count))
    rows.with_columns(disposition=pl.lit("rejected"), generator=named).write_parquet(tmp_path / "dispositions.parquet")
    sample.result.findings[np.zeros(count, int)].with_columns(
        rows.select(pl.format("part-{}.jsonl", "file").alias("file"), "row", id=named, reference_id=named)
    ).with_columns(score=np.linspace(0.85, 1, count)).write_parquet(tmp_path / "findings.parquet")
    write_report(tmp_path, summary, [], False)
    assert (tmp_path / "report.html").stat().st_size < 60_000
    assert "200,000 records with a passage copied" in text_of(tmp_path)
    assert "15 of 2,000 are shown" in text_of(tmp_path)


def test_any_figures_are_shown_within_bounds():
    figures = {"share": 0.12345, "count": 12345, "none": None, "rows": [{"name": "<b>", "ends": [0.1, 0.2]}]}
    shown = joined(tabulated(figures))
    assert all(part in shown for part in ("0.123", "12,345", "&lt;b&gt;", "0.1, 0.2"))
    rows = [{"name": "x" * 1000, "values": [*range(1000)]}] * 1000
    assert len(joined(tabulated({str(a): {str(b): rows for b in range(100)} for a in range(100)}))) < 1_000_000


def test_fairness_is_plotted(tmp_path):
    frame = pl.DataFrame({"sex": ["F", "M", "M", None] * 50, "label": [0, 1, 1, 1] * 49 + [1] * 4})
    synthsieve.scan(frame, tmp_path, checks="fairness", policy={"fairness": {"group": ["sex"], "outcome": "label"}})
    text = text_of(tmp_path)
    assert "Disparate impact" in text
    assert re.search(r"Positive rate by sex.*F \(50\) ?0\.02", text)


def test_drift_and_membership_are_plotted(tmp_path):
    for name, seed in (("train", 1), ("holdout", 2)):
        people(200, seed).write_parquet(tmp_path / f"{name}.parquet")
    train, holdout = tmp_path / "train.parquet", tmp_path / "holdout.parquet"
    policy = {"drift": {"real": train}, "membership": {"train": train, "holdout": holdout}}
    corpus = people(200, 3).with_columns(pl.col("balance") * 3)
    synthsieve.scan(corpus, tmp_path / "run", checks="drift,membership", policy=policy)
    plots = text_of(tmp_path / "run").partition("Drift from the real data")[2]
    assert re.match(r" ?In spreads[^.]*\. [^,]*, [\d.]+ balance", plots)
    assert "attack's AUC" in plots


def test_reasons_count_records_that_are_not_listed(tmp_path):
    synthsieve.scan(["A text."] * 30, tmp_path, checks="provenance", policy={"provenance": {"max_listed": 2}})
    assert "provenance: 30 records: " in text_of(tmp_path).partition("Coverage")[0]
    assert "only the first records of each cause" in text_of(tmp_path)


def test_the_closing_summary_fits_one_screen(sample):
    entry = {"verdict": "reject", "findings": {"reject": 10**9, "review": 10**9}, "note": "a long note " * 30}
    crowded = {"checks": dict.fromkeys(CHECKS, entry), "checks_not_run": []}
    names = dict.fromkeys(("fields", "skipped"), ["a long name " * 30] * 1000)
    lines = describe_scan(sample.result.summary | crowded | names, "my run").splitlines()
    assert len(lines) <= 22
    assert max(map(len, lines)) <= 100
    assert all(any(line.startswith(f"  {name} ") for line in lines) for name in CHECKS)
    assert lines[-3:] == [
        "Next:    synthsieve show 'my run'",
        "Then:    synthsieve review 'my run' -o review.csv",
        "Then:    synthsieve filter 'my run' -o DIR --decisions review.csv",
    ]


def test_a_run_folder_may_have_any_name(sample, tmp_path):
    run = shutil.copytree(sample.run, tmp_path / "run [1]*", ignore=shutil.ignore_patterns("report.html"))
    write_report(run, sample.result.summary, [], False)
    assert text_of(run) == text_of(sample.run)
