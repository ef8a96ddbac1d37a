import gzip
import hashlib
import json
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

import synthsieve
from governed import STAMP, texts
from json_lines import read_lines, write_lines
from synthsieve import SieveError, UsageError
from synthsieve.audit.verify import verify_log
from synthsieve.cli import cli
from synthsieve.commands.stamping.job import stamp_corpus
from synthsieve.provenance.example import SyntheticExample

FRAME = pl.DataFrame({"text": texts(3), "model": ["a", None, "b"]})


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def test_every_format_then_passes(tmp_path, out):
    (folder := tmp_path / "in").mkdir()
    FRAME.write_parquet(folder / "a.parquet")
    FRAME.write_csv(folder / "b.csv", separator=";")
    FRAME.write_json(folder / "c.json")
    FRAME.write_ipc_stream(folder / "d.arrow")
    (folder / "e.jsonl.gz").write_bytes(gzip.compress(FRAME.write_ndjson().encode()))
    result = stamp_corpus(folder, out, **STAMP, columns={"generator_model_id": "model"})
    assert (result.records, result.kept, result.lacking) == (15, {}, {})
    scanned = synthsieve.scan(out, checks="provenance")
    assert (scanned.verdict, scanned.summary["records"]["accepted"]) == ("pass", 15)
    for frame in (
        pl.read_parquet(out / "a.parquet"),
        pl.read_json(out / "c.json"),
        pl.read_ipc_stream(out / "d.arrow"),
    ):
        assert frame.select(FRAME.columns).equals(FRAME)
        assert frame["generator_model_id"].to_list() == ["a", "acme/writer", "b"]


def test_json_keeps_its_bytes_and_its_own_values(tmp_path, out):
    lines = [
        '{"t":"\\u00e9}", "n": 1.50 }\r',
        "{}",
        '{"Seed" : null, "x": {"seed": 1e5}}',
        '{"seed": 7}',
        '{"t": "\\"seed\\""}',
    ]
    (path := tmp_path / "a.jsonl").write_text("\n".join(lines), newline="")
    assert stamp_corpus(path, out, seed=5).kept == {"seed": 1}
    assert (out / "a.jsonl").read_bytes().decode().split("\n") == [
        '{"t":"\\u00e9}", "n": 1.50, "seed":5 }\r',
        '{"seed":5}',
        '{"Seed" : 5, "x": {"seed": 1e5}}',
        '{"seed": 7}',
        '{"t": "\\"seed\\"", "seed":5}',
    ]
    stamp_corpus(path, out, seed=5, replace=True, overwrite=True)
    assert read_lines(out / "a.jsonl")[3] == {"seed": 5}


def test_an_existing_column_keeps_its_type_if_it_can(tmp_path, out):
    columns = {
        "seed": pa.array([1, None], pa.int32()),
        "generator_model_version": [1.5, None],
        "generation_temperature": pa.array([1, None], pa.int8()),
        "generation_timestamp": pa.array([0, None], pa.timestamp("ms", "UTC")),
        "generated_by": pa.array(["them", None]).dictionary_encode(),
        "base_dataset": pa.nulls(2),
    }
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    stamp_corpus(tmp_path / "a.parquet", out, **{**STAMP, "generator_model_version": "1.10"})
    table = pq.read_table(out / "a.parquet", columns=list(columns))
    assert table["seed"].type == pa.int32()
    assert [tuple(row.values()) for row in table.to_pylist()] == [
        (1, "1.5", "1", datetime(1970, 1, 1, tzinfo=UTC), "them", "tickets"),
        (42, "1.10", "0.8", datetime(2025, 3, 4, 10, 15, tzinfo=UTC), "data team", "tickets"),
    ]


def test_the_command_hashes_the_template_and_reads_values_as_written(tmp_path, out, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_lines(tmp_path / "a.jsonl", [{"text": "x"}])
    (tmp_path / "prompt.txt").write_text("Write about {topic}.")
    line = "stamp a.jsonl -o out --model-id m --temperature 0,7 --prompt-template prompt.txt --timestamp '4 March 2025'"
    result = CliRunner().invoke(cli, f"{line} --audit-log log")
    assert "Lacking: a valid generator_model_version in 1 record; see --model-version" in result.output
    assert read_lines(out / "a.jsonl")[0] == {
        "text": "x",
        "generator_model_id": "m",
        "generation_temperature": 0.7,
        "generation_prompt_hash": hashlib.sha256(b"Write about {topic}.").hexdigest(),
        "generation_timestamp": "2025-03-04T00:00:00+00:00",
    }
    assert "topic" not in (out / "_SUCCESS").read_text() + (tmp_path / "log").read_text()
    assert verify_log("log", summary=out).verdict == "pass"


def test_frames_and_texts(out):
    stamp_corpus(["One.", "Two."], out, real=True, verified_by="records office")
    assert pl.read_parquet(out / "data.parquet").row(1) == ("Two.", "real", "records office")


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("{}", {"generation_timestamp": "03/04/2025"}, "day-first"),
        ("{}", {"generation_temperature": -1}, "from 0 to 10"),
        ("{}", {"generator_modle_id": "m"}, "did you mean"),
        ("{}", {"real": True}, "needs --verified-by"),
        ("{}", {}, "nothing to stamp"),
        ("{}", {"columns": {"seed": "sede"}}, "no record has the column sede"),
        ("{}\n{broken", {"seed": 1}, "line 2: not valid JSON"),
        ('{}\n"text"', {"seed": 1}, "line 2: the record is not an object"),
        ("\n", {"seed": 1}, "no records"),
    ],
)
def test_refusals_leave_nothing(tmp_path, out, content, options, message):
    (tmp_path / "a.jsonl").write_text(content)
    with pytest.raises(SieveError, match=message):
        stamp_corpus(tmp_path / "a.jsonl", out, **options)
    assert not out.exists()


def test_an_example_is_valid_from_the_start(tmp_path):
    facts = {name: STAMP[name] for name in ("generated_by", "base_dataset", "base_dataset_version")}
    example = SyntheticExample("Text.", "m", "1", 0, prompt_template="Write.", seed=2**64 - 1, label=0, **facts)
    assert example.generation_prompt_hash == hashlib.sha256(b"Write.").hexdigest()
    assert json.loads(example.to_json()) == example.to_dict()
    assert SyntheticExample(**example.to_dict()) == example
    assert (
        synthsieve.scan(write_lines(tmp_path / "a.jsonl", [example.to_dict()]), checks="provenance").verdict == "pass"
    )
    for change in (
        {"generation_prompt_hash": None},
        {"generator_model_id": ""},
        {"generation_temperature": True},
        {"seed": 0.5},
    ):
        with pytest.raises(UsageError, match=next(iter(change))):
            SyntheticExample("Text.", **{**STAMP, **change})


def test_who_vouches_is_enough_to_stamp_real_data(tmp_path):
    assert not synthsieve.stamp_corpus(["A real report."], tmp_path / "real", verified_by="records office").lacking
    assert synthsieve.check_mix(tmp_path / "real", ["A made-up one."]).verdict == "pass"


def test_an_example_takes_a_numpy_label_and_needs_content():
    provenance = ("acme/writer", "2.0", 0.8, "abc123")
    assert json.loads(synthsieve.SyntheticExample("Text.", *provenance, label=np.int64(2)).to_json())["label"] == 2
    with pytest.raises(synthsieve.UsageError, match="content is missing"):
        synthsieve.SyntheticExample(None, *provenance)
