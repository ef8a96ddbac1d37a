import hashlib
import json
from itertools import product

import openpyxl
import polars as pl
import pytest
from click.testing import CliRunner

import synthsieve
from reviewing import CODE, decided, export, records, save, scan, text, written
from synthsieve import SieveError
from synthsieve.cli import cli
from synthsieve.commands.review.outcome import apply_decisions
from synthsieve.commands.review.queue import open_queue
from synthsieve.run.review_options import ReviewOptions

HELD = [set(range(10)) - {1}, set(range(8, 12)), {0, 12}]


def fates(run, *paths, encoding=None):
    return apply_decisions(open_queue(run), paths, ReviewOptions(), None, encoding).records["disposition"].to_list()


def naive_fates(decisions):
    each = [{decision for decision, held in zip(decisions, HELD, strict=True) if row in held} for row in range(100)]
    each[1].add("reject")
    return ["rejected" if "reject" in made else "review" if "" in made else "accepted" for made in each]


def test_a_record_leaves_review_only_when_all_its_items_are_accepted(run, rows, tmp_path):
    for decisions in product(["accept", "reject", ""], repeat=3):
        assert fates(run, save(tmp_path / "done.csv", decided(rows, *decisions))) == naive_fates(decisions)


def test_decisions_are_logged_and_set_human_reviewed(run, rows, tmp_path):
    rows[0]["reviewer"], out = "night shift", tmp_path / "out"
    path = save(tmp_path / "done.csv", decided(rows, "accept", "", "reject"))
    done = CliRunner().invoke(cli, ["filter", str(run), "-o", str(out), "--decisions", str(path), "--reviewer", "qa"])
    assert done.exit_code == 3 and "93 accepted, 4 for review, 3 rejected" in done.output
    every = written(out, "accepted") | written(out, "review") | written(out, "rejected")
    assert {row for row in every if every[row].pop("human_reviewed", None) is True} == {0, *range(2, 8), 12}
    assert [every[row] for row in range(100)] == records()
    entry = json.loads((out / "audit.jsonl").read_text().splitlines()[-1])
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    assert entry["review"]["files"][0]["sha256"] == digest and digest in (out / "README.md").read_text()
    made = [(one["decision"], one["reviewer"], one["records"]) for one in entry["decisions"]]
    assert made == [("accept", "night shift", 9), ("reject", "qa", 2)]
    assert not synthsieve.verify_log(out).problems
    pl.DataFrame(entry["decisions"][:1]).write_parquet(out / "decisions.parquet")
    assert synthsieve.verify_log(out).problems


def test_the_scan_names_review_and_plain_filter_exits_0(run, tmp_path):
    assert "synthsieve review" in (run / "report.html").read_text()
    assert "synthsieve review" in CliRunner().invoke(cli, ["show", str(run)]).output
    assert CliRunner().invoke(cli, ["filter", str(run), "-o", str(tmp_path / "out")]).exit_code == 0
    assert "human_reviewed" not in (tmp_path / "out/accepted/corpus.jsonl").read_text()


def test_a_file_as_spreadsheets_save_it(run, rows, tmp_path):
    expected, path = naive_fates(["accept", "reject", "accept"]), tmp_path / "done.csv"
    rows = decided(rows, " Accept", "REJECTED", "accept\xa0")
    moved = [{"Größe": 1.5, **dict(reversed(row.items())), "id": "1,2E+15", "row": "01/02"} for row in rows[::-1]]
    for edited in (moved, [*rows, rows[0]], [row for row in rows if row["decision"]]):
        for encoding, mark in (("utf-8-sig", ";"), ("cp1252", ";"), ("utf-8", "\t")):
            assert fates(run, save(path, edited, encoding, delimiter=mark)) == expected
    assert fates(run, save(path, rows, "utf-16", delimiter="\t"), encoding="utf-16") == expected
    assert fates(run, save(path, rows[:1]), save(tmp_path / "other.csv", rows[1:])) == expected
    book = openpyxl.Workbook()
    for line in ([name.title() for name in moved[0]], *(list(row.values()) for row in moved)):
        book.active.append(line)
    book.create_sheet("Notes").append(["done on Monday"])
    book.save(tmp_path / "done.xlsx")
    assert fates(run, tmp_path / "done.xlsx") == expected


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda row: {"decision": "maybe"}, "line 5: the decision is not known"),
        (lambda row: {"decision": "right"}, "line 5: the decision is not known"),
        (lambda row: {"decision": "reject"}, "line 5: reject conflicts with accept in .* line 2"),
        (lambda row: {"item": ""}, "line 5: the cell `item`"),
        (lambda row: {"item": row["item"].replace("-0-", "-7-")}, "line 5: the run has no such item"),
    ],
)
def test_a_bad_row_is_an_error_that_names_its_line(run, rows, tmp_path, change, message):
    rows = decided(rows, *["accept"] * 3)
    with pytest.raises(SieveError, match=message):
        path = save(tmp_path / "done.csv", [*rows, rows[0] | change(rows[0])])
        synthsieve.filter_run(run, tmp_path / "out", decisions=path)
    assert not (tmp_path / "out").exists()


def test_a_file_of_another_run_or_of_none(rows, tmp_path):
    made = records()
    made[99]["text"] = text(-5)
    other = scan(tmp_path, made)
    with pytest.raises(SieveError, match="line 2: this item is of another run"):
        fates(other, tmp_path / "queue.csv")
    with pytest.raises(SieveError, match="no rows under"):
        fates(other, save(tmp_path / "done.csv", [{"item": row["item"], "verdict": "accept"} for row in rows]))


@pytest.mark.parametrize("kind", ["parquet", "csv", "ipc"])
def test_tables_get_the_column(tmp_path, kind):
    frame = pl.DataFrame({"topic": [text(0), CODE, text(2)], "count": [1, 2, 3]})
    getattr(frame, f"write_{kind}")(tmp_path / f"corpus.{kind}")
    run = scan(tmp_path, name=f"corpus.{kind}")
    path = save(tmp_path / "done.csv", decided(export(run, tmp_path / "queue.csv"), "accept"))
    assert synthsieve.filter_run(run, tmp_path / "out", decisions=path).exit_code == 0
    accepted = getattr(pl, f"read_{kind}")(tmp_path / f"out/accepted/corpus.{kind}")
    assert accepted.equals(frame.with_columns(human_reviewed=pl.Series([None, True, None])))


def test_what_cannot_hold_the_field_is_written_as_it_was(tmp_path):
    (corpus := tmp_path / "corpus").mkdir()
    (corpus / "a.txt").write_text(CODE)
    (corpus / "b.jsonl").write_text(f'"{CODE}"\n{{"broken\n{{"human_reviewed": false, "text": "{CODE}"}}\n')
    (corpus / "c.csv").write_text(f"id,text\n1,{CODE}\n2,one,too many\n")
    run = scan(tmp_path, name="corpus", max_unreadable=2)
    path = save(tmp_path / "done.csv", decided(export(run, tmp_path / "queue.csv"), "accept"))
    result, out = synthsieve.filter_run(run, tmp_path / "out", decisions=path), tmp_path / "out"
    assert (result, result.exit_code, result.decisions["records"]["unstamped"]) == ((4, 0, 2), 0, 2)
    assert (out / "accepted/b.jsonl").read_text() == f'"{CODE}"\n{{"human_reviewed": true, "text": "{CODE}"}}\n'
    assert (out / "rejected/c.csv").read_text().endswith("2,one,too many\n")
