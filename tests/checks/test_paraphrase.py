"""The paraphrase check, with the real models and real FAISS. The passages are model-written."""

import json
import random
from pathlib import Path
from urllib.parse import quote

import polars as pl
import pytest

import synthsieve
from prose import varied
from synthsieve.errors import SieveError
from synthsieve.index.semantic.model import ENGLISH_MODEL, MULTILINGUAL_MODEL

R = (
    "The board has decided to close the Leeds factory in the second quarter of next year. About four hundred workers "
    "will be moved to Sheffield or let go. The unions have not been told, and the finance director wants no "
    "announcement before the pension fund has been restructured and the site has found a buyer."
)
REWORDED = (
    "Next spring the Leeds plant is to be shut, the directors have decided, and some 400 workers will either transfer "
    "to Sheffield or lose their jobs. Nobody has informed the unions. According to the director of finance, nothing "
    "should be announced until a buyer is found for the site and the restructuring of the pension fund is complete."
)
SHORT = "The merger with Halden Bank will be announced on Friday."
SHORT_REWORDED = "On Friday we will announce our Halden Bank merger."
LICENCE = "Permission is hereby granted to any person to copy, modify and distribute this software without any fee."
FILLER = "Café owners often ask how to keep bread fresh. Store it in a paper bag, and never in the fridge! "
PAIRS = Path(__file__).parents[2] / "bench" / "data"


def scan(corpus, reference=None, **options):
    return synthsieve.scan(corpus, reference=reference, **{"checks": "paraphrase", "device": "cpu", **options})


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    texts = [
        "Résumé of the meeting, for directors only, 3 May"[:47] + "\n\n" + R,
        SHORT,
        LICENCE,
        "ha " * 300,
        "7;41;950",
    ]
    reference = pl.DataFrame({"id": ["memo", "short", "licence", "laugh", "numbers"], "text": texts})
    return synthsieve.build_index(reference, tmp_path_factory.mktemp("index"), checks="verbatim,paraphrase")


def test_a_paraphrase_after_600_words_has_its_spans_and_the_models_cosine(index):
    from sentence_transformers import SentenceTransformer

    before = "Tea is best brewed in a warm pot — naïve or not, everyone agrees 😀. " * 45
    result = scan([before + REWORDED + " " + before], index=index)
    (finding,) = result.findings.to_dicts()
    assert (result.verdict, finding["kind"], finding["reference_id"]) == ("review", "paraphrase", "memo")
    assert (finding["start"], finding["end"]) == (len(before), len(before) + len(REWORDED))
    assert (finding["reference_start"], finding["reference_end"]) == (49, 49 + len(R))
    ours, theirs = SentenceTransformer(ENGLISH_MODEL, device="cpu", local_files_only=True).encode([REWORDED, R])
    assert finding["score"] == pytest.approx(ours @ theirs, abs=0.02)


@pytest.mark.parametrize("others", [0, 2, 11, 2500])
def test_references_of_any_size(others):
    result = scan(["", "ok", FILLER, REWORDED], [R, *varied(others, words=12)], model=ENGLISH_MODEL)
    assert result.findings.select("row", "reference_start").rows() == [(3, 0)]


@pytest.mark.parametrize("thorough", [False, True])
def test_a_reference_without_a_window(thorough):
    assert scan([REWORDED], ["Male", "ok"], thorough=thorough).verdict == "pass"


@pytest.mark.parametrize(
    "text",
    [
        FILLER + SHORT_REWORDED + " " + FILLER,
        REWORDED.upper().replace(" ", "\xa0"),
        " ".join([*varied(1, words=100), REWORDED, *varied(1, 1, words=100)]).replace(".", "").replace(",", "").lower(),
        "".join(word + ("\n" if turn % 6 == 5 else " ") for turn, word in enumerate(REWORDED.split())),
    ],
    ids=["short", "capitals", "no marks", "wrapped"],
)
def test_shapes_of_text(text, index):
    assert scan([text], index=index).verdict == "review"


@pytest.mark.parametrize(
    "copies", [[R] * 500, [R.replace(" the ", f" the {n} ") for n in range(19)]], ids=["same", "alike"]
)
def test_a_passage_that_the_reference_holds_many_times(copies):
    findings = scan([REWORDED, FILLER], [*copies, *varied(3000)], model=ENGLISH_MODEL).findings
    assert set(findings["row"]) == {0}


@pytest.mark.parametrize("thorough", [False, True])
def test_filler_is_nothing(thorough, index):
    texts = ["", "ok", None, "-" * 300, "ha " * 30_000, "3;88;120", "The board met in the second week of May."]
    assert scan(texts, index=index, thorough=thorough).verdict == "pass"


