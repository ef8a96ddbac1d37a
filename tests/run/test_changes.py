"""A shard that changes while it is scanned leaves the run incomplete, and nothing of that run is used again."""

import json
from pathlib import Path

import pytest

import synthsieve
from synthsieve.corpus import Corpus
from synthsieve.errors import SieveError
from synthsieve.report.show import show_run
from synthsieve.run.parts import is_reusable
from synthsieve.run.scan import merge_run
from synthsieve.run.store import open_store


def write_shard(name, text="Nothing of note happened on the way to the market."):
    Path("corpus", name).write_text(json.dumps({"text": text}) + "\n")


@pytest.fixture
def scan_while(tmp_path, monkeypatch):
    """Give a function that scans `corpus` into `run`, and makes a change as soon as a unit has been read."""
    monkeypatch.chdir(tmp_path)
    Path("corpus").mkdir()
    write_shard("a.jsonl")
    read = Corpus.cut

    def scan(change, **options):
        def then_change(*arguments):
            yield from read(*arguments)
            change()

        with monkeypatch.context() as patch:
            patch.setattr(Corpus, "cut", then_change)
            return synthsieve.scan("corpus", "run", **{"checks": "pii", **options})

    return scan


@pytest.mark.parametrize(("name", "words"), [("a.jsonl", "changed while"), ("b.jsonl", "appeared while")])
def test_the_run_is_incomplete_and_is_neither_filtered_nor_reused(scan_while, name, words):
    result = scan_while(lambda: write_shard(name, "Other words."), max_unreadable=100)
    assert (result.verdict, result.exit_code) == ("incomplete", 1)
    [problem] = result.summary["problems"]
    assert problem.startswith(f"corpus/{name} {words}")
    assert show_run("run").summary["verdict"] == "incomplete"
    with pytest.raises(SieveError, match="is incomplete"):
        synthsieve.filter_run("run", "filtered")
    with pytest.raises(SieveError, match="--overwrite"):
        synthsieve.scan("corpus", "run", checks="pii", max_unreadable=100)
    assert synthsieve.scan("corpus", "run", checks="pii", overwrite=True).verdict == "pass"


def test_the_part_of_a_changed_shard_is_not_reused_or_merged(scan_while):
    scan_while(lambda: write_shard("a.jsonl", "Other words."), task="0/1")
    store = open_store("run")
    assert [is_reusable(store, name) for name in store.names() if name.startswith("part-")] == [False]
    with pytest.raises(SieveError, match="the input changed"):
        merge_run("run")


@pytest.mark.parametrize(
    ("name", "hidden"),
    [("jane.roe@gmail.com", True), ("Project Kestrel", True), ("project_kestrel_2", True), ("ProjectKestrel", False)],
)
def test_an_added_shard_s_name_is_hidden_just_as_a_listed_one_s(scan_while, name, hidden):
    def is_quoted():
        return any(name.encode() in path.read_bytes() for path in Path("run").iterdir())

    options = {"terms": ["Project Kestrel"], "checks": "pii,verbatim"}
    assert scan_while(lambda: write_shard(f"{name}.jsonl"), **options).verdict == "incomplete"
    assert is_quoted() != hidden
    synthsieve.scan("corpus", "run", overwrite=True, **options)
    assert is_quoted() != hidden
