"""Earlier and simultaneous attempts at a run never make a stale or mixed result."""

import contextlib
import errno
import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import synthsieve
from outcomes import outcome
from synthsieve import SieveError, merge_run
from synthsieve.audit.verify import verify_log
from synthsieve.run import scan as runner
from synthsieve.run.job import Job
from synthsieve.run.request import ScanRequest
from synthsieve.support.folders import new_folder, write_manifest


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    Path("in/a.jsonl").write_text('{"text": "one record"}\n')


def scan(corpus="in", run="run", **options):
    return synthsieve.scan(corpus, run, **{"checks": "diversity", **options})


def keys(**options):
    return Job(ScanRequest("in", **options), None, 1, "cpu").keys


def test_merge_does_not_repeat_a_pass_once_the_input_has_changed():
    scan(task="0/1")
    assert merge_run("run").verdict == merge_run("run").verdict == "pass"
    Path("in/b.jsonl").write_text('{"text": "never read"}\n')
    with pytest.raises(SieveError, match="--overwrite"):
        scan(task="0/1")
    with pytest.raises(SieveError, match=r"the input changed.*--overwrite"):
        merge_run("run")


@pytest.mark.parametrize("name", ["findings.parquet", "report.html", "audit.jsonl", "summary.json"])
def test_a_finished_run_that_was_touched_is_not_given_again(name):
    scan()
    if name == "summary.json":
        Path("run", name).write_text(Path("run", name).read_text().replace('"pass"', '"review"'))
    else:
        Path("run", name).unlink()
    for again in (scan, lambda: merge_run("run")):
        with pytest.raises(SieveError, match="--overwrite"):
            again()


def test_what_merge_adds_does_not_fail_a_late_task_and_is_not_ignored():
    scan(task="0/1")
    merge_run("run", snippets=True)
    assert scan(task="0/1").exit_code == 0
    with pytest.raises(SieveError, match="--audit-log"):
        merge_run("run", audit_log="shared.jsonl")
    with pytest.raises(SieveError, match="--overwrite"):
        scan(task="0/1", max_unreadable=1)


@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize("task", [None, "0/1"])
def test_an_attempt_that_is_overtaken_succeeds_and_leaves_no_part(task, overwrite, monkeypatch):
    run_task = runner.run_task

    def overtaken(*arguments):
        monkeypatch.setattr(runner, "run_task", run_task)
        scan(overwrite=overwrite)
        return run_task(*arguments)

    monkeypatch.setattr(runner, "run_task", overtaken)
    assert scan(task=task, overwrite=overwrite).exit_code == 0
    assert not list(Path("run").glob(".*")) and not verify_log("run").problems


@pytest.mark.parametrize("content", ['{"text": "fine"}\n', "broken\n"])
def test_a_merge_that_dies_before_removing_the_parts_can_be_run_again(content, monkeypatch):
    Path("in/b.jsonl").write_text(content)
    scan(task="0/1")
    with monkeypatch.context() as patch:
        patch.setattr("synthsieve.run.store.LocalStore.clear", lambda _: None)
        first = merge_run("run")
    assert outcome(merge_run("run")) == outcome(first)
    assert not list(Path("run").glob(".*"))


def test_two_jobs_do_not_mix_their_files(monkeypatch):
    replace, meeting = os.replace, threading.Barrier(2, timeout=0.3)

    def meet(source, target):
        if Path(target).name == "a":
            with contextlib.suppress(threading.BrokenBarrierError):
                meeting.wait()
        replace(source, target)

    def write(_):
        with new_folder("run", "run", "summary.json", overwrite=True) as draft:
            (draft / "a").touch()
            write_manifest(draft / "summary.json", "run", {})

    monkeypatch.setattr(os, "replace", meet)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(write, range(2)))
    assert meeting.broken  # they were never moving their files at the same time


@pytest.mark.parametrize("text", ["{}", "[1]", '{"request', ""])
def test_a_damaged_job_file_is_an_error_even_beside_an_earlier_run(text):
    scan()
    scan(task="0/1", overwrite=True, fields=["text"])
    Path("run/.draft-parts/job.json").write_text(text)
    with pytest.raises(SieveError, match=r"job\.json is damaged"):
        merge_run("run")
    scan(task="0/1", overwrite=True, fields=["text"])
    assert merge_run("run").summary["settings"]["read"]["fields"] == ["text"]


def test_a_plan_that_has_lost_a_unit_is_made_again():
    Path("in/b.txt").write_text("word " * 10_000)
    scan(task="0/2"), scan(task="1/2")
    [plan] = Path("run").rglob("plan-*")
    stored = json.loads(plan.read_text())
    stored["content"].pop()
    plan.write_text(json.dumps(stored))
    assert merge_run("run").summary["records"]["read"] == 2


@pytest.mark.parametrize("corpus", ["in", "in/**/*.jsonl", "in/**"])
def test_a_run_folder_within_the_input_changes_nothing(corpus):
    expected = outcome(scan(corpus, None))
    for task in range(2):
        scan(corpus, "in/run", task=(task, 2))
    assert outcome(merge_run("in/run")) == outcome(merge_run("in/run")) == outcome(scan(corpus, "in/run")) == expected
    Path("in/run/mine.jsonl").write_text('{"text": "put there by the user"}\n')
    assert scan(corpus, "in/run", overwrite=True).summary["records"]["read"] == 2


def test_a_link_that_leads_to_a_twin_is_a_change(monkeypatch):
    monkeypatch.setattr("synthsieve.corpus.inputs.listing.stamp_of", lambda _: "written in one tick of the clock")
    seen = []
    for name in "bc":
        Path(name).write_text(name)
        Path("in/link.txt").unlink(missing_ok=True)
        Path("in/link.txt").symlink_to(f"../{name}")
        seen.append(keys(checks="diversity")["input"])
    assert seen[0] != seen[1]


@pytest.mark.parametrize(
    ("check", "options"),
    [
        ("drift", {"real": "~/real"}),
        ("drift", {"real": "links"}),
        ("drift", {"real": "in", "model": "real"}),
        ("pii", {"model": "~/real"}),
    ],
)
def test_what_an_option_names_is_part_of_the_settings(check, options, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("real").mkdir(), Path("links").mkdir()
    Path("links/real").symlink_to("../real")
    seen = []
    for content in ("{}", "{ }"):
        Path("real", f"{len(content)}.json").write_text(content)
        seen.append(keys(checks=check, policy={check: options})["settings"])
    assert seen[0] != seen[1]


def test_a_section_counts_even_if_its_check_does_not_run():
    """The paraphrase check leaves what `[verbatim]` calls a copy to that check."""
    assert keys(checks="paraphrase") != keys(checks="paraphrase", policy={"verbatim": {"threshold": 0.9}})


def test_a_renamed_reference_document_is_a_change(secrets):
    Path("private").mkdir()
    Path("private/a.txt").write_text(secrets[0])
    scan(task="0/1", checks="verbatim", reference="private")
    Path("private/a.txt").rename("private/b.txt")
    with pytest.raises(SieveError, match="the index changed"):
        merge_run("run")


def test_a_full_disk_is_a_sieve_error(monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("synthsieve.run.parts.Part.add", full)
    with pytest.raises(SieveError, match="TMPDIR: No space left"):
        scan()
