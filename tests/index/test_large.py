"""A large reference, made of a small one by shrinking every piece, buffer and segment."""

import random
import re
from pathlib import Path

import polars as pl
import pytest

import synthsieve
from people import letters, people, text
from synthsieve.index import cells, lexical, segments, sharing
from synthsieve.index.semantic import reference_windows
from synthsieve.planting import typos
from synthsieve_kernels.copies import anchors, ladder, spill


@pytest.fixture
def shrink(monkeypatch):
    joined, join = [], segments.join_batches

    def shrink():
        monkeypatch.setattr(segments, "join_batches", lambda batches: joined.append(1) or join(batches))
        for module, name, value in (
            (cells, "BATCH_BYTES", 2000),
            (segments, "SEGMENT_BYTES", 12_000),
            (lexical, "LIST_VALUES", 100),
            (anchors, "STRIP", 5000),
            (sharing, "STRIP", 1000),
            (spill, "LONGEST_ROW", 16),
            (ladder, "MOST_HELD", 30_000),
            (reference_windows, "BYTES_AT_ONCE", 3000),
        ):
            monkeypatch.setattr(module, name, value)

    yield shrink
    assert len(joined) > 3


def shards(frame, folder, count=10):
    """Segments end where batches do."""
    folder.mkdir()
    for number, shard in enumerate(frame.iter_slices(len(frame) // count)):
        shard.write_parquet(folder / f"{number:02}.parquet")
    return folder


def test_texts_seeds_and_vectors_do_not_depend_on_the_cutting(tmp_path, shrink):
    texts = [text(("en", "zh")[seed == 7], seed % 90, 40 + seed * 37 % 900) for seed in range(120)]
    texts += [text("en", 500, 20_000), "=" * 9000, "Ünïcödé  ﬁne " * 40, *letters(40, 0, "en")]
    random.Random(0).shuffle(texts)
    reference = shards(pl.DataFrame({"text": texts}), tmp_path / "reference")
    options = {"checks": "verbatim,paraphrase", "model": "sentence-transformers/all-MiniLM-L6-v2"}
    whole = synthsieve.build_index(reference, tmp_path / "whole", threads=1, **options)
    shrink()
    cut = synthsieve.build_index(reference, tmp_path / "cut", threads=2, **options)
    assert cut.reference.sources.equals(whole.reference.sources)
    assert pl.read_parquet(cut.path / "records.parquet").equals(pl.read_parquet(whole.path / "records.parquet"))
    assert len(cut.sharing.run_firsts)
    ours, theirs = (
        {
            name: digest
            for name, digest in index.manifest["digests"].items()
            if not re.search("records|sources|values|book|words", name)
        }
        for index in (cut, whole)
    )
    assert ours == theirs
    assert {entry.name for entry in cut.path.iterdir()} == {*whole.manifest["entries"], "index.json"}


def test_templates_and_holders_are_counted_over_all_segments(tmp_path, shrink):
    shrink()
    passage, forms = text("en", 1000, 300), letters(30, 0, "en")
    texts = [text("en", seed, 400) + f" {passage}" * (seed % 25 == 1) for seed in range(300)]
    texts[::10] = forms
    reference = shards(pl.DataFrame({"id": range(300), "text": texts}), tmp_path / "reference")
    index = synthsieve.build_index(reference, tmp_path / "index", checks="verbatim")
    result = synthsieve.scan([letters(1, 1, "en")[0], forms[-1], passage], index=index, checks="verbatim")
    assert result.dispositions["disposition"].to_list() == ["review", "rejected", "rejected"]
    assert "30 reference texts share" in result.findings.filter(kind="template")["detail"].item()
    assert result.findings.filter(row=2)["detail"].str.ends_with("the passage stands in 12 reference texts").all()


def test_values_and_rows_are_found_in_every_segment(tmp_path, shrink):
    shrink()
    table = people(400, 0).with_columns(notes=pl.format("the file is kept as QX{}Z7 upstairs", pl.col("account") + 1))
    reference = shards(table.with_columns(late=pl.when(pl.int_range(400) > 380).then("city")), tmp_path / "reference")
    index = synthsieve.build_index(
        reference, tmp_path / "index", checks="verbatim", terms=["bluebird"], reference_fields={"late": "category"}
    )
    part = index.manifest["parts"]["verbatim"]
    assert (part["books"] > 3, len(part["tables"]) > 3, part["unmatchable"]["records"]) == (True, True, 0)
    chosen = table.gather_every(57)
    rows = synthsieve.scan(pl.concat((chosen, people(50, 1)), how="diagonal"), index=index, checks="verbatim").findings
    assert rows.filter(kind="row")["reference_id"].to_list() == chosen["id"].to_list()
    texts = [*("ring " + chosen["ssn"]), *chosen["notes"].str.extract("(QX.*Z7)"), "a bluebird"]
    values = synthsieve.scan(texts, index=index, checks="verbatim").findings
    assert values["reference_id"].to_list() == [*chosen["id"], *chosen["id"], "<terms>:1"]
    inside = values.filter(reference_field="notes")
    assert inside["reference_start", "reference_end"].unique().rows() == [(20, 36)]


def test_copies_are_found_in_every_segment(tmp_path, shrink):
    shrink()
    texts, rng = [f"É{seed} " + text("en", seed, 600) for seed in range(100)], random.Random(0)
    reference = shards(pl.DataFrame({"id": range(100), "text": texts}), tmp_path / "reference")
    findings = synthsieve.scan(
        [typos(one, 0.03, rng) for one in texts], reference=reference, checks="verbatim"
    ).findings
    assert findings["row", "reference_id"].rows() == [(row, str(row)) for row in range(100)]


@pytest.mark.parametrize(("name", "write"), [("large.jsonl", "write_ndjson"), ("small.parquet", "write_parquet")])
def test_a_reference_over_the_limit_is_refused_and_leaves_nothing(tmp_path, monkeypatch, name, write):
    monkeypatch.setattr(cells, "MOST_BYTES", 50_000)
    getattr(pl.DataFrame({"text": [text("en", 0, 600)] * 100}), write)(path := tmp_path / name)
    with pytest.raises(synthsieve.SieveError, match=r"over the limit of 2 GiB .* --index"):
        synthsieve.build_index(path, tmp_path / "index", checks="verbatim")
    assert not (tmp_path / "index").exists()


def private_kilobytes(folder):
    """For each file of the folder that this process has mapped, how much of it is a copy of its own."""
    maps = re.findall(r"^\w+-\w+ .* (\S+)\n(?:.*\n)*?Anonymous: +(\d+)", Path("/proc/self/smaps").read_text(), re.M)
    return {Path(path).name: int(size) for path, size in maps if path.startswith(str(folder))}


@pytest.mark.skipif(not Path("/proc/self/smaps").exists(), reason="needs Linux")
def test_an_index_is_searched_in_place(tmp_path):
    texts = [text("en", seed, 600) for seed in range(200)]
    index = synthsieve.build_index(texts, tmp_path, model="sentence-transformers/all-MiniLM-L6-v2")
    scanner = synthsieve.Scanner(index=index, checks="verbatim,paraphrase")
    assert scanner.check(texts[-1]).verdict == "reject"
    private = private_kilobytes(tmp_path)
    assert {"pairs.npy", "signatures.npy", "stems.npy", "data.npy"} <= {*private}
    assert not any(private.values())
