import hashlib
import json

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from api_logs import NOON, by_client, collector, essays, traffic
from synthsieve import self_bleu
from synthsieve.cli import cli
from synthsieve.commands.usage import job, ordering, score_usage

KEY = "sk-live-Zk81hQp0aa"


def test_simulated_clients():
    log = pl.concat(
        [
            traffic("chat", 1, 480),
            traffic("retry", 600, 15, repeats=10**6, outputs=["Sorry, try again."]),
            collector(),
            traffic("prose", 60, 1440),
            traffic("five", 60, 1440, repeats=5),
            collector("app"),
        ]
    )
    result = score_usage(log.sample(fraction=1, shuffle=True, seed=0), policy={"usage": {"authorised": ["app"]}})
    rows = by_client(result.sessions)
    assert {name for name, row in rows.items() if row["verdict"] == "review"} == {"collector", "prose", "five"}
    assert result.exit_code == 4 and result.blocklist == []
    assert rows["collector"]["score"] == rows["app"]["score"] == 1
    assert rows["retry"]["score"] == pytest.approx(0.6, abs=1e-3)
    assert [rows[name]["distinct_prompts_per_day"] for name in ("prose", "five")] == [86_400, 17_280]
    assert rows["prose"]["score"] < 0.7 and rows["prose"]["outputs_scored"] == 500
    assert rows["prose"]["gap_cv"] == 0


def test_the_score_is_the_formula():
    log = traffic("a", 30, 10, repeats=3).with_columns(latency=pl.int_range(pl.len()) % 2 + 1)
    row = score_usage(log).sessions.row(0, named=True)
    terms = [0.4 / 3, 0.3 * self_bleu(log["output"]).mean(), 0.3 * 0.3]
    assert [row[name] for name in ("unique_term", "repetition_term", "rate_term")] == pytest.approx(terms)
    assert row["score_low"] < row["score"] == pytest.approx(sum(terms)) and row["score"] < row["score_high"]
    assert row["latency_cv"] == pytest.approx(1 / 3, abs=1e-5)


@pytest.mark.parametrize(("requests", "verdict"), [(99, "pass"), (100, "review")])
def test_a_high_score_needs_a_hundred_requests(requests, verdict):
    assert score_usage(collector()[:requests]).verdict == verdict


@pytest.mark.parametrize(("prompts", "verdict"), [(9_999, "pass"), (10_000, "review")])
def test_ten_thousand_prompts_in_any_24_hours(prompts, verdict):
    assert score_usage(traffic("a", 10, 1000)[:prompts]).verdict == verdict


TIMES = st.one_of(st.integers(0, 1300), st.integers(0, 6).map(lambda n: n * 43_200), st.sampled_from([600, 86_399]))


@settings(max_examples=15)
@given(st.lists(st.tuples(st.sampled_from("abc"), TIMES, st.sampled_from("pqrstuv")), min_size=1, max_size=40))
def test_counts_equal_naive_ones_through_the_disk(tmp_path_factory, rows):
    log = pl.DataFrame(rows, ["client", "timestamp", "prompt"], orient="row")
    log = log.with_columns(pl.col("timestamp") + NOON, output=essays(len(rows)))
    in_memory = score_usage(log).sessions
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ordering, "RUN_BYTES", 1200)
        patch.setattr(ordering, "_PIECES", 4)
        patch.setattr(job, "in_order", lambda frames: ordering.in_order(pl.concat(frames).iter_slices(3)))
        assert score_usage(log.reverse()).sessions.equals(in_memory)
    for name, row in by_client(in_memory).items():
        own = sorted((time, prompt) for client, time, prompt in rows if client == name)
        busiest = max(sum(start <= time < start + 600 for time, _ in own) for start, _ in own)
        daily = max(len({prompt for time, prompt in own if start <= time < start + 86_400}) for start, _ in own)
        assert (row["requests_per_minute"], row["distinct_prompts_per_day"]) == (busiest / 10, daily)
        assert (row["requests"], row["distinct_prompts"]) == (len(own), len({prompt for _, prompt in own}))
        gaps = np.diff([time for time, _ in own])
        assert row["gap_cv"] == (
            pytest.approx(gaps.std() / gaps.mean(), abs=1e-5) if gaps[1:].size and gaps.any() else None
        )


