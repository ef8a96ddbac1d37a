import random
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest

import samples
import synthsieve
from synthsieve.planting import EDITS
from synthsieve.run.scanner import Scanner
from synthsieve.run.screening import Finding

VERDICTS = {"accepted": "pass", "review": "review", "rejected": "reject"}


@pytest.fixture(scope="module")
def scanner(sample):
    with Scanner(sample.index.path, checks="verbatim", threads=2) as scanner:
        yield scanner


@pytest.fixture(scope="module")
def texts(sample):
    rng = random.Random(3)
    edited = [edit(rng.choice(sample.secrets), rng.uniform(0, 0.4), rng) for edit in [*EDITS.values()] * 10]
    escaped = '{"a": "' + sample.secrets[0].replace(" ", "\\n") + '"}'
    given = [record["text"] for record in sample.records.values() if "text" in record]
    return [*edited, *given, escaped, samples.chinese(rng, 300), " "]


def assert_agree(results, scanned):
    assert [result.verdict for result in results] == [VERDICTS[fate] for fate in scanned.dispositions["disposition"]]
    ours = [
        (row, *found) for row, result in enumerate(results) for found in result.findings if found.kind != "template"
    ]
    theirs = scanned.findings.filter(pl.col("kind") != "template", pl.col("row").is_not_null())
    assert sorted(ours, key=str) == sorted(theirs.select("row", *Finding._fields).rows(), key=str)


def test_records_get_the_verdicts_and_findings_of_a_scan(sample, scanner):
    results = [*map(scanner.check, sample.records.values())]
    assert_agree(results, sample.result)
    assert {found.kind for of in results for found in of.findings} == {"copy", "split", "identifier", "row", "template"}
    assert scanner.check_batch(sample.records.values()) == results


@pytest.mark.parametrize("odd", [[], ["", "\ud83d"]])
def test_texts_get_the_verdicts_and_findings_of_a_scan(sample, scanner, texts, odd):
    results = scanner.check_batch(texts + odd)
    assert_agree(results, synthsieve.scan(texts + odd, index=sample.index, checks="verbatim"))
    assert {result.verdict for result in results} == {"pass", "review", "reject"}
    assert [*map(scanner.check, texts + odd)] == results


def test_frames_and_large_batches(scanner, texts, monkeypatch):
    expected = scanner.check_batch(texts)
    assert scanner.check_batch(pl.DataFrame({"text": texts})) == scanner.check_batch(pl.Series(texts)) == expected
    monkeypatch.setattr("synthsieve.run.screening.BATCH_BYTES", 3000)
    assert scanner.check_batch(iter(texts)) == expected
    assert scanner.check_batch([]) == []


def test_many_threads_at_once(scanner, texts):
    with ThreadPoolExecutor(8) as pool:
        assert [*pool.map(scanner.check, texts * 8)] == scanner.check_batch(texts) * 8


def test_a_record_that_cannot_be_read_does_not_pass(sample, scanner):
    deep = {"text": "fine"}
    for _ in range(120):
        deep = {"inner": deep}
    results = scanner.check_batch([deep, sample.secrets[0], "fine"])
    assert [result.verdict for result in results] == ["incomplete", "reject", "pass"]
    assert "nested over the limit" in results[0].problem


def test_a_reference_with_terms_allowed_text_and_personal_data(sample):
    given = {"reference": sample.secrets, "checks": "verbatim,pii", "terms": ["Bluebird"], "allow": sample.secrets[:1]}
    texts = [*sample.secrets[:2], "Project bluebird.", "Write to li.wei@corp-mail.cn.", "Nothing here."]
    with Scanner(**given) as scanner:
        results, scratch = [*map(scanner.check, texts)], scanner._recipe.indexes[0]
    assert [result.verdict for result in results] == ["pass", "reject", "reject", "review", "pass"]
    assert_agree(results, synthsieve.scan(texts, **given))
    assert not scratch.exists()
    with pytest.raises(synthsieve.UsageError, match="closed"):
        scanner.check(texts[1])


def test_wrong_use_is_refused(sample, scanner):
    wrongs = (
        lambda: scanner.check(None),
        lambda: scanner.check(["a text"]),
        lambda: scanner.check({"text": object()}),
        lambda: scanner.check_batch("a text"),
        lambda: bool(scanner.check("a text")),
        lambda: Scanner(sample.index, checks="verbatim,diversity"),
    )
    for wrong in wrongs:
        with pytest.raises(synthsieve.UsageError):
            wrong()
    with pytest.raises(synthsieve.SieveError, match="without the paraphrase check"):
        Scanner(sample.index)


def test_another_librarys_frame_is_not_taken_for_its_column_names(scanner, sample):
    class Frame(list):
        columns = ("text",)

    for given in (Frame(Frame.columns), None):
        with pytest.raises(synthsieve.UsageError):
            scanner.check_batch(given)
    assert scanner.check_batch(pl.LazyFrame({"text": sample.secrets[:1]}))[0].verdict == "reject"


def test_a_field_that_cannot_be_read_does_not_pass(scanner):
    tokenised = {"text": "A title", "input_ids": list(range(1000, 1200, 3))}
    results = scanner.check_batch(["fine", tokenised, {"text": "fine"}])
    assert [result.verdict for result in results] == ["pass", "incomplete", "pass"]
    with pytest.raises(synthsieve.SieveError, match="tokenizer"):
        scanner.check_batch(pl.DataFrame([tokenised]))
