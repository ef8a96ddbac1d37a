"""What leaves `filter` and `mix` was scanned, keeps its splits, and is sealed."""

import gzip
import json
import re
import shutil
from pathlib import Path

import fsspec
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml
from click.testing import CliRunner

import synthsieve
from governed import texts
from json_lines import read_lines, write_lines
from synthsieve import SieveError, check_mix, filter_run, verify_log
from synthsieve.audit import record
from synthsieve.cli import cli

(SECRET,) = texts(1, seed=9, words=60)
FINE = texts(12, seed=3, words=30)
REAL = texts(6, seed=4, words=30)


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    Path("secret.txt").write_text(SECRET)


@pytest.fixture
def datasets(tmp_path, monkeypatch):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    return datasets


def scan(source="in", run="run", **options):
    return synthsieve.scan(source, run, reference="secret.txt", checks="verbatim", threads=1, **options)


def cleaned(source="in", output="clean", **options):
    scan(source, **options)
    return filter_run("run", output)


def lines(name, some):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    return write_lines(Path(name), [{"text": text} for text in some])


def stored(folder):
    return b"".join(path.read_bytes() for path in Path(folder).rglob("*") if path.is_file())


def relogged(folder, manifest, command, without):
    """Makes an output as an earlier release wrote it, with no such key in its manifest or its entry."""
    content = json.loads(Path(folder, manifest).read_text())
    entry = read_lines(Path(folder, "audit.jsonl"))[-1]
    Path(folder, "audit.jsonl").unlink()
    content.pop(without, None)
    facts = {key: entry[key] for key in ("decision", "records", "inputs")}
    content["audit"] = record(Path(folder), command, facts)
    Path(folder, manifest).write_text(json.dumps(content))


def write_arrow(table, path):
    with pa.ipc.new_stream(path, table.schema) as writer:
        writer.write_table(table)


TABLES = {
    "a.parquet": (lambda table, path: pq.write_table(table, path, compression="none"), pq.read_table),
    "a.arrow": (write_arrow, lambda path: pa.ipc.open_stream(path).read_all()),
}


def described_table():
    inner = pa.field("x", pa.string(), metadata={"comment": SECRET, "unit": "a harmless unit"})
    unknown = {"ARROW:extension:name": "theirs", "ARROW:extension:metadata": SECRET}
    fields = [
        pa.field("text", pa.string(), metadata=unknown),
        pa.field("nested", pa.list_(pa.struct([inner]))),
        pa.field("opaque", pa.opaque(pa.string(), SECRET, "vendor")),
    ]
    columns = [FINE[:2], [[{"x": "y"}], None], pa.ExtensionArray.from_storage(fields[2].type, pa.array(["a", "b"]))]
    pairs = {"prompt": SECRET, SECRET: "as a key", "json": json.dumps({"a": [SECRET]}), "note": "a harmless note"}
    return pa.table(columns, schema=pa.schema(fields, pairs))


def schema_bytes(table):
    return table.schema.serialize().to_pybytes()


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("released", [False, True])
def test_metadata_with_a_finding_or_never_scanned_stays_behind(name, released):
    save, load = TABLES[name]
    save(described_table(), f"in/{name}")
    scan()
    if released:
        relogged("run", "summary.json", "scan", without="metadata")
    assert filter_run("run", "clean") == (2, 0, 0)
    table = load(f"clean/accepted/{name}")
    assert table.to_pylist() == described_table().to_pylist()
    assert SECRET[:40].encode() not in stored("clean/accepted") + schema_bytes(table)
    for harmless in (b"a harmless note", b"a harmless unit"):
        assert (harmless in schema_bytes(table)) == (not released)


