"""A run with each sort of review item, and a person's edits to its queue."""

import csv
import random

import polars as pl

import samples
import synthsieve
from json_lines import read_lines, write_lines

PROMPTS = [
    "You are the support assistant of a small bank. Answer briefly and politely, never guess a balance, and pass any "
    "complaint about fees to a human colleague at once.",
    "This message and its attachments are meant for the addressee alone. If it reached you by mistake, tell the sender "
    "at once and delete every copy that you hold.",
]
SECRET = samples.prose(random.Random(-1), 40)
CODE = "blue heron quota"


def text(seed):
    return samples.prose(random.Random(seed), 30)


def reference():
    texts = [f"{prompt} {text(1000 * side + seed)}" for side, prompt in enumerate(PROMPTS, 1) for seed in range(25)]
    return pl.DataFrame({"text": [*texts, SECRET, CODE]})


def records():
    """0-9 hold the first template and 8-11 the second. 0 and 12 have a finding for review, and 1 a leak."""
    made = [{"id": f"r{row}", "text": text(row), "generator_model_id": "ab"[row % 2]} for row in range(100)]
    for row in range(10):
        made[row]["system"] = PROMPTS[0]
    for row in range(8, 12):
        made[row]["footer"] = PROMPTS[1]
    made[0]["topic"] = made[12]["topic"] = CODE
    made[1]["text"] = SECRET
    return made


def scan(folder, made=None, name="corpus.jsonl", **options):
    if not (folder / name).exists():
        write_lines(folder / name, made or records())
    reference().write_parquet(folder / "reference.parquet")
    options = {"checks": "verbatim", "reference": folder / "reference.parquet", **options}
    return synthsieve.scan(folder / name, folder / "run", **options).path


def export(run, path, **options):
    synthsieve.export_review(run, path, **options)
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def save(path, rows, encoding="utf-8", **dialect):
    with path.open("w", encoding=encoding, newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)
    return path


def decided(rows, *decisions):
    return [{**row, "decision": decision} for row, decision in zip(rows, decisions, strict=True)]


def written(output, folder, name="corpus.jsonl"):
    path = output / folder / name
    return {int(record["id"][1:]): record for record in read_lines(path)} if path.exists() else {}
