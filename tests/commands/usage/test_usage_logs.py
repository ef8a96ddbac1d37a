import hashlib
import json
from datetime import UTC, datetime

import polars as pl
import pytest

from api_logs import NOON, collector
from json_lines import write_lines
from synthsieve import SieveError
from synthsieve.commands.usage import score_usage
from synthsieve.commands.usage.options import UsageOptions
from synthsieve.commands.usage.requests import read_options
from synthsieve.commands.usage.turns import prompts_and_outputs
from synthsieve.corpus import open_corpus

TURNS = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "first"},
    {"role": "assistant", "content": "earlier"},
    {"role": "user", "content": [{"type": "text", "text": 'the "last"'}, {"type": "text", "text": "turn\né"}]},
    {"role": "tool", "content": "42"},
]
ANSWER = {
    "id": "c1",
    "model": "m",
    "choices": [{"message": {"role": "assistant", "content": "ok"}, "finish_reason": "stop"}],
}
LAST = 'the "last" turn\né'


@pytest.mark.parametrize("in_strings", [False, True])
@pytest.mark.parametrize(
    ("record", "expected"),
    [
        ({"prompt": "hi", "output": '{"label": "a"}'}, ("hi", '{"label": "a"}')),
        ({"messages": TURNS, "response": ANSWER}, (LAST, "ok")),
        ({"messages": {}, "proxy_server_request": {"model": "m", "messages": TURNS}, "response": {}}, (LAST, None)),
        ({"messages": [{"role": "user", "content": "redacted-by-litellm"}], "response": ANSWER}, (None, "ok")),
        ({"request_body": {"prompt": "hi"}, "response_body": {"choices": [{"text": "ok"}]}}, ("hi", "ok")),
        ({"request": {"model": "m"}, "response": {"error": {"message": "no", "text": "no"}}}, (None, None)),
        (
            {"messages": TURNS[:1], "response": {"role": "assistant", "content": [{"type": "text", "text": "ok"}]}},
            (None, "ok"),
        ),
        ({"input": "hi", "output": {"object": "list", "model": "m", "data": [{"embedding": [0.5]}]}}, ("hi", None)),
        (
            {"prompt": {"model": "m", "prompt": [1, 2], "user": "u"}, "output": {"object": "x", "created": 5}},
            (None, None),
        ),
        ({"request_body": json.dumps({"messages": TURNS})[:-9]}, (None, None)),
    ],
)
def test_the_prompt_is_the_last_user_turn(tmp_path, record, expected, in_strings):
    if in_strings:
        record = {name: value if isinstance(value, str) else json.dumps(value) for name, value in record.items()}
    options = UsageOptions()
    corpus = open_corpus(write_lines(tmp_path / "log.jsonl", [{"x": 1}, record]), read_options(options))
    batch = next(corpus.read(corpus.units[0], 1 << 20))
    found = prompts_and_outputs(batch, options.fields_for("prompt"), options.fields_for("output"))
    assert [column.to_list() for column in found] == [[None, text] for text in expected]


@pytest.mark.parametrize("in_strings", [False, True])
def test_a_prompt_that_is_json_is_compared_whole(tmp_path, in_strings):
    rows = collector(minutes=2).to_dicts()
    for row in rows:
        row["prompt"] = {"from": "a stranger", "question": "Is this spam?", "body": row["prompt"]}
        row["prompt"] = json.dumps(row["prompt"]) if in_strings else row["prompt"]
    assert score_usage(write_lines(tmp_path / "log.jsonl", rows)).sessions["score", "verdict"].rows() == [
        (0.79, "review")
    ]


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
@pytest.mark.parametrize("label", [pl.col("prompt") % 2, pl.col("prompt") > 9, pl.struct(spam=pl.col("prompt") % 2)])
def test_labels_may_be_numbers_or_truth_values(tmp_path, suffix, label):
    log = collector(minutes=2).with_columns(prompt=pl.int_range(pl.len())).with_columns(output=label)
    (log.write_ndjson if suffix == "jsonl" else log.write_parquet)(path := tmp_path / f"log.{suffix}")
    assert score_usage(path).sessions["score"].to_list() == [0.79]


