"""The check as users meet it, through a scan."""

import json

import polars as pl
import pytest

import synthsieve
from prose import formulaic, varied
from synthsieve.errors import SieveError

DIGEST = "9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08"


def scan(columns, **settings):
    result = synthsieve.scan(pl.DataFrame(columns), checks=["diversity"], **settings)
    return result, result.summary["checks"]["diversity"]["batches"]


@pytest.mark.parametrize(
    ("texts", "score"),
    [(["one two", "three four", "five"], 0), (["the cat sat on the mat"] * 2, 1), (["Yes", "Yes"], 1)],
)
def test_a_few_records_are_scored_and_pass(texts, score):
    result, (batch,) = scan({"text": texts})
    assert (batch["self_bleu"], batch["verdict"], result.exit_code) == (score, "pass", 0)


def test_one_record_has_no_score_and_the_reason():
    result, (batch,) = scan({"text": ["all alone"]})
    assert (batch["self_bleu"], result.exit_code) == (None, 0)
    assert "at least two" in batch["reason"]


@pytest.mark.parametrize(("count", "exit_code"), [(9, 0), (10, 4), (49, 4), (50, 3)])
def test_formulaic_text_goes_to_review_from_10_records_and_is_rejected_from_50(count, exit_code):
    assert scan({"text": formulaic(count)})[0].exit_code == exit_code


def test_the_sample_is_not_the_head_of_the_file():
    result, _ = scan({"text": varied(500) + varied(1, seed=1) * 20_000})
    assert (result.exit_code, result.summary["records"]["rejected"]) == (3, 20_500)
    (finding,) = result.findings.to_dicts()
    assert (finding["check"], finding["action"], finding["row"]) == ("diversity", "reject", None)
    assert "higher temperature" in finding["detail"]


def test_a_thousand_texts_a_thousand_times_go_to_review():
    result, (batch,) = scan({"text": pl.concat([pl.Series(varied(1000, words=8))] * 1000, rechunk=True)})
    assert (result.exit_code, result.findings["kind"].to_list()) == (4, ["few_distinct"])
    assert batch["self_bleu"] < 0.7
    assert batch["distinct"] == pytest.approx(1000, rel=0.025)


def test_a_collapsed_third_goes_to_review():
    result, (batch,) = scan({"text": varied(2000) + formulaic(1000)})
    assert (result.exit_code, result.findings["kind"].to_list()) == (4, ["repeats"])
    assert batch["repeat_share"] == pytest.approx(1 / 3, abs=0.05)


@pytest.mark.parametrize("name", ["content_hash", "checksum"])
def test_a_constant_hash_beside_short_texts_is_not_scored(name):
    texts = varied(600, words=4)
    result, (batch,) = scan({name: DIGEST, "caption": texts})
    assert result.exit_code == 0
    assert batch["self_bleu"] == scan({"text": texts})[1][0]["self_bleu"] < 0.2


def test_outputs_are_scored_and_not_prompts():
    assert scan({"prompt": formulaic(100), "output": varied(100)})[0].exit_code == 0
    assert scan({"prompt": varied(100), "output": formulaic(100)})[0].exit_code == 3
    assert scan({"prompt": varied(100), "output": "I cannot help."})[0].exit_code == 3


@pytest.mark.parametrize(("inputs", "exit_code"), [(varied(600), 0), (formulaic(600), 3)])
def test_where_outputs_are_labels_the_input_is_scored(inputs, exit_code):
    result, (batch,) = scan({"input": inputs, "instruction": varied(1)[0], "output": ["spam", "not spam"] * 300})
    assert (batch["scored"], result.exit_code) == ("input", exit_code)


def test_a_table_is_scored_and_passes():
    result, (batch,) = scan({"age": range(600), "job": ["clerk", "head chef"] * 300, "sex": "Female"})
    assert (batch["table"], batch["self_bleu"], result.exit_code) == (True, 1, 0)


def test_only_the_failing_generator_is_rejected():
    result, batches = scan(
        {
            "text": varied(100) + formulaic(60) + varied(70, seed=1),
            "generator_model_id": ["m"] * 160 + [None] * 70,
            "generator_model_version": ["1"] * 100 + ["2"] * 60 + [None] * 70,
        }
    )
    assert {batch["batch"]: batch["verdict"] for batch in batches} == {"m@1": "pass", "m@2": "reject", "corpus": "pass"}
    assert (result.summary["records"]["rejected"], result.summary["records"]["accepted"]) == (60, 170)


def test_the_batch_field_comes_before_the_generator():
    columns = {"text": varied(200) + formulaic(60), "job": [7] * 200 + [8] * 60, "generator_model_id": "m"}
    result, batches = scan(columns, batch_field="job")
    assert {batch["batch"]: batch["verdict"] for batch in batches} == {"7": "pass", "8": "reject"}
    assert result.summary["records"]["rejected"] == 60
    with pytest.raises(SieveError, match="batch field 'jbo'"):
        scan(columns, batch_field="jbo")


SAME = "These headphones are great and I would recommend them to anyone."


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
@pytest.mark.parametrize(
    ("record", "exit_code"),
    [
        ({"system": SAME, "text": ..., "answer": "yes"}, 0),
        ({"prompt": SAME, "text": ..., "answer": "yes"}, 0),
        ({"instruction": SAME, "sentence": ..., "answer": "yes"}, 0),
        ({"question": ..., "choices": ["True", "False", "Not given"], "answer": 1}, 0),
        ({"question": ..., "choices": ["True", "False", "Not given"], "answer": "B"}, 0),
        ({"prompt": ..., "source": "Generated with the self instruct pipeline from our seed tasks"}, 0),
        ({"instruction": "Go on", "input": "", "output": ..., "reasoning": ""}, 0),
        ({"prompt": ..., "generator_output": SAME}, 3),
        (
            {
                "name": "Ann Lee",
                "product": "Wireless Headphones Pro Max",
                "title": "Great sound for the price",
                "review": SAME,
            },
            3,
        ),
        ({"instruction": ..., "output": ""}, 4),
        ({"instruction": ..., "output": " "}, 4),
        ({"instruction": ..., "output": "Rate limit exceeded"}, 4),
    ],
)
def test_the_part_that_should_vary_decides(tmp_path, record, exit_code, suffix):
    frame = pl.DataFrame(
        [{key: text if value is ... else value for key, value in record.items()} for text in varied(99)]
    )
    (frame.write_ndjson if suffix == "jsonl" else frame.write_parquet)(tmp_path / f"a.{suffix}")
    assert synthsieve.scan(tmp_path / f"a.{suffix}", checks="diversity").exit_code == exit_code


def test_empty_outputs_in_csv_go_to_review(tmp_path):
    pl.DataFrame({"prompt": varied(99), "output": None}).write_csv(tmp_path / "a.csv")
    assert synthsieve.scan(tmp_path / "a.csv", checks="diversity").findings["kind"].to_list() == ["failed_outputs"]


def test_records_wrapped_in_one_object_go_to_review(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps({"data": [{"output": SAME}] * 500}))
    assert synthsieve.scan(tmp_path / "a.json", checks="diversity").findings["kind"].to_list() == ["one_record"]
