"""What the command line says beside its results."""

import subprocess
import sys

import pytest
from click.testing import CliRunner

import synthsieve
from synthsieve.cli import cli


def test_a_process_that_has_imported_triton_ends_quietly_and_in_order():
    pytest.importorskip("triton")
    program = "import atexit, triton, synthsieve.cli; atexit.register(print, 'handled'); synthsieve.cli.main()"
    done = subprocess.run([sys.executable, "-c", program, "no-such"], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (2, "handled\n")
    assert "nanobind" not in done.stderr


def test_show_lists_the_kinds_after_one_that_the_run_lacks(tmp_path):
    [kind] = synthsieve.scan(["Write to jane.roe@gmail.com today."], tmp_path / "run", checks="pii").findings["kind"]
    wrong, right = (CliRunner().invoke(cli, ["show", str(tmp_path / "run"), "--kind", one]) for one in ("mial", kind))
    assert f"--kind mial: no finding is of this kind; choose from {kind}" in wrong.output
    assert "choose from" not in right.output
