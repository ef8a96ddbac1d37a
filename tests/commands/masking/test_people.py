import json
import re
from datetime import date

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner
from faker import Faker

from synthsieve import build_index, mask_corpus, scan
from synthsieve.cli.mask import command


def in_every_form(records):
    """Return the records as masking gives them back, which must be the same for dicts and for a frame."""
    masked = mask_corpus(records)
    assert mask_corpus(pl.DataFrame(records)).to_dicts() == masked
    return masked


def test_a_name_seen_once_is_masked_throughout_its_record_and_no_further():
    records = [
        {
            "title": "Visit of Okoro",
            "turns": [{"text": "OKORO, A. called."}, {"text": "I saw Ms. Ann Okoro. Ann's well."}],
        },
        {"title": "Visit of Okoro", "turns": [{"text": "Ann's well."}]},
        {"title": "王伟的病历", "turns": [{"text": "姓名：王伟。今天王伟来复诊"}]},
    ]
    assert in_every_form(records) == [
        {
            "title": "Visit of [PERSON]",
            "turns": [{"text": "[PERSON], A. called."}, {"text": "I saw Ms. [PERSON]. [PERSON]'s well."}],
        },
        records[1],
        {"title": "[PERSON]的病历", "turns": [{"text": "姓名：[PERSON]。今天[PERSON]来复诊"}]},
    ]


def test_mentions_are_found_in_categories_and_maps():
    table = pa.table(
        {
            "text": ["Dr. Okoro wrote", "nobody"],
            "by": pa.array(["from Okoro", "from Lind"]).dictionary_encode(),
            "tags": pa.array([[("to", "Okoro")], [("to", "Okoro")]], pa.map_(pa.string(), pa.string())),
        }
    )
    masked = mask_corpus(table)
    assert masked["by"].to_pylist() == ["from [PERSON]", "from Lind"]
    assert json.dumps(masked["tags"].to_pylist()).count("Okoro") == 1


def test_diseases_and_words_that_share_a_name_stay():
    rest = " has Bell's palsy. White blood cells: 9. Will order tests for white sputum. "
    assert mask_corpus([f"Mr. Will Bell-White{rest}Will agrees."]) == [f"Mr. [PERSON]{rest}[PERSON] agrees."]


@pytest.fixture(scope="module")
def patients():
    fake = Faker()
    fake.seed_instance(0)
    return pl.DataFrame(
        {
            "id": number,
            "who": fake.name(),
            "last_name": fake.last_name().lower(),
            "dob": date(1950 + number, 3, 4),
            "address": fake.street_address() if number else "the old mill",
            "mrn": 482913 + 7919 * number,
            "pin": 4821 + number,
            "sex": "FM"[number % 2],
            "city": ["Leeds", "York"][number >= 34],
        }
        for number in range(40)
    )


@pytest.mark.parametrize("suffix", ["parquet", "ndjson", "csv"])
def test_a_table_loses_the_columns_that_single_a_person_out(tmp_path, patients, suffix):
    getattr(patients, f"write_{suffix}")(source := tmp_path / f"a.{suffix}")
    result = mask_corpus(source, tmp_path / "out")
    masked = getattr(pl, f"read_{suffix}")(tmp_path / "out" / source.name)
    assert result.hidden_columns == ["address", "dob", "last_name", "mrn", "pin", "who"]
    assert [masked[name].n_unique() for name in result.hidden_columns] == [1] * 6
    assert masked.select("id", "sex", "city").equals(patients.select("id", "sex", "city"))
    assert result.smallest_group == (3, 0, ["city", "sex"])


@pytest.mark.parametrize("size", [4, 35])
def test_a_column_is_hidden_however_its_rows_are_dealt_to_files(tmp_path, patients, size):
    parts = list(patients.select("who", "address", "city").reverse().iter_slices(size))
    (folder := tmp_path / "in").mkdir()
    for number, part in enumerate(parts):
        part.write_csv(folder / f"{number}.csv")
    result = mask_corpus(folder, tmp_path / "out")
    assert result.hidden_columns == ["address", "who"] and result.found == {"address": 40, "person": 40}
    for masked in (pl.read_csv(tmp_path / "out/*.csv"), pl.concat(mask_corpus(parts))):
        assert masked.select("who", "address").unique().rows() == [("[PERSON]", "[ADDRESS]")]


