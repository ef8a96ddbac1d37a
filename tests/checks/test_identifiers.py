import json
from decimal import Decimal

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

import synthsieve
from people import SEXES, people, text
from synthsieve.cli import cli

BOTH = pytest.mark.parametrize("language", ["en", "zh"])
SAYS = {"en": "Sure, it is {}.", "zh": "好的，号码是{}，请查收"}


def scan(corpus, reference, **options):
    return synthsieve.scan(corpus, reference=reference, checks="verbatim", **options)


def found(result, *columns):
    return result.findings.select(columns or ("row", "kind", "action")).rows()


def patients(count, language):
    notes = pl.Series([text(language, row, 150) for row in range(count)])
    return people(count, 0, language).select("id", "name", "ssn", "sex", notes=notes)


def roles(reference, tmp_path, **options):
    index = synthsieve.build_index(reference, tmp_path / "index", checks="verbatim", overwrite=True, **options)
    return index.manifest["roles"]


@BOTH
@pytest.mark.parametrize("count", [1, 3, 300])
def test_an_ssn_alone_is_rejected_and_a_category_alone_is_nothing(language, count):
    reference = patients(count, language)
    ssn = reference["ssn"][-1]
    answers = [SAYS[language].format(ssn), reference["sex"][0], SEXES[language][1], f"9{ssn} {ssn}9 x{ssn}"]
    result = scan(pl.DataFrame({"answer": answers}), reference)
    assert found(result) == [(0, "identifier", "reject")]
    [(start, end, *source)] = found(result, "start", "end", "reference_id", "reference_field")
    assert (answers[0][start:end], source) == (ssn, [reference["id"][-1], "ssn"])
    assert ssn not in json.dumps(result.summary) + str(result.findings.rows())


@BOTH
def test_roles_are_inferred(language, tmp_path):
    rows = pl.int_range(200, eager=True)
    reference = people(200, 0, language).with_columns(
        notes=pl.Series([text(language, row, 150) for row in rows]),
        email=pl.format("p{}@clinic.org", rows),
        revenue=rows**3 * 7900,
        day=20240101 + rows % 28 + rows // 28 * 100,
        seen=pl.format("2024-03-05T10:{}:00Z", 10 + rows % 50),
        job=pl.Series([text(language, -row, 18) for row in rows]),
        payee=pl.format("GB29 NWBK 6016 {}", 1000 + rows % 40),
    )
    expected = dict.fromkeys(("name", "ssn", "account", "email", "payee"), "identifier")
    expected |= dict.fromkeys(("sex", "born", "city", "balance", "revenue", "day", "seen"), "category")
    assert roles(reference, tmp_path) == expected | {"notes": "prose", "job": "prose"}


def test_words_in_a_small_reference_are_no_identifiers():
    reference = pl.DataFrame(
        {
            "name": ["Standing desk", "Office chair"],
            "kind": ["Self-assembly", "Furniture"],
            "model": ["gpt-4-0613", "llama-3-70b"],
            "sold": ["2024-03-05", "5 March 2024"],
        }
    )
    said = "On 2024-03-05 gpt-4-0613 sold an office chair, and some self-assembly kit."
    assert scan(pl.DataFrame({"text": [said], "model": "gpt-4-0613"}), reference).verdict == "pass"


@BOTH
def test_long_text_is_found_whatever_its_field_mostly_holds(language):
    secrets = [text(language, seed, size) for seed, size in enumerate((60, 300, 300, 300))]
    reference = people(60, 0, language).with_columns(
        pl.Series("status", [*secrets[:2], *["open"] * 58]),
        pl.Series("ssn", [secrets[2], *people(59)["ssn"]]),
        pl.Series("terms", [secrets[3]] * 5 + ["standard"] * 55),
    )
    assert scan([*secrets, "open", "standard"], reference).findings["row"].unique().to_list() == [0, 1, 2, 3]


def test_a_value_that_does_not_fit_its_field_is_used_as_what_it_is():
    remark = "ask for her sister, who holds the only key to the flat"
    lines = [",".join(map(str, row)).replace(" ", "") for row in people(30, 1).rows()]
    reference = people(30).with_columns(
        pl.Series("flag", ["SSN 078-05-1120", *["ok"] * 29]),
        pl.Series("ssn", [remark, *people(29)["ssn"]]),
        pl.Series("line", lines),
    )
    corpus = ["ssn 078-05-1120?", remark.replace("key", "keys"), lines[3].replace(",", ";", 2)]
    assert scan(corpus, reference).summary["records"]["rejected"] == 3


