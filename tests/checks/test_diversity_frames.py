"""Frames, files that lie beside each other, what a finding shows, and thinning."""

import json
import random
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import naive_bleu
import synthsieve
from json_lines import write_lines
from prose import formulaic, varied
from synthsieve.report.show import describe_evidence, show_run
from synthsieve.results.items import ITEM_RECORDS_FILE
from synthsieve_kernels.bleu.places import token_places
from synthsieve_kernels.normalise import normalise
from synthsieve_kernels.texts import pack, slices, unpack


def scan(corpus, output=None, **options):
    return synthsieve.scan(corpus, output, checks="diversity", policy={"diversity": options})


def entries(result):
    return result.summary["checks"]["diversity"]["batches"]


def tool_calls(queries):
    def call(query):
        function = {"name": "web_search", "arguments": {"query": query, "limit": 5, "safe": True}}
        return json.dumps({"tool_calls": [{"type": "function", "function": function}]})

    return [call(query) for query in queries]


def answers_to_one_prompt(count):
    """Return texts that say the same five things, each in one of a few ways."""
    rng, ways = random.Random(0), [varied(4, seed, 12) for seed in range(5)]
    return [". ".join(map(rng.choice, ways)) + f" {number}" for number in range(count)]


def folder_of(folder, **files):
    folder.mkdir()
    for name, texts in files.items():
        write_lines(folder / f"{name}.jsonl", [{"output": text} for text in texts])
    return folder


def held(result):
    """Return the fate of each file that is not accepted whole."""
    fates = result.dispositions.filter(pl.col("disposition") != "accepted").select("file", "disposition").unique()
    return {Path(result.summary["inputs"][file]["name"]).stem: fate for file, fate in fates.rows()}


def test_tool_calls_in_a_fixed_frame_are_judged_on_what_varies_and_alike_beside_other_files(tmp_path):
    calls = tool_calls(varied(600, words=7))
    (alone,) = entries(scan(folder_of(tmp_path / "alone", calls=calls)))
    assert alone["verdict"] == "pass" and alone["self_bleu"] < 0.2 < 0.7 < alone["self_bleu_with_frame"]
    stuck = tool_calls(answers_to_one_prompt(600))
    beside = scan(folder_of(tmp_path / "beside", a=stuck, calls=calls))
    assert held(beside) == {"a": "rejected"}
    assert entries(beside)[0]["self_bleu"] == pytest.approx(alone["self_bleu"], abs=1e-12)


@pytest.mark.parametrize(("bodies", "verdict"), [(varied(60, 1), "pass"), (answers_to_one_prompt(60), "reject")])
def test_what_follows_a_preamble_longer_than_the_scored_start_decides(bodies, verdict):
    (preamble,) = varied(1, 9, 900)
    assert scan([f"{preamble} User: {body}" for body in bodies]).verdict == verdict


def test_a_frame_in_chinese():
    rng = random.Random(0)
    frame, *bodies = ("".join(chr(0x4E00 + rng.randrange(3000)) for _ in range(size)) for size in [150] + [20] * 80)
    assert scan([f"{frame}：{body}" for body in bodies]).verdict == "pass"
    assert scan([f"{frame}：{body[:3]}" for body in bodies]).verdict == "reject"


def test_a_form_with_a_few_blanks_is_not_excused_as_a_frame():
    first, second, third = varied(3, 5, 25)
    blanks = zip(varied(200, 6, 2), varied(200, 7, 3), strict=True)
    assert scan([f"{first} {name} {second} {place} {third}" for name, place in blanks]).verdict == "reject"


def test_many_answers_to_one_prompt_are_rejected():
    assert scan(answers_to_one_prompt(200)).verdict == "reject"


