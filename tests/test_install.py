"""The package as users get it. Its dependencies come from the running environment."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl

ROOT = Path(__file__).parents[1]


def test_the_built_wheel_runs_the_demo(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path / "dist"]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    [wheel] = (tmp_path / "dist").glob("*.whl")
    shutil.unpack_archive(wheel, tmp_path / "site", "zip")
    assert {path.name for path in (tmp_path / "site").glob("*/py.typed")} == {"py.typed"}

    script = (
        "import synthsieve.cli, synthsieve_kernels as k; print(k.__file__, synthsieve.__file__); synthsieve.cli.main()"
    )
    environment = {**os.environ, "PYTHONPATH": str(tmp_path / "site")}
    done = subprocess.run(
        [sys.executable, "-c", script, "demo", "-o", "demo"],
        cwd=tmp_path,
        env=environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count(str(tmp_path / "site")) == 2
    assert pl.read_parquet(tmp_path / "demo/run/findings.parquet").select("check", "kind", "action").rows() == [
        ("verbatim", "copy", "reject"),
        ("paraphrase", "paraphrase", "review"),
        ("diversity", "self_bleu", "reject"),
    ]
