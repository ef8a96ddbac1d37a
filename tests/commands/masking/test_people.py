import json
from datetime import date

import polars as pl
import pyarrow as pa
import pytest
from click.testing import CliRunner
from faker import Faker

from synthsieve import mask_corpus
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


def test_the_command_says_what_is_left(tmp_path, patients):
    patients.write_parquet(tmp_path / "a.parquet")
    arguments = [str(tmp_path / "a.parquet"), "-o", str(tmp_path / "out"), "--bucket", "dob=year"]
    said = CliRunner().invoke(command, arguments).output
    assert "has 1, and 40 stand alone (city, dob, sex)" in said and "is still there" in said
    assert json.loads((tmp_path / "out" / "_SUCCESS").read_text())["smallest_group"]["alone"] == 40


def test_keys_under_a_label_keep_their_names():
    schema = [{"password": {"min_length": 8}, "first_name": {"Type": "string"}}]
    assert in_every_form(schema) == schema
