import json
import random

import pytest

import naive
import samples
import synthsieve
from people import people, text
from synthsieve.checks.verbatim.check import VerbatimCheck
from synthsieve.checks.verbatim.options import VerbatimOptions
from synthsieve.commands.selftest import _plants, run_selftest


@pytest.fixture(scope="module", params=["en", "zh"])
def index(request, tmp_path_factory):
    texts = [text(request.param, seed, 70 if seed < 40 else 3000) for seed in range(50)]
    return synthsieve.build_index(texts, tmp_path_factory.mktemp("index"), checks="verbatim")


def test_recall_by_edit_and_length(index):
    test = run_selftest(index, count=300)
    figures = test.figures
    assert (figures["verdict"], figures["planted"] + figures["left_out"]) == ("pass", 300)
    assert figures["interval"][0] > 0.95
    assert list(figures["by_edit"]) == ["none", "typos", "words", "gaps", "layout"]
    assert len(figures["by_length"]) == 5
    assert sum(row["planted"] for row in figures["by_length"].values()) == figures["planted"]
    assert test.plants.equals(run_selftest(index, count=300).plants)
    assert not test.plants.equals(run_selftest(index, count=300, seed=1).plants)


def test_only_copies_are_planted(index):
    plants = [*_plants([index], VerbatimOptions(threshold=0.9), 100, random.Random(0))]
    assert 0.9 < min(plant["score"] for plant in plants) < 0.95
    assert all(0.8 < len(naive.normalise(plant["passage"]).encode()) / plant["size"] < 1.25 for plant in plants)


def test_a_scan_that_misses_is_caught(index, command, monkeypatch):
    observe = VerbatimCheck.observe

    def forgetful(self, batch, earlier):
        seen = observe(self, batch, earlier)
        return type(seen)(seen.findings.filter(seen.findings["score"] > 0.95))

    monkeypatch.setattr(VerbatimCheck, "observe", forgetful)
    done = command("selftest", "--index", index.path, "--count", 100, "--json")
    by_edit = json.loads(done.stdout)["by_edit"]
    assert (done.exit_code, by_edit["none"]["recall"] > 0.8) == (4, True)
    assert by_edit["typos"]["recall"] < 0.7


def test_a_leak_in_the_users_text_does_not_count_as_found(sample, command, write, tmp_path):
    hosts = [sample.secrets[0], samples.prose(random.Random(9), 100)]
    corpus = write(tmp_path / "corpus.jsonl", [{"text": host} for host in hosts])
    done = command("selftest", corpus, "--index", sample.index.path, "--count", 100)
    assert done.exit_code == 0
    assert all(words in done.stdout for words in ("in your text", "95% interval", "are left out"))
    assert not any(secret in done.output for secret in sample.sensitive)
    assert 30 < run_selftest(sample.index, hosts, count=100).left_out < 70


def test_nothing_to_test_is_an_error(sample, tmp_path):
    table = synthsieve.build_index(people(100), tmp_path, checks="verbatim")
    for index, corpus, message in (
        (table, None, "holds no prose"),
        (sample.index, ["Too short."], "no text of 40 bytes"),
        (sample.index, sample.secrets, "flagged even with nothing planted"),
    ):
        with pytest.raises(synthsieve.SieveError, match=message):
            run_selftest(index, corpus, count=20)
