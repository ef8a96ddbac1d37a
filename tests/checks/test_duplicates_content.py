"""Frames, media, the order of files, twins in `show`, and semantic duplicates."""

import random
from collections import Counter

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import synthsieve
from json_lines import write_lines
from prose import varied
from synthsieve.checks.duplicates import nearby
from synthsieve.report.show import describe_evidence, show_run
from synthsieve_kernels.duplicates.frames import AGAINST, FOR, Tally, cast_votes, count_holders, look_up_votes
from synthsieve_kernels.duplicates.shingles import Sets

QUESTION = "Is there a crack in this weld? Answer yes or no, and say how sure you are of it."
PNG, WAV = b"\x89PNG\r\n\x1a\n" + bytes(90), b"RIFF\0\0\0\0WAVE" + bytes(90)

OVEN = (
    "Preheat the oven to 200 degrees, then roast the potatoes for forty minutes until they are golden and crisp.",
    "Heat the oven to 200 degrees and roast the potatoes for forty minutes, until they turn crisp and golden.",
)
TRAIN = (
    "The train to Leeds leaves from platform four at nine, and the journey takes about two hours in all.",
    "The Leeds train departs from platform four at nine, and in all the journey takes around two hours.",
)
LOOK_ALIKE = "Preheat the oven to 200 degrees, then roast the salmon for twelve minutes until it is pink and flaky."


def scan(corpus, output=None, **options):
    policy = {"duplicates": {"semantic": "off", **options}}
    return synthsieve.scan(corpus, output, checks="duplicates", policy=policy)


def rendered(system, question, answer):
    turns = {"system": system, "user": question, "assistant": answer}
    return "<|im_end|>\n".join(f"<|im_start|>{role}\n{text}" for role, text in turns.items())


def test_different_chats_under_a_long_system_prompt_stay_and_a_repeated_one_goes():
    (system,), questions, answers = varied(1, 1, 600), varied(30, 2, 10), varied(30, 3, 20)
    chats = [rendered(system, *pair) for pair in zip(questions, answers, strict=True)]
    short = [
        rendered(system, f"Capital of {country}?", city) for country, city in (("Peru", "Lima"), ("Mali", "Bamako"))
    ]
    result = scan([*chats, *short, chats[4] + " Thanks."])
    assert result.findings.select("row", "twin_row", "kind").rows() == [(32, 4, "near")]
    assert result.summary["checks"]["duplicates"]["framed"] == 33


def test_different_questions_under_one_of_several_tool_preambles_stay():
    preambles, questions = varied(6, 4, 120), varied(90, 5, 9)
    instructions = [f"{preambles[number % 6]}\n{question}" for number, question in enumerate(questions)]
    assert scan(pl.DataFrame({"instruction": instructions, "response": varied(90, 6, 6)})).verdict == "pass"


def test_one_question_on_two_frames_is_no_duplicate():
    passages, questions = varied(2, 7, 200), varied(8, 8, 14)
    assert scan([f"{passage} {question}" for passage in passages for question in questions]).verdict == "pass"


def test_many_copies_with_scattered_edits_are_no_frame():
    rng, (source,) = random.Random(0), varied(1, 9, 300)
    copies = [source.split() for _ in range(300)]
    for words in copies:
        for place in rng.sample(range(300), 3):
            words[place] = f"e{rng.getrandbits(30)}"
    assert scan([source, *map(" ".join, copies)]).summary["records"]["accepted"] == 1


@pytest.mark.parametrize(
    "media",
    [
        lambda n: {"image": f"pics/{n:04}.jpg"},
        lambda n: {"file_name": f"my recordings from the second day/take {n}.wav"},
        lambda n: {"image_id": f"x{n}"},
        lambda n: {"messages": [{"role": "user", "content": [{"image_url": {"url": f"https://example.org/i?n={n}"}}]}]},
        lambda n: {"prompt": f"Picture 1: <img>pics/{n}.jpg</img> {' '.join(varied(3))}"},
        lambda n: {"audio": {"array": [0.5, n / 100, -0.25], "sampling_rate": 16000}},
        lambda n: {"input_ids": [101, 2000 + n, 102]},
    ],
)
def test_one_question_on_different_media_is_kept_and_on_the_same_is_not(tmp_path, media):
    records = [{"question": QUESTION, "answer": "No", **media(n)} for n in (*range(30), 7)]
    write_lines(tmp_path / "a.jsonl", records)
    pl.DataFrame(records).write_parquet(tmp_path / "a.parquet")
    for name in ("a.jsonl", "a.parquet"):
        assert scan(tmp_path / name).findings.select("row", "twin_row", "kind").rows() == [(30, 7, "exact")]


@pytest.mark.parametrize("start", [PNG, WAV])
def test_stored_media_are_compared_by_their_bytes_and_not_their_paths(start):
    media = [{"bytes": start + bytes([n % 30]), "path": f"{n}.bin"} for n in range(32)]
    corpus = pl.DataFrame({"image": media, "question": [QUESTION] * 31 + [QUESTION + " Thanks."]})
    assert scan(corpus).findings.select("row", "twin_row", "kind").rows() == [(30, 0, "exact"), (31, 1, "near")]
    assert scan(corpus.select("image")).findings["row"].to_list() == [30, 31]
    assert len(synthsieve.scan(corpus, checks="duplicates", fields="question").findings) == 31


