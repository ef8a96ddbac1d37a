import json

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from synthsieve.corpus import ReadOptions, open_corpus
from synthsieve.corpus.chunks import Damaged
from synthsieve.corpus.metadata import metadata_of


def texts_of(source):
    pieces = metadata_of(open_corpus(source, ReadOptions()).files[0])
    assert [place for place, _ in pieces] == [f"<metadata {number}>" for number in range(len(pieces))]
    return {text for _, text in pieces}


def write_arrow(table, path):
    with pa.ipc.new_stream(path, table.schema) as writer:
        writer.write_table(table)


@pytest.mark.parametrize(("name", "write"), [("a.parquet", pq.write_table), ("a.arrow", write_arrow)])
def test_metadata_is_found_at_any_depth(tmp_path, name, write):
    inner = pa.field("x", pa.string(), metadata={"comment": "deep down"})
    unknown = {"ARROW:extension:name": "theirs", "ARROW:extension:metadata": '{"unit": "of an extension"}'}
    fields = [
        pa.field("nested", pa.list_(pa.struct([inner]))),
        pa.field("odd", pa.string(), metadata=unknown),
        pa.field("opaque", pa.opaque(pa.string(), "a type's name", "a vendor's name")),
    ]
    pairs = {"a key": "a value", "json": '{"twice": "first", "twice": ["caf\\u00e9", 123456789012, 5]}'}
    write(pa.schema(fields, pairs).empty_table(), tmp_path / name)
    wanted = {"deep down", "of an extension", "a vendor's name", "a key", "a value", "first", "café", "123456789012"}
    assert wanted <= texts_of(tmp_path / name)


def test_each_category_of_an_enum_is_a_text(tmp_path):
    frame = pl.DataFrame({"kind": ["né 3;x"]}, {"kind": pl.Enum(["né 3;x", "in no row"])})
    frame.write_parquet(tmp_path / "a.parquet")
    frame.write_ipc(tmp_path / "a.arrow")
    for source in (frame, frame.lazy(), tmp_path / "a.parquet", tmp_path / "a.arrow"):
        assert {"né 3;x", "in no row"} <= texts_of(source)


def test_a_shard_has_the_texts_of_its_side_files(tmp_path):
    (tmp_path / "train").mkdir()
    write_arrow(pa.table({"text": ["a"]}), tmp_path / "train/data-00000-of-00001.arrow")
    for name in ("train/state.json", "train/dataset_info.json", "dataset_dict.json"):
        (tmp_path / name).write_text(json.dumps({"description": f"in {name}"}))
    assert texts_of(tmp_path) == {
        "description",
        "in train/state.json",
        "in train/dataset_info.json",
        "in dataset_dict.json",
    }


def test_plain_files_have_none_and_a_cut_footer_is_damage(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"text": "a"}\n')
    pq.write_table(pa.table({"text": ["a"]}), tmp_path / "a.parquet")
    assert texts_of(tmp_path / "a.jsonl") == texts_of(tmp_path / "a.parquet") == set()
    (tmp_path / "a.parquet").write_bytes((tmp_path / "a.parquet").read_bytes()[:-9])
    with pytest.raises(Damaged, match="metadata cannot be read"):
        texts_of(tmp_path / "a.parquet")
