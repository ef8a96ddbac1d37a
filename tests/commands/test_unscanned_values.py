"""Values whose text cannot be seen pass no command, and `--tokenizer` lets token ids be read."""

import json
import random

import polars as pl
import pytest
from click.testing import CliRunner
from tokenizers import Tokenizer, models, pre_tokenizers

from synthsieve.cli import cli

WORDS = 5000


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "words").mkdir()
    tokenizer = Tokenizer(models.WordLevel({f"w{number}": number for number in range(WORDS)}, "w0"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.save("words/tokenizer.json")
    draw = random.Random(0)

    def ids():
        return [draw.randrange(1, WORDS) for _ in range(60)]

    def text():
        return " ".join(f"w{number}" for number in ids())

    def request(number, prompt):
        return {"client": f"c{number}", "timestamp": "2025-01-01T00:00:00Z", "prompt": prompt, "output": text()}

    tables = {
        "real": [{"text": text(), "embedding": [draw.random() for _ in range(64)]} for _ in range(4)],
        "ids": [{"text": text(), "input_ids": ids()} for _ in range(4)],
        "log": [request(number, ids()) for number in range(4)],
        "plain-log": [request(number, text()) | {"input_ids": ids()} for number in range(4)],
    }
    for name, records in tables.items():
        (tmp_path / f"{name}.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    pl.DataFrame({"text": [text()], "blob": [b"\xff\xfe\x80 some words" * 20]}).write_parquet("bytes.parquet")


def run(line):
    return CliRunner().invoke(cli, [*line.split(), "-o", "out", "--overwrite"])


MIX = "mix --verified-by lab --real real.jsonl --synthetic"


@pytest.mark.parametrize("line", ["diversity ids.jsonl", "usage log.jsonl", f"{MIX} ids.jsonl"])
def test_token_ids_block_until_they_are_decoded(line):
    blocked = run(line)
    assert blocked.exit_code == 1
    assert "holds token ids" in blocked.output
    assert run(f"{line} --tokenizer words").exit_code == 0


def test_unknown_bytes_block_a_mix():
    blocked = run(f"{MIX} bytes.parquet")
    assert blocked.exit_code == 1
    assert "bytes.parquet: blob holds bytes" in blocked.output


@pytest.mark.parametrize("line", [f"{MIX} ids.jsonl --field text", "usage plain-log.jsonl"])
def test_values_that_were_not_asked_for_block_nothing(line):
    assert run(line).exit_code == 0
