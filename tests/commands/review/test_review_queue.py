import random
import re
import shutil
import stat

import polars as pl
import pytest
from click.testing import CliRunner

import synthsieve
from governed import stamped
from json_lines import write_lines
from reviewing import CODE, PROMPTS, decided, export, records, reference, save, scan, text, written
from synthsieve import SieveError
from synthsieve.cli import cli
from synthsieve.commands.review.queue import open_queue
from synthsieve.results.items import ITEM_FILES


def test_a_template_is_one_row_and_no_text_is_exported(rows, tmp_path):
    assert [(row["kind"], row["records"], row["id"]) for row in rows] == [
        ("template", "9", "r0"),
        ("template", "4", "r8"),
        ("identifier", "2", "r0"),
    ]
    exported = (tmp_path / "queue.csv").read_text()
    assert CODE not in exported and PROMPTS[0][:20] not in exported


def test_snippets_are_private_and_show_gives_the_same_text(run, tmp_path):
    rows = export(run, tmp_path / "queue.csv", snippets=True, sample=1)
    assert stat.S_IMODE((tmp_path / "queue.csv").stat().st_mode) == 0o600
    assert PROMPTS[0] in rows[0]["record_text"] and PROMPTS[0] in rows[0]["reference_text"]
    assert text(int(rows[-1]["row"])) in rows[-1]["record_text"]
    shown = CliRunner().invoke(cli, ["review", str(run), "--show", rows[-1]["item"], "--show", rows[2]["item"]])
    assert shown.exit_code == 0 and CODE in shown.output
    assert text(int(rows[-1]["row"])) in " ".join(shown.output.split())


def test_users_text_stays_text(tmp_path):
    attacks = ["=cmd()", " +1", "@SUM(A1)", "\t-2", "a;=cmd()", "＝1", "<script>", "\x1b]0;x\x07", 'x"\n=1', "\u202e"]
    made = [
        {"id": attack, attack: f"ann.lee{number}@gmail.com", "text": attack, "generator_model_id": attack}
        for number, attack in enumerate(attacks)
    ]
    run = scan(tmp_path, made, "=x;+y.jsonl", checks="pii", reference=None)
    rows = export(run, tmp_path / "queue.csv", snippets=True, sample=1)
    assert len(rows) == 20 and {"'=cmd()", "<script>"} < {row["id"] for row in rows}
    for cell in (cell for row in rows for cell in row.values()):
        assert cell.isprintable() and not re.search(r"(^|;)\s*[=+@＝-]", cell), cell
    shown = CliRunner().invoke(cli, ["review", str(run), *(f"--show={row['item']}" for row in rows[7::10])])
    assert shown.exit_code == 0 and "\x1b" not in shown.output


def test_an_export_replaces_only_its_like_and_only_if_asked(run, rows, tmp_path):
    with pytest.raises(SieveError, match="may hold decisions"):
        synthsieve.export_review(run, tmp_path / "queue.csv")
    assert export(run, tmp_path / "queue.csv", overwrite=True) == rows
    with pytest.raises(SieveError, match="in the way"):
        synthsieve.export_review(run, run / "summary.json", overwrite=True)


def test_the_map_and_the_sample_are_the_same_for_any_task_count(run, tmp_path):
    index = synthsieve.build_index(reference(), tmp_path / "index", checks="verbatim")
    made = [{**record, "padding": "-" * 600} for record in records()]
    corpus, exports = write_lines(tmp_path / "corpus.jsonl", made), []
    for tasks in (1, 3):
        for task in range(tasks):
            synthsieve.scan(corpus, tmp_path / f"{tasks}", index=index, checks="verbatim", task=f"{task}/{tasks}")
        synthsieve.merge_run(tmp_path / f"{tasks}")
        rows = export(tmp_path / f"{tasks}", tmp_path / f"{tasks}.csv", sample=5)
        exports.append([{**row, "item": row["item"][:-12]} for row in rows])
    assert exports[0] == exports[1]
    for name in ITEM_FILES:
        assert pl.read_parquet(tmp_path / "1" / name).equals(pl.read_parquet(tmp_path / "3" / name))
    assert not synthsieve.replay_scan(tmp_path / "3").differences


def test_a_changed_map_is_refused(run, tmp_path):
    copy = shutil.copytree(run, tmp_path / "run")
    pl.read_parquet(copy / ITEM_FILES[0]).head(1).write_parquet(copy / ITEM_FILES[0])
    with pytest.raises(SieveError, match=r"item_records\.parquet is not what"):
        synthsieve.export_review(copy, tmp_path / "queue.csv")