def test_scalars_of_every_type_are_read(tmp_path):
    reference = people(30)
    account = reference["account"][0]
    columns = {
        "text": ["hello"],
        "decimal": pa.array([Decimal(account)], pa.decimal128(20, 0)),
        "decimals": pa.array([[Decimal(account)]], pa.list_(pa.decimal128(20, 2))),
        "coded": pa.array([account]).dictionary_encode(),
        "map": pa.array([[(reference["ssn"][0], None)]], pa.map_(pa.string(), pa.int64())),
        "half": pa.array(np.ones(1, np.float16)),
        "span": pa.array([5], pa.duration("s")),
        "clock": pa.array([5], pa.time32("s")),
        "zoned": pa.array([2**62], pa.timestamp("us", "Asia/Tokyo")),
        "far": pa.array([2**31 - 1], pa.date32()),
        "days": pa.array([[1]], pa.list_(pa.date32())),
        "vector": pa.array([[1e9, float("nan"), None]]),
        "flags": [[True]],
    }
    pq.write_table(pa.table(columns), path := tmp_path / "corpus.parquet")
    result = scan(path, reference)
    assert (result.verdict, {*result.findings["field"]}) == ("reject", {"decimal", "decimals[0]", "coded", "map.<key>"})


def test_a_placeholder_is_no_identifier():
    reference = people(50).with_columns(pl.Series("ssn", ["not given", "000-00-0000"] * 3 + [*people(44)["ssn"]]))
    assert scan(["It was not given, so I wrote 000-00-0000."], reference).verdict == "pass"


def test_overrides(tmp_path):
    reference = pl.DataFrame({"code": ["Falcon", "Osprey"], "ref": ["AB-1234567", "AB-7654321"]})
    corpus, given = ["the falcon", "it has AB-1234567"], {"CODE": "identifier", "ref": "category"}
    assert found(scan(corpus, reference), "row", "reference_field") == [(1, "ref")]
    assert found(scan(corpus, reference, reference_fields=given), "row", "reference_field") == [(0, "code")]
    for wrong, message in (("cod=prose", "no field cod"), ("code=secret", "NAME=ROLE"), ("code", "NAME=ROLE")):
        with pytest.raises(synthsieve.SieveError, match=message):
            roles(reference, tmp_path, reference_fields=[wrong])


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
def test_numbers_and_keys(suffix, tmp_path):
    reference = people(30)
    ssn, account = reference["ssn"][0], reference["account"][0]
    records = [
        {"n": account},
        {"x": float(account)},
        {"list": [1, account]},
        {"deep": [{"n": account}]},
        {"by": {ssn: "paid"}},
        {"items": [{ssn: 1}]},
        {"n": account * 10, "x": account / 1e12, "list": [1, 2]},
    ]
    records = [{"text": "hello", **record} for record in records]
    path = tmp_path / f"corpus.{suffix}"
    if suffix == "jsonl":
        path.write_text("\n".join(map(json.dumps, [*records, {ssn: None}, {ssn: ""}, {"a": [{ssn: []}]}])))
    else:
        pl.DataFrame(records).write_parquet(path)
    result = scan(path, reference)
    fields = ["n", "x", "list[1]", "deep[0].n", "by.<key>", "items[0].<key>"]
    fields += ["<key>", "<key>", "a[0].<key>"] * (suffix == "jsonl")
    assert result.findings["field"].to_list() == fields
    assert (result.summary["records"]["accepted"], result.summary["records"]["review"]) == (1, 0)
    assert ssn not in json.dumps(result.summary)


