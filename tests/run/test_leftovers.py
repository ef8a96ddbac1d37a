"""What a killed job leaves goes with the next one, and what a running job holds never does."""

import errno
import fcntl
import json
import multiprocessing
import os
import signal
import stat
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
from click.testing import CliRunner

import synthsieve
from synthsieve.cli import cli
from synthsieve.support.folders import new_folder, scratch_folder, write_manifest

# It dies once its whole output stands in the draft.
KILLED = """
import signal, synthsieve.cli, synthsieve.support.folders.drafts
synthsieve.support.folders.drafts._sealed = lambda *_: signal.raise_signal(signal.SIGKILL)
synthsieve.cli.main()
"""
KILLED_AS_IT_SCANS = """
import signal, synthsieve.cli, synthsieve.run.scan
synthsieve.run.scan.run_task = lambda *_: signal.raise_signal(signal.SIGKILL)
synthsieve.cli.main()
"""


@pytest.fixture(autouse=True)
def temporary(tmp_path, monkeypatch):
    (folder := tmp_path / "tmp").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SYNTHSIEVE_CACHE", os.environ.get("SYNTHSIEVE_CACHE") or tempfile.gettempdir())
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def leftovers():
    return [*Path("tmp").glob("synthsieve-*"), *Path("out").glob(".draft-*")]


def abandon(inside=None):
    """Make a scratch folder in a process that then ends without removing it."""

    def die():
        with scratch_folder(inside) as folder:
            (folder / "text").write_text("private")
            os._exit(0)

    (process := multiprocessing.get_context("fork").Process(target=die)).start()
    process.join()


@pytest.mark.parametrize(
    "command",
    [
        "index a.jsonl --checks=verbatim",
        "filter run",
        "mask a.jsonl",
        "scan a.jsonl --reference=a.jsonl --checks=verbatim",
        "scan - --checks=diversity",
    ],
)
def test_the_next_run_removes_what_a_killed_one_left(command, secrets):
    records = json.dumps({"text": secrets[0]}) + "\n"
    Path("a.jsonl").write_text(records)
    synthsieve.scan("a.jsonl", "run", checks="diversity")
    arguments = [*command.split(), "-o", "out"]
    driver = KILLED_AS_IT_SCANS if command.startswith("scan") else KILLED
    killed = subprocess.run([sys.executable, "-c", driver, *arguments], input=records, text=True)
    assert killed.returncode == -signal.SIGKILL
    assert leftovers() and not any(stat.S_IMODE(path.stat().st_mode) & 0o077 for path in leftovers())
    assert CliRunner().invoke(cli, arguments, input=records).exit_code in (0, 3)
    assert not leftovers()


def test_no_glob_reads_a_draft():
    Path("out").mkdir()
    Path("out/a.txt").write_text("the input")
    with scratch_folder(Path("out")) as draft:
        (draft / "b.txt").write_text("a draft")
        for pattern in ("out", "out/**", "out/**/*.txt"):
            assert synthsieve.scan(pattern, checks="diversity").summary["records"]["read"] == 1


@pytest.mark.parametrize("can_lock", [True, False])
def test_a_running_job_keeps_its_folders(can_lock, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    if not can_lock:
        monkeypatch.setattr(fcntl, "flock", refuse)
    with scratch_folder() as scratch, new_folder("out", "run", "summary.json", overwrite=True) as draft:
        with new_folder("out", "run", "summary.json", overwrite=True) as other:
            write_manifest(other / "summary.json", "run", {})
        write_manifest(draft / "summary.json", "run", {})
        assert scratch.is_dir()
    assert not leftovers()


def test_a_folder_of_another_machine_stays_until_it_has_been_idle_for_a_week(monkeypatch):
    """Where each machine has locks of its own, a running job's lock looks free from here."""
    with monkeypatch.context() as patch:
        patch.setattr("synthsieve.support.folders.scratch._machine_names", lambda: [b"another"])
        abandon()
    [folder] = leftovers()
    with scratch_folder():
        assert folder.exists()
    for path in (folder, *folder.rglob("*")):
        os.utime(path, (0, 0))
    with scratch_folder():
        assert not folder.exists()


def test_parts_and_other_peoples_folders_stay():
    Path("a.txt").write_text("some text")
    synthsieve.scan("a.txt", "out", checks="diversity", task="0/2")
    Path("tmp/synthsieve-demo-1").mkdir()
    abandon(Path("out"))
    assert synthsieve.scan("a.txt", "out", checks="diversity", task="0/2").summary["task"]["reused"] == 1
    assert sorted(path.name for path in leftovers()) == [".draft-parts", "synthsieve-demo-1"]


def test_a_forked_child_leaves_the_folder_to_its_parent():
    with ExitStack() as stack:
        folder = stack.enter_context(scratch_folder())
        (child := multiprocessing.get_context("fork").Process(target=stack.close)).start()
        child.join()
        with scratch_folder():
            assert child.exitcode == 0 and folder.is_dir()
    assert not leftovers()


def test_a_file_url_is_as_private_as_its_path(secrets, index, tmp_path):
    Path("a.txt").write_text(secrets[0])
    synthsieve.scan("a.txt", f"file://{tmp_path}/run[1]", index=index, checks="verbatim")
    synthsieve.filter_run(f"file://{tmp_path}/run[1]", f"file://{tmp_path}/out")
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (Path("out/rejected"), Path("out/rejected/a.txt"))]
    assert modes == [0o700, 0o600]
