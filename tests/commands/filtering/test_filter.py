import io
import json
import resource
import sys
from datetime import UTC, datetime
from decimal import Decimal
from types import SimpleNamespace

import polars as pl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
from xopen import xopen

from synthsieve import filter_run
from synthsieve.commands.filtering.fates import FOLDERS
from synthsieve.corpus import paths
from synthsieve.corpus.formats import parquet
from synthsieve.corpus.writing import rewrite
from synthsieve.errors import SieveError

ROWS = 50
TABLE = pa.table(
    {
        "text": pa.array([f"a text of row {row}" for row in range(ROWS)], pa.string_view()),
        "label": pa.array(["a", "b"] * (ROWS // 2)).dictionary_encode(),
        "turns": [[{"role": "user", "n": row}] * (row % 3) for row in range(ROWS)],
        "tags": pa.array([[("k", row)] for row in range(ROWS)], pa.map_(pa.string(), pa.uint8())),
        "when": pa.array([datetime(2024, 1, 2, tzinfo=UTC)] * ROWS, pa.timestamp("ns", "Asia/Tokyo")),
        "price": [Decimal("1.50")] * ROWS,
        "image": [b"\xff\xd8"] * ROWS,
    },
    metadata={"huggingface": "{}"},
)


@pytest.fixture(autouse=True)
def _small_chunks(monkeypatch):
    monkeypatch.setattr(rewrite, "CHUNK_BYTES", 600)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def write_stream(table, path):
    with pa.ipc.new_stream(path, table.schema) as writer:
        writer.write_table(table, 7)


@pytest.mark.parametrize(
    ("name", "save", "load"),
    [
        ("a.parquet", lambda table, path: pq.write_table(table, path, 20, compression="zstd"), pq.read_table),
        ("a.feather", pa.feather.write_feather, lambda path: pa.ipc.open_file(path).read_all()),
        ("a.arrow", write_stream, lambda path: pa.ipc.open_stream(path).read_all()),
    ],
)
def test_tables_keep_every_column_type_and_order(dealt, tmp_path, out, name, save, load):
    save(TABLE, tmp_path / name)
    original = load(tmp_path / name)
    assert filter_run(dealt(tmp_path / name, fields=("text",)), out) == (17, 17, 16)
    for turn, folder in enumerate(FOLDERS):
        table = load(out / folder / name)
        assert table.schema.equals(original.schema, check_metadata=True)
        assert table.to_pylist() == original.to_pylist()[turn::3]


TEXTS = [f"{'secret' if row % 3 else 'public'} text of row {row}" for row in range(ROWS)]
VIEWS, STEPS = pa.array(TEXTS, pa.string_view()), pa.array(range(ROWS + 1), pa.int32())
SHARED = {
    "view": VIEWS,
    "dictionary": pa.array(TEXTS).dictionary_encode(),
    "dictionary of views": pa.DictionaryArray.from_arrays(STEPS[:-1], VIEWS),
    "ordered": pa.DictionaryArray.from_arrays(STEPS[:-1], [text * 4 for text in TEXTS], ordered=True),
    "list view": pa.ListViewArray.from_arrays(STEPS[:-1], [1] * ROWS, pa.array(TEXTS)),
    "union": pa.UnionArray.from_dense(pa.array([0] * ROWS, pa.int8()), STEPS[:-1], [pa.array(TEXTS)]),
    "json": pa.ExtensionArray.from_storage(pa.json_(pa.string_view()), VIEWS),
}
SAVERS = {
    "a.feather": (pa.feather.write_feather, pa.feather.read_table),
    "a.arrow": (write_stream, lambda path: pa.ipc.open_stream(path).read_all()),
    "a.parquet": (lambda table, path: pq.write_table(table, path, compression="none"), pq.read_table),
}


@pytest.mark.parametrize(
    ("kind", "name"),
    [(kind, name) for at, kind in enumerate(SHARED) for name in SAVERS if name != "a.parquet" or at in (0, 1, 3)],
)
def test_values_that_rows_share_do_not_follow_other_rows(dealt, tmp_path, out, kind, name):
    (save, load), column = SAVERS[name], SHARED[kind]
    turns = pa.ListArray.from_arrays(STEPS, pa.StructArray.from_arrays([column], ["content"]))
    nested = {} if (kind, name) == ("view", "a.parquet") else {"turns": turns}
    save(pa.table({"text": column, **nested}), tmp_path / name)
    filter_run(dealt(tmp_path / name), out)
    original, accepted = load(tmp_path / name), load(out / "accepted" / name)
    assert (accepted.schema, accepted.to_pylist()) == (original.schema, original.to_pylist()[::3])
    stored = (out / "accepted" / name).read_bytes()
    assert (b"public" in stored, b"secret" in stored) == (True, False)


@pytest.mark.parametrize("form", ["ipc", "parquet"])
def test_polars_reads_its_categories_back(dealt, tmp_path, out, form):
    frame = pl.DataFrame({"text": TEXTS, "size": ["large", None] * (ROWS // 2)}).with_columns(
        pl.col("size").cast(pl.Enum(["small", "large"])), kind=pl.col("text").cast(pl.Categorical)
    )
    getattr(frame, f"write_{form}")(tmp_path / f"a.{form}", compression="uncompressed")
    filter_run(dealt(tmp_path / f"a.{form}"), out)
    accepted = getattr(pl, f"read_{form}")(out / f"accepted/a.{form}")
    assert (accepted.schema, accepted.rows()) == (frame.schema, frame.rows()[::3])
    assert b"secret" not in (out / f"accepted/a.{form}").read_bytes()


def test_bytes_are_copied_unchanged_under_a_wrong_encoding(dealt, write, out):
    filter_run(dealt(write("a.csv", "text\nмир\n"), encoding="cp1251"), out)
    assert (out / "accepted/a.csv").read_bytes() == "text\nмир\n".encode()


@pytest.mark.parametrize("name", ["a.jsonl", "a.json.gz", "a.jsonl.zst"])
def test_json_lines_are_kept_byte_for_byte(dealt, tmp_path, out, name):
    lines = [f' {{"a" :"é\\u00e9{row}", "n":1.50e0, "a":NaN}} \r\n'.encode() for row in range(ROWS)] + [b'{"a":"end"}']
    with xopen(tmp_path / name, "wb", threads=0) as file:
        file.write(b"".join(lines))
    filter_run(dealt(tmp_path / name), out)
    for turn, folder in enumerate(FOLDERS):
        assert (out / folder / name).read_bytes()[:2] == (tmp_path / name).read_bytes()[:2]
        with xopen(out / folder / name, "rb", threads=0) as file:
            assert file.read() == b"".join(lines[turn::3])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("indent", [None, 2])
def test_an_array_stays_an_array(dealt, write, out, indent, encoding):
    records = [{"a": f"é],{row}"} for row in range(ROWS)]
    path = write("a.json", json.dumps(records, indent=indent, ensure_ascii=False).encode(encoding))
    filter_run(dealt(path, encoding=encoding), out)
    written = [json.loads((out / folder / "a.json").read_text(encoding)) for folder in FOLDERS]
    assert written == [records[turn::3] for turn in range(3)]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_csv_keeps_its_dialect_and_the_title_goes_with_the_first_row(dealt, write, out, encoding):
    title, header, rows = "Report;\r\n", "Id;Text\r\n", [f'00{row};"é\n""{row}"""\r\n' for row in range(ROWS)]
    filter_run(dealt(write("a.csv", (title + header + "".join(rows)).encode(encoding)), encoding=encoding), out)
    for turn, folder in enumerate(FOLDERS):
        expected = (title if turn == 0 else "") + header + "".join(rows[turn::3])
        assert (out / folder / "a.csv").read_bytes() == expected.encode(encoding)


def listing(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def test_documents_keep_their_paths_and_what_is_held_back_is_private(dealt, write, tmp_path, out):
    for name in ("one/a.txt", "one/sub/b.md", "two/a.txt"):
        write(name, f"\ufeff{name}\r\n")
    filter_run(dealt(paths(tmp_path / "one", tmp_path / "two")), out)
    assert listing(out) == [
        "README.md",
        "accepted/one/a.txt",
        "audit.jsonl",
        "filter.json",
        "rejected/two/a.txt",
        "review/one/sub/b.md",
    ]
    assert (out / "rejected/two/a.txt").read_bytes() == (tmp_path / "two/a.txt").read_bytes()
    for name in ("review", "rejected", "rejected/two/a.txt"):
        assert (out / name).stat().st_mode & 0o077 == 0


def test_a_saved_dataset_keeps_its_state(dealt, write, tmp_path, out):
    sides = ["dataset_dict.json", "train/dataset_info.json", "train/state.json"]
    for name in sides:
        write(f"set/{name}", '{"splits": ["train"]}')
    write_stream(TABLE, tmp_path / "set/train/data.arrow")
    filter_run(dealt(tmp_path / "set", ["accepted"]), out)
    assert listing(out / "accepted") == listing(out / "review") == sorted([*sides, "train/data.arrow"])


@pytest.mark.parametrize(("name", "top"), [("a.jsonl", b""), ("a.csv", b"a,b\n")])
def test_unreadable_records_are_rejected(dealt, write, out, name, top):
    good, bad = b'{"a": "x"}\n' if name == "a.jsonl" else b"x,y\n", b'"\xff"broken\n'
    assert filter_run(dealt(write(name, top + good + bad + good + bad), ["accepted"]), out) == (2, 0, 2)
    assert (out / "accepted" / name).read_bytes() == top + 2 * good
    assert (out / "rejected" / name).read_bytes() == top + 2 * bad


@pytest.mark.parametrize("later", ['{"a": "y"}\n', '{"a": "x"}\n{}\n', "[broken  ]\n", None])
def test_a_changed_input_is_refused(dealt, write, out, later):
    run = dealt(path := write("a.jsonl", '{"a": "x"}\n'))
    write("a.jsonl", later) if later else path.unlink()
    with pytest.raises(SieveError, match="changed since the scan" if later else "cannot be opened"):
        filter_run(run, out)
    assert not out.exists()


def test_runs_that_cannot_be_filtered(dealt, write, tmp_path, out, monkeypatch):
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=io.BytesIO(b'{"a": "x"}')))
    runs = {
        "incomplete": dealt(write("a.txt", "x"), verdict="incomplete"),
        "save it to a file": dealt("-"),
        "summary.json": tmp_path,
    }
    for message, run in runs.items():
        with pytest.raises(SieveError, match=message):
            filter_run(run, out)
    assert not out.exists()


def test_overwriting_needs_asking_and_never_replaces_an_input(dealt, write, out):
    run = dealt(write("a.txt", "x"))
    filter_run(run, out)
    with pytest.raises(SieveError, match="--overwrite"):
        filter_run(run, out)
    with pytest.raises(SieveError, match="holds the input"):
        filter_run(dealt(out / "accepted"), out, overwrite=True)
    write("out/mine.txt", "kept")
    filter_run(dealt(write("b.txt", "x")), out, overwrite=True)
    assert listing(out) == ["README.md", "accepted/b.txt", "audit.jsonl", "filter.json", "mine.txt"]


def test_a_folder_that_is_not_ours_or_cannot_be_made(dealt, write, tmp_path):
    run = dealt(write("in/a.txt", "x"))
    with pytest.raises(SieveError, match="is not empty"):
        filter_run(run, write("theirs/filter.json", "[]").parent, overwrite=True)
    with pytest.raises(SieveError, match="choose a folder you can write to"):
        filter_run(run, tmp_path / "in/a.txt/out")


@pytest.mark.parametrize("name", ["a.parquet", "a.arrow", "a.jsonl", "a.jsonl.gz"])
@pytest.mark.filterwarnings("error")
def test_a_disk_that_fills_leaves_nothing(dealt, tmp_path, out, name, monkeypatch):
    monkeypatch.setattr(parquet, "_GROUP_BYTES", 1)
    if "jsonl" in name:
        with xopen(tmp_path / name, "w", threads=0) as file:
            file.writelines(f'{{"a": "{row**9}"}}\n' for row in range(500))
    else:
        (pq.write_table if name == "a.parquet" else write_stream)(pa.concat_tables([TABLE] * 20), tmp_path / name)
    run, limits = dealt(tmp_path / name), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (500, limits[1]))
    try:
        with pytest.raises(SieveError, match="File too large; no filtered corpus was written"):
            filter_run(run, out)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not out.exists()
