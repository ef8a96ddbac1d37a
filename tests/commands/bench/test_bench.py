import copy
import json
import os

import polars as pl
import pytest
from click.testing import CliRunner

from synthsieve import SieveError, UsageError
from synthsieve.cli import cli
from synthsieve.commands.bench import meter, trial
from synthsieve.commands.bench.job import run_bench
from synthsieve.commands.bench.made_up import made_up, write_shards
from synthsieve.commands.bench.reading import read_all
from synthsieve.commands.bench.results import compare_figures, load_figures
from synthsieve.commands.bench.terminal import describe_bench
from synthsieve.commands.demo import REFERENCE, sample_records
from synthsieve_kernels.texts import unpack

QUICK = {"threads": 1, "repeats": 1, "device": "cpu"}


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    folder = tmp_path_factory.mktemp("secret-place")
    pl.DataFrame(sample_records()).rename({"text": "secret_field"}).write_ndjson(folder / "corpus.jsonl")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SYNTHSIEVE_AUDIT_LOG", str(folder / "audit.jsonl"))
        patch.setattr(trial, "_PLANTS", 100)
        options = {"reference": [*REFERENCE.values()], "checks": "verbatim,pii", "fields": "secret_field", **QUICK}
        return run_bench(folder / "corpus.jsonl", folder / "old.json", **options), folder


def test_every_stage_has_figures_that_agree(measured):
    result, folder = measured
    runs, size = result.runs, sum(len(record["text"]) for record in sample_records())
    assert runs["stage"].to_list() == ["index", "all", "read", "verbatim", "pii"]
    assert result.figures["data"]["text_bytes"] == size
    assert (runs["mb_per_second"] * runs["seconds"])[1:].to_list() == pytest.approx([size / 1e6] * 4)
    assert runs["peak_mb"].is_between(20, 5000).all() and (runs["cpu_seconds"] > 0).all()
    assert runs["recall"].is_null().to_list() == [True, False, True, False, True] and runs["recall"].min() > 0.9
    assert load_figures(folder / "old.json") == result.figures and result.exit_code == 0


def test_the_speed_comes_first_and_the_time_is_accounted_for(measured):
    figures = copy.deepcopy(measured[0].figures)
    whole = figures["runs"][1]
    assert {"read", "verbatim", "pii"} <= whole["within"]["stages"].keys() and whole["gpu_busy"] == {}
    within = {"total": 5, "prepare": 0.5, "observe": 4, "merge": 0.5, "gpus": {"cuda:0": 3}}
    whole |= {"seconds": 6, "threads": 2, "device": "cuda", "gpu_busy": trial._busy_shares(within)}
    whole["within"] = within | {"stages": {"read": 2, "pii": 4}}
    first, *_, clock, threads, gpus = describe_bench(figures).splitlines()
    assert first.startswith("Speed:") and "start and end 1.00 s, prepare 0.50 s, observe 4.00 s" in clock
    assert threads.endswith("pii 50%, read 25%, idle 25%") and gpus.endswith("cuda:0 busy 75%")


def test_nothing_of_the_users_is_shown_or_left(measured):
    result, folder = measured
    shown = json.dumps(result.figures) + describe_bench(result.figures)
    assert not [word for word in ("secret", "Sourdough", "warehouse") if word in shown]
    assert sorted(path.name for path in folder.iterdir()) == ["corpus.jsonl", "old.json"]