@pytest.mark.parametrize("released", [False, True])
def test_a_saved_dataset_keeps_its_types_without_its_leaks(datasets, released):
    features = {
        "text": datasets.Value("string"),
        "the label": datasets.ClassLabel(names=["good", SECRET, "lone", "bad"]),
    }
    info = datasets.DatasetInfo(description=SECRET, homepage="a harmless page", features=datasets.Features(features))
    datasets.Dataset.from_dict({"text": [*FINE[:2], SECRET], "the label": [0, 3, 2]}, info=info).save_to_disk("in")
    scan()
    if released:
        relogged("run", "summary.json", "scan", without="metadata")
    filter_run("run", "clean")
    assert SECRET[:40].encode() not in stored("clean/accepted") and b"lone" not in stored("clean/accepted")
    for loaded in (datasets.load_dataset("clean")["train"], datasets.load_from_disk("clean/accepted")):
        assert loaded.features["the label"].names == ["good", "<withheld 1>", "<withheld 2>", "bad"]
        assert list(loaded["the label"]) == [0, 3]
    assert loaded.info.homepage == ("" if released else "a harmless page")


@pytest.mark.parametrize("released", [False, True])
def test_a_pandas_frame_keeps_its_index_and_types(released):
    import pandas as pd

    frame = pd.DataFrame({"text": FINE[:2], "n": pd.array([1, None], "Int64")}, pd.Index(["p", "q"], name="the key"))
    frame["when"] = pd.Timestamp("2024-01-02", tz="Asia/Tokyo")
    frame["month"] = pd.Period("2024-01")
    frame.attrs = {"prompt": SECRET}
    frame.to_parquet("in/a.parquet")
    scan()
    if released:
        relogged("run", "summary.json", "scan", without="metadata")
    filter_run("run", "clean")
    pd.testing.assert_frame_equal(loaded := pd.read_parquet("clean/accepted/a.parquet"), frame)
    assert not loaded.attrs and SECRET[:40].encode() not in stored("clean/accepted")


def test_a_column_name_with_a_finding_is_not_left_in_an_empty_shard(datasets):
    datasets.Dataset.from_dict({"text": FINE[:1], "Nightjar": ["x"]}).save_to_disk("in")
    assert cleaned(terms=["Nightjar"]).accepted == 0
    assert b"Nightjar" not in stored("clean/accepted")
    assert datasets.load_from_disk("clean/accepted").column_names == ["text", "<withheld 1>"]


def test_side_files_that_changed_after_the_scan_are_refused(datasets):
    datasets.Dataset.from_dict({"text": FINE}).save_to_disk("in")
    scan()
    Path("in/dataset_info.json").write_text(json.dumps({"description": SECRET}))
    with pytest.raises(SieveError, match="side files have changed"):
        filter_run("run", "clean")


@pytest.mark.parametrize("form", ["parquet", "ipc"])
@pytest.mark.parametrize("others", [0, 300])
def test_a_rejected_rows_category_stays_behind_and_shards_share_a_type(form, others):
    owners = pl.Enum(["zed", "Brunhilde", "amy", *(f"p{number}" for number in range(others))])
    held = [f"p{number}" for number in range(others)]
    for name, some, who in (
        ("a", [FINE[0], *[SECRET] * (others + 1)], ["amy", "Brunhilde", *held]),
        ("b", FINE[1:2], ["zed"]),
    ):
        frame = pl.DataFrame({"text": some, "who": pl.Series(who, dtype=owners)}).with_columns(
            nested=pl.concat_list("who")
        )
        getattr(frame, f"write_{form}")(f"in/{name}.{form}", compression="uncompressed")
    cleaned()
    accepted = getattr(pl, f"read_{form}")(f"clean/accepted/*.{form}")
    assert accepted.schema["who"] == accepted.schema["nested"].inner == pl.Enum(["zed", "amy"])
    assert accepted["who"].to_list() == ["amy", "zed"]
    assert b"Brunhilde" not in stored("clean/accepted")


