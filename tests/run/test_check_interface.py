"""A new check is one folder, here `helpers/repeats`, and one line in the registry."""

import json

import polars as pl
import pytest

import synthsieve
from repeats.check import Repeats
from synthsieve.checks.base import Observation
from synthsieve.corpus import Corpus
from synthsieve.report.terminal import describe_scan


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setitem(synthsieve.checks.CHECKS, "repeats", "repeats.check:Repeats")
    monkeypatch.setattr("synthsieve.run.second_look.PARTITION_BYTES", 5000)


@pytest.mark.parametrize("threads", [1, 4])
def test_spill_revisit_and_state(shards, small_batches, threads):
    files = [
        (pl.read_ndjson if path.suffix == ".jsonl" else pl.read_parquet)(path) for path in sorted(shards.iterdir())
    ]
    records = pl.concat(files)
    repeats, sizes = ~records["text"].is_first_distinct(), records["text"].str.len_bytes()
    result = synthsieve.scan(shards, checks="repeats", threads=threads)
    assert (result.dispositions["disposition"] == "rejected").to_list() == repeats.to_list()
    assert result.findings.filter(kind="longest")["id"].to_list() == [str(records["id"][sizes.arg_max()])]
    assert result.summary["checks"]["repeats"] == {
        "verdict": "reject",
        "findings": {"review": 1, "reject": repeats.sum()},
        "longest": sizes.max(),
    }


def test_a_failing_check_leaves_no_run(shards, small_batches, tmp_path):
    with pytest.raises(RuntimeError, match="broken check"):
        synthsieve.scan(shards, tmp_path / "run", checks="repeats", policy={"repeats": {"fail": True}}, threads=3)
    assert [entry.name for entry in (tmp_path / "run").iterdir()] == [".draft-parts"]


def test_a_revisit_reads_only_what_it_needs_and_keeps_the_scalars(shards, small_batches, monkeypatch):
    read, seen, original = [], [], Corpus.cut
    monkeypatch.setattr(Corpus, "cut", lambda self, unit, size: read.append(unit) or original(self, unit, size))
    monkeypatch.setattr(Repeats, "scalars", 1)
    monkeypatch.setattr(Repeats, "rows_to_revisit", lambda *_: read.clear() or pl.DataFrame({"file": [3], "row": [7]}))
    monkeypatch.setattr(Repeats, "revisit", lambda _, batch, state: seen.append(batch.scalars) or Observation())
    findings = synthsieve.scan(shards, checks="repeats").findings
    assert [unit.files for unit in read] == [range(3, 4)]
    assert pl.concat(seen).filter(field="id").select("record", "text").rows() == [(0, "3007")]
    assert len(findings) and (findings["id"].cast(pl.Int64) % 1000 == findings["row"]).all()


def test_what_the_folder_declares_reaches_the_report_the_terminal_and_the_log(tmp_path):
    result = synthsieve.scan(["one", "the second", "one"], tmp_path / "run", checks="repetitions")
    page = (tmp_path / "run/report.html").read_text()
    assert "Texts that were written before" in page
    assert "1 record with a text that an earlier record has (repeat)" in page
    assert "1 record with the longest text of all (longest)" in page
    assert "The longest text</b>" in page and ">10 bytes<" in page
    assert "<dt>longest</dt><dd>10</dd>" in page
    assert "no text is over 10 bytes" in page
    assert "no text is over 10 bytes" in describe_scan(result.summary, "run")
    entry = json.loads((tmp_path / "run/audit.jsonl").read_text())
    assert [event["kind"] for event in entry["security_events"]] == ["longest", "repeat"]


def test_a_check_that_did_not_run_is_named_with_its_purpose(tmp_path):
    result = synthsieve.scan(["one", "two"], tmp_path / "run", checks="duplicates")
    assert "repeats" in result.summary["checks_not_run"]
    assert "Texts that were written before" in (tmp_path / "run/report.html").read_text()
