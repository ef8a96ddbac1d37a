"""Real processes: killed, told to stop, started cold together, and held to a share of the machine."""

import json
import multiprocessing
import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import synthsieve
import synthsieve_kernels
from killed import IMPORTS, UNIT_BYTES, scan_in_small_units
from outcomes import outcome

# Small units, and a line once the slow imports are over, so that signals fall within the work.
DRIVER = """
import synthsieve.checks.verbatim.check, synthsieve.cli, synthsieve.run.scan
synthsieve.corpus.reader.UNIT_BYTES = synthsieve.run.task.BATCH_BYTES = 12_000
print(flush=True)
synthsieve.cli.main()
"""


@pytest.fixture(scope="module")
def unbroken(shards, index):
    return outcome(synthsieve.scan(shards, index=index, checks="verbatim,diversity"))


@pytest.fixture
def start(shards, index):
    def started(run, *more):
        arguments = ["scan", shards, "-o", run, "--index", index.path, "--checks", "verbatim,diversity", *more]
        process = subprocess.Popen(
            [sys.executable, "-c", DRIVER, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
        )
        process.stdout.readline()
        return process

    return started


def test_runs_killed_at_random_moments_resume_to_the_same_result(unbroken, shards, index, tmp_path, monkeypatch):
    """The processes are forks of one that has done the imports, which take longer than the scan."""
    monkeypatch.setattr("synthsieve.corpus.reader.UNIT_BYTES", UNIT_BYTES)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
    (forks := multiprocessing.get_context("forkserver")).set_forkserver_preload(IMPORTS)
    options = {"index": index.path, "checks": "verbatim,diversity"}

    def killed_after(run, seconds):
        (process := forks.Process(target=scan_in_small_units, args=(shards, run), kwargs=options)).start()
        began = time.monotonic()
        process.join(seconds)
        process.kill()
        process.join()
        return process.exitcode == -signal.SIGKILL, time.monotonic() - began

    killed, seconds = killed_after(tmp_path / "timed", 120)
    assert not killed and (tmp_path / "timed/summary.json").exists()
    rng, kills, kills_with_parts = random.Random(0), 0, 0
    for attempt in range(100):
        killed, lasted = killed_after(run := tmp_path / str(attempt), seconds * (kills + rng.random()) / 20)
        if not killed:  # the machine has become quicker
            seconds = lasted
            continue
        kills_with_parts += any(run.rglob("part-*"))
        assert outcome(synthsieve.scan(shards, run, **options)) == unbroken
        assert not list(run.glob(".draft-*/"))
        if (kills := kills + 1) == 20:
            break
    assert kills == 20 and kills_with_parts


def test_sigterm_keeps_the_finished_units(start, unbroken, tmp_path):
    with start(tmp_path, "--threads=1") as process:
        while not (done := list(tmp_path.rglob("part-*"))):
            assert process.poll() is None
            time.sleep(0.001)
        process.terminate()
    assert process.returncode == 128 + signal.SIGTERM
    assert not (tmp_path / "summary.json").exists()
    with start(tmp_path, "--log-format=json") as process:
        lines = [json.loads(line) for line in process.communicate()[1].splitlines()]
    assert int(lines[0]["message"].split()[1]) >= len(done)
    assert (process.returncode, lines[-1]["verdict"], lines[-1]["records"]["read"]) == (3, "reject", 2000)
    assert outcome(synthsieve.merge_run(tmp_path)) == unbroken


def test_a_sigterm_that_is_swallowed_still_stops_the_job_and_leaves_no_copy_of_a_pipe(tmp_path):
    """Python ignores what is raised in a destructor, or in a callback from the compiler."""
    driver = """
import os, signal, time, synthsieve.cli, synthsieve.run.job
class Deaf:
    def __del__(self):
        signal.raise_signal(signal.SIGTERM)
def prepare(job, scratch):
    assert str(scratch).startswith(os.path.join(os.environ["TMPDIR"], "synthsieve-"))
    Deaf()
    time.sleep(30)
    os._exit(0)
synthsieve.run.job.Job.prepare = prepare
synthsieve.cli.main()
"""
    command = [sys.executable, "-c", driver, "scan", "-", "-o", tmp_path / "run", "--checks=diversity"]
    variables = {**os.environ, "TMPDIR": str(tmp_path), "SYNTHSIEVE_CACHE": str(tmp_path / "kernels")}
    assert subprocess.run(command, input=b'{"text": "private"}\n', env=variables).returncode == 128 + signal.SIGTERM
    assert not list(tmp_path.glob("synthsieve-*"))


def test_eight_cold_starts_with_a_read_only_install_and_home(shards, tmp_path):
    """Root can write anywhere, so the home is a file, and the install is seen to stay untouched."""
    (home := tmp_path / "home").touch()
    variables = {**os.environ, "HOME": str(home), "SYNTHSIEVE_CACHE": str(tmp_path)}
    variables["PYTHONDONTWRITEBYTECODE"] = "1"
    command = [sys.executable, "-m", "synthsieve", "scan", shards / "0.parquet", "-o", tmp_path / "run"]
    tasks = [subprocess.Popen([*command, "--checks=diversity", f"--task={n}/8"], env=variables) for n in range(8)]
    assert [task.wait() for task in tasks] == [0] * 8
    assert list(tmp_path.glob("synthsieve-*/**/*.nbc"))
    assert not list(Path(synthsieve_kernels.__file__).parent.glob("**/*.nb?"))
    whole = synthsieve.scan(shards / "0.parquet", checks="diversity")
    assert outcome(synthsieve.merge_run(tmp_path / "run")) == outcome(whole)


def test_every_pool_keeps_to_the_cores_that_the_scheduler_grants(shards, tmp_path):
    probe = """
import atexit, synthsieve.cli
@atexit.register
def pools():
    import faiss, numba, polars, pyarrow, torch
    print(polars.thread_pool_size(), pyarrow.cpu_count(), numba.config.NUMBA_NUM_THREADS, faiss.omp_get_max_threads(),
          torch.get_num_threads())
synthsieve.cli.main()
"""
    variables = {**os.environ, "SLURM_CPUS_PER_TASK": "1", "OMP_NUM_THREADS": "16", "POLARS_MAX_THREADS": "16"}
    command = [sys.executable, "-c", probe, "scan", shards, "-o", tmp_path, "--checks=diversity"]
    shown = subprocess.run(command, env=variables, capture_output=True, text=True, check=True).stdout
    assert shown.splitlines()[-1] == "1 1 1 1 1"
    assert json.loads((tmp_path / "summary.json").read_text())["settings"]["threads"] == 1
