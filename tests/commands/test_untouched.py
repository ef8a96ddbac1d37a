"""Exposure: which reference records a corpus holds, and writing the others back."""

import polars as pl
import pytest
from click.testing import CliRunner

import synthsieve
from json_lines import read_lines, write_lines
from reviewing import text
from synthsieve import SieveError
from synthsieve.cli import cli


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Three reference files, of which two have the same ids, and a corpus that copies two of their records."""
    folder = tmp_path_factory.mktemp("exposure")
    (reference := folder / "reference").mkdir()
    write_lines(reference / "a.jsonl", [{"id": row, "question": text(row)} for row in range(5)])
    pl.DataFrame({"id": range(4), "question": [text(10 + row) for row in range(4)]}).write_csv(reference / "b.csv")
    (reference / "c.txt").write_text(text(20))
    write_lines(folder / "corpus.jsonl", [{"text": text(seed), "again": text(seed)} for seed in (1, 12, 12, 30)])
    arguments = ["scan", f"{folder}/corpus.jsonl", f"--reference={reference}", "--checks=verbatim", f"-o{folder}/run"]
    return folder, CliRunner().invoke(cli, arguments).output


def test_each_matched_record_has_a_row_and_each_file_a_count(project):
    folder, printed = project
    exposure = pl.read_parquet(folder / "run/exposure.parquet")
    assert exposure.select(pl.col("reference_file").str.tail(5), pl.nth(range(1, 6))).rows() == [
        ("b.csv", 2, "2", 2, "reject", 1.0),
        ("jsonl", 1, "1", 1, "reject", 1.0),
    ]
    assert "1 of 5 records (1 with a rejection) of a.jsonl" in printed and "0 of 1 record of c.txt" in printed
    assert "1 of 4 records" in (folder / "run/report.html").read_text()


def test_show_lists_by_reference_record(project):
    run = project[0] / "run"
    listed = CliRunner().invoke(cli, ["show", str(run), "--by-reference"]).output
    assert "b.csv:2 (id 2) in 2 records: copy, score 1.00" in listed and "of 2 reference records" in listed
    shown = synthsieve.show_run(run, reference_file="*.csv", reference_row=2)
    assert [one.finding["row"] for one in shown.evidence] == [1, 1, 2, 2]


def test_the_untouched_records_are_written_in_their_own_formats(project, tmp_path):
    run = project[0] / "run"
    assert synthsieve.write_untouched(run, tmp_path / "out")[:2] == (8, 10)
    written = tmp_path / "out/records"
    assert [record["id"] for record in read_lines(written / "a.jsonl")] == [0, 2, 3, 4]
    assert pl.read_csv(written / "b.csv")["id"].to_list() == [0, 1, 3]
    assert (written / "c.txt").read_text() == text(20)
    assert synthsieve.write_untouched(run, tmp_path / "out", ignore="copy", overwrite=True).written == 10


def test_a_value_exposes_its_record_and_a_sensitive_id_stays_hidden(tmp_path):
    table = pl.DataFrame({"id": ["219-09-9999", "b"], "email": ["ann.lee@gmail.com", "bob.ray@gmail.com"]})
    table.write_parquet(tmp_path / "people.parquet")
    options = {"reference": tmp_path / "people.parquet", "terms": ["heron"], "checks": "verbatim"}
    result = synthsieve.scan(["Write to ann.lee@gmail.com", "A heron"], tmp_path / "run", **options)
    assert result.exposure["reference_row", "reference_id"].rows() == [(0, f"{tmp_path}/people.parquet:0")]
    table.reverse().write_parquet(tmp_path / "people.parquet")
    with pytest.raises(SieveError, match="changed since the scan"):
        synthsieve.write_untouched(tmp_path / "run", tmp_path / "out")


def test_an_item_that_the_reference_repeats_is_untouched_nowhere(tmp_path):
    (reference := tmp_path / "reference").mkdir()
    write_lines(reference / "a.jsonl", [{"question": text(seed), "topic": "sums"} for seed in (1, 1, 1, 1, 2, 1)])
    pl.DataFrame({"prompt": [text(3), None, text(1).upper()]}).write_parquet(reference / "b.parquet")
    synthsieve.scan([text(1)], tmp_path / "run", reference=reference, checks="verbatim")
    assert synthsieve.write_untouched(tmp_path / "run", tmp_path / "out").written == 3
    assert synthsieve.scan([text(1)], reference=tmp_path / "out/records", checks="verbatim").verdict == "pass"
