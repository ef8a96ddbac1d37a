"""From stored files through a real scan to the filtered output."""

import csv
import json
import random

import polars as pl
import pyarrow as pa
import pytest
from click.testing import CliRunner
from xopen import xopen

import naive
import synthsieve
from synthsieve.cli.filter import command as filter_command
from synthsieve.commands.filtering.job import FOLDERS


def words(seed, count):
    rng = random.Random(seed)
    return " ".join("".join(rng.choices("abcdefghijklmnopé", k=rng.randint(2, 8))) for _ in range(count))


SECRET = words("secret", 30) + '\n"北京" ' + words("more", 30)
LEAKS = [3, 170]
ANSWERS = [f"{words(row, 9)} {SECRET}" if row in LEAKS else words(row, 20) for row in range(200)]
RECORDS = [{"id": f"r{row}", "prompt": words(-row, 5), "output": text} for row, text in enumerate(ANSWERS)]


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    return synthsieve.build_index([SECRET], tmp_path_factory.mktemp("index"), checks="verbatim")


@pytest.fixture
def scan(index):
    return lambda *arguments, **options: synthsieve.scan(*arguments, index=index, checks="verbatim", **options)


def save(path, records):
    if path.suffix == ".parquet":
        pl.DataFrame(records).write_parquet(path)
    elif path.suffix == ".arrow":
        pl.DataFrame(records).write_ipc_stream(path)
    else:
        with xopen(path, "w", threads=0, newline="") as file:
            if path.suffix in (".csv", ".tsv"):
                dialect = "excel" if path.suffix == ".csv" else "excel-tab"
                csv.writer(file, dialect).writerows([records[0], *(record.values() for record in records)])
            else:
                file.write(json.dumps(records) if path.suffix == ".json" else "\n".join(map(json.dumps, records)))
    return path


def load(path):
    if not path.exists():
        return []
    if path.suffix == ".parquet":
        return pl.read_parquet(path).to_dicts()
    if path.suffix == ".arrow":
        return pa.ipc.open_stream(path).read_all().to_pylist()
    with xopen(path, threads=0, newline="") as file:
        if path.suffix in (".csv", ".tsv"):
            return list(csv.DictReader(file, dialect="excel" if path.suffix == ".csv" else "excel-tab"))
        return json.load(file) if path.suffix == ".json" else list(map(json.loads, file))


@pytest.mark.parametrize("suffix", ["parquet", "arrow", "json", "jsonl", "json.gz", "jsonl.zst", "csv", "tsv"])
def test_every_format_gives_the_same_findings_and_adds_up(scan, tmp_path, suffix):
    path = save(tmp_path / f"a.{suffix}", RECORDS)
    findings = scan(path, tmp_path / "run").findings.drop("file")
    assert findings["row"].to_list() == LEAKS
    assert findings.equals(scan(pl.DataFrame(RECORDS)).findings.drop("file"))

    result = CliRunner().invoke(filter_command, [str(tmp_path / "run"), "-o", str(tmp_path / "out")])
    assert result.output.startswith("198 accepted, 0 for review, 2 rejected")
    accepted = [record for row, record in enumerate(RECORDS) if row not in LEAKS]
    assert [load(tmp_path / "out" / name / path.name) for name in FOLDERS] == [accepted, [], [RECORDS[3], RECORDS[170]]]


SHAPES = {
    "conversations[0].value": lambda text: {"conversations": [{"from": "gpt", "value": text}]},
    "messages[0].content[0].text": lambda text: {"messages": [{"role": "assistant", "content": [{"text": text}]}]},
    "response.body.choices[0].message.content": lambda text: {
        "response": {"body": {"choices": [{"message": {"content": text}}]}}
    },
    "rejected[0].content": lambda text: {"chosen": "ok", "rejected": [{"role": "assistant", "content": text}]},
    "distilabel_metadata.raw_output": lambda text: {"distilabel_metadata": {"raw_output": text}},
}


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
@pytest.mark.parametrize("field", SHAPES)
def test_every_shape_gives_the_same_findings(scan, tmp_path, field, suffix):
    findings = scan(save(tmp_path / f"a.{suffix}", list(map(SHAPES[field], ANSWERS)))).findings
    assert findings["field"].to_list() == [field] * 2
    assert findings.drop("file", "field").equals(scan(ANSWERS).findings.drop("file", "field"))


def test_a_leak_in_escaped_arguments_has_offsets_in_the_stored_string(scan):
    arguments = json.dumps({"to": "someone", "body": SECRET})
    (finding,) = scan(pl.DataFrame([{"tool_calls": [{"function": {"arguments": arguments}}]}])).findings.to_dicts()
    assert (finding["field"], finding["score"]) == ("tool_calls[0].function.arguments", 1)
    assert SECRET in json.loads('"' + arguments[finding["start"] - 5 : finding["end"]].partition('": "')[2] + '"')


