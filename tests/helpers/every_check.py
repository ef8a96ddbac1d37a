"""Inputs on which every check has something to say.

A new check needs a section in POLICY, and records in `write_inputs` that give it a finding.
"""

import random

import polars as pl

import samples
import synthsieve
from synthsieve.planting import words

POLICY = """
[duplicates]
semantic = "off"
[poisoning]
label = "label"
[drift]
real = "holdout.parquet"
[membership]
train = "train.parquet"
holdout = "holdout.parquet"
[provenance]
[licence]
[fairness]
group = ["group"]
outcome = "label"
positive = "1"
"""


def write_inputs(folder):
    """Return the paths of a corpus, an index and a policy."""
    rng = random.Random(5)
    secrets, train, holdout = ([samples.prose(rng, 60) for _ in range(count)] for count in (40, 200, 200))
    synthsieve.build_index(secrets, folder / "index")
    for name, texts in (("train", train), ("holdout", holdout)):
        pl.DataFrame({"text": texts}).write_parquet(folder / f"{name}.parquet")
    repeated, form = samples.prose(rng, 40), samples.prose(rng, 30)
    planted = [
        lambda: rng.choice(secrets),
        lambda: words(rng.choice(secrets), 0.3, rng),
        lambda: f"{samples.prose(rng, 30)} Write to user{rng.randrange(999)}@corp-mail.cn.",
        lambda: repeated,
        lambda: rng.choice(train),
        lambda: samples.prose(rng, 30) + "\U000e0068\U000e0069",
    ]

    def record(row):
        collapsed = row % 20 == 19
        text = planted[row % 50]() if row % 50 < len(planted) else samples.prose(rng, 40)
        return {
            "id": row,
            "text": f"{form} n{row}" if collapsed else text,
            "group": "ab"[row % 2],
            "label": int(row % 10 < 3),
            "generator_model_id": "stuck" if collapsed else "model",
            "generator_model_version": "1",
            "generation_temperature": None if row % 400 == 7 else 0.9,
            "generation_prompt_hash": "ab" * 32,
            "generation_timestamp": "2024-05-01T12:00:00Z",
        }

    records = pl.DataFrame(map(record, range(2000)))
    (corpus := folder / "corpus").mkdir()
    records[:1000].write_parquet(corpus / "a.parquet", row_group_size=100)
    records[1000:].write_ndjson(corpus / "b.jsonl")
    (folder / "policy.toml").write_text(POLICY)
    return corpus, folder / "index", folder / "policy.toml"
