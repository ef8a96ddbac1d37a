"""Stored work that is damaged, or that belongs to other settings, never becomes a verdict."""

import json
import os
import random
import shutil
import zipfile
from pathlib import Path

import pytest
from click.testing import CliRunner

import synthsieve
from synthsieve import SieveError, merge_run
from synthsieve.cli import cli
from synthsieve.run.parts import DamagedPart, StoredPart, is_reusable
from synthsieve.run.store import open_store


@pytest.fixture
def scan(secrets, index, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in ("fine", secrets[0], "good")))
    return lambda run="run", **options: synthsieve.scan(
        "a.jsonl", run, **{"index": index, "checks": "verbatim"} | options
    )


def flipped(data, at, bit):
    return data[:at] + bytes([data[at] ^ 1 << bit]) + data[at + 1 :]


def test_a_flip_anywhere_in_a_part_is_noticed(scan):
    scan(task="0/1")
    [part] = Path("run").rglob("part-*")
    whole, store, rng = part.read_bytes(), open_store("run"), random.Random(0)
    assert is_reusable(store, part.name) and zipfile.ZipFile(part).testzip() is None
    places = {*rng.sample(range(len(whole)), 300), *range(whole.index(b"PK\x01\x02"), len(whole))}
    for damaged in (b"", whole[:-1], whole + b"0", *(flipped(whole, at, rng.randrange(8)) for at in places)):
        part.write_bytes(damaged)
        assert not is_reusable(store, part.name)
        with pytest.raises(DamagedPart):
            StoredPart(part).content()


def test_a_damaged_part_is_refused_by_merge_and_redone_by_the_scan(scan):
    scan("stored", task="0/1")
    [part] = Path("stored").rglob("part-*")
    whole, rng = part.read_bytes(), random.Random(1)
    names = [whole.rindex(name) for name in (b"findings", b"records")]
    directory = whole.index(b"PK\x01\x02")
    for at in (*names, *rng.sample(range(directory, len(whole)), 8), *rng.sample(range(directory), 4)):
        part.write_bytes(flipped(whole, at, rng.randrange(8)))
        for run in ("merged", "resumed"):
            shutil.rmtree(run, ignore_errors=True)
            shutil.copytree("stored", run)
        with pytest.raises(SieveError, match="missing task: 0"):
            merge_run("merged")
        result = scan("resumed")
        assert (result.exit_code, result.summary["records"]["read"], len(result.findings)) == (3, 3, 1)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"fields": ["text"]}, "in --field;"),
        ({"checks": "verbatim,diversity"}, "in --checks;"),
        ({"task": "1/3"}, "2 and 3"),
    ],
)
def test_merge_says_how_tasks_differ(scan, options, cause):
    scan(task="0/2")
    scan(**{"task": "1/2", **options})
    with pytest.raises(SieveError, match=f"Task 0 ran, but differs.*{cause}"):
        merge_run("run")


@pytest.mark.parametrize("options", [{}, {"overwrite": True, "index": "absent"}])
def test_merge_does_not_give_an_earlier_pass_for_tasks_that_could_not_start(scan, options):
    earlier = {"checks": "diversity", "index": None}
    assert scan(**earlier).verdict == "pass"
    with pytest.raises(SieveError):
        scan(task="0/1", **options)
    for _ in range(2):
        with pytest.raises(SieveError, match=r"verdict of an earlier scan.*--overwrite"):
            merge_run("run")
    assert scan(**earlier).verdict == merge_run("run").verdict == "pass"
    with pytest.raises(SieveError):
        scan(task="0/1", **options)
    scan(task="0/1", overwrite=True)
    assert merge_run("run").verdict == merge_run("run").verdict == "reject"


@pytest.mark.parametrize("command", ["scan", "index"])
def test_an_output_name_that_is_not_utf8_is_named_as_the_cause(scan, command):
    result = CliRunner().invoke(cli, [command, "a.jsonl", "--checks=verbatim", "-o", os.fsdecode(b"caf\xe9")])
    assert result.exit_code == 2 and r"caf\xe9: this name is not valid UTF-8" in result.stderr
    assert [*Path().iterdir()] == [Path("a.jsonl")]