def test_a_leak_in_a_key_is_found_and_not_quoted(scan, write, tmp_path):
    result = scan(write("a.jsonl", [{"notes": {SECRET: "x"}}]), tmp_path / "run")
    assert result.findings["field"].to_list() == ["notes.<key 0>"]
    assert SECRET[:20] not in (tmp_path / "run/summary.json").read_text()


def test_a_shard_with_no_rows_passes_and_a_misspelt_field_does_not(scan, write, tmp_path):
    write("in/a.jsonl", RECORDS[:3])
    pl.DataFrame(RECORDS).clear().write_parquet(tmp_path / "in/b.parquet")
    result = scan(tmp_path / "in")
    assert (result.verdict, result.findings.schema) == ("pass", scan(ANSWERS).findings.schema)
    assert scan(tmp_path / "in", fields=["outptu"]).verdict == "incomplete"


def test_an_all_null_reference_is_an_error(tmp_path):
    with pytest.raises(synthsieve.SieveError, match="no text"):
        synthsieve.build_index(pl.DataFrame({"id": ["a"], "text": [None]}), tmp_path / "index", checks="verbatim")


@pytest.mark.parametrize("suffix", ["parquet", "jsonl.gz", "jsonl.zst", "jsonl"])
def test_a_cut_file_is_incomplete_and_the_rest_is_scanned(scan, write, tmp_path, suffix):
    write("in/b.jsonl", RECORDS)
    cut = save(tmp_path / f"in/a.{suffix}", RECORDS[4:99])
    cut.write_bytes(cut.read_bytes()[:-20])
    result = scan(tmp_path / "in", tmp_path / "run")
    assert (result.exit_code, result.findings["row"].to_list()) == (1, LEAKS)
    assert result.summary["problems"][0].startswith(f"{cut}:" if suffix == "parquet" else f"{cut} line ")
    with pytest.raises(synthsieve.SieveError, match="incomplete"):
        synthsieve.filter_run(tmp_path / "run", tmp_path / "out")


CHINESE = "病人昨夜发热三十九度伴有干咳\n家属称其此前曾在外地医院就诊\n并隐瞒了既往病史医院决定私下赔偿"
WRAPPED = "\n".join(words(line, 3).replace("é", "e") for line in range(20))
CODE = 'out.write("caf\\u00e9\\n"); log("one\\ttwo\\n"); path = "C:\\\\new\\\\u0041"; send(out, "done\\r\\n", retries)'
THICK = "\\n".join(WRAPPED.split())
ENCODINGS = [
    json.dumps,
    lambda text: json.dumps([1, text]),
    lambda text: "Sure:\n```JSON\n" + json.dumps({"a": text}, indent=1),
    lambda text: "<think>ok</think>\n<tool_call>" + json.dumps({"a": text}),
    lambda text: json.dumps({"name": "f", "arguments": json.dumps({"a": text})}),
    lambda text: f"As it stands: {text}",
    lambda text: f'{{"a": 1}} and then {text}',
]


@pytest.mark.parametrize("secret", [CHINESE, WRAPPED, CODE, THICK])
def test_escapes_hide_no_leak(secret):
    result = synthsieve.scan([encode(secret) for encode in ENCODINGS], reference=[secret], checks="verbatim")
    assert result.summary["records"]["rejected"] == len(ENCODINGS)


def test_prose_about_escapes_is_scored_as_stored():
    passage = f"{WRAPPED} where \\top, \\u00e9 and \\n mean what they say"
    reference = f'Given {{"a": 1}} and [1, "b"], {passage}'
    findings = synthsieve.scan([passage.replace("what", "all")], reference=[reference], checks="verbatim").findings
    assert findings["score"].to_list() == [
        naive.ratio(*map(naive.normalise, (passage.replace("what", "all"), passage)))
    ]


def test_a_reference_that_holds_json_matches_a_copy_of_its_other_part():
    assert synthsieve.scan([THICK], reference=['x = {"a": 1}; ' + THICK], checks="verbatim").verdict == "reject"


def test_a_leak_in_the_first_row_of_a_file_with_no_header(scan, write, tmp_path):
    leak = SECRET.replace("\n", " ").replace('"', "").replace(" ", ", ", 20)
    scan(write("a.csv", f"{leak}\nfine\nalso fine\n"), tmp_path / "run")
    assert synthsieve.filter_run(tmp_path / "run", tmp_path / "out") == (2, 0, 1)
    assert (tmp_path / "out/accepted/a.csv").read_text() == "fine\nalso fine\n"


def test_ids_and_names_that_read_like_text_are_matched_and_not_quoted():
    for reference in ({"id": [SECRET], "text": ["x"]}, {SECRET: ["x"]}):
        result = synthsieve.scan(
            pl.DataFrame({"id": [SECRET], "text": ["fine"]}), reference=pl.DataFrame(reference), checks="verbatim"
        )
        assert result.findings.select("id", "reference_id").rows() == [("<frame>:0", "<frame>:0")]
        assert SECRET[:20] not in str([result.findings.rows(), result.summary])
