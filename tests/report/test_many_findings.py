"""One long record with very many findings."""

import json
import signal
import subprocess
import sys

import polars as pl
import pytest

import synthsieve

FINDINGS = 20_000
# Not `ru_maxrss`, which a child takes over from its parent.
MEASURED = """
import atexit, re, sys, synthsieve.cli
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1], file=sys.stderr))
synthsieve.cli.main()
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("many")
    text = " ".join(f"jo{number}@mailbox.de" for number in range(FINDINGS))
    (folder / "a.jsonl").write_text(json.dumps({"text": f"Für {text}"}) + "\n")
    assert len(synthsieve.scan(folder / "a.jsonl", folder / "run", checks="pii").findings) == FINDINGS
    return folder / "run"


def run_within_a_gigabyte(*arguments):
    done = subprocess.run([sys.executable, "-c", MEASURED, *arguments], capture_output=True, text=True, check=True)
    assert int(done.stderr.split()[-1]) < 1 << 20
    return done.stdout


def test_show_all_does_not_copy_the_record_for_each_finding(run):
    shown = run_within_a_gigabyte("show", run, "--all")
    assert shown.count("«jo") == FINDINGS and f"«jo{FINDINGS - 1}@mailbox.de»" in shown


def test_review_snippets_do_not_either(run, tmp_path):
    run_within_a_gigabyte("review", run, "--snippets", "-o", tmp_path / "review.csv")
    assert pl.read_csv(tmp_path / "review.csv")["record_text"].str.contains("«jo").all()


def test_a_reader_that_leaves_early_is_no_error(run):
    command = [sys.executable, "-m", "synthsieve", "show", run, "--all"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 128 + signal.SIGPIPE)
