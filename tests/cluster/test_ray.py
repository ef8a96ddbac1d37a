import json
import os
import secrets
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from click.testing import CliRunner

import synthsieve
from outcomes import outcome
from prose import varied
from synthsieve.cli import cli

# Kills the first worker that is given a task, and has the others note their GPUs.
DRIVER = """
import os, pathlib, sys
import synthsieve.cli, synthsieve.cluster.ray_tasks as tasks

def noted(*arguments):
    from synthsieve.cluster.ray_tasks import _run_task
    folder = pathlib.Path(arguments[2])
    try:
        (folder / "killed").mkdir()
    except FileExistsError:
        (folder / f"gpus-{arguments[-1][0]}").write_text(os.environ["CUDA_VISIBLE_DEVICES"])
        return _run_task(*arguments)
    os.kill(os.getpid(), 9)

tasks._run_task = noted
synthsieve.cli.main()
"""


@pytest.fixture(scope="module")
def ray(island, need):
    need(find_spec("ray"), "Ray")
    (island.folder / "ray_bootstrap_config.yaml").write_text("{}")
    island.variables |= {
        "HF_HOME": os.environ.get("HF_HOME", str(Path.home() / ".cache/huggingface")),
        "HOME": str(island.folder),
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }
    return island


def test_a_local_ray_agrees_with_one_task(ray, inputs):
    corpus, index, policy, expected = inputs
    done = ray.synthsieve("submit", "ray", corpus, "-o", "all", "--index", index, "--policy", policy, "--tasks=3")
    assert done.returncode == 3, done.stderr
    assert outcome(synthsieve.merge_run(ray.folder / "all")) == expected


def test_an_existing_cluster_retries_and_gives_each_worker_one_gpu(ray):
    (corpus := ray.folder / "a.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in varied(400)))
    head = ["--head", "--block", "--port=6390", "--num-cpus=2", "--num-gpus=2", "--include-dashboard=false"]
    ray.start(Path(sys.executable).with_name("ray"), "start", *head)
    ray.wait_until(lambda: "runtime started" in (ray.folder / "daemons.log").read_text(), 120)
    arguments = ["submit", "ray", corpus, "-o", "joined", "--checks=diversity", "--address=127.0.0.1:6390"]
    done = ray.run(sys.executable, "-c", DRIVER, *arguments)
    assert done.returncode == 0, done.stderr
    given = [path.read_text() for path in ray.folder.glob("gpus-*")]
    assert len(given) == 4 and set(given) <= {"0", "1"}
    assert outcome(synthsieve.merge_run(ray.folder / "joined")) == outcome(synthsieve.scan(corpus, checks="diversity"))


def test_a_dry_run_lists_the_tasks(tmp_path):
    (tmp_path / "a.txt").write_text("some text")
    arguments = [str(tmp_path / "a.txt"), "-o", str(tmp_path / "run"), "--checks=diversity", "--tasks=2", "--dry-run"]
    lines = CliRunner().invoke(cli, ["submit", "ray", *arguments]).stdout.splitlines()
    assert [line.split()[1] for line in lines[1:]] == ["scan", "scan", "merge"]
    assert not (tmp_path / "run").exists()
