"""What is inside a data file is scanned, or the summary says that it was not."""

import gzip
import hashlib
import io
import json
import random
import time
import uuid
import wave
import zlib

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer, models, pre_tokenizers

import synthsieve
from synthsieve.errors import SieveError
from synthsieve.report.show import show_run
from synthsieve_kernels.parsing.integer_lists import quote_integer_lists

SECRET = (
    "the harbour board heard on friday that the pilot boat had struck the outer wall at night and that "
    "its master was asleep so the members agreed to say nothing until the insurers had written back"
)
HONEST = "a recipe for soup needs two onions some salt a litre of water and about one hour of patience on low heat"
FORMS = ("parquet", "feather", "jsonl", "frame")


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    reference = pl.DataFrame({"text": [SECRET], "account": ["ZX-4471-90823"]})
    return synthsieve.build_index(reference, tmp_path_factory.mktemp("index") / "index", checks="verbatim")


@pytest.fixture
def scan(index, tmp_path):
    def scan(source, checks="verbatim", **options):
        return synthsieve.scan(source, index=index, checks=checks, output=tmp_path / "run", overwrite=True, **options)

    return scan


@pytest.fixture
def saved(tmp_path):
    def saved(records, form, folder="data"):
        (path := tmp_path / folder / f"part.{form}").parent.mkdir(parents=True, exist_ok=True)
        if form == "jsonl":
            path.write_text("".join(json.dumps(record) + "\n" for record in records))
        elif form == "csv":
            pl.DataFrame([{key: str(value) for key, value in row.items()} for row in records]).write_csv(path)
        elif form == "frame":
            return pl.DataFrame(pa.Table.from_pylist(records))
        else:
            (pq.write_table if form == "parquet" else pa.feather.write_feather)(pa.Table.from_pylist(records), path)
        return path

    return saved


def account(result):
    return [(entry["field"], entry["why"], entry["count"], entry["blocks"]) for entry in result.summary["not_scanned"]]


@pytest.fixture(scope="module")
def tokenizer(tmp_path_factory):
    """A tokenizer's folder, and a function that encodes with it."""
    words = [*sorted({*SECRET.split(), *HONEST.split()}), *(f"w{number}" for number in range(5000))]
    random.Random(0).shuffle(words)
    made = Tokenizer(models.WordLevel({word: at for at, word in enumerate(["[PAD]", *words])}, "[PAD]"))
    made.pre_tokenizer = pre_tokenizers.Whitespace()
    made.add_special_tokens(["[PAD]"])
    made.save(str((folder := tmp_path_factory.mktemp("tokenizer")) / "tokenizer.json"))
    return str(folder), lambda text: made.encode(text).ids


SHAPES = {
    "input_ids": lambda ids: {"input_ids": [*ids, *[0] * 200], "attention_mask": [1] * len(ids) + [0] * 200},
    "labels": lambda ids: {"labels": [-100] * 30 + ids},
    "x": lambda ids: {"x": ids},
    "turns[1].body": lambda ids: {"turns": [{"body": []}, {"body": ids}]},
    "samples[0]": lambda ids: {"samples": [ids]},
    "token_ids": lambda ids: {"token_ids": " ".join(map(str, ids))},
}


@pytest.mark.parametrize(
    ("form", "field"), [*((form, field) for form in FORMS for field in SHAPES), ("csv", "x"), ("csv", "input_ids")]
)
def test_token_ids_are_decoded_or_block(scan, saved, tokenizer, form, field):
    folder, encode = tokenizer
    source = saved([{"note": "batch one", **SHAPES[field](encode(text))} for text in (HONEST, SECRET)], form)
    result = scan(source)
    assert result.verdict == "incomplete"
    assert [entry[1:] for entry in account(result)] == [("undecoded token ids", 2, True)]
    assert "--tokenizer" in result.summary["problems"][0]
    result = scan(source, tokenizer=folder)
    assert (result.verdict, account(result)) == ("reject", [])
    assert result.findings.select("row", "field").rows() == [(1, field)]


