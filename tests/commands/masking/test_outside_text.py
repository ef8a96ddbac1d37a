"""Masking refuses the values that it cannot read, and holds personal metadata back."""

import json
import zlib

import datasets
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from synthsieve import SieveError, scan
from synthsieve.commands.masking import mask_corpus

MAIL, SSN = "anna@mail.de", "536-90-4399"
IDS = [101, 4698, 1030, 5653, 1012, 2139, 102]


@pytest.mark.parametrize(
    ("form", "column", "dropped"),
    [
        ("parquet", {"input_ids": [IDS]}, "input_ids"),
        ("ndjson", {"turns": [[{"input_ids": IDS}]]}, "turns"),
        ("csv", {"input_ids": [str(IDS)]}, "input_ids"),
        ("parquet", {"blob": [zlib.compress(f"Please write to {MAIL} about the bill".encode())]}, "blob"),
    ],
)
def test_values_that_cannot_be_read_are_refused_unless_dropped(tmp_path, form, column, dropped):
    frame, path, out = pl.DataFrame({"text": [MAIL], **column}), tmp_path / f"a.{form}", tmp_path / "out"
    getattr(frame, f"write_{form}")(path)
    for arguments in ((path, out), (frame,)):
        with pytest.raises(SieveError, match=f"{dropped}.* cannot be masked.*--drop"):
            mask_corpus(*arguments)
    assert not out.exists()
    mask_corpus(path, out, drop=dropped)
    assert getattr(pl, f"read_{form}")(out / path.name).rows() == [("[EMAIL]",)]


def test_ordinary_lists_and_digests_stay():
    frame = pl.DataFrame({"text": [MAIL], "scores": [[3, 1, 2]], "md5": [bytes(range(200, 216))]})
    assert mask_corpus(frame).drop("text").equals(frame.drop("text"))


@pytest.mark.parametrize("form", ["parquet", "ipc"])
def test_unused_categories_are_not_carried(tmp_path, form):
    kind = pl.Enum([SSN, "a longer name", "none"])
    frame = pl.DataFrame({"one": ["none"], "some": [["none"]]}, {"one": kind, "some": pl.List(kind)})
    getattr(frame, f"write_{form}")(path := tmp_path / f"a.{form}")
    assert scan(path, checks="pii").verdict != "pass"
    mask_corpus(path, tmp_path / "out")
    assert scan(tmp_path / "out", checks="pii").verdict == "pass"
    assert getattr(pl, f"read_{form}")(tmp_path / "out" / path.name).rows() == frame.rows()


def test_personal_metadata_goes_and_the_rest_stays(tmp_path):
    item = pa.field("element", pa.string(), metadata={"owner": MAIL})
    pairs = {MAIL: "wrote it", "note": json.dumps([MAIL]).replace("@", "\\u0040"), "licence": "open"}
    table = pa.table({"texts": pa.array([["plain words"]], pa.list_(item))}, metadata=pairs)
    pq.write_table(table, tmp_path / "a.parquet")
    mask_corpus(tmp_path / "a.parquet", tmp_path / "out")
    schema = pq.read_schema(tmp_path / "out/a.parquet")
    assert schema.metadata == {b"licence": b"open"}
    assert b"owner" not in (schema.field("texts").type.value_field.metadata or {})
    assert b"mail.de" not in (tmp_path / "out/a.parquet").read_bytes()


def test_a_saved_dataset_loads_without_its_personal_description(tmp_path):
    features = datasets.Features({"text": datasets.Value("string"), "by": datasets.ClassLabel(names=["staff", MAIL])})
    info = datasets.DatasetInfo(description=f"Ask {MAIL}", license="open", features=features)
    dataset = datasets.Dataset.from_dict({"text": ["one", MAIL], "by": [0, 1]}, info=info)
    dataset.save_to_disk(tmp_path / "saved")
    mask_corpus(tmp_path / "saved", tmp_path / "out")
    assert not any(b"mail.de" in path.read_bytes() for path in (tmp_path / "out").iterdir())
    loaded = datasets.load_from_disk(tmp_path / "out")
    assert loaded.info.license == "open"
    for masked in (loaded, mask_corpus(dataset)):
        assert masked.to_dict() == {"text": ["one", "[EMAIL]"], "by": [0, 1]}
        assert masked.features["by"].names == ["staff", "<withheld 1>"]
