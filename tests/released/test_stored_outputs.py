"""What each release stored still opens whole. `write_archive.py` made the archives."""

import json
import shutil
from pathlib import Path
from urllib.parse import quote

import polars as pl
import pytest

import synthsieve

ARCHIVES = sorted(Path(__file__).parent.glob("*.tar.xz"))
PRIVATE_ID = "219-09-9999"


@pytest.fixture(autouse=True, params=ARCHIVES, ids=lambda archive: archive.name.removesuffix(".tar.xz"))
def release(request, tmp_path, monkeypatch):
    shutil.unpack_archive(request.param, tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    return request.param.name.removesuffix(".tar.xz")


def test_the_index_gives_the_findings_that_it_gave(release):
    stored = pl.read_parquet("run/findings.parquet")
    is_known = (pl.col("kind") == "identifier").any().over("file", "row", "field", "start")
    stored = stored.filter(~((pl.col("check") == "pii") & is_known))  # a reference's value is now reported once
    found = synthsieve.scan("corpus", "again", index="index", checks="verbatim,pii,diversity").findings
    assert {*stored["kind"]} >= {"copy", "split", "identifier", "row", "template"}
    near = {"start": 3, "end": 3, "reference_start": 3, "reference_end": 3, "score": 0.01}  # spans now end with words
    assert all((found[name] - stored[name]).abs().max() <= most for name, most in near.items())
    same = stored.drop("reference_id", "detail", *near).columns
    assert found.select(same).equals(stored.select(same))
    hidden = found["reference_id"].ne_missing(stored["reference_id"])
    assert stored["reference_id"].filter(hidden).to_list() == ([PRIVATE_ID] if release == "0.2.0" else [])
    assert PRIVATE_ID not in found["reference_id"]
    (evidence,) = synthsieve.show_run("again", id="private-source").evidence
    assert evidence.true_names["reference_id"] == PRIVATE_ID
    assert evidence.reference.match == evidence.record.match


def test_the_run_is_shown(command):
    shown = synthsieve.show_run("run", limit=None, index="index")
    assert len(shown.evidence) == len(pl.read_parquet("run/findings.parquet"))
    assert shown.gaps == []
    assert all(one.record for one in shown.evidence)
    assert all(one.reference for one in shown.evidence if one.finding["kind"] in ("copy", "row", "template"))
    assert "INSERTED" in command("show", "run").output


def test_the_run_is_reviewed_and_filtered_with_its_earlier_decisions():
    synthsieve.export_review("run", "queue.csv")
    exported = pl.read_csv("review.csv")
    assert pl.read_csv("queue.csv").select(exported.columns).sort("item").equals(exported.sort("item"))
    result = synthsieve.filter_run("run", "again", decisions="decided.csv", audit_log="shared.jsonl")
    assert result._asdict() == json.loads(Path("clean/filter.json").read_text())["records"]
    assert Path("again/accepted/a.jsonl").read_bytes() == Path("clean/accepted/a.jsonl").read_bytes()
    assert pl.read_parquet("again/accepted/b.parquet").equals(pl.read_parquet("clean/accepted/b.parquet"))
    assert synthsieve.verify_log("again").problems == []
    log = synthsieve.verify_log("shared.jsonl", summary="run")
    assert (log.problems, log.entries) == ([], 4)


def test_kept_decisions_hold_for_a_new_scan(release):
    if release == "0.2.0":
        pytest.skip("release 0.2.0 kept no decisions")
    again = synthsieve.scan("corpus", "again", index="index", checks="verbatim,pii,diversity", decisions="clean")
    assert json.loads(Path("run/summary.json").read_text())["records"]["review"] > 0
    assert again.summary["records"]["review"] == 0


@pytest.mark.parametrize("folder", ["run", "clean", "mixed"])
def test_the_logs_verify_until_their_folder_is_changed(folder):
    verification = synthsieve.verify_log(folder)
    assert (verification.problems, verification.anchored) == ([], True)
    manifest = next(Path(folder).glob("[sf]*.json"))
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"inputs": []}))
    assert synthsieve.verify_log(folder).problems


def test_the_other_folders_are_known_as_ours_and_replaced(release):
    synthsieve.mask_corpus("corpus/a.jsonl", "masked", overwrite=True)
    assert sorted(path.name for path in Path("masked").iterdir()) == ["_SUCCESS", "a.jsonl"]
    records = synthsieve.score_diversity("corpus", "diversity", overwrite=True).summary["records"]
    assert records["read"] == (14 if release == "0.2.0" else 15)


def test_the_index_sees_through_disguises_and_can_be_upgraded():
    secret = json.loads(Path("reference/documents.jsonl").read_text().splitlines()[0])["text"]
    for index in ("index", synthsieve.upgrade_index("index", "upgraded")):
        assert synthsieve.scan({"text": [quote(secret)]}, index=index, checks="verbatim").verdict == "reject"