@pytest.mark.parametrize("name", TABLES)
def test_an_ordered_dictionary_keeps_only_what_was_accepted_in_its_order(name):
    save, load = TABLES[name]
    steps = pa.DictionaryArray.from_arrays([3, 1, 0], ["low", "Zzyzx", "Unseen", "high"], ordered=True)
    save(pa.table({"text": [FINE[0], SECRET, FINE[1]], "step": steps}), f"in/{name}")
    cleaned()
    step = load(f"clean/accepted/{name}")["step"].chunk(0)
    assert (step.to_pylist(), step.dictionary.to_pylist(), step.type.ordered) == (
        ["high", "low"],
        ["low", "high"],
        True,
    )
    assert b"Zzyzx" not in stored("clean/accepted") and b"Unseen" not in stored("clean/accepted")


def test_what_lies_under_a_null_stays_behind():
    values, mask = pa.array(["seen", SECRET]), pa.array([False, True])
    columns = {
        "text": FINE[:2],
        "string": pa.Array.from_buffers(pa.string(), 2, [pa.py_buffer(b"\x01"), *values.buffers()[1:]]),
        "struct": pa.StructArray.from_arrays([values], ["x"], mask=mask),
        "list": pa.ListArray.from_arrays([0, 1, 2], values, mask=mask),
    }
    write_arrow(table := pa.table(columns), "in/a.arrow")
    assert cleaned() == (2, 0, 0)
    assert pa.ipc.open_stream("clean/accepted/a.arrow").read_all() == table
    assert SECRET[:40].encode() not in stored("clean/accepted")


@pytest.mark.parametrize("name", ["a.txt.gz", "a.jsonl.gz"])
def test_the_name_in_a_gzip_header_stays_behind(name):
    content = json.dumps({"text": FINE[0]}).encode()
    with Path("in", name).open("wb") as file, gzip.GzipFile(SECRET, "wb", fileobj=file) as packed:
        packed.write(content)
    cleaned()
    assert gzip.decompress(written := stored("clean/accepted")) == content
    assert SECRET[:40].encode() not in written


def test_a_header_with_a_finding_and_a_rejected_rows_title_stay_behind():
    Path("in/a.csv").write_text("the northern depot;closes by spring\nred;one\ngreen;two\n")
    Path("depot.txt").write_text("the northern depot, closes by spring")
    Path("in/b.csv").write_text(f'"{SECRET}"\ncolour,plan\nblue,three\npink,four\n')
    synthsieve.scan("in", "run", reference=[Path("secret.txt"), Path("depot.txt")], checks="verbatim", threads=1)
    assert filter_run("run", "clean") == (2, 0, 2)
    assert Path("clean/accepted/a.csv").read_text() == "column 1;column 2\ngreen;two\n"
    assert Path("clean/rejected/a.csv").read_text() == "the northern depot;closes by spring\nred;one\n"
    assert Path("clean/accepted/b.csv").read_text() == "colour,plan\npink,four\n"


def test_a_hive_folder_whose_rows_are_all_rejected_stays_behind():
    for owner, text in (("amy", FINE[0]), ("zed", SECRET)):
        Path(f"in/owner={owner}").mkdir()
        write_arrow(pa.table({"text": [text]}), f"in/owner={owner}/a.arrow")
    cleaned()
    assert [path.name for path in Path("clean/accepted").iterdir()] == ["owner=amy"]


def sized(row):
    return {"size": len(row["text"])}


def test_the_cache_of_a_map_neither_blocks_a_scan_nor_makes_its_dataset_a_duplicate(datasets):
    datasets.Dataset.from_dict({"text": FINE}).save_to_disk("in")
    datasets.load_from_disk("in").map(lambda row: {"input_ids": list(row["text"].encode())})
    summary = synthsieve.scan("in", "run", checks="duplicates", threads=1).summary
    assert (summary["verdict"], summary["records"]["accepted"]) == ("pass", len(FINE))
    assert any("/cache-" in name for name in summary["skipped"])


