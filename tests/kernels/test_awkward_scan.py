"""Whole scans of text that strains the kernels' buffers. `.ci/run` repeats them with every index checked."""

import json
import random

import polars as pl
import pytest

import awkward
import synthsieve
import tiny_models
from synthsieve.planting import typos

RECORDS = 360


def write_lines(path, records):
    lines = (json.dumps(record, ensure_ascii=number % 2 == 0) + "\n" for number, record in enumerate(records))
    path.write_text("".join(lines))
    return str(path)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return tiny_models.embedder(tmp_path_factory.mktemp("model"))


@pytest.mark.parametrize(("seed", "work_limit"), [(0, 5000), (1, 8)])
def test_every_text_check_reads_awkward_text(seed, work_limit, model, tmp_path):
    rng = random.Random(seed)
    secrets, form = [awkward.passage(rng, rng.choice([50, 200])) for _ in range(40)], awkward.passage(rng, 60)
    forms = [f"{form[:150]} {awkward.passage(rng, 3)} {form[150:]}" for _ in range(30)]
    rows = [
        {"text": text, "email": f"ﬁİ{n}@한{n}.cn", "name": awkward.passage(rng, 2)} for n, text in enumerate(secrets)
    ]
    reference = write_lines(tmp_path / "reference.jsonl", [*rows, *({"text": text} for text in forms)])

    def turns(text):
        cut = rng.randrange(len(text))
        return {"messages": [{"role": "assistant", "content": part} for part in (text[:cut], text[cut:])]}

    makers = [
        lambda: {"text": rng.choice(secrets[1:])},
        lambda: {"text": awkward.passage(rng, 9) + typos(rng.choice(secrets), 0.05, rng) + awkward.passage(rng, 9)},
        lambda: {"text": awkward.escaped(rng.choice(secrets), rng.randint(1, 3))},
        lambda: {"text": " ".join(sorted(rng.choice(secrets).split()))},
        lambda: {"text": typos(rng.choice(forms), 0.02, rng)},
        lambda: {"text": "".join(rng.choices(awkward.PIECES, k=2)) * rng.choice([1, 64, 900])},
        lambda: {"text": awkward.passage(rng, 40), awkward.passage(rng, 8): awkward.passage(rng, 1)},
        lambda: turns(rng.choice(secrets)),
        lambda: rng.choice(rows),
    ]
    corpus = write_lines(tmp_path / "corpus.jsonl", (makers[row % len(makers)]() for row in range(RECORDS)))
    train, holdout, allowed = (
        write_lines(tmp_path / f"{name}.jsonl", ({"text": text} for text in texts))
        for name, texts in (
            ("train", [*secrets, *(awkward.passage(rng, 30) for _ in range(200))]),
            ("holdout", [awkward.passage(rng, 30) for _ in range(240)]),
            ("allowed", [secrets[0][:120]]),
        )
    )
    policy = {
        "verbatim": {"work_limit": work_limit, "allow": [allowed]},
        "duplicates": {"semantic": "off"},
        "poisoning": {},
        "drift": {"real": holdout},
        "membership": {"train": train, "holdout": holdout},
    }
    result = synthsieve.scan(corpus, tmp_path / "run", reference=reference, model=model, policy=policy, device="cpu")

    assert len(result.dispositions) == RECORDS
    assert {*result.summary["checks"]} == {*policy, "paraphrase", "pii", "diversity"}
    held = result.findings.filter(pl.col("check") == "verbatim")["row"]
    assert {*range(0, RECORDS, len(makers))} <= {*held}