def spend_log():
    for _, time, prompt, output in collector(minutes=2).iter_rows():
        start, end = (datetime.fromtimestamp(time + after, UTC).isoformat() for after in (0, 2))
        yield {
            **{"api_key": hashlib.sha256(b"sk-1234").hexdigest(), "user": "u", "end_user": prompt},
            **{"startTime": start, "endTime": end, "messages": {}},
            "proxy_server_request": {"messages": [*TURNS[:3], {"role": "user", "content": prompt}]},
            "response": {"choices": [{"message": {"role": "assistant", "content": output}}]},
        }


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "parquet"])
def test_a_litellm_spend_log(tmp_path, suffix):
    rows, path = list(spend_log()), tmp_path / f"spend.{suffix}"
    if suffix == "jsonl":
        write_lines(path, rows)
    elif suffix == "csv":
        flat = [{name: json.dumps(v) if isinstance(v, dict) else v for name, v in row.items()} for row in rows]
        pl.DataFrame(flat).write_csv(path)
    else:
        pl.DataFrame([{**row, "messages": None} for row in rows]).write_parquet(path)
    result = score_usage(path)
    assert result.sessions.select("requests", "score", "latency_cv", "verdict").rows() == [(300, 0.79, 0, "review")]
    assert result.sessions["client"][0].startswith("sha256:")
    assert score_usage(path, policy={"usage": {"authorised": ["sk-1234"]}}).verdict == "pass"


def test_a_column_mapping():
    names = {"client": "who", "timestamp": "at", "prompt": "q", "output": "a"}
    log = collector().rename(names).select(pl.struct("who", "q").alias("call"), "at", "a")
    names |= {"client": "call.who", "prompt": "call.q"}
    assert score_usage(log, columns=names).sessions.equals(score_usage(collector()).sessions)
    with pytest.raises(SieveError, match="--column client=FIELD"):
        score_usage(log)
    with pytest.raises(SieveError, match="no record has a prompt under qq"):
        score_usage(log, columns=names | {"prompt": "qq"})


def test_files_in_any_order_with_times_as_people_write_them(tmp_path):
    log = collector().with_columns(pl.col("timestamp").floor().cast(pl.Int64))
    time = pl.from_epoch("timestamp").dt.replace_time_zone("UTC")
    shuffled = log.sample(fraction=1, shuffle=True, seed=1)
    berlin = time.dt.convert_time_zone("Europe/Berlin").dt.to_string("%d %b %Y %H:%M:%S %z")
    shuffled[:600].with_columns(timestamp=berlin).write_csv(tmp_path / "a.csv", separator=";")
    shuffled[600:1200].with_columns(pl.col("timestamp") * 1000).write_ndjson(tmp_path / "b.jsonl")
    shuffled[1200:].with_columns(timestamp=time).write_parquet(tmp_path / "c.parquet")
    assert score_usage(tmp_path).sessions.equals(score_usage(log).sessions)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"client": "a", "timest', "line 2: not valid JSON"),
        ('{"client": "a", "timestamp": "03/04/2025 10:00"}', "row 1: the timestamp could be day-first"),
        ('{"client": "a"}', "row 1: the timestamp is missing"),
        (f'{{"timestamp": {NOON}}}', "row 1: the client is missing"),
    ],
)
def test_an_unreadable_line_never_passes(tmp_path, line, message):
    good = json.dumps({"client": "a", "timestamp": "2025-06-16 12:00", "prompt": "p", "output": "o"})
    (path := tmp_path / "log.jsonl").write_text(f"{good}\n{line}\n{good}\n")
    result = score_usage(path)
    assert result.exit_code == 1 and message in result.summary["problems"][0]
    assert result.summary["records"] == {"read": 3, "scored": 2, "unreadable": 1}
    assert score_usage(path, max_unreadable=1).exit_code == 0


@pytest.mark.parametrize(
    ("content", "message"),
    [("\n", "holds no requests"), ("{oops\n", "not valid JSON"), ('{"client": "a", "time": 5}', "is a number")],
)
def test_a_log_of_no_requests_is_an_error(tmp_path, content, message):
    (path := tmp_path / "log.jsonl").write_text(content)
    with pytest.raises(SieveError, match=message):
        score_usage(path, tmp_path / "out")
    assert not (tmp_path / "out").exists()