def test_the_same_map_does_not_bring_a_rejected_record_back(datasets):
    datasets.Dataset.from_dict({"text": [*FINE[:3], SECRET]}).save_to_disk("in")
    (original := datasets.load_from_disk("in")).map(sized)
    assert list(Path("in").glob("cache-*.arrow"))
    assert cleaned() == (3, 0, 1)
    assert not list(Path("clean").rglob("cache-*"))
    accepted = datasets.load_from_disk("clean/accepted")
    assert accepted._fingerprint != original._fingerprint
    assert list(accepted.map(sized)["text"]) == FINE[:3]


@pytest.mark.parametrize(
    "names",
    [
        ("train.jsonl", "test.jsonl", "dev.jsonl"),
        ("train/a[1].jsonl", "test/a.jsonl", "validation/a.jsonl"),
        ("data/train-00000-of-00001.jsonl", "data/test-00000-of-00001.jsonl", "data/val-00000-of-00001.jsonl"),
        ("l=en/split=train/0.jsonl", "l=en/split=test/0.jsonl", "l=de/split=dev/0.jsonl"),
        ("eval_v2/qa_train[1].jsonl", "eval_v2/qa_test.jsonl", "eval_v2/qa_dev.jsonl"),
    ],
)
def test_splits_stay_apart(datasets, names):
    for name, some in zip(names, ([*FINE[:3], SECRET], FINE[3:5], [SECRET]), strict=True):
        lines(f"in/{name}", some)
    cleaned()
    loaded = datasets.load_dataset("clean")
    assert {split: list(loaded[split]["text"]) for split in loaded} == {"train": FINE[:3], "test": FINE[3:5]}


def test_a_dataset_dict_loads_both_ways_though_a_split_is_emptied(datasets):
    splits = {"train": [*FINE[:3], SECRET], "held_out": FINE[3:5], "test": [SECRET, SECRET]}
    saved = datasets.DatasetDict({name: datasets.Dataset.from_dict({"text": some}) for name, some in splits.items()})
    saved.save_to_disk("in", num_shards={"train": 4, "held_out": 1, "test": 2})
    cleaned()
    wanted = {"train": FINE[:3], "held_out": FINE[3:5]}
    for loaded, more in (
        (datasets.load_dataset("clean"), {}),
        (datasets.load_from_disk("clean/accepted"), {"test": []}),
    ):
        assert {split: list(loaded[split]["text"]) for split in loaded} == wanted | more
    scan(run="part", exclude=["held_out", "data-00001-*"])
    filter_run("part", "less")
    assert datasets.load_from_disk("less/accepted").num_rows == {"train": 2, "test": 0}


def test_a_word_in_the_only_name_makes_no_split():
    lines("in/unit_test_answers.jsonl", FINE)
    cleaned()
    card = yaml.safe_load(Path("clean/README.md").read_text().split("---\n")[1])
    assert card["configs"][0]["data_files"] == [{"split": "train", "path": "accepted/**"}]


@pytest.mark.parametrize("released", [False, True])
def test_the_datasheet_names_what_was_left_out_on_both_sides(tmp_path, released):
    write_lines(Path("in/a.jsonl"), [{"text": FINE[0], "remarks": SECRET, "ann@example.org": "x"}])
    lines("in/draft.jsonl", FINE)
    scan(tmp_path / "in", fields=["text"], exclude=["draft*"])
    summary = json.loads(Path("run/summary.json").read_text())
    summary["indexes"][0]["skipped"] = [f"{tmp_path}/minutes.md"]
    Path("run/summary.json").write_text(json.dumps(summary))
    relogged("run", "summary.json", "scan", without="not_scanned" if released else None)
    filter_run("run", "clean")
    card = Path("clean/README.md").read_text()
    assert re.search(r"\| corpus \| remarks \|.*\| yes \|", card)
    assert "| corpus | draft.jsonl |" in card and "| reference | minutes.md |" in card
    assert str(tmp_path) not in card and "example" not in card


