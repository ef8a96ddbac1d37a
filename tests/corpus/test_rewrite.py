import gzip

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from synthsieve.corpus import ReadOptions
from synthsieve.corpus.inputs.sources import find_files
from synthsieve.corpus.writing.json_editing import json_records, with_json_records
from synthsieve.corpus.writing.names import output_names
from synthsieve.corpus.writing.rewrite import rewrite_file
from synthsieve.errors import SieveError


def rewritten(path, change, **limits):
    (file,), _ = find_files(path, ReadOptions())
    target = path.parent / "out" / output_names([file], path.parent / "out")[0]
    return rewrite_file(file, ReadOptions(), target, change, **limits), target


def numbered(chunk, row):
    return chunk._replace(table=chunk.table.append_column("n", pa.array(range(row, row + chunk.rows))))


def without_x(chunk, row):
    columns = [pc.replace_substring(column, "x", "a;b") for column in chunk.table.columns]
    return chunk._replace(table=pa.table(columns, chunk.table.column_names))


def test_parquet_keeps_its_codec_and_gains_a_column(tmp_path):
    pq.write_table(pa.table({"text": ["a"] * 3000}), tmp_path / "a.parquet", compression="gzip")
    result, target = rewritten(tmp_path / "a.parquet", numbered)
    assert result == (3000, 0, True)
    assert pq.read_table(target)["n"].to_pylist() == list(range(3000))
    assert pq.read_metadata(target).row_group(0).column(0).compression == "GZIP"


@pytest.mark.parametrize(
    ("name", "before", "change", "after"),
    [
        ("a.csv", b'id;note\r\n"1";ok\r\n2;x\r\n', without_x, b'id;note\r\n"1";ok\r\n2;"a;b"\r\n'),
        ("a.csv", b"\xef\xbb\xbf,note\n0,ok\n1,fine", numbered, b"\xef\xbb\xbf,note,n\n0,ok,0\n1,fine,1\n"),
        ("a.tsv", b"id\tnote\n1\tx, y\n", without_x, b"id\tnote\n1\ta;b, y\n"),
        ("a.csv", b"x list\na,b,c\n1,2,3\n4,5,6\n", without_x, b"a;b list\na,b,c\n1,2,3\n4,5,6\n"),
        ("a.txt", b"\xef\xbb\xbfx\r\ny\r\n", without_x, b"\xef\xbb\xbfa;b\r\ny\r\n"),
    ],
)
def test_text_formats_keep_their_spelling(tmp_path, name, before, change, after):
    (tmp_path / name).write_bytes(before)
    assert rewritten(tmp_path / name, change)[1].read_bytes() == after


def test_compressed_json_array(tmp_path):
    (tmp_path / "a.json.gz").write_bytes(gzip.compress(b'[{"a": 1}, {"a": 2}]'))

    def change(chunk, row):
        return with_json_records(chunk, [record.replace(b"2", b"345") for record in json_records(chunk)])

    assert gzip.decompress(rewritten(tmp_path / "a.json.gz", change)[1].read_bytes()) == b'[{"a": 1}, {"a": 345}]\n'


def test_an_unreadable_record_is_an_error_or_left_out(tmp_path):
    (tmp_path / "a.csv").write_text("id,note\n1,ok\n2,b,c\n3,ok\n")
    with pytest.raises(SieveError, match=r"a\.csv line 3"):
        rewritten(tmp_path / "a.csv", without_x)
    result, target = rewritten(tmp_path / "a.csv", without_x, max_unreadable=1)
    assert (result.unreadable, target.read_text()) == (1, "id,note\n1,ok\n3,ok\n")
