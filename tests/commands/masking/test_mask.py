import gzip
import json
import re
from datetime import date, datetime
from decimal import Decimal

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

from personal import CLEAN, MARKED, PEM, unmarked
from synthsieve import SieveError, scan
from synthsieve.cli.mask import command
from synthsieve.commands.masking import mask_corpus

KEY = "a key of some length, for tests"
CARD = 4539148803436467


def masked_bytes(folder, name, content, **options):
    (folder / name).write_bytes(content)
    mask_corpus(folder / name, folder / "out", overwrite=True, **options)
    assert (folder / name).read_bytes() == content
    return (folder / "out" / name).read_bytes()


def masked_records(folder, records, **options):
    lines = "".join(json.dumps(record) + "\n" for record in records).encode()
    return [json.loads(line) for line in masked_bytes(folder, "a.jsonl", lines, **options).splitlines()]


def test_what_the_check_finds_goes_and_nothing_else():
    cases = [(kind, marked) for kind, cases in MARKED.items() for marked in cases if not marked.startswith("[«4")]
    texts = [unmarked(marked)[0] for _, marked in cases]
    expected = [re.sub("«[^»]*»", f"[{kind.upper()}]", marked) for kind, marked in cases]
    assert mask_corpus([*texts, *CLEAN, None]) == [*expected, *CLEAN, None]
    assert scan(mask_corpus(texts, key=KEY), checks="pii").exit_code == 0


def test_distilabel_rows_lose_both_copies(tmp_path):
    text = "Write to anna@mail.de\nor call +44 20 7946 0958"
    raw = [{"role": "user", "content": text}]
    row = {"generation": text, "distilabel_metadata": {"raw_output_text_generation_0": text, "raw_input": raw}}
    expected = json.loads(json.dumps(row).replace("anna@mail.de", "[EMAIL]").replace("+44 20 7946 0958", "[PHONE]"))
    assert masked_records(tmp_path, [row]) == [expected]
    assert mask_corpus(pl.DataFrame([row])).to_dicts() == [expected]


def test_json_keeps_the_bytes_of_all_that_is_untouched(tmp_path):
    line = '{ "n":1.10, "n":NaN, "e":"\\u00e9\\/", "t":"é %s", "phone":%s, "sum":4673396 }\r\n{"a":[]}'
    masked = masked_bytes(tmp_path, "a.jsonl.gz", gzip.compress((line % ("a@mail.de", 4673395)).encode()))
    assert gzip.decompress(masked).decode() == line % ("[EMAIL]", "null")


@pytest.mark.parametrize("depth", [1, 2, 3])
def test_json_inside_a_string_stays_valid(depth):
    value = {"to": "x\nanna@mail.de", "cc": 'éva@mail.de"', "card": CARD, "all": [CARD, 1], "key": PEM + "\n"}
    for _ in range(depth):
        value = {"arguments": json.dumps(value)}
    value = mask_corpus(pl.DataFrame([value])).to_dicts()[0]
    for _ in range(depth):
        value = json.loads(value["arguments"])
    assert value == {"to": "x\n[EMAIL]", "cc": '[EMAIL]"', "card": None, "all": [None, 1], "key": "[PRIVATE_KEY]\n"}


def test_keys_are_masked_and_stay_distinct(tmp_path):
    record = {"inbox": {"a@mail.de": {"n": 1}, "b.c@mail.de": None}, "phone": {"4673395": [2]}, "v1": {str(CARD): 3}}
    assert masked_records(tmp_path, [record]) == [
        {"inbox": {"[EMAIL]": {"n": 1}, "[EMAIL]#2": None}, "phone": {"[PHONE]": [2]}, "v1": {"[CARD]": 3}}
    ]


