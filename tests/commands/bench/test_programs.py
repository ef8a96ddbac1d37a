"""The programs in bench/ still import, and each of their cases has a command line and a place in the manual."""

import os
import re
import runpy
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]


@pytest.mark.parametrize("program", ["matrix", "accuracy", "gpu", "large"])
def test_a_program_lists_the_cases_that_the_manual_names(program, monkeypatch, capsys):
    monkeypatch.syspath_prepend(ROOT / "bench")
    monkeypatch.setattr(os, "environ", os.environ.copy())  # the programs set thread counts
    monkeypatch.setattr(sys, "argv", [program, "--help"])
    with pytest.raises(SystemExit) as ended:
        runpy.run_path(str(ROOT / f"bench/{program}.py"), run_name="__main__")
    listed = re.findall(r"^ {4}([a-z-]+)(?:  |$)", capsys.readouterr().out.partition("cases:")[2], re.MULTILINE)
    named = re.findall(rf"`(?:python )?bench/{program}\.py ([a-z][a-z-]*)", (ROOT / "docs/benchmarks.md").read_text())
    assert ended.value.code == 0
    assert listed and set(listed) == set(named)
