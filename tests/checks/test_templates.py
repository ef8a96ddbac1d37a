import random

import polars as pl
import pytest

import naive
import synthsieve
from people import chat, letters, people, text
from synthsieve.planting import typos

pytestmark = pytest.mark.parametrize("language", ["en", "zh"])
PROMPTS = {
    "en": "You are the support assistant of a small bank. Answer briefly and politely, never guess a balance, and pass "
    "any complaint about fees to a human colleague at once.",
    "zh": "你是一家小型银行的客服助手。回答要简短礼貌，不得猜测账户余额，遇到有关收费的投诉请立即转交人工同事处理。",
}


def scan(corpus, reference, checks="verbatim", **options):
    return synthsieve.scan(corpus, reference=reference, checks=checks, **options)


def fates(result):
    return result.dispositions["disposition"].to_list()


def chats(language, seeds):
    turns = [chat(text(language, seed, 60), text(language, -seed, 150), system=PROMPTS[language]) for seed in seeds]
    return pl.DataFrame({"messages": turns})


def test_a_shared_system_prompt_is_one_item(language):
    reference = chats(language, range(1, 31))
    result = scan(chats(language, [*range(100, 140), 5]), reference)
    [item] = result.findings.filter(kind="template").to_dicts()
    assert (item["action"], item["row"], item["field"], item["score"]) == ("review", 0, "messages[0].content", 1.0)
    assert item["detail"].startswith("41 records hold text that 30 reference texts share")
    assert fates(result) == ["review"] * 40 + ["rejected"]
    assert scan(chats(language, [100]), reference, allow=[PROMPTS[language]]).verdict == "pass"


def test_twenty_distinct_records_make_a_template(language):
    corpus = chats(language, [100])
    assert scan(corpus, chats(language, range(1, 21))).verdict == "review"
    assert scan(corpus, chats(language, [*range(1, 20)] * 5)).verdict == "reject"


@pytest.mark.parametrize("count", [25, 2000])
def test_a_form_letter_for_a_new_customer_and_for_a_real_one(language, count):
    real, fresh, rng = letters(count, 0, language), letters(50, 1, language), random.Random(0)
    reference = pl.DataFrame({"id": range(count), "text": real})
    result = scan([*fresh, *real[:20], *(typos(letter, 0.02, rng) for letter in real[-5:])], reference)
    assert fates(result) == ["review"] * 50 + ["rejected"] * 25
    copies = result.findings.filter(pl.col("row") < 70, kind="copy")
    assert copies.select("row", "reference_id").rows() == [(50 + row, str(row)) for row in range(20)]
    [item] = result.findings.filter(kind="template").to_dicts()
    ours = fresh[item["row"]][item["start"] : item["end"]]
    theirs = real[int(item["reference_id"])][item["reference_start"] : item["reference_end"]]
    assert item["score"] == naive.ratio(naive.normalise(ours), naive.normalise(theirs)) > 0.85


def test_a_secret_in_or_beside_a_template_is_a_copy(language):
    prompt, secret, short = PROMPTS[language] + text(language, 0, 1500), text(language, 1, 130), text(language, 2, 60)
    sources = [f"{prompt} {text(language, seed, 200)}" for seed in range(10, 40)]
    sources += [secret, f"{prompt} {short} {text(language, 3, 200)}"]
    half = len(prompt) // 2
    corpus = [prompt, f"{prompt[:half]} {secret} {prompt[half:]}", f"{prompt} {short}"]
    assert fates(scan(corpus, sources)) == ["review", "rejected", "rejected"]


def test_a_document_is_no_template_for_standing_many_times(language):
    document = text(language, 0, 900)
    filed = pl.DataFrame(
        {"text": document, "title": [f"Copy {n}" for n in range(99)], "url": [f"/d/{n}" for n in range(99)]}
    )
    assert fates(scan([document[: len(document) // 2]], filed)) == ["rejected"]


def test_a_document_in_many_versions_never_passes(language):
    document, rng = text(language, 0, 900), random.Random(0)
    versions = [typos(document, 0.02, rng) for _ in range(60)]
    assert fates(scan(versions[:10], versions)) == ["rejected"] * 10
    dated = [f"Draft {number}. {document}" for number in range(60)]
    assert fates(scan([dated[41], document[len(document) // 2 :]], dated)) == ["rejected", "review"]


def test_results_do_not_follow_batches_and_filter_sees_review(language, tmp_path):
    real, rows = letters(40, 0, language), people(40, 2, language)
    reference = pl.concat((pl.DataFrame({"text": real}), rows), how="diagonal")
    corpus = pl.concat((pl.DataFrame({"text": [*letters(30, 1, language), real[0]]}), rows[:2]), how="diagonal")
    corpus.write_parquet(whole := tmp_path / "whole.parquet")
    corpus.with_columns(padding=pl.lit(" " * 400_000)).write_ndjson(padded := tmp_path / "padded.jsonl")
    one, many = scan(whole, reference, output=tmp_path / "run", threads=1), scan(padded, reference, threads=3)
    assert one.findings.drop("file").equals(many.findings.drop("file"))
    assert synthsieve.filter_run(tmp_path / "run", tmp_path / "out") == (0, 30, 3)


@pytest.mark.parametrize("checks", ["verbatim,paraphrase", "paraphrase"])
def test_the_paraphrase_check_does_not_bring_a_template_back(language, checks):
    for corpus, reference in (
        (chats(language, range(100, 130)), chats(language, range(1, 31))),
        (letters(30, 1, language), letters(200, 0, language)),
    ):
        # To the model, any two turns of random characters may be alike.
        findings = scan(corpus, reference, checks).findings.filter(
            pl.col("field").is_in(["text", "messages[0].content"])
        )
        assert findings.select("kind", "action").rows() == [("template", "review")]


def test_a_real_customer_with_another_amount_is_a_copy(language):
    form = f"{{}}, {PROMPTS[language]} {{}} {text(language, 0, 100)} ${{}}. {text(language, 1, 100)}"
    customers = people(1050, 0, language).select("name", "ssn").rows()
    reference = [form.format(*customer, 1000 + row) for row, customer in enumerate(customers[:1000])]
    result = fates(scan([form.format(*customer, 75) for customer in customers[950:]], reference))
    assert result[:50].count("rejected") >= 48 and result[50:] == ["review"] * 50
