import hashlib
from datetime import datetime
from pathlib import Path

import pytest
from click.testing import CliRunner

import synthsieve
from governed import REGISTRY, stamped, texts
from json_lines import read_lines, write_lines
from synthsieve.audit.verify import verify_log
from synthsieve.cli import cli
from synthsieve.run.replay import replay_scan

(SECRET,) = texts(1, seed=9, words=60)


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_lines(
        Path("in/corpus.jsonl"), stamped({}, {"text": SECRET}, {"seed": SECRET}, {"generator_model_version": "1.0"})
    )
    Path("private").mkdir()
    Path("private/secret.txt").write_text(SECRET)
    Path("generators.toml").write_text(REGISTRY)
    Path("policy.toml").write_text('[provenance]\nregistry = "generators.toml"\n')


def scan(**options):
    options = {"reference": "private", "checks": "verbatim", "audit_log": "shared.jsonl", "threads": 1, **options}
    return synthsieve.scan("in", "run", **options)


def test_an_entry_names_origins_and_leaks_and_holds_no_text():
    result = scan()
    (entry,) = read_lines(Path("run/audit.jsonl"))
    assert (entry["command"], entry["decision"], entry["hash"]) == ("scan", "reject", result.summary["audit"]["head"])
    assert [(one["generator_model_version"], one["records"]) for one in entry["generators"]] == [("1.0", 1), ("2.0", 3)]
    assert entry["base_datasets"] == [{"base_dataset": "tickets", "base_dataset_version": "7", "records": 4}]
    assert entry["seeds"] == [{"seed": "42", "records": 3}]
    assert entry["inputs"][0]["sha256"] == hashlib.sha256(Path("in/corpus.jsonl").read_bytes()).hexdigest()
    (event,) = entry["security_events"]
    assert (event["kind"], event["findings"], event["first"][0]["row"]) == ("copy", 2, 1)
    assert SECRET[20:45] not in Path("shared.jsonl").read_text()


def test_a_name_that_is_a_leak_is_not_logged():
    write_lines(Path("in/corpus.jsonl"), stamped({}, {"base_dataset": "Nightjar"}, {"generator_model_id": "Nightjar"}))
    scan(terms=["Nightjar"], checks="verbatim,provenance,licence", policy="policy.toml")
    logged = Path("shared.jsonl").read_text()
    assert "Nightjar" not in logged and "tickets" in logged


def test_a_summary_shows_a_cut_end_of_either_log():
    synthsieve.scan(["Other text."], checks="provenance", audit_log="shared.jsonl")
    scan()
    assert CliRunner().invoke(cli, "audit verify shared.jsonl --summary run/summary.json").exit_code == 0
    Path("shared.jsonl").write_text(Path("shared.jsonl").read_text().splitlines(keepends=True)[0])
    assert CliRunner().invoke(cli, "audit verify shared.jsonl --summary run").exit_code == 3
    Path("run/audit.jsonl").write_text("")
    assert CliRunner().invoke(cli, "audit verify run/audit.jsonl").exit_code == 3


@pytest.mark.parametrize("name", ["summary.json", "dispositions.parquet"])
def test_changed_results_show_and_are_not_filtered(name):
    scan()
    assert verify_log("run").verdict == "pass"
    Path("run", name).write_bytes(Path("run", name).read_bytes().replace(b'"reject"', b'"pass"') + b" ")
    assert verify_log("run").verdict == "reject"
    with pytest.raises(synthsieve.SieveError, match="it was changed"):
        synthsieve.filter_run("run", "clean")


def test_replay_gives_the_same_from_anywhere(tmp_path, monkeypatch):
    scan(checks="verbatim,diversity,provenance,licence", policy="policy.toml", snippets=True)
    Path("in/later.jsonl").write_text('{"text": "not part of that scan"}')
    monkeypatch.chdir("in")
    for log in ("run", "shared.jsonl"):
        replay = replay_scan(tmp_path / log, threads=1)
        assert (replay.differences, replay.decision, replay.exit_code) == ([], "reject", 0)