def test_the_command_says_what_is_left(tmp_path, patients):
    patients.write_parquet(tmp_path / "a.parquet")
    arguments = [str(tmp_path / "a.parquet"), "-o", str(tmp_path / "out"), "--bucket", "dob=year"]
    said = CliRunner().invoke(command, arguments).output
    assert "has 1, and 40 stand alone (city, dob, sex)" in said and "is still there" in said
    assert json.loads((tmp_path / "out" / "_SUCCESS").read_text())["smallest_group"]["alone"] == 40


def test_keys_under_a_label_keep_their_names():
    schema = [{"password": {"min_length": 8}, "first_name": {"Type": "string"}}]
    assert in_every_form(schema) == schema


@pytest.fixture(scope="module")
def known():
    fake = Faker()
    fake.seed_instance(1)
    return pl.DataFrame(
        {
            "given": fake.first_name(),
            "family": fake.last_name(),
            "day": fake.date_between(date(1930, 1, 1), date(2005, 1, 1)),
            "town": fake.city(),
            "key": fake.numerify("K-########"),
            "owes": fake.pyfloat(4, 2, positive=True),
        }
        for _ in range(300)
    )


@pytest.fixture(scope="module")
def indexes(known, tmp_path_factory):
    halves = known[::2], known[1::2]
    return [build_index(half, tmp_path_factory.mktemp("half") / "index", checks="verbatim") for half in halves]


def test_known_people_go_from_text_in_any_spelling(known):
    forms = [
        "I spoke with {given} {family} today. {given} was well.",
        "{family}, {given} of {town} came on {day:%B %-d, %Y}",
        "See {number} for more.",
        '{{"who": "{given} {family}", "owes": {owes}}}',
    ]
    texts = [form.format(**row, number=row["key"][2:]) for row in known.head(10).to_dicts() for form in forms]
    masked = mask_corpus([*texts, "I spoke with nobody on May 3, 1990."], reference=known)
    assert masked[-1] == "I spoke with nobody on May 3, 1990."
    assert {re.sub(r"\[[A-Z]+\]", "…", text) for text in masked[:-1]} == {
        "I spoke with … today. … was well.",
        "… of … came on …",
        "See … for more.",
        '{"who": "…", "owes": null}',
    }


@pytest.mark.parametrize("suffix", ["parquet", "ndjson"])
def test_known_people_go_from_rows_under_other_names(tmp_path, known, indexes, suffix):
    stranger = pl.DataFrame([("Zed", "Nobody", date(1901, 2, 3), "Leeds", 1.5)], list("abcde"), orient="row")
    rows = pl.concat(
        (known.drop("key").head(5).rename(dict(zip(known.drop("key").columns, "abcde", strict=True))), stranger)
    )
    getattr(rows, f"write_{suffix}")(source := tmp_path / f"a.{suffix}")
    mask_corpus(source, tmp_path / "out", index=indexes)
    *masked, last = getattr(pl, f"read_{suffix}")(tmp_path / "out" / source.name).rows()
    assert {cell for row in masked for cell in row} <= {"[KNOWN]", "[PERSON]", None}
    assert list(map(str, last)) == list(map(str, stranger.row(0)))
    assert scan(tmp_path / "out", index=indexes, checks="verbatim").exit_code == 0


def test_known_people_go_from_keys_categories_metadata_and_file_names(tmp_path, known, indexes):
    name, number = f"{known['given'][0]} {known['family'][0]}", known["key"][0]
    (folder := tmp_path / "in").mkdir()
    (folder / f"{number}.jsonl").write_text(json.dumps({"seen": {name: "ann.lee@gmail.com"}}))
    table = pl.DataFrame({"by": pl.Series([name], dtype=pl.Enum([name, "nobody"]))})
    table.write_parquet(folder / "a.parquet", metadata={"about": f"case {number}"})
    mask_corpus(folder, out := tmp_path / "out", index=indexes)
    table = pq.read_table(out / "a.parquet")
    texts = [path.read_text() for path in out.iterdir() if path.suffix != ".parquet"]
    left = str([texts, table.schema.metadata, table.schema.field("by").metadata, table.to_pylist()])
    assert name not in left and number not in left and "file-0.jsonl" in left
