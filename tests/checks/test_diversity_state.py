"""The check's state and figures, with the batches and the merging in the test's hands."""

import random

import numpy as np
import polars as pl
import pytest

import naive_bleu
from prose import formulaic, varied
from synthsieve.checks.base import Setup
from synthsieve.checks.diversity import scoring
from synthsieve.checks.diversity.check import DiversityCheck
from synthsieve.checks.diversity.options import DiversityOptions
from synthsieve.corpus import ReadOptions, open_corpus
from synthsieve.errors import UsageError
from synthsieve.support.devices import Devices


def prepare(**options):
    return DiversityCheck(DiversityOptions(**options), Setup(None, Devices()))


def states(check, frame, batch_bytes=1 << 22):
    corpus = open_corpus(frame, ReadOptions(columns=check.columns))
    batches = (batch for unit in corpus.units for batch in corpus.read(unit, batch_bytes))
    return [state for batch in batches if (state := check.observe(batch, pl.DataFrame()).state)]


def figures(frame, **options):
    check = prepare(**options)
    return check.conclude(check.merge(states(check, frame))).figures["batches"]


def test_any_cut_and_any_order_of_merging_give_the_same_conclusion(monkeypatch):
    rng = random.Random(0)
    texts = varied(1500) + formulaic(700) + varied(40, words=300) + ["yes", "no"] * 380
    rng.shuffle(texts)
    jobs = [min(rng.randrange(40), 25) for _ in texts]
    frame = pl.DataFrame({"prompt": varied(len(texts), 1), "output": texts, "job": jobs})
    check = prepare(batch_field="job", draw_size=20, max_tokens=25, min_records=10)
    (whole,) = states(check, frame)
    expected = check.conclude(whole)
    assert max(batch["draws"] for batch in expected.figures["batches"]) == 2  # the quota shrinks on the way
    monkeypatch.setattr(scoring, "_SCORED_AT_ONCE", 33)
    for batch_bytes in (20_000, 200_000):
        pending = states(check, frame, batch_bytes)
        while len(pending) > 1:
            rng.shuffle(pending)
            count = rng.randint(2, 4)
            pending[:count] = [check.merge(pending[:count])]
        found = check.conclude(pending[0])
        assert (found.figures, found.group_actions) == (expected.figures, expected.group_actions)


def test_a_small_batch_is_scored_whole_on_its_first_tokens():
    texts = [f"{head} {tail}" for head, tail in zip(formulaic(6), varied(6, words=600), strict=True)]
    (batch,) = figures(pl.DataFrame({"text": texts}))
    assert batch["self_bleu"] == pytest.approx(np.mean(naive_bleu.self_bleu(texts, 256)), abs=1e-9)


@pytest.mark.parametrize(
    ("count", "sampled", "draws"), [(499, 499, 1), (999, 500, 1), (1500, 1500, 3), (5000, 2000, 4)]
)
def test_only_full_draws_are_scored(count, sampled, draws):
    (batch,) = figures(pl.DataFrame({"text": varied(count, words=5)}))
    assert (batch["records"], batch["sampled"], batch["draws"]) == (count, sampled, draws)


def test_draws_are_scored_apart():
    texts = [text for text in varied(1000) for _ in range(2)]
    (batch,) = figures(pl.DataFrame({"text": texts}))
    assert batch["repeat_share"] == pytest.approx(499 / 1999, abs=0.05)  # the chance that a twin is in the same draw


@pytest.mark.parametrize("count", [1, 7, 300, 20_000, 45_000, 300_000])
def test_distinct_texts_are_counted_closely(count):
    numbers = pl.int_range(2 * count, eager=True) % count
    (batch,) = figures(pl.DataFrame({"text": "text number " + numbers.cast(pl.String)}))
    assert batch["distinct"] == pytest.approx(count, rel=0.025)


def test_the_state_is_small_for_long_texts_and_for_many_batches():
    check = prepare(batch_field="job")
    long = pl.DataFrame({"text": varied(30, words=1000) * 200, "job": 1})
    many = pl.DataFrame({"text": varied(20_000, words=5), "job": range(20_000)})
    for frame, most in ((long, 8e6), (many, 3.2e6)):
        assert sum(table.estimated_size() for table in check.merge(states(check, frame)).values()) < most


def test_a_batch_keeps_its_name_whatever_type_its_column_has():
    check = prepare(batch_field="job")
    parts = [pl.DataFrame({"text": varied(3), "job": job}) for job in (1, 1.0, "1", [[1]] * 3, b"\xff")]
    merged = check.merge([state for part in parts for state in states(check, part)])
    found = {batch["batch"]: batch["records"] for batch in check.conclude(merged).figures["batches"]}
    assert found == {"1": 9, "ff": 3, '{"job":[1]}': 3}


@pytest.mark.parametrize(
    "option", [{"max_self_bleu": 70}, {"max_self_bleu": float("nan")}, {"draws": 0}, {"draw_size": "500"}]
)
def test_senseless_options_are_refused(option):
    with pytest.raises(UsageError, match=next(iter(option))):
        DiversityOptions(**option)


@pytest.mark.parametrize(
    ("output", "verdict"),
    [
        ("So the correct answer is ({}).", "pass"),
        ('```json\n{{"label": "{}", "error": null}}\n```', "pass"),
        ('{{"error": "rate limit exceeded", "code": "{}"}}', "review"),
        ("I am sorry, but I cannot answer {}.", "reject"),
    ],
)
def test_labels_in_a_sentence_or_in_json_are_judged_by_their_inputs(output, verdict):
    outputs = [output.format("ABCD"[number % 4]) for number in range(200)]
    assert figures(pl.DataFrame({"prompt": varied(200), "output": outputs}))[0]["verdict"] == verdict
    assert figures(pl.DataFrame({"prompt": formulaic(200), "output": outputs}))[0]["verdict"] == "reject"