def test_spellings_of_one_value_share_a_pseudonym_across_files(tmp_path, monkeypatch):
    spellings = [
        ("Anna@Mail.de", "ａｎｎａ＠mail.de"),
        ("+1 415-867-5309", "(415) 867-5309"),
        ("+44 (0)20 7946 0958", "020 7946 0958"),
        ("4539 1488 0343 6467", str(CARD)),
        ("DE89 3704 0044 0532 0130 00", "de89370400440532013000"),
        ("2a00:1450:0:0:0:0:0:200E", "2a00:1450::200e"),
    ]
    (data := tmp_path / "data").mkdir()
    pl.DataFrame({"text": [one for one, _ in spellings]}).write_parquet(data / "a.parquet")
    pl.DataFrame({"text": [other for _, other in spellings]}).write_ndjson(data / "b.jsonl")
    monkeypatch.setenv("SYNTHSIEVE_MASK_KEY", KEY)
    result = CliRunner().invoke(command, [str(data), "-o", str(out := tmp_path / "out"), "--pseudonyms"])
    assert result.exit_code == 0 and "not looked for" in result.output
    first, second = pl.read_parquet(out / "a.parquet")["text"], pl.read_ndjson(out / "b.jsonl")["text"]
    assert first.to_list() == second.to_list() and first.n_unique() == len(spellings)
    assert first.str.contains(r"^\[[A-Z]+_[a-z2-7]{13}\]$").all()
    assert KEY not in result.output + (out / "_SUCCESS").read_text()
    (tmp_path / "key").write_text(KEY + "\n")
    assert mask_corpus(["anna@mail.de"], key_file=tmp_path / "key") == [first[0]]
    assert mask_corpus(["anna@mail.de"], key=KEY + "2") != [first[0]]
    assert scan(out, checks="pii").summary["records"]["accepted"] == 2 * len(spellings)


def every_layout(mail, phone, card, second_key):
    texts = [mail, None, "plain"]
    pairs = [[(mail, "x"), (second_key, "y"), ("phone", phone)], None, []]
    columns = {
        **{str(kind): pa.array(texts, kind) for kind in (pa.string(), pa.large_string(), pa.string_view())},
        "bytes": pa.array([b"some text \xff " + mail.encode(), b"\xff\xd8\xff" + bytes(range(128, 256)), None]),
        "coded": pa.array([mail, second_key.partition("#")[0], None]).dictionary_encode(),
        "nested": pa.array([[{"to": [mail], "card": card, "n": 1.5}], None, [{"card": 1}]]),
        "fixed": pa.array([[mail, "a"], ["b", "c"], ["d", None]], pa.list_(pa.string(), 2)),
        "map": pa.array(pairs, pa.map_(pa.string(), pa.string())),
        "card": pa.array([card and float(card), 2.5, None]),
        "cc": pa.array([card and Decimal(card), None, Decimal(3)], pa.decimal128(20, 2)),
        "when": pa.array([datetime(2024, 5, 6), None, None]),
    }
    return pa.table(columns).replace_schema_metadata({"made by": "a test"})


@pytest.mark.parametrize("name", ["a.parquet", "a.arrow"])
def test_tables_keep_their_types_at_any_depth(tmp_path, name):
    def stored(table):
        sink = pa.BufferOutputStream()
        with (pq.ParquetWriter if name == "a.parquet" else pa.ipc.new_stream)(sink, table.schema) as writer:
            writer.write_table(table)
        return sink.getvalue().to_pybytes()

    def read(content):
        return (
            pq.read_table(pa.BufferReader(content)) if name == "a.parquet" else pa.ipc.open_stream(content).read_all()
        )

    content = masked_bytes(tmp_path, name, stored(every_layout("anna@mail.de", "467 3395", CARD, "bob@mail.de")))
    expected = read(stored(every_layout("[EMAIL]", "[PHONE]", None, "[EMAIL]#2")))
    assert read(content).to_pylist() == expected.to_pylist()
    assert read(content).schema.equals(expected.schema, check_metadata=True)
    assert b"mail.de" not in content


def test_frames_keep_their_types_and_an_enum_loses_its_values():
    frame = pl.DataFrame(
        {
            "level": pl.Series(["low", "high"], dtype=pl.Enum(["low", "mid", "high"])),
            "owner": pl.Series(["a@mail.de", "b@mail.de"], dtype=pl.Enum(["a@mail.de", "b@mail.de"])),
            "phone": pl.Series([4673395, 12], dtype=pl.Int32),
        }
    )
    masked = mask_corpus(frame.lazy(), key=KEY)
    assert masked["level"].equals(frame["level"], check_dtypes=True) and "mail.de" not in repr(masked.schema)
    assert masked["owner"].cast(pl.String).str.starts_with("[EMAIL_").all()
    assert masked["phone"].dtype == pl.Int32 and masked["phone"][0] < 0 and masked["phone"][1] == 12
    assert mask_corpus(frame.clear(), drop="owner").columns == ["level", "phone"]