def test_short_code_is_nothing_and_long_code_is_found():
    idiom = "def factorial(n):\n    return n * factorial(n - 1) if n else 1"
    pricing = (
        "def quote(customer, freight, tariff):\n    margin = SECRET_MARKUP[customer.region] * customer.loyalty\n"
        "    rebate = lookup_rebate(customer.volume, season)\n    return (freight + tariff) * margin - rebate"
    )
    rewritten = (
        "function quote(customer, freight, tariff) {\n  const rebate = lookup_rebate(customer.volume, season);\n"
        "  const margin = customer.loyalty * SECRET_MARKUP[customer.region];\n"
        "  return margin * (tariff + freight) - rebate;"
        "\n}"
    )
    corpus = ["def factorial(n):\n    if n == 0:\n        return 1\n    return factorial(n-1) * n", rewritten]
    assert scan(corpus, [idiom, pricing]).findings["row"].to_list() == [1]


def test_a_copy_is_rejected_and_reported_once(index):
    corpus = [R.replace("four", "five") + " " + FILLER + SHORT_REWORDED]
    alone, both = (
        scan(corpus, index=index, checks=checks).findings for checks in ("paraphrase", "verbatim,paraphrase")
    )
    assert alone.select("check", "kind", "action").rows() == [
        ("paraphrase", "copy", "reject"),
        ("paraphrase", "paraphrase", "review"),
    ]
    assert both.select("check", "reference_id").rows() == [("verbatim", "memo"), ("paraphrase", "short")]
    assert alone["score"][0] == pytest.approx(both["score"][0], abs=0.03)


@pytest.mark.parametrize("thorough", [False, True])
def test_allowed_text_is_no_paraphrase_but_a_secret_beside_it_is(thorough):
    result = scan([LICENCE, f"{LICENCE} {REWORDED}"], [f"{LICENCE} {R}"], allow=[LICENCE], thorough=thorough)
    assert set(result.findings["row"]) == {1} and result.findings["start"].min() == len(LICENCE) + 1


def test_capitals_with_a_cased_model():
    assert scan([REWORDED.upper()], [R], model=MULTILINGUAL_MODEL).verdict == "review"


def test_a_retelling_in_plain_words_is_found_as_a_whole(index):
    retold = (
        "The bosses will close the Leeds factory next year. That is a big building where things are made. Four hundred "
        "workers must move to Sheffield or leave. It is still a secret! Even the unions have not been told. The money "
        "director wants to fix the pension fund first, and find a buyer."
    )
    (finding,) = scan([FILLER + retold + " " + FILLER], index=index).findings.to_dicts()
    assert (finding["reference_id"], finding["start"], finding["end"]) == ("memo", len(FILLER), len(FILLER + retold))


def test_an_items_own_answer_does_not_hide_it():
    question = "Tom buys 12 boxes of oranges. He gives 2 boxes to his sister and sells the rest. How many does he sell?"
    answer = "Tom purchased 12 crates and handed 2 crates to his sister, so he sells the remaining 12 - 2 = 10 crates."
    rephrased = "Tom purchased 12 crates of oranges, handed 2 to his sister and sold the rest. How many did he sell?"
    assert scan([rephrased], {"question": [question], "answer": [answer]}).verdict == "review"


def test_a_short_item_is_found_with_its_near_twin_and_in_another_order():
    items = [
        "Give all k in Z_7 such that Z_7[t]/(t^4 + t^2 + k) is a field.",
        "Give all k in Z_7 such that Z_7[t]/(t^4 - t^2 + k) is a field.",
        "The element (9, 6) of Z_18 x Z_20 has period",
    ]
    corpus = [
        "List all k values in Z_7 for which Z_7[t]/(t^4 + t^2 + k) forms a field.",
        "What is the period of the element (9, 6) in Z_18 x Z_20?",
    ]
    reference = pl.DataFrame({"text": [*items, *varied(300)]}).with_row_index("id")
    findings = scan(corpus, reference, model=ENGLISH_MODEL).findings
    assert sorted(findings.select("row", "reference_id").rows()) == [(0, "0"), (0, "1"), (1, "2")]


def test_a_retelling_between_the_values_of_a_row_is_reported(tmp_path):
    people = {"name": ["Odalys Quennell", "Tobiah Wrenfield"], "born": ["1961-03-17", "1974-11-02"]}
    pl.DataFrame(people | {"phone": ["0113 496 0871", "0114 496 0322"]}).write_parquet(tmp_path / "people.parquet")
    pl.DataFrame({"id": ["short"], "text": [SHORT]}).write_parquet(tmp_path / "memos.parquet")
    text = f"Odalys Quennell, born 1961-03-17, wrote. {SHORT_REWORDED} Call her on 0113 496 0871."
    findings = scan([text], tmp_path, checks="verbatim,paraphrase", model=ENGLISH_MODEL).findings
    row, paraphrase = (findings.row(named=True, by_predicate=pl.col("kind") == kind) for kind in ("row", "paraphrase"))
    assert row["start"] < paraphrase["start"] < row["end"] and paraphrase["reference_id"] == "short"