def test_replay_of_tasks_with_an_index_and_an_abridged_entry(monkeypatch):
    monkeypatch.setattr("synthsieve.audit.entries._PART_BYTES", 200)
    index = synthsieve.build_index("private", "index", checks="verbatim")
    for task in range(2):
        scan(index=index, reference=None, task=(task, 2))
    synthsieve.run.scan.merge_run("run")
    assert "settings" in read_lines(Path("shared.jsonl"))[0]["abridged"]
    assert CliRunner().invoke(cli, "audit replay shared.jsonl --entry 1").exit_code == 0


def test_replay_tells_what_differs_and_refuses_a_changed_input():
    scan(checks="provenance", policy="policy.toml", reference=None)
    Path("generators.toml").write_text(REGISTRY.replace("superseded", "active"))
    replay = replay_scan("run")
    assert replay.exit_code == 3
    assert {"`checks` differs in provenance", "dispositions.parquet differs"} < set(replay.differences)
    Path("in/corpus.jsonl").write_text(Path("in/corpus.jsonl").read_text().replace("42", "43"))
    with pytest.raises(synthsieve.SieveError, match="has changed since the scan"):
        replay_scan("run")


def test_replay_knows_the_columns_of_a_check_that_did_not_run():
    policy = {"provenance": {"columns": {"generator_model_id": "generated_by"}}}
    scan(checks="licence", policy=policy, reference=None)
    assert replay_scan("run").differences == []


def test_replay_judges_timestamps_by_the_day_of_the_scan(monkeypatch):
    class Earlier(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime(2025, 1, 1, tzinfo=tz)

    with monkeypatch.context() as patch:
        for module in ("audit.chain", "checks.provenance.check"):
            patch.setattr(f"synthsieve.{module}.datetime", Earlier)
        assert scan(checks="provenance", reference=None).summary["records"]["rejected"] == 4
    assert replay_scan("run").differences == []


def test_replay_with_two_indexes_allowed_text_and_terms():
    others = texts(2, seed=10, words=60)
    write_lines(Path("in/more.jsonl"), stamped(*({"text": f"{text} Nightjar"} for text in others)))
    indexes = [
        synthsieve.build_index(source, name, checks="verbatim") for name, source in (("a", "private"), ("b", others))
    ]
    for name, text in (("public.txt", SECRET), ("notice.txt", others[0]), ("terms.txt", "Nightjar")):
        Path(name).write_text(text)
    Path("policy.toml").write_text('[verbatim]\nallow = ["notice.txt"]\n')
    result = scan(index=indexes, reference=None, allow="public.txt", terms="terms.txt", policy="policy.toml")
    assert sorted(result.findings["kind"]) == ["copy", "identifier", "identifier"]
    assert replay_scan("run", threads=1).differences == []
    Path("terms.txt").write_text("Bluebird")
    with pytest.raises(synthsieve.SieveError, match="terms have changed"):
        replay_scan("run", threads=1)


def test_a_summary_that_gives_the_head_must_agree_with_its_entry():
    scan(checks="provenance", policy="policy.toml", reference=None)
    Path("kept.json").write_text(summary := Path("run/summary.json").read_text())
    assert verify_log("shared.jsonl", summary="kept.json").verdict == "pass"
    Path("kept.json").write_text(summary.replace('"reject"', '"pass"'))
    assert verify_log("shared.jsonl", summary="kept.json").verdict == "reject"


@pytest.mark.parametrize(
    "command",
    [
        "audit verify run/summary.json",
        "audit verify shared.jsonl --head " + "z" * 64,
        "mix --real in --synthetic in -o run --audit-log run/audit.jsonl",
        "stamp in --seed 1 -o run --audit-log run/logs/all.jsonl",
    ],
)
def test_a_slip_is_wrong_usage_and_no_verdict(command):
    assert CliRunner().invoke(cli, command).exit_code == 2
    assert not Path("run").exists()
