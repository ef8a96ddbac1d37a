"""`merge` and `replay` find a run's relative paths from another directory, and leave the process where it is."""

import json
import os
from pathlib import Path

import pytest
from tokenizers import Tokenizer, models

import synthsieve
from synthsieve.run.replay import replay_scan
from synthsieve.run.scan import merge_run

SECRET = (
    "The pilot boat left Harwich at four with Ottoline Brackenbury aboard, who carried the sealed tender for dredging "
    "the northern channel and a cheque for 48,210 pounds."
)
POLICY = """
[verbatim]
allow = ["../public.txt"]
[drift]
real = ["../real"]
[provenance]
registry = "registry.toml"
"""


def write(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(content)


def records(texts):
    return "".join(json.dumps({"text": text, "size": len(text)}) + "\n" for text in texts)


@pytest.mark.parametrize("reference", [{"index": "index"}, {"reference": "secret/*.txt"}])
def test_relative_paths_start_where_the_tasks_ran(tmp_path, monkeypatch, reference):
    (project := tmp_path / "project").mkdir()
    monkeypatch.chdir(project)
    write("corpus/a.jsonl", records([SECRET, "News of Project Kestrel."]))
    write("linked.jsonl", records(f"Honest note number {number}." for number in range(60)))
    Path("corpus/b.jsonl").symlink_to("../linked.jsonl")
    write("real/a.jsonl", records(f"A real note, number {number}." for number in range(60)))
    write("secret/a.txt", SECRET)
    write("public.txt", "Anyone may read this sentence, which is published for all to see.")
    write("terms.txt", "Project Kestrel\n")
    write("rules/policy.toml", POLICY)
    write("rules/registry.toml", '[[generator]]\nid = "small"\nversion = "1"\nstatus = "active"\n')
    Tokenizer(models.WordLevel({"word": 0}, "word")).save("tokenizer.json")
    synthsieve.build_index("secret", "index", checks="verbatim")
    options = {"policy": "rules/policy.toml", "terms": "terms.txt", "tokenizer": "tokenizer.json", **reference}
    options["checks"] = "verbatim,drift,provenance"
    expected = synthsieve.scan("corpus", **options)
    for task in range(2):
        synthsieve.scan("corpus", "run", task=(task, 2), audit_log="log.jsonl", **options)

    monkeypatch.chdir(tmp_path)
    write("corpus/a.jsonl", records(["Another corpus of the same name."]))
    with monkeypatch.context() as patch:
        patch.delattr(os, "chdir")
        merged = merge_run("project/run")
        assert merged.findings.equals(expected.findings)
        assert "corpus/a.jsonl" in merged.findings.filter(check="verbatim")["file"]
        assert merged.summary["inputs"] == expected.summary["inputs"]
        assert merged.summary["audit"]["shared"]["log"] == str(project / "log.jsonl")
        assert merge_run("project/run").summary["audit"] == merged.summary["audit"]
        assert replay_scan("project/run").differences == []
