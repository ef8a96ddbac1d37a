"""Every shell and Python example of the manual runs, page by page, in a folder with stand-ins for the user's data.

A `text` block is output: the command before it must print that, where `, ...` stands for the rest of a list. A comment
`# exits N` gives a command's exit code. A `py` block holds source files, and has a test of its own.
"""

import ast
import json
import os
import random
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from click.testing import CliRunner
from xopen import xopen

import synthsieve.checks
from json_lines import read_lines
from synthsieve.checks import CHECKS, DEFAULT_CHECKS
from synthsieve.checks.policy import load_policy
from synthsieve.cli import cli
from synthsieve.commands.demo import REFERENCE, sample_records
from synthsieve.errors import SieveError

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(sh|python|text)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^(synthsieve .*|scripts/.*)\n", re.MULTILINE)
STATED_EXIT_CODE = re.compile(r"# exits (\d)$")
# Hashes, times, sizes and a model's scores differ between runs and machines.
VARYING = re.compile(r"\b[0-9a-f]{64}\b|[\d.]+ (?:m?s|[kM]B)\b|(?<=paraphrase check, score )[\d.]+")


def write_users_data(folder):
    corpus = "".join(json.dumps(record) + "\n" for record in sample_records())
    files = {
        **{f"private/{name}.txt": text for name, text in REFERENCE.items()},
        **dict.fromkeys(("corpus/a.jsonl", "data/a.jsonl", "more/2025/b.jsonl.zst"), corpus),
        "benchmarks/quiz.jsonl": "".join(json.dumps({"question": text}) + "\n" for text in REFERENCE.values()),
        "licences/notice.txt": "This text may be copied freely, by anyone and for any purpose.",
        "patients.csv": "ward,title,notes\n"
        + "".join(f"ward-{n:04},Dr,{text!r}\n".replace("'", '"') for n, text in enumerate(REFERENCE.values())),
    }
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with xopen(folder / name, "w") as file:
            file.write(content)


def write_governance_data(folder):
    """Write 200 generated records, one of which repeats the reference, and 60 real ones."""
    rng = random.Random(42)
    words = ["".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=rng.randint(3, 9))) for _ in range(3000)]
    texts = [" ".join(rng.choices(words, k=30)) for _ in range(259)]
    note = (
        "The board agreed to close the northern warehouse by the end of March and to move its stock to the coastal "
        "depot. No announcement is to be made before the lease negotiation ends."
    )
    files = {"generated": [*texts[:199], f"Here is some news. {note}"], "real": texts[199:], "private": [note]}
    for name, records in files.items():
        (folder / f"{name}.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in records))


def copy_tutorial_data(folder):
    shutil.copytree(ROOT / "examples/tutorial", folder, dirs_exist_ok=True)


def run_shell(script):
    """Run a block, and return what its last synthsieve command printed.

    Those commands run in this process, which has the model loaded already.
    """
    variables = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    printed = ""
    for command in filter(str.strip, COMMAND.split(script.replace("\\\n", ""))):
        if command.startswith("synthsieve "):
            stated = STATED_EXIT_CODE.search(command)
            done = CliRunner().invoke(cli, shlex.split(command, comments=True)[1:], catch_exceptions=False)
            assert done.exit_code in ([int(stated[1])] if stated else (0, 3, 4)), f"{command}\n{done.output}"
            printed = done.output
        elif not command.startswith("scripts/"):
            subprocess.run(["bash", "-e", "-c", command], env=variables, check=True)
    return printed


def stable_words(output):
    return " ".join(VARYING.sub("", output).split())


def shows(printed, block):
    """Return whether the block's words were printed, with any further items in place of `, ...`."""
    pattern = r"(, \w+)+".join(map(re.escape, stable_words(block).split(", ...")))
    return re.search(pattern, stable_words(printed)) is not None


def run_section(section):
    """Run the blocks under one heading. Its Python blocks share their names."""
    names = {"app": None}
    printed = ""
    for language, block in BLOCK.findall(section):
        if language == "sh":
            printed = run_shell(block)
        elif language == "python":
            exec(block, names)
        else:
            assert shows(printed, block), printed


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
    own_data = {"tutorial.md": copy_tutorial_data, "governance.md": write_governance_data}
    own_data.get(page.name, write_users_data)(tmp_path)
    monkeypatch.chdir(tmp_path)
    for section in page.read_text().split("\n## "):
        run_section(section)
    if page.name == "governance.md":
        check_governance(tmp_path)


@pytest.fixture
def example_check(tmp_path, monkeypatch):
    """Write the files of the check in architecture.md, and register it with the page's line."""
    block = re.search(r"(?ms)^```py\n(.*?)^```", (ROOT / "docs/architecture.md").read_text())[1]
    files, _, registry_line = block.partition("# in CHECKS\n")
    for path, source in re.findall(r"(?ms)^# (checks/\S+)\n(.*?)(?=^# checks/|\Z)", files):
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(source)
    monkeypatch.setattr(synthsieve.checks, "__path__", [*synthsieve.checks.__path__, str(tmp_path / "checks")])
    [(name, place)] = ast.literal_eval("{" + registry_line + "}").items()
    monkeypatch.setitem(CHECKS, name, place)


def test_the_example_check_runs_in_a_scan(example_check, tmp_path):
    records = [{"prompt": "Why?", "response": "Because it rains."}, {"response": "Voilà."}, {"text": "No."}]
    (tmp_path / "a.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    policy = {"terse": {"min_chars": 10}}
    result = synthsieve.scan(tmp_path / "a.jsonl", tmp_path / "run", checks="terse", policy=policy)
    found = result.findings.select("kind", "action", "row", "field", "start", "end")
    assert found.rows() == [("terse", "review", 1, "response", 0, 6)]
    assert result.summary["checks"]["terse"]["terse"] == 1
    assert "a very short answer" in (tmp_path / "run/report.html").read_text()
    assert load_policy(policy, None, {}).checks == (*DEFAULT_CHECKS, "terse")
    with pytest.raises(SieveError, match=r"\[terse\] min_chars must be 1 or more"):
        load_policy({"terse": {"min_chars": 0}}, None, {})


@pytest.mark.skipif(Path(sys.prefix) != ROOT / ".venv", reason="it would set up another environment")
def test_the_demo_script_runs(tmp_path):
    done = subprocess.run([ROOT / "scripts/demo", "-o", tmp_path / "demo"], capture_output=True, text=True, check=True)
    assert "REJECT" in done.stdout


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text())):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", BLOCK.sub("", target.read_text()))
            anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
            assert anchors.count(anchor) == 1, f"{path}#{anchor}"


def test_the_readme_links_to_every_page():
    linked = set(re.findall(r"docs/([\w-]+\.md)", (ROOT / "README.md").read_text()))
    assert linked == {page.name for page in (ROOT / "docs").glob("*.md")}


def test_the_example_policy_is_valid_with_every_section_turned_on():
    text = (ROOT / "examples/policy.toml").read_text()
    defaults = load_policy(tomllib.loads(text), None, {})
    assert all(options == type(options)() for options in defaults.sections.values())
    everything = tomllib.loads(re.sub(r"(?m)^# (?=\[|\w+ = )", "", text))
    assert load_policy(everything, None, {}).checks == tuple(CHECKS)