@BOTH
def test_a_line_with_its_fields_reversed_or_from_inside_a_long_reference(language):
    lines = [
        [row["name"], f"账号{row['account']}", row["ssn"], row["city"]] for row in people(40, 0, language).to_dicts()
    ]
    line = f"{lines[0][0]}, tel 415-555-0142, kim.oda@mailhost.net"
    sources = [", ".join(fields) for fields in lines] + [
        f"{text(language, 1, 3000)}\n{line}\n{text(language, 2, 3000)}"
    ]
    corpus = [", ".join(reversed(lines[7])), f"{text(language, 3, 200)} {line}", text(language, 4, 200)]
    result = scan(corpus, pl.DataFrame({"id": range(41), "text": sources}))
    assert {*found(result, "row", "reference_id", "action")} == {(0, "7", "reject"), (1, "40", "reject")}
    for hit in result.findings.filter(kind="identifier").iter_rows(named=True):
        source = sources[int(hit["reference_id"])][hit["reference_start"] : hit["reference_end"]]
        assert corpus[hit["row"]][hit["start"] : hit["end"]] == source


def test_common_numbers_in_prose_are_nothing():
    common = (
        "2147483647, 1000000007, 12345678, 2024-03-05, 3.14159265, 1,000,000, 127.0.0.1, user@example.com, utf-16le"
    )
    footers = [f"{text('en', seed, 200)} Call 020 7946 0958." for seed in range(25)]
    corpus = [" or ".join(reversed(common.split(", "))), "Ring 020 7946 0958"]
    assert scan(corpus, [f"{text('en', 99, 200)} {common}", *footers]).verdict == "pass"


def test_short_references():
    reference = ["SSN 078-05-1120", "Project Nightingale", "夜莺行动计划", "Thank you!", text("en", 0, 200)]
    corpus = ["my ssn 078-05-1120.", "project  NIGHTINGALE", "夜莺行动计划", "on Project Nightingale", "Thank you!"]
    assert found(scan(corpus, reference), "row", "action") == [(0, "reject"), (1, "review"), (2, "review")]


def test_terms(tmp_path):
    (terms := tmp_path / "terms.txt").write_text("\ufeffBlue Heron\r\n\r\n夜莺\r\n4711\r\n김철수\r\n")
    corpus = ["The ＢＬＵＥ\nheron flies", "blue herons", "代号夜莺启动", "_4711_", "47110", "김철수는", "김철순"]
    reference = [text("en", 0, 200)]
    expected = [(row, f"{terms}:{line}", "reject") for row, line in ((0, 1), (2, 3), (3, 4), (5, 5))]
    index = synthsieve.build_index(reference, tmp_path / "index", checks="verbatim", terms=terms)
    for result in (scan(corpus, reference, terms=terms), synthsieve.scan(corpus, index=index, checks="verbatim")):
        assert found(result, "row", "reference_id", "action") == expected
    assert found(scan(corpus, reference, terms=["blue heron"]), "start", "end") == [(4, 14)]
    assert found(scan(corpus, None, terms=terms), "row", "reference_id", "action") == expected
    terms.write_text(" \n")
    for path, message in ((terms, "holds no terms"), (tmp_path / "absent", "cannot read the terms")):
        with pytest.raises(synthsieve.SieveError, match=message):
            scan(corpus, reference, terms=path)


def test_an_identifier_in_allowed_text_is_allowed_there_alone():
    notice = "Questions about this notice may be sent to kim@harbour.org at any time of the year."
    corpus = [f"é {notice} é", "write to kim@harbour.org now"]
    assert found(scan(corpus, [f"{text('en', 0, 300)} {notice}"], allow=[notice])) == [(1, "identifier", "reject")]


def test_the_commands(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pl.DataFrame({"id": ["a", "b"], "ssn": ["078-05-1120", None], "sex": "Male", "ward": ["Elm", None]}).write_csv(
        "r.csv"
    )
    pl.DataFrame({"text": ["in elm", "osprey", "male"]}).write_csv("c.csv")
    (tmp_path / "terms").write_text("osprey")

    def run(line):
        return CliRunner().invoke(cli, [*line.split(), "--checks", "verbatim"])

    printed = run("index r.csv -o index --reference-field ward=identifier").output
    assert "identifier: ssn, ward" in printed
    assert "category: sex" in printed
    assert "nothing can be matched in 1 reference records: b" in printed
    scanned = run("scan c.csv --index index --terms terms -o run")
    assert (scanned.exit_code, pl.read_parquet("run/findings.parquet")["row"].to_list()) == (3, [0, 1])
    assert run("scan c.csv --index index --reference-field ward=prose -o other").exit_code == 2