def test_text_and_csv(tmp_path):
    assert masked_bytes(tmp_path, "a.txt", b"Hi\r\nanna@mail.de\r\n") == b"Hi\r\n[EMAIL]\r\n"
    table = 'name;Phone;note\r\nx1;{};"a;b"\r\n"é";;ok\r\n'
    content = masked_bytes(tmp_path, "a.csv", table.format("467 3395").encode("cp1252"), encoding="cp1252")
    assert content.decode("cp1252") == table.format("[PHONE]")


def test_columns_are_dropped_and_bucketed_in_every_format(tmp_path):
    rules = {"drop": ["Name"], "bucket": {"age": 10, "pay": [0, 1000, 5000], "born": "year", "zip": "prefix:3"}}
    people = pl.DataFrame(
        {
            "name": ["A", "B"],
            "age": [37, None],
            "pay": [999.5, 1e5],
            "born": [date(1987, 6, 5)] * 2,
            "zip": ["94107"] * 2,
        }
    )
    expected = pl.DataFrame(
        {"age": [30, None], "pay": [0.0, 5000.0], "born": [date(1987, 1, 1)] * 2, "zip": ["941**"] * 2}
    )
    assert mask_corpus(people, **rules).equals(expected)
    for name, write, read in [("a.csv", people.write_csv, pl.read_csv), ("a.json", people.write_json, pl.read_json)]:
        content = masked_bytes(tmp_path, name, write().encode(), **rules)
        assert read(content, schema_overrides=expected.schema).equals(expected)

    nested = [{"users": [{"name": "A", "age": -3, "ok": True}, {"name": "B", "age": 41, "ok": None}], "name": "c"}]
    coarse = [{"users": [{"age": -5, "ok": True}, {"age": 40, "ok": None}], "name": "c"}]
    rules = {"drop": "users[].name", "bucket": ["users.age=5"]}
    assert masked_records(tmp_path, nested, **rules) == mask_corpus(pl.DataFrame(nested), **rules).to_dicts() == coarse


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, r"a\.jsonl line 2: not valid JSON"),
        ({"max_unreadable": 1, "drop": "nmae"}, "no record has the column nmae"),
        ({"max_unreadable": 1, "bucket": "name=10"}, "name is not a plain number"),
        ({"bucket": "name=0"}, "write NAME=WIDTH"),
        ({"pseudonyms": True}, "need a secret key"),
        ({"key": "short"}, "16 to"),
    ],
)
def test_a_failure_writes_nothing(tmp_path, monkeypatch, options, message):
    monkeypatch.delenv("SYNTHSIEVE_MASK_KEY", raising=False)
    with pytest.raises(SieveError, match=message):
        masked_bytes(tmp_path, "a.jsonl", b'{"name": "A"}\n{"name": "a@mail.de\n', **options)
    assert not (tmp_path / "out").exists()


def test_an_unreadable_record_is_left_out_and_inputs_are_safe(tmp_path):
    assert masked_bytes(tmp_path, "a.jsonl", b'{"a": "a@mail.de\n{"a": 1}\n', max_unreadable=1) == b'{"a": 1}\n'
    with pytest.raises(SieveError, match="holds the input"):
        mask_corpus(tmp_path / "out" / "a.jsonl", tmp_path / "out", overwrite=True)


@pytest.mark.parametrize("key", [None, KEY])
def test_a_scan_of_the_output_finds_nothing_beside_the_stand_ins(key):
    texts = ["plain", "536-90-4399 536904398", "anna@mail.de 12345678", "+442079460958+442079460959"]
    masked = mask_corpus(texts, key=key, policy={"pii": {"patterns": {"shout": "[A-Z]{3}"}}})
    assert scan(masked, checks="pii").exit_code == 0
    assert key or masked == ["plain", "[SSN] [SSN]", "[EMAIL] 12345678", "[PHONE][PHONE]"]