def test_the_file_named_first_stays_and_show_quotes_the_twin(tmp_path):
    (text,) = varied(1, 10, 60)
    old = write_lines(tmp_path / "old.jsonl", [{"text": varied(1)[0]}, {"text": f"{text} yesterday"}])
    new = write_lines(tmp_path / "new.jsonl", [{"text": f"{text} today"}])
    assert scan([new, old]).findings["file"].to_list() == [str(old)]
    assert scan([old, new], tmp_path / "run").findings["file"].to_list() == [str(new)]
    (evidence,) = show_run(tmp_path / "run").evidence
    shown = describe_evidence(evidence, 2000, colour=False)
    assert "Twin: " in shown and "old.jsonl row 1" in shown and "[yesterday]" in shown and "[today]" in shown


def test_reworded_records_go_to_review_with_one_task_and_seven(tmp_path):
    texts = [OVEN[0], TRAIN[0], LOOK_ALIKE, *varied(40), OVEN[1], TRAIN[1], OVEN[0]]
    corpus = [
        write_lines(tmp_path / f"{first}.jsonl", [{"text": text} for text in texts[first : first + 23]])
        for first in (0, 23)
    ]
    whole = synthsieve.scan(corpus, checks="duplicates")
    assert whole.findings.select("row", "twin_input", "twin_row", "kind", "action").rows() == [
        (20, 0, 0, "semantic", "review"),
        (21, 0, 1, "semantic", "review"),
        (22, 0, 0, "exact", "reject"),
    ]
    assert whole.findings["score"].min() >= 0.95 and whole.summary["checks"]["duplicates"]["embedded"] == 5
    for task in range(7):
        synthsieve.scan(corpus, tmp_path / "run", checks="duplicates", task=f"{task}/7")
    cut = synthsieve.merge_run(tmp_path / "run")
    assert cut.findings.equals(whole.findings) and cut.summary["checks"] == whole.summary["checks"]
    assert scan(list(OVEN), semantic="reject").verdict == "reject"
    assert scan(list(OVEN), semantic="review", semantic_threshold=0.999).verdict == "pass"


def test_the_model_reads_what_stands_in_a_frame_and_knows_media_apart():
    (system,), others = varied(1, 11, 400), varied(8, 12, 16)
    chats = [f"{system} {text}" for text in (OVEN[0], LOOK_ALIKE, *others, OVEN[1])]
    assert scan(chats, semantic="review").findings.select("row", "twin_row", "kind").rows() == [(10, 0, "semantic")]
    captions = pl.DataFrame({"text": [*OVEN, *OVEN], "image": ["a.png", "a.png", "b.png", "b.png"]})
    assert scan(captions, semantic="review").findings.select("row", "twin_row").rows() == [(1, 0), (3, 2)]


def test_a_missing_model_says_how_to_go_on(tmp_path):
    with pytest.raises(synthsieve.SieveError, match=r'cannot load the model .*semantic = "off"'):
        scan(list(OVEN), semantic="review", model=str(tmp_path / "absent"))


def test_cells_and_trees_give_the_clusters_of_all_pairs(monkeypatch):
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(300, 32))[rng.integers(300, size=900)] + 0.15 * rng.normal(size=(900, 32))
    vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float16)
    cosines = vectors.astype(np.float32) @ vectors.astype(np.float32).T
    firsts = np.arange(900)
    for _ in range(10):
        firsts = np.where(cosines > 0.975, firsts, 900).min(axis=1)
    for name, size in {"MOST_IN_CELL": 600, "_USUAL_CELL": 200, "_PAIRS_HELD": 10}.items():
        monkeypatch.setattr(nearby, name, size)
    found = nearby.clusters_of(nearby.close_pairs(vectors, 0.975, threads=2), 900)
    assert found.select("record", "first").rows() == [pair for pair in enumerate(firsts.tolist()) if pair[0] != pair[1]]
    assert found["score"].to_numpy() == pytest.approx(cosines[found["record"], found["other"]], abs=1e-5)


@settings(max_examples=60)
@given(st.lists(st.lists(st.integers(0, 31), unique=True, max_size=14), min_size=1, max_size=8))
def test_votes_are_those_of_the_definition(records):
    holders, votes = Counter(member for members in records for member in members), Counter()
    for members in records:
        runs = [len(run) for run in "".join(" " if holders[member] >= 2 else "x" for member in members).split()]
        has_text = bool(runs) and (max(runs) >= 6 or (max(runs) >= 3 and 3 * max(runs) >= 2 * sum(runs)))
        votes.update({member: FOR if has_text else AGAINST for member in members if holders[member] >= 2})
    sets = Sets(
        np.array([member for members in records for member in members], np.uint32), np.cumsum([0, *map(len, records)])
    )
    tally = Tally(np.zeros(32, np.uint8), np.zeros(32, np.int16), 2)
    count_holders(sets, np.arange(len(records)), tally)
    cast_votes(sets, np.arange(len(records)), 3, tally)
    assert tally.votes.tolist() == [votes[member] for member in range(32)]
    look_up_votes(np.arange(32, dtype=np.uint32), FOR, tally, elected := np.empty(32, np.int16))
    assert elected.tolist() == [votes[member] if votes[member] >= FOR else 0 for member in range(32)]


@pytest.mark.parametrize("form", [list, pl.DataFrame])
def test_records_with_other_numbers_as_input_or_answer_stay(form):
    sums = [(1, 2, 3), (2, 1, 3), (1, 2, 4), (1, 2, 3)]
    records = [
        {"question": QUESTION, "input": {"a": a, "b": b}, "answer": total, "rating": row}
        for row, (a, b, total) in enumerate(sums)
    ]
    assert scan(form(records)).findings["row", "kind"].rows() == [(3, "exact")]