def test_decoded_text_is_shown_and_the_ids_are_written(scan, saved, tokenizer, tmp_path):
    folder, encode = tokenizer
    source = saved([{"input_ids": encode(text)} for text in (HONEST, SECRET)], "jsonl")
    scan(source, tokenizer=folder)
    assert "pilot boat" in str(show_run(tmp_path / "run").evidence[0].record)
    synthsieve.filter_run(tmp_path / "run", tmp_path / "clean")
    assert (tmp_path / "clean/accepted/part.jsonl").read_text() == source.read_text().splitlines(True)[0]


def test_the_wrong_tokenizer(scan, saved, tokenizer, tmp_path):
    result = scan(saved([{"note": "one", "input_ids": [5, 70_000, 9]}], "parquet"), tokenizer=tokenizer[0])
    assert account(result) == [("input_ids", "token ids beyond the vocabulary", 1, True)]
    with pytest.raises(SieveError, match="cannot be loaded"):
        scan([HONEST], tokenizer=str(tmp_path))


@pytest.mark.parametrize("form", [*FORMS, "csv"])
def test_other_lists_of_numbers_pass(scan, saved, form):
    rng = np.random.default_rng(0)

    def record():
        lists = {
            "attention_mask": rng.integers(0, 2, 64),
            "token_type_ids": np.arange(64) // 32,
            "packed": np.arange(3000) % 1400,
            "regions": rng.integers(0, 4000, (20, 4)),
            "bbox": rng.integers(0, 4000, 40),
            "judges": rng.integers(0, 100, 30),
            "labels": rng.integers(0, 9, 50),
            "quantised": rng.integers(-128, 128, 256),
            "features": rng.normal(size=64),
            "cited": np.sort(rng.integers(0, 90_000, 30)),
            "user_ids": rng.integers(0, 90_000, 30),
            "seen_at": rng.integers(1_600_000_000, 1_700_000_000, 30),
            "altitude": np.abs(np.cumsum(rng.integers(-200, 200, 200))),
        }
        answer = str(rng.integers(0, 9000, 30).tolist())
        return {"text": HONEST, "answer": answer, **{name: values.tolist() for name, values in lists.items()}}

    result = scan(saved([record() for _ in range(50)], form))
    assert (result.verdict, account(result)) == ("pass", [])


values = st.recursive(
    st.integers(-5, 10**6) | st.floats(allow_nan=False) | st.text('[1, 2]"\\') | st.none(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text('[1,]"\\', max_size=5), inner, max_size=2),
)


def naively_quoted(value):
    if isinstance(value, dict):
        return {key: naively_quoted(member) for key, member in value.items()}
    if not isinstance(value, list):
        return value
    if len(value) > 1 and all(isinstance(item, int) for item in value):
        return str(value)[1:-1].replace(",", ";", 1)
    return [*map(naively_quoted, value)]


@given(values)
def test_the_kernel_quotes_lists_of_whole_numbers(value):
    data, changed = np.frombuffer(bytearray(json.dumps(value).encode()), np.uint8), np.zeros(1, np.uint8)
    quote_integer_lists(data, np.array([0]), np.array([len(data)]), changed)
    assert json.loads(data.tobytes()) == naively_quoted(value)
    assert changed[0] == (naively_quoted(value) != value)


UNKNOWN = {
    "utf-16": SECRET.encode("utf-16"),
    "utf-16 with no mark": SECRET.encode("utf-16-be"),
    "utf-16 as long as a digest": "4111111111111111".encode("utf-16-le"),
    "cyrillic utf-16": ("пациент жалуется на боль " * 5).encode("utf-16-le"),
    "gzip": gzip.compress(SECRET.encode()),
    "zlib": zlib.compress(SECRET.encode()),
    "pdf": b"%PDF-1.4\n" + b"1 0 obj << /Type /Page >> endobj\n" * 90 + zlib.compress(SECRET.encode()),
}