BREACHES = {
    "appended": lambda system, top: system.pipe(f"{top}/a.jsonl", system.cat(f"{top}/a.jsonl") + b"{}\n"),
    "changed": lambda system, top: system.pipe(f"{top}/a.jsonl", system.cat(f"{top}/a.jsonl").upper()),
    "added": lambda system, top: system.pipe(f"{top}/.more", b""),
    "removed": lambda system, top: system.rm(f"{top}/sub/b.jsonl"),
    "all removed": lambda system, top: system.rm(top, recursive=True),
    "renamed": lambda system, top: system.mv(f"{top}/a.jsonl", f"{top}/c.jsonl"),
    "no manifest": lambda system, top: system.rm(top.replace("accepted", "filter.json")),
}


@pytest.mark.parametrize("place", ["{}/clean", "memory://{}/clean"])
@pytest.mark.parametrize("breach", BREACHES)
def test_a_breach_of_the_seal_fails_verification(tmp_path, place, breach):
    lines("in/a.jsonl", [*FINE, SECRET])
    lines("in/sub/b.jsonl", FINE)
    cleaned(output=(output := place.format(tmp_path)))
    assert "intact (2 files)" in CliRunner().invoke(cli, ["audit", "verify", output]).output
    system, path = fsspec.core.url_to_fs(output)
    BREACHES[breach](system, f"{path}/accepted")
    assert CliRunner().invoke(cli, ["audit", "verify", output]).exit_code == 3


def test_a_seal_holds_for_more_files_than_an_entry_can_list():
    for number in range(400):
        Path(f"in/{number}.txt").write_text(f"Note {number}")
    scan()
    filter_run("run", "clean", audit_log="shared.jsonl")
    assert "sealed" in read_lines(Path("clean/audit.jsonl"))[-1]["abridged"]
    assert verify_log("clean").sealed == verify_log("shared.jsonl", summary="clean").sealed == 400
    Path("clean/accepted/linked").symlink_to(Path("clean/rejected").absolute())
    Path("clean/accepted/99.txt").unlink()
    assert len(verify_log("clean").problems) == len(verify_log("shared.jsonl", summary="clean").problems) == 2
    Path("clean/accepted/linked").unlink()
    manifest = json.loads(Path("clean/filter.json").read_text())
    assert manifest["sealed"]["files"].pop()["name"] == "99.txt"
    Path("clean/filter.json").write_text(json.dumps(manifest))
    assert verify_log("clean").verdict == "reject"


def test_a_released_filter_folder_verifies_and_has_no_seal():
    lines("in/a.jsonl", FINE)
    cleaned()
    relogged("clean", "filter.json", "filter", without="sealed")
    result = CliRunner().invoke(cli, "audit verify clean")
    assert (result.exit_code, "accepted/ has no seal" in result.output) == (0, True)
    with pytest.raises(SieveError, match="nothing shows"):
        check_mix("clean/accepted", "clean/accepted", "out", write=True)


@pytest.mark.parametrize("loss", ["key", "empty key", "key and log", "log"])
def test_a_summary_without_its_audit_is_refused(loss):
    lines("in/a.jsonl", FINE)
    cleaned()
    for folder, name in (("run", "summary.json"), ("clean", "filter.json")):
        manifest = json.loads(Path(folder, name).read_text())
        if "key" in loss:
            del manifest["audit"]
        Path(folder, name).write_text(json.dumps(manifest | ({"audit": {}} if "empty" in loss else {})))
        if "log" in loss:
            Path(folder, "audit.jsonl").unlink()
        assert CliRunner().invoke(cli, ["audit", "verify", folder]).exit_code == (1 if "log" in loss else 3)
    for trusting in (
        lambda: filter_run("run", "again"),
        lambda: synthsieve.export_review("run", "queue.csv"),
        lambda: synthsieve.replay_scan("run"),
        lambda: check_mix("in", "in", scanned="run"),
        lambda: check_mix("clean/accepted", "clean/accepted", "out", write=True),
    ):
        with pytest.raises(SieveError, match="audit"):
            trusting()


