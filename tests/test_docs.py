"""Every shell and Python example of the manual runs, page by page, in a folder with stand-ins for the user's data."""

import json
import os
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from click.testing import CliRunner
from xopen import xopen

from json_lines import read_lines
from synthsieve.checks import CHECKS
from synthsieve.checks.policy import load_policy
from synthsieve.cli import cli
from synthsieve.commands.demo import REFERENCE, sample_records

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^(synthsieve .*|scripts/.*)\n", re.MULTILINE)


def write_users_data(folder):
    corpus = "".join(json.dumps(record) + "\n" for record in sample_records())
    files = {
        **{f"private/{name}.txt": text for name, text in REFERENCE.items()},
        **dict.fromkeys(("corpus/a.jsonl", "data/a.jsonl", "more/2025/b.jsonl.zst"), corpus),
        "licences/notice.txt": "This text may be copied freely, by anyone and for any purpose.",
        "patients.csv": "ward,title,notes\n"
        + "".join(f"ward-{n:04},Dr,{text!r}\n".replace("'", '"') for n, text in enumerate(REFERENCE.values())),
    }
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with xopen(folder / name, "w") as file:
            file.write(content)


def run_shell(script):
    """Our own commands run in this process, which has the model loaded already."""
    variables = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for piece in filter(str.strip, COMMAND.split(script.replace("\\\n", ""))):
        if piece.startswith("synthsieve "):
            command, _, expected = piece.partition(" || test $? ")
            done = CliRunner().invoke(cli, shlex.split(command, comments=True)[1:], catch_exceptions=False)
            assert done.exit_code in ([int(expected[-1])] if expected else (0, 3, 4)), f"{piece}\n{done.output}"
        elif not piece.startswith("scripts/"):
            subprocess.run(["bash", "-e", "-c", piece], env=variables, check=True)


def check_governance(folder):
    entries = read_lines(folder / "audit.jsonl")
    assert [entry["command"] for entry in entries] == ["stamp", "stamp", "scan", "filter", "scan", "mix"]
    assert entries[2]["records"] == {"read": 200, "accepted": 199, "review": 0, "rejected": 1, "unreadable": 0}
    assert [event["kind"] for event in entries[2]["security_events"]] == ["copy"]
    assert json.loads((folder / "training/summary.json").read_text())["by_records"] == 60 / 259
    written = [path.read_text() for path in (folder / "training").rglob("*.jsonl")]
    assert len(written) == 3 and "warehouse" not in "".join(written) + (folder / "audit.jsonl").read_text()


@pytest.mark.parametrize("page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    write_users_data(tmp_path)
    monkeypatch.chdir(tmp_path)
    names = {"app": None}
    for language, code in BLOCK.findall(page.read_text()):
        run_shell(code) if language == "sh" else exec(code, names)
    if page.name == "governance.md":
        check_governance(tmp_path)


@pytest.mark.skipif(Path(sys.prefix) != ROOT / ".venv", reason="it would set up another environment")
def test_the_demo_script_runs(tmp_path):
    done = subprocess.run([ROOT / "scripts/demo", "-o", tmp_path / "demo"], capture_output=True, text=True, check=True)
    assert "REJECT" in done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text())):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_example_policy_is_valid_with_every_section_turned_on():
    text = (ROOT / "examples/policy.toml").read_text()
    defaults = load_policy(tomllib.loads(text), None, {})
    assert all(options == type(options)() for options in defaults.sections.values())
    everything = tomllib.loads(re.sub(r"(?m)^# (?=\[|\w+ = )", "", text))
    assert load_policy(everything, None, {}).checks == tuple(CHECKS)