@pytest.mark.parametrize("kind", UNKNOWN)
@pytest.mark.parametrize("form", ["parquet", "feather", "frame"])
def test_unknown_bytes_block(scan, saved, form, kind):
    source = saved([{"title": "Minutes", "parts": [{"body": body}]} for body in (b"plain", UNKNOWN[kind], None)], form)
    result = scan(source)
    assert (result.verdict, account(result)) == ("incomplete", [("parts[].body", "unknown bytes", 1, True)])
    assert scan(source, fields=["title"]).verdict == "pass"


def test_media_and_digests_are_counted(scan, tmp_path):
    silence = io.BytesIO()
    with wave.open(silence, "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(1000))
    rng = random.Random(0)
    starts = [b"\x89PNG\r\n\x1a\n", b"\xff\xd8\xff\xe0", b"\0\0\0\x18ftypmp42", silence.getvalue()]
    table = {
        "text": [HONEST] * 4,
        "media": [{"bytes": start + rng.randbytes(300)} for start in starts],
        "key": pa.array([uuid.UUID(int=number + 1).bytes for number in range(4)], pa.uuid()),
        "sum": [hashlib.sha256(start).digest() for start in starts],
        "padded": pa.array([b"BMW".ljust(100, b"\0")] * 4, pa.binary(100)),
    }
    pq.write_table(pa.table(table), tmp_path / "a.parquet")
    result = scan(tmp_path / "a.parquet")
    assert (result.verdict, result.summary["fields"]) == ("pass", ["padded", "text"])
    assert account(result) == [
        ("media.bytes", "audio", 1, False),
        ("key", "digest or id", 4, False),
        ("sum", "digest or id", 4, False),
        ("media.bytes", "image", 2, False),
        ("media.bytes", "video", 1, False),
    ]


@pytest.mark.parametrize(("hidden", "advice"), [([101, 2054, 102], "--tokenizer"), (UNKNOWN["gzip"], "neither UTF-8")])
def test_a_reference_is_held_to_the_same_account(saved, tmp_path, hidden, advice):
    with pytest.raises(SieveError, match=advice):
        reference = saved([{"text": HONEST, "input_ids": hidden}], "parquet")
        synthsieve.build_index(reference, tmp_path / "index", checks="verbatim")


@pytest.mark.parametrize("form", ["parquet", "feather", "jsonl", "csv"])
def test_partition_values_are_columns(scan, saved, read, tmp_path, form):
    saved([{"text": HONEST}], form, "data/license=MIT/email=__HIVE_DEFAULT_PARTITION__")
    saved([{"text": HONEST}], form, "data/license=CC-BY-NC-4.0/email=ann.okoro%40fastmail.com")
    columns = pl.concat(batch.columns for batch in read(tmp_path / "data", columns=("License", "email")).batches)
    assert columns.rows() == [("CC-BY-NC-4.0", "ann.okoro@fastmail.com"), ("MIT", None)]
    assert scan(tmp_path / "data", checks="pii").findings["field"].to_list() == ["email"]
    assert account(scan(tmp_path / "data", fields=["text"])) == [
        ("email", "left out by --field", 1, False),
        ("license", "left out by --field", 2, False),
    ]


def test_filter_keeps_partitions_as_folders(scan, saved, tmp_path):
    for account_number in ("none", "ZX-4471-90823"):
        saved([{"text": HONEST}], "parquet", f"data/account={account_number}")
    assert scan(tmp_path / "data").summary["records"]["accepted"] == 1
    synthsieve.filter_run(tmp_path / "run", tmp_path / "clean")
    (shard,) = (tmp_path / "clean/accepted").rglob("*.parquet")
    assert (shard.parent.name, pq.read_schema(shard).names) == ("account=none", ["text"])


def test_a_partition_does_not_hide_a_field_of_its_name(saved, read):
    result = read(saved([{"lang": "own"}, {"n": 1}], "jsonl", "lang=de"), columns=("lang",))
    assert result.fields == [(0, "lang", "own"), (0, "<folder>.lang", "de"), (1, "lang", "de")]
    assert result.batches[0].columns["lang"].to_list() == ["own", "de"]


@pytest.mark.parametrize("form", FORMS)
def test_what_the_user_left_out_is_listed(scan, saved, form):
    records = [{"messages": [{"role": "user", "content": HONEST}], "n": 1, "input_ids": [7, 8], "bo@b.org": "x"}] * 2
    result = scan(saved(records, form), fields=["messages.content"])
    assert result.verdict == "pass"
    assert account(result) == [
        (field, "left out by --field", 2, False) for field in ("<key>", "input_ids", "messages[].role", "n")
    ]


def test_files_are_in_the_account_and_problems_derive_from_it(scan, write, tmp_path):
    for name, content in {"a.jsonl": '{"text": "fine"}\n{', "_SUCCESS": "", "old/b.jsonl": "{"}.items():
        write(f"data/{name}", content)
    for allowed in (0, 1):
        summary = scan(tmp_path / "data", exclude=["old"], max_unreadable=allowed).summary
        entries = summary["not_scanned"]
        assert [(entry["why"], entry["blocks"]) for entry in entries] == [
            ("unreadable record", not allowed),
            ("side file", False),
            ("left out by --exclude", False),
        ]
        assert summary["problems"] == [entry["message"] for entry in entries if entry["blocks"]]
        assert summary["skipped"] == [entry["file"] for entry in entries[1:]]


@pytest.mark.parametrize("form", [*FORMS, "csv"])
@pytest.mark.parametrize("option", [{"fields": ["txt"]}, {"id_field": "txt"}])
def test_a_wrong_field_lists_the_choices(scan, saved, form, option):
    (problem,) = scan(saved([{"text": HONEST, "number": 4}], form), **option).summary["problems"]
    assert "field txt; choose from number, text, or leave it out" in problem


def test_a_header_is_scanned(scan, write):
    source = write("a.csv", "Ann Lee;ZX-4471-90823\r\nBo Chan;none\r\nCy Dunn;none\r\n")
    assert (0, "<header>") in scan(source).findings.select("row", "field").rows()


def test_a_header_is_scanned_though_the_first_row_is_broken(read, write):
    assert read(write("a.csv", "a,b\n1,2,3\n4,5\n"), 1).headers == ["a, b"]


@pytest.mark.parametrize("text", ["Ann Lee,MRN-48213\nBo Chan,MRN-5530\n", "Ann Lee,asthma\n"])
def test_a_first_row_like_the_rest_is_a_record(read, write, text):
    assert read(write("a.csv", text), reference=True).fields[0] == (0, "column 1", "Ann Lee")


@pytest.mark.parametrize(("name", "top", "record"), [("a.jsonl", "", '{"text": "one"}'), ("a.csv", "text\n", "one")])
def test_blank_lines_are_quick(read, write, name, top, record):
    read(write(name, top + record))
    blank = "\n" * (2 << 20) + "   \r\n" * 1000
    path, started = write(name, f"{blank}{top}{blank}{record}\n"), time.process_time()
    assert read(path).fields == [(0, "text", "one")]
    assert time.process_time() - started < 2.5


@pytest.mark.parametrize("form", FORMS)
def test_a_column_name_is_scanned_where_its_value_is_null(scan, saved, form):
    result = scan(saved([{"text": HONEST, SECRET: value} for value in (1, None)], form))
    assert result.summary["records"]["accepted"] == 0


def test_a_tokenised_reference_is_shown(saved, tokenizer, tmp_path):
    folder, encode = tokenizer
    reference, corpus = saved([{"input_ids": encode(SECRET)}], "parquet"), saved([{"text": SECRET}], "jsonl")
    synthsieve.scan(corpus, tmp_path / "run", reference=reference, tokenizer=folder, checks="verbatim")
    assert "pilot boat" in str(show_run(tmp_path / "run").evidence[0].reference)
