"""A task with many cores shares its units with other processes."""

import os
import subprocess
import sys
import time

import pytest

import synthsieve
from outcomes import outcome
from synthsieve.corpus import Unit
from synthsieve.run import helpers, task
from synthsieve.run.job import Job
from synthsieve.run.plan import Plan
from synthsieve.run.request import ScanRequest


@pytest.fixture
def own_parts(small_batches, monkeypatch):
    """Give a scan a helper, which gets the first units. Give the number of parts of each share that the task scans."""
    counts, scan_share = [], task.scan_share

    def late(job, share, store):
        deadline = time.monotonic() + 60
        while share.claims and not any(share.claims.glob("part-*")) and time.monotonic() < deadline:
            time.sleep(0.01)
        counts.append(len((done := scan_share(job, share, store)).parts))
        return done

    monkeypatch.setattr(helpers, "count_processes", lambda plan, units: plan.job.devices.threads)
    monkeypatch.setattr(task, "scan_share", late)
    return counts


def test_a_helper_changes_no_result(shards, secrets, own_parts, tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "private.txt").write_text("\n\n".join(secrets))
    options = {"reference": "private.txt", "checks": "verbatim,pii"}
    alone, helped = (synthsieve.scan(shards, f"run-{threads}", threads=threads, **options) for threads in (1, 2))
    assert outcome(helped) == outcome(alone) and len(alone.findings) >= 80
    every, own = own_parts
    assert own < every and not caplog.messages


def test_the_task_does_what_a_failed_helper_has_claimed(shards, index, own_parts, monkeypatch, caplog):
    claiming = "import pickle; share = pickle.load(open(input(), 'rb')).share; share.claim([*share.units][0]); exit(9)"
    monkeypatch.setattr(helpers, "_PROGRAM", helpers._PROGRAM.partition("from")[0] + claiming)
    alone, helped = (synthsieve.scan(shards, index=index, checks="verbatim", threads=threads) for threads in (1, 2))
    assert outcome(helped) == outcome(alone)
    assert own_parts[1:] == [own_parts[0] - 1, 1] and "ended with code 9" in caplog.text


def test_a_helper_refuses_a_job_that_is_not_the_tasks(shards, index, small_batches, monkeypatch, caplog):
    monkeypatch.setattr(helpers, "count_processes", lambda plan, units: 2)
    monkeypatch.setattr(helpers, "identity_of", lambda job: ["as it was before a change"])
    assert synthsieve.scan(shards, index=index, checks="verbatim", threads=2).findings["id"].n_unique() == 80
    assert "ended with code 1" in caplog.text


def test_helpers_end_with_a_task_that_fails(shards, monkeypatch):
    started, popen = [], subprocess.Popen
    monkeypatch.setattr(helpers, "count_processes", lambda plan, units: 2)
    monkeypatch.setattr(subprocess, "Popen", lambda *line, **how: started.append(popen(*line, **how)) or started[-1])
    monkeypatch.setattr(task, "scan_share", lambda *_: sys.exit(143))
    with pytest.raises(SystemExit):
        synthsieve.scan(shards, checks="pii", threads=2)
    with pytest.raises(ProcessLookupError):
        os.kill(started[0].pid, 0)


@pytest.mark.parametrize(
    ("threads", "megabytes", "processes"),
    [(16, [32] * 100, 4), (7, [32] * 100, 1), (16, [2] * 100, 1), (16, [32] * 100 + [1000], 1)],
    ids=["many units", "few threads", "little text", "one unit is much of it"],
)
def test_when_helpers_pay(threads, megabytes, processes, shards):
    job = Job(ScanRequest(shards / "1.jsonl", checks="pii"), None, threads, "cpu")
    units = [Unit(range(1), size << 20) for size in megabytes]
    assert helpers.count_processes(Plan(job, 1, units), units) == processes
