"""A scanner in other processes: pickled, forked and under `datasets`."""

import multiprocessing
import pickle
import subprocess
import sys
import time
from pathlib import Path

import datasets
import polars as pl
import pytest
from datasets.fingerprint import Hasher

import synthsieve
from synthsieve import Scanner, SieveError, UsageError
from synthsieve.commands.demo import REFERENCE

SECRET, PUBLIC = list(REFERENCE.values())[:2]
CLEAN = "Ferries leave the harbour twice a day in summer, and once a week in winter."
FORK = multiprocessing.get_context("fork")
SECONDS = 300

pytestmark = pytest.mark.filterwarnings("ignore:.*fork")


@pytest.fixture(scope="module")
def scanner():
    with Scanner(reference=[SECRET, PUBLIC], allow=[PUBLIC], terms=["Bluebird"], checks="verbatim") as scanner:
        yield scanner


def in_a_fork(function, *arguments):
    with FORK.Pool(1) as pool:
        return pool.apply_async(function, arguments).get(SECONDS)


def test_a_pickle_holds_no_text_and_judges_alike(scanner):
    stored, texts = pickle.dumps(scanner), [SECRET, PUBLIC, "Project Bluebird.", CLEAN]
    assert not any(text[:8].encode() in stored for text in (SECRET, PUBLIC, "Bluebird"))
    with pickle.loads(stored) as copy:
        assert copy.check_batch(texts) == scanner.check_batch(texts)
    assert [result.verdict for result in pickle.loads(stored).check_batch(texts)] == ["reject", "pass"] * 2


def test_the_fingerprint_follows_the_index_and_the_policy(tmp_path):
    def made(**options):
        return Scanner(tmp_path / "index", checks="verbatim", **options)

    synthsieve.build_index([SECRET], tmp_path / "index", checks="verbatim")
    first = made()
    fingerprint, stored = Hasher.hash(first), pickle.dumps(first)
    first.check(SECRET)
    assert fingerprint == Hasher.hash(first) == Hasher.hash(made())
    assert fingerprint != Hasher.hash(made(policy={"verbatim": {"threshold": 0.9}}))
    synthsieve.build_index([PUBLIC], tmp_path / "index", checks="verbatim", overwrite=True)
    assert fingerprint != Hasher.hash(made())
    with pytest.raises(SieveError, match="changed since"):
        pickle.loads(stored).check(SECRET)


def test_under_dataset_filter(scanner):
    dataset = datasets.Dataset.from_dict({"text": [SECRET, CLEAN, "Project Bluebird.", PUBLIC]})
    plain = dataset.filter(lambda row: scanner.check(row).passed, num_proc=2)
    batched = dataset.filter(lambda rows: [one.passed for one in scanner.check_batch(rows)], batched=True, num_proc=2)
    assert list(plain["text"]) == list(batched["text"]) == [CLEAN, PUBLIC]


def test_inherited_with_the_default_checks_and_left_whole_by_the_child():
    with Scanner(reference=[SECRET]) as scanner:
        texts = [SECRET, CLEAN, "Write to li.wei@corp-mail.cn."]
        expected = scanner.check_batch(texts)
        ours, theirs = FORK.Pipe()

        def work():
            with scanner:
                theirs.send(scanner.check_batch(texts))

        (child := FORK.Process(target=work, daemon=True)).start()
        assert ours.poll(SECONDS) and ours.recv() == expected
        child.join()
        assert scanner._recipe.indexes[0].exists()


def made_in_the_worker():
    scanner = Scanner(reference=(text for text in [SECRET]), checks="verbatim")
    with pytest.raises(UsageError, match="cannot be seen"):
        scanner.check({"text": object()})
    made_in_the_worker.kept = scanner
    return scanner.check(SECRET).verdict, scanner._own._process.pid, scanner._recipe.indexes[0]


def test_made_in_a_worker_and_gone_with_it(scanner):
    verdict, helper, index = in_a_fork(made_in_the_worker)
    assert verdict == "reject"
    status, deadline = Path(f"/proc/{helper}/cmdline"), time.monotonic() + 60
    while (index.exists() or (status.exists() and status.read_bytes())) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert time.monotonic() < deadline


@pytest.mark.parametrize("name", ["scan", "self_bleu", "mask_corpus", "score_diversity", "audit_fairness"])
def test_a_job_that_would_hang_is_refused(name):
    pl.DataFrame({"a": [1, 2]}).group_by("a").len()
    with pytest.raises(UsageError, match=f"{name} cannot work in a process that was forked"):
        in_a_fork(getattr(synthsieve, name), [SECRET, CLEAN])
    assert in_a_fork(synthsieve.ratio, "a", "a") == 1


def test_a_child_forked_before_any_use_works():
    program = """
import multiprocessing
from synthsieve import self_bleu
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert pool.apply(self_bleu, (["a b c d", "a b c d"],)).tolist() == [1, 1]
"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=SECONDS)


def test_objects_that_would_hang_are_refused(scanner):
    with pytest.raises(UsageError, match="UsageMonitor cannot work"):
        in_a_fork(synthsieve.UsageMonitor)
    with pytest.raises(UsageError, match="SyntheticExample cannot work"):
        in_a_fork(synthsieve.SyntheticExample, "a text", "a model of its own", "1", 0.73, synthsieve.hash_prompt("a"))


def test_a_pickled_index_holds_no_text(tmp_path):
    index = synthsieve.build_index([SECRET], tmp_path / "index", checks="verbatim")
    assert SECRET.encode() in index.reference.raw.data.tobytes()
    assert SECRET.encode() not in pickle.dumps(index)
    assert pickle.loads(pickle.dumps(index)) == index