def test_past_the_exact_limit_counts_are_close(monkeypatch):
    monkeypatch.setattr(job, "_EXACT_ROWS", 4096)
    monkeypatch.setattr(ordering, "RUN_BYTES", 1 << 19)
    row = score_usage(traffic("a", 3000, 20, repeats=2, outputs=["yes"])).sessions.row(0, named=True)
    assert row["estimated"] and row["requests_per_minute"] == pytest.approx(3000, rel=0.005)
    assert row["distinct_prompts"] == pytest.approx(30_000, rel=0.06) == row["distinct_prompts_per_day"]


@pytest.mark.parametrize("missing", [["prompt", "output"], ["prompt"], ["output"]])
def test_a_log_without_text_gets_rates_and_no_pass(missing):
    log = traffic("a", 2, 20).drop(missing)
    result = score_usage(log)
    assert result.sessions.select("score", "requests_per_minute", "verdict").rows() == [(None, 2, "review")]
    assert result.exit_code == score_usage(log, policy={"usage": {"authorised": "a"}}).exit_code == 4


def test_missing_text_cannot_hide_a_client():
    step = pl.int_range(pl.len())
    hidden = collector("hidden").with_columns(prompt=pl.when(step < 50).then(pl.lit("hello")))
    failing = traffic("failing", 600, 10, repeats=10**6).with_columns(output=pl.lit(None, pl.String))
    rows = by_client(score_usage(pl.concat([hidden, failing, traffic("once", 1, 1)])).sessions)
    assert {name: row["verdict"] for name, row in rows.items()} == {
        "hidden": "review",
        "failing": "pass",
        "once": "pass",
    }


@pytest.mark.parametrize(
    "how", [{"block": "bad"}, {"policy": {"usage": {"blocked": ["bad"]}}}, {"policy": {"usage": {"block_score": 0.95}}}]
)
def test_blocking_needs_a_threshold_or_a_decision(how):
    result = score_usage(pl.concat([collector("bad"), traffic("chat", 1, 200)]), **how)
    assert (result.exit_code, result.blocklist) == (3, ["bad"])


@pytest.mark.parametrize(("field", "key"), [("client", KEY), ("api_key", "hunter2-hunter2"), ("user", f"Bearer {KEY}")])
def test_the_command_writes_keys_only_as_digests(tmp_path, field, key):
    pl.concat([collector(key), collector("sk-friendly-app-1")]).rename({"client": field}).write_ndjson(
        tmp_path / "a.jsonl"
    )
    (tmp_path / "policy.toml").write_text('[usage]\nauthorised = ["sk-friendly-app-1"]\nblocked = ["gone-secret"]')
    arguments = ["usage", str(tmp_path / "a.jsonl"), "-o", str(out := tmp_path / "out"), "--block", key]
    result = CliRunner().invoke(cli, [*arguments, "--policy", str(tmp_path / "policy.toml")])
    key = key.removeprefix("Bearer ")
    name = "sha256:" + hashlib.sha256(key.encode()).hexdigest()
    assert result.exit_code == 3 and name in json.loads((out / "blocklist.json").read_text())["clients"]
    sessions = pl.read_parquet(out / "sessions.parquet")
    assert sorted(sessions["verdict"]) == ["pass", "reject"]
    assert json.loads((out / "audit.jsonl").read_text())["decision"] == "reject"
    written = result.output + sessions.write_csv() + "".join(path.read_text() for path in out.glob("*.json*"))
    assert not [secret for secret in (key, "friendly", "gone-secret", "Tell me", "neutral") if secret in written]