def test_no_text_comes_from_a_changed_input(tmp_path):
    run, corpus = scan(tmp_path), tmp_path / "corpus.jsonl"
    corpus.write_text(corpus.read_text().replace("heron", "egret"))
    with pytest.raises(SieveError, match="changed since the scan"):
        synthsieve.export_review(run, tmp_path / "queue.csv", snippets=True)
    assert len(export(run, tmp_path / "queue.csv")) == 3


def test_two_indexes_keep_their_templates_apart(tmp_path):
    halves = [reference()[:25], reference()[25:50]]
    indexes = [synthsieve.build_index(half, tmp_path / f"{at}", checks="verbatim") for at, half in enumerate(halves)]
    run = scan(tmp_path, reference=None, index=indexes)
    assert [row["records"] for row in export(run, tmp_path / "queue.csv")] == ["10", "4"]


def test_a_batch_is_one_decision(tmp_path):
    made = [{"id": f"r{row}", "text": text(row), "generator_model_id": "a"} for row in range(60)]
    made += [{"id": f"r{row}", "text": f"{row % 20:b}", "generator_model_id": "bc"[row % 2]} for row in range(60, 260)]
    run = scan(tmp_path, made, checks="diversity", reference=None, policy={"diversity": {"max_self_bleu": 1.0}})
    rows = export(run, tmp_path / "queue.csv")
    assert [(row["records"], row["generator"], row["detail"][:9]) for row in rows] == [
        ("100", "b", "batch 'b'"),
        ("100", "c", "batch 'c'"),
    ]
    decisions = save(tmp_path / "done.csv", decided(rows, "accept", ""))
    assert synthsieve.filter_run(run, tmp_path / "out", decisions=decisions) == (160, 100, 0)
    assert set(written(tmp_path / "out", "review")) == set(range(61, 260, 2))


def test_a_cause_listed_in_part_is_one_decision(tmp_path):
    changes = [*[{"seed": None}] * 5, {"seed": None, "generated_by": None}, {"generator_model_id": None}, {}]
    policy = {"provenance": {"max_listed": 2}}
    run = scan(tmp_path, stamped(*changes), checks="provenance", reference=None, policy=policy)
    rows = export(run, tmp_path / "queue.csv")
    assert [(row["field"], row["records"]) for row in rows] == [("seed", "6"), ("generated_by", "1")]
    for number, (second, counts) in enumerate((("", (6, 1, 1)), ("accept", (7, 0, 1)))):
        decisions = save(tmp_path / "done.csv", decided(rows, "accept", second))
        assert synthsieve.filter_run(run, tmp_path / f"{number}", decisions=decisions) == counts


def test_each_check_that_holds_a_whole_corpus_is_one_decision(tmp_path):
    rng = random.Random(0)
    real = pl.DataFrame({name: [rng.gauss(0, 1) for _ in range(1200)] for name in "abcd"})
    real[:600].write_parquet(train := tmp_path / "train.parquet")
    real[600:].write_parquet(holdout := tmp_path / "holdout.parquet")
    near = real[:600].filter(pl.col("a") > 0).with_columns(pl.all() + 0.06)
    (corpus := tmp_path / "corpus").mkdir()
    near = near.with_columns(group=pl.lit("x"), label=pl.col("c") > 0)
    near.write_parquet(corpus / "a.parquet")
    near.head(30).drop("d").write_parquet(corpus / "b.parquet")
    policy = {
        "membership": {"train": train, "holdout": holdout},
        "drift": {"real": holdout},
        "fairness": {"group": "group", "outcome": "label"},
    }
    run = scan(tmp_path, name="corpus", checks=list(policy), policy=policy, reference=None)
    rows, waiting = export(run, tmp_path / "queue.csv"), open_queue(run).summary["records"]["review"]
    assert sorted(row["check"] for row in rows) == ["drift", "fairness", "membership", "membership"]
    assert {row["kind"]: int(row["records"]) for row in rows}["missing_column"] == 30
    for left in (None, *rows):
        made = [row | {"decision": "" if row is left else "accept"} for row in rows]
        result = synthsieve.filter_run(run, tmp_path / "out", decisions=save(tmp_path / "d.csv", made), overwrite=True)
        assert result.review == (int(left["records"]) if left else 0) <= waiting
