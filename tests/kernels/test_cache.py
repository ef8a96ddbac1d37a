"""The folder of compiled kernels, as processes that come one after another see it."""

import json
import os
import random
import subprocess
import sys

import pytest

from synthsieve_kernels.jit import read_cached, write_cached

PROGRAM = """
import json
import numpy as np
from synthsieve_kernels.jit import helper, inlined, kernel, step
from synthsieve_kernels.machine import copy64, load8
from synthsieve_kernels.tables import cached_table
from synthsieve_kernels.vectors import list_bits

@inlined
def in_inlined(data, at):
    return data[at]

@step
def in_step(data, at):
    data[at] = 1

@helper
def in_helper(data, at):
    return data[at]

@kernel
def touch(data, numbers, way, at):
    if way == 0:
        return data[at]
    if way == 1:
        return in_inlined(data, at)
    if way == 2:
        in_step(data, at)
    if way == 3:
        return in_helper(data, at)
    if way == 4:
        return load8(data, at - 7)
    if way == 5:
        copy64(data, at - 63, data, 0)
    if way == 6:
        list_bits(numbers, at - 63, 0, -1)
    return 0

def raises(way, at):
    try:  # the arrays go on behind these views, so that unchecked code does no harm
        touch(np.zeros(200, np.uint8)[:100], np.zeros(200, np.uint32)[:100], way, at)
    except IndexError:
        return True
    return False

assert not any(raises(way, 99) for way in range(7))
built = []
table = cached_table("squares", lambda: built.append(1) or np.arange(9, dtype=np.uint8) ** 2)
assert table.tolist() == [number**2 for number in range(9)] and table.flags.writeable
raised = [raises(way, 100) for way in range(7)]
print(json.dumps({"compiled": not touch.stats.cache_hits, "built": bool(built), "raised": raised}))
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)

    def run(**settings):
        variables = {**os.environ, "SYNTHSIEVE_CACHE": str(tmp_path), "NUMBA_BOUNDSCHECK": "0", **settings}
        done = subprocess.run([sys.executable, tmp_path / "program.py"], env=variables, capture_output=True, text=True)
        assert (done.returncode, done.stderr) == (0, "")
        return json.loads(done.stdout)

    return run


def flipped(content, at):
    return content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]


def test_damaged_files_are_made_again(run, tmp_path):
    run()
    for damage in (lambda old: b"", lambda old: old[: len(old) // 2], lambda old: flipped(old, len(old) // 9)):
        for path in tmp_path.glob("synthsieve-*/**/*.nbc"), tmp_path.glob("synthsieve-*/**/squares*"):
            [file] = path
            file.write_bytes(damage(file.read_bytes()))
        made = run()
        assert made["compiled"] and made["built"]
    made = run()
    assert not made["compiled"] and not made["built"]


def test_no_damage_passes_the_checksum(tmp_path):
    path, content = tmp_path / "file", random.Random(0).randbytes(100)
    write_cached(tmp_path / "other", content)
    write_cached(path, content)
    assert read_cached(path) == content
    stored = path.read_bytes()
    damaged = [form for at in range(len(stored)) for form in (stored[:at], bytes(at), flipped(stored, at))]
    for form in (*damaged, (tmp_path / "other").read_bytes()):
        path.write_bytes(form)
        assert read_cached(path) is None


def test_a_file_that_cannot_be_written_is_done_without(tmp_path):
    (tmp_path / "file").mkdir()
    write_cached(tmp_path / "file", b"content")
    assert read_cached(tmp_path / "file") is None
    assert [path.name for path in tmp_path.iterdir()] == ["file"]


def test_code_is_kept_apart_by_cpu_and_by_bounds_checks(run):
    checked, generic = {"NUMBA_BOUNDSCHECK": "1"}, {"NUMBA_CPU_NAME": "generic"}
    first = [run(**settings) for settings in ({}, checked, generic)]
    again = [run(**settings) for settings in ({}, checked, generic)]
    assert [made["compiled"] for made in first + again] == [True] * 3 + [False] * 3
    assert [set(made["raised"]) for made in first + again] == [{False}, {True}, {False}] * 2