def visit(rng):
    """A note in a clinic's stock sentences, which have a few wordings each."""
    joint, drug = rng.choice(["knee", "elbow", "ankle", "wrist"]), rng.choice(["ibuprofen", "meloxicam", "naproxen"])
    wordings = [
        [
            f"The patient presents today for evaluation of {joint} pain.",
            f"The patient is seen today with {joint} pain.",
        ],
        ["She denies fever, chills or numbness.", "He denies numbness and fever.", "No fever or tingling is reported."],
        [
            f"Examination of the {joint} shows mild swelling.",
            f"The {joint} shows swelling and tenderness on examination.",
        ],
        ["Radiographs reveal no evidence of fracture.", "Images taken today reveal no fracture or bony abnormality."],
        [
            f"I will prescribe {drug} twice daily with food.",
            f"We will start {drug} once daily, and ice.",
            "Rest is advised.",
        ],
        ["A referral to physical therapy was placed.", "Physical therapy is recommended if symptoms persist."],
    ]
    return " ".join(rng.choice(choices) for choices in wordings)


def test_text_of_the_references_kind_is_no_paraphrase_but_a_retold_particular_is():
    rng = random.Random(0)
    story = "She slipped off a trampoline at her nephew's birthday in Tacoma, and landed on a sprinkler."
    retold = "At a nephew's birthday party in Tacoma she fell from the trampoline onto a sprinkler."
    other_text = varied(20, words=300)
    reference = [f"{visit(rng)} {story if row == 7 else ''}\n\n{text}" for row, text in enumerate(other_text)]
    corpus = [f"{visit(rng)} {retold}", *(visit(rng) for _ in range(20))]
    result = scan(corpus, {"id": range(20), "text": reference}, model=ENGLISH_MODEL, checks="verbatim,paraphrase")
    found = result.findings.filter(kind="paraphrase")
    assert "7" in found.filter(row=0)["reference_id"] and found["row"].n_unique() <= 6  # some are nearly twins


def test_ordinary_text_hardly_reaches_the_model(index):
    figures = scan([*varied(2000), *[FILLER] * 100], index=index).summary["checks"]["paraphrase"]
    assert figures["seeds"] < 0.02 * figures["windows"] and figures["rescored"] == 0


def test_every_role_is_scanned(index):
    corpus = pl.DataFrame({"output": [FILLER], "metadata": [{"raw": REWORDED}]})
    assert scan(corpus, index=index).findings["field"].to_list() == ["metadata.raw"]


def test_threshold(index):
    assert scan([REWORDED], index=index, policy={"paraphrase": {"threshold": 0.99}}).verdict == "pass"
    with pytest.raises(SieveError, match="threshold"):
        scan([REWORDED], index=index, policy={"paraphrase": {"threshold": 80}})


def test_findings_do_not_depend_on_threads(index, tmp_path):
    for part in range(4):
        texts = [*varied(3000, part), *(f"{REWORDED} {FILLER * n}{SHORT_REWORDED}" for n in range(part + 1))]
        (tmp_path / f"{part}.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    one, two = (scan(tmp_path, index=index, threads=threads).findings for threads in (1, 2))
    assert len(one) >= 10 and one.equals(two)


def test_chinese_and_thorough_across_languages():
    pairs = pl.read_ndjson(PAIRS / "paraphrases-zh.jsonl")[:20]
    translated = (
        "If the tenant pays no rent for two months in a row, the landlord may end the lease and keep the deposit."
    )
    corpus = [
        *(f"今天天气很好，我们去公园散步吧。{text}晚饭想吃什么都可以。" for text in pairs["paraphrase"]),
        translated,
    ]
    reference = pairs.select(text="original").with_row_index("id")
    result = scan(corpus, reference)
    assert result.summary["checks"]["paraphrase"]["model"] == MULTILINGUAL_MODEL
    assert len(result.findings) >= 16
    for row, source, start, end in result.findings.select("row", "reference_id", "start", "end").rows():
        assert (int(source), corpus[row][start:end]) == (row, pairs["paraphrase"][row])
    assert scan([translated], reference, thorough=True).findings["reference_id"].to_list() == ["9"]


def test_a_paraphrase_is_found_through_escapes_on_either_side(index):
    escaped = f"{FILLER} {quote(REWORDED)}"
    [(start, end)] = scan({"text": [escaped]}, index=index).findings.select("start", "end").rows()
    assert (start, end) == pytest.approx((len(FILLER) + 1, len(escaped)), abs=3)
    reference = f"{FILLER * 9} {quote(R)}"
    found = scan({"text": [REWORDED]}, {"text": [reference]}).findings
    assert found.select("reference_start", "reference_end").row(0) == pytest.approx(
        (9 * len(FILLER), len(reference)), abs=3
    )