@pytest.mark.parametrize("neighbours", [1, 40])
def test_a_collapsed_file_is_caught_and_its_neighbours_pass(tmp_path, neighbours):
    files = {f"good{number}": varied(2400 // neighbours, number, 12) for number in range(neighbours)}
    result = scan(folder_of(tmp_path / "corpus", **files, stuck=answers_to_one_prompt(80), few=formulaic(12)))
    assert held(result) == {"stuck": "rejected", "few": "review"}


def test_a_large_collapsed_file_does_not_drag_a_small_one_down(tmp_path):
    result = scan(folder_of(tmp_path / "corpus", good=varied(30), stuck=varied(1, 1) * 3000))
    assert held(result) == {"stuck": "rejected"}


@pytest.mark.parametrize("size", [1, 20])
def test_a_collapse_that_is_spread_over_small_files_is_one_finding(tmp_path, size):
    texts = answers_to_one_prompt(60 + 10 * size)
    shards = {f"s{first}": texts[first : first + size] for first in range(0, len(texts), size)}
    result = scan(folder_of(tmp_path / "corpus", **shards, good=varied(600, words=12)))
    assert held(result) == dict.fromkeys(shards, "rejected")
    assert len(result.findings) == 1


def test_files_that_repeat_each_other_go_to_review_as_one_item(tmp_path):
    corpus = folder_of(tmp_path / "corpus", **dict.fromkeys("abc", varied(600, words=12)))
    assert scan(corpus, tmp_path / "run").findings["kind"].to_list() == ["few_distinct"]
    items = pl.read_parquet(tmp_path / "run" / ITEM_RECORDS_FILE)["item"]
    assert (len(items), items.n_unique()) == (1800, 1)


def test_show_quotes_phrases_and_records_and_the_results_do_not(tmp_path):
    phrase = "as a large language model i cannot"
    texts = [f"{body} {phrase} {end}" for body, end in zip(answers_to_one_prompt(90), varied(90, 8, 1), strict=True)]
    texts[::3] = answers_to_one_prompt(30)
    scan(folder_of(tmp_path / "corpus", good=varied(60), stuck=texts), tmp_path / "run")
    (evidence,) = show_run(tmp_path / "run").evidence
    captions = [caption for caption, _ in evidence.quoted]
    assert (captions[0], evidence.quoted[0][1].match) == ("In 67% of the texts", phrase)
    assert sum(caption.startswith("Example") and "stuck.jsonl" in caption for caption in captions) == 3
    assert phrase in describe_evidence(evidence, 200, colour=False)
    assert not any(phrase in (tmp_path / "run" / name).read_text() for name in ("summary.json", "report.html"))


@pytest.mark.parametrize(
    ("texts", "least_kept"),
    [
        (formulaic(300), 1),
        (answers_to_one_prompt(300), 3),
        (varied(400, words=12) * 5, 400),
        (tool_calls(varied(300, words=7) + answers_to_one_prompt(300)), 300),
    ],
)
def test_a_thinned_batch_passes(texts, least_kept):
    result = scan(texts, thin=True)
    kept = pl.Series(texts).filter(result.dispositions["disposition"] == "accepted").to_list()
    assert least_kept <= len(kept) == entries(result)[0]["kept"] < len(texts)
    assert len(result.findings.filter(kind="thinned")) == len(texts) - len(kept)
    assert scan(kept, min_records=0).verdict == "pass"


def test_thinning_in_several_sets_keeps_each_text_once():
    texts = varied(700, words=12)
    result = scan(texts * 3, thin=True, draw_size=10)
    assert result.findings["row"].drop_nulls().to_list() == list(range(700, 2100))


@pytest.mark.parametrize("thin", [False, True])
def test_the_same_with_one_task_and_seven(tmp_path, monkeypatch, thin):
    (preamble,), stuck = varied(1, 9, 400), answers_to_one_prompt(200)
    files = {f"d{number}": stuck[number * 4 : number * 4 + 4] for number in range(20)}
    files |= {f"good{number}": varied(90, number) for number in range(5)}
    corpus = folder_of(tmp_path / "corpus", **files, stuck=stuck, long=[f"{preamble} {text}" for text in varied(20)])
    whole = scan(corpus, thin=thin, draw_size=60)
    monkeypatch.setattr("synthsieve.run.task.BATCH_BYTES", 3000)
    policy = {"diversity": {"thin": thin, "draw_size": 60}}
    for task in range(7):
        synthsieve.scan(corpus, tmp_path / "run", checks="diversity", policy=policy, task=f"{task}/7")
    cut = synthsieve.merge_run(tmp_path / "run")
    assert whole.verdict == "reject" and cut.summary["checks"] == whole.summary["checks"]
    assert cut.findings.equals(whole.findings) and cut.dispositions.equals(whole.dispositions)


@settings(max_examples=50)
@given(st.lists(st.text('ab 1_{"病é', max_size=20), min_size=1, max_size=4))
def test_token_places_are_those_of_the_score(texts):
    tokens = token_places(normalise(pack(texts)))
    expected = [(number, token) for number, text in enumerate(texts) for token in naive_bleu.tokens(text)]
    assert list(zip(tokens.text.tolist(), unpack(slices(*tokens.spans)), strict=True)) == expected
    assert tokens.words.tolist() == [{"{": 0, '"': 0, "病": 0.5}.get(token, 1) for _, token in expected]


def test_the_thinned_records_are_one_decision(tmp_path):
    write_lines(tmp_path / "a.jsonl", [{"text": "The same words once more, as in all the others."}] * 60)
    policy = {"diversity": {"thin": True, "action": "review"}}
    synthsieve.scan(tmp_path / "a.jsonl", tmp_path / "run", checks="diversity", policy=policy)
    assert synthsieve.export_review(tmp_path / "run", tmp_path / "queue.csv")[:2] == (1, 59)
