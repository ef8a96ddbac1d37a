from pathlib import Path

import pytest
from huggingface_hub import DatasetCard

import synthsieve
from governed import REGISTRY, stamped, texts
from json_lines import read_lines, write_lines
from synthsieve.audit.verify import verify_log

(SECRET,) = texts(1, seed=9, words=60)
OLD = {"generator_model_version": "1.0"}
ODD = {"generator_model_id": "../<b>|[x](y)", "generator_model_version": "/.."}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    later = {"generation_timestamp": "2025-06-01"}
    write_lines(Path("in/a.jsonl"), stamped({}, OLD, {**OLD, "text": SECRET}, {"seed": None}, later))
    write_lines(Path("in/b.jsonl"), stamped(ODD, {"generator_model_id": None}))
    Path("generators.toml").write_text(REGISTRY)


def scan(**options):
    return synthsieve.scan("in", "run", reference=[SECRET], threads=1, **options)


def counts(folder="clean"):
    return {path.relative_to(folder).as_posix(): len(read_lines(path)) for path in Path(folder).glob("*/**/*.jsonl")}


def test_partitions_stay_inside_accepted():
    scan(checks="verbatim")
    assert synthsieve.filter_run("run", "clean", partition=True) == (6, 0, 1)
    assert counts() == {
        "accepted/acme%2Fwriter@2.0/a.jsonl": 3,
        "accepted/acme%2Fwriter@1.0/a.jsonl": 1,
        "accepted/%2E.%2F%3Cb%3E%7C%5Bx%5D%28y%29@%2F../b.jsonl": 1,
        "accepted/unknown@2.0/b.jsonl": 1,
        "rejected/a.jsonl": 1,
    }


def test_retired_versions_are_archived_but_their_leaks_are_not(tmp_path, monkeypatch):
    scan(checks="verbatim,provenance", policy={"provenance": {"registry": "generators.toml"}})
    monkeypatch.chdir("in")
    result = synthsieve.filter_run("../run", "../clean", archive=True)
    assert (*result, result.archived) == (2, 1, 3, 1)
    assert read_lines(tmp_path / "clean/archive/acme%2Fwriter@1.0/a.jsonl") == read_lines(Path("a.jsonl"))[1:2]
    assert (tmp_path / "clean/archive").stat().st_mode & 0o077 == 0


def test_a_version_that_was_retired_after_the_scan():
    scan(checks="verbatim")
    with pytest.raises(synthsieve.UsageError, match="--registry"):
        synthsieve.filter_run("run", "clean", archive=True)
    assert synthsieve.filter_run("run", "clean", registry="generators.toml").archived == 1
    assert counts()["accepted/a.jsonl"] == 3


def test_the_datasheet_describes_what_was_accepted(tmp_path):
    licence = {"base_licence": "MIT", "registry": "generators.toml", "release_licence": "CC-BY-4.0"}
    scan(
        checks="verbatim,provenance,licence", policy={"provenance": {"registry": "generators.toml"}, "licence": licence}
    )
    synthsieve.filter_run("run", "clean", audit_log="shared.jsonl")
    card = DatasetCard(Path("clean/README.md").read_text())
    assert (card.data.license, card.data.size_categories) == ("cc-by-4.0", ["n<1K"])
    assert card.data.configs[0]["data_files"] == [{"split": "train", "path": "accepted/**"}]
    for fact in (
        "| acme/writer | 2.0 | active | 1 | 2 |",
        "| tickets | 7 | 2 |",
        "2025-03-04 to 2025-06-01",
        "| pii | not run",
        "| 2.5 | Datasets that those drew on | tickets 7 |",
    ):
        assert fact in card.text
    assert "no claim of compliance" in card.text and r"\<b\>\|\[x\](y)" in card.text
    assert all(hidden not in card.content for hidden in ("| 1.0 |", str(tmp_path), SECRET[:30]))
    assert [entry["command"] for entry in read_lines(Path("clean/audit.jsonl"))] == ["scan", "filter"]
    assert verify_log("clean").verdict == verify_log("shared.jsonl", summary="clean").verdict == "pass"