@pytest.fixture
def sides():
    lines("in/a.jsonl", [*FINE, SECRET])
    cleaned()
    scan(lines("real.jsonl", REAL), "real-run")


def mix(arguments):
    return CliRunner().invoke(cli, f"mix --verified-by us -o out --overwrite --threads 1 {arguments}")


@pytest.mark.parametrize("held", ["clean/rejected", "clean/rejected/a.jsonl", "clean", "clean/r*/*", "link.jsonl"])
def test_mix_never_takes_what_was_held_back(sides, held):
    Path("link.jsonl").symlink_to("clean/rejected/a.jsonl")
    for arguments in (f"--real real.jsonl --synthetic {held} --allow-unscanned", f"--real {held} --synthetic in"):
        result = mix(arguments)
        assert (result.exit_code, "name clean/accepted alone" in result.output) == (1, True)


def test_a_users_own_folder_may_be_called_review():
    lines("review/a.jsonl", FINE)
    assert check_mix(REAL, "review", verified_by="us").verdict == "pass"


def test_mix_writes_only_what_passed_a_scan_and_seals_it(sides):
    for arguments in (
        "--synthetic clean/accepted",
        "--synthetic in --scanned real-run",
        "--synthetic in --scanned run",
    ):
        assert mix(f"--real real.jsonl --write {arguments}").exit_code == 1
        assert not Path("out").exists()
    result = mix("--real real.jsonl --write --synthetic clean/accepted/a.jsonl --scanned real-run")
    assert (result.exit_code, "Unscanned" in result.output) == (0, False)
    assert len(read_lines(Path("out/audit.jsonl"))[0]["figures"]["scans"]) == 2
    assert verify_log("out").sealed == 2
    assert check_mix("out/mix/real", "out/mix/synthetic", "again", verified_by="us", write=True).verdict == "pass"
    shutil.copy("clean/rejected/a.jsonl", "out/mix/synthetic/b.jsonl")
    assert verify_log("out").verdict == "reject"
    lines("real.jsonl", [*REAL, SECRET])
    assert mix("--real real.jsonl --write --synthetic clean/accepted --scanned real-run").exit_code == 1


def test_mix_refuses_a_broken_seal(sides):
    shutil.copy("clean/rejected/a.jsonl", "clean/accepted/b.jsonl")
    arguments = "--real real.jsonl --synthetic clean/accepted --scanned real-run"
    assert "under a broken seal" in mix(arguments).output
    result = mix(f"{arguments} --write")
    assert (result.exit_code, "seal is broken" in result.output) == (1, True)


def test_unscanned_data_is_counted_or_allowed_and_that_is_said(sides):
    for more in ("", "--write --allow-unscanned"):
        result = mix(f"--real real.jsonl --synthetic clean/accepted {more}")
        assert (result.exit_code, "Unscanned: 1 of 1 real files" in result.output) == (0, True)
    assert read_lines(Path("out/audit.jsonl"))[0]["settings"]["allow_unscanned"] is True
    with pytest.raises(SieveError, match="nothing shows"):
        check_mix("out/mix/real", "out/mix/synthetic", "again", write=True)


def test_mix_writes_no_metadata_that_its_run_did_not_see(sides):
    pq.write_table(pa.table({"text": REAL}, metadata={"prompt": SECRET}), "real.parquet")
    synthsieve.scan("real.parquet", "old", terms=["Nightjar"], checks="verbatim", threads=1)
    relogged("old", "summary.json", "scan", without="metadata")
    check_mix("real.parquet", "clean/accepted", "out", verified_by="us", write=True, scanned="old")
    assert pq.read_table("out/mix/real/real.parquet").schema.metadata is None