@pytest.mark.parametrize(
    ("figure", "factor", "regressed"),
    [
        ("mb_per_second", 0.9, False),
        ("mb_per_second", 0.8, True),
        ("mb_per_cpu_second", 0.8, True),
        ("mb_per_cpu_second", 2, False),
        ("peak_mb", 1.2, True),
        ("peak_mb", 0.5, False),
        ("recall", 0.99, True),
        ("recall", None, True),
    ],
)
def test_only_a_loss_beyond_the_tolerance_is_a_regression(measured, figure, factor, regressed):
    old = measured[0].figures
    new = copy.deepcopy(old)
    new["runs"][1][figure] = factor and factor * old["runs"][1][figure]
    new["comparison"] = comparison = compare_figures(old, new, 0.15)
    worse = [(change["stage"], change["figure"]) for change in comparison["changes"] if change["regression"]]
    assert worse == [("all", figure)] * regressed and comparison["verdict"] == ("review" if regressed else "pass")
    assert describe_bench(new).count("!") == 1 + regressed


def test_results_with_no_run_in_common_do_not_pass(measured):
    old = measured[0].figures
    new = old | {"runs": [run | {"threads": 9} for run in old["runs"]]}
    new["comparison"] = compare_figures(old, new, 0.15)
    assert new["comparison"]["verdict"] == "review" and "Nothing was compared" in describe_bench(new)


def test_the_command_shows_a_regression_and_what_differs(measured, tmp_path):
    old = copy.deepcopy(measured[0].figures)
    old["hardware"]["cpu"], old["runs"][-1]["mb_per_second"] = "another", 1e9
    (tmp_path / "old.json").write_text(json.dumps(old))
    arguments = ["bench", "--checks=pii", "--megabytes=0.1", "--threads=1", "--repeats=1", "--device=cpu"]
    done = CliRunner().invoke(cli, [*arguments, "--compare", str(tmp_path / "old.json")])
    assert done.exit_code == 4 and "-100%!" in done.output and "(made up)" in done.output
    assert "Not the same hardware (cpu)" in done.output and "Not the same data (own_corpus" in done.output


@pytest.mark.parametrize(
    "spoil",
    [
        lambda text: text[:100],
        lambda text: "[]",
        lambda text: text.replace('"format_version": 1', '"format_version": 2'),
        lambda text: text.replace('"peak_mb"', '"other"'),
        lambda text: text.replace('"recall": null', '"recall": NaN'),
    ],
)
def test_a_damaged_result_is_refused_and_never_replaced(measured, tmp_path, spoil):
    (path := tmp_path / "old.json").write_text(text := spoil((measured[1] / "old.json").read_text()))
    for options in ({"compare": path}, {"output": path, "overwrite": True}):
        with pytest.raises(SieveError, match=r"old\.json"):
            run_bench(**options)
    assert path.read_text() == text


def test_bad_requests_are_refused_before_any_work(measured, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for options in (
        {"megabytes": 0},
        {"megabytes": float("nan")},
        {"repeats": 0},
        {"threads": [0]},
        {"device": "tpu"},
        {"checks": "speling"},
        {"corpus": "-"},
        {"corpus": tmp_path / "pipe"},
        {"reference": "a", "index": "b"},
    ):
        with pytest.raises(UsageError):
            run_bench(**options)
    with pytest.raises(SieveError, match="--overwrite"):
        run_bench(output=measured[1] / "old.json")


def test_a_corpus_that_is_not_read_whole_gives_no_figures(tmp_path):
    (tmp_path / "cut.jsonl").write_text('{"text": "whole"}\n{"text": "cut sho')
    with pytest.raises(SieveError, match=r"cut\.jsonl line 2"):
        run_bench(tmp_path / "cut.jsonl", tmp_path / "out.json", checks="pii", **QUICK)
    assert not (tmp_path / "out.json").exists()


def test_a_process_is_not_charged_for_its_parents_memory():
    ballast = b"x" * 300_000_000
    assert meter.command("--help").peak_mb < len(ballast) / 3e6


def test_made_up_text_is_seeded_and_of_the_size_asked(tmp_path):
    assert unpack(made_up(10_000, 1)) == unpack(made_up(10_000, 1)) != unpack(made_up(10_000, 2))
    assert write_shards(tmp_path, [], 200_000) == read_all(tmp_path) == pytest.approx(200_000, rel=0.05)
