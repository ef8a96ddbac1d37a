import json

import polars as pl
import pytest

import synthsieve
from people import people, text

SSNS = people(400)["ssn"].to_list()


def scan(corpus, reference):
    return synthsieve.scan(corpus, reference=reference, checks="verbatim")


def rejected(values, reference):
    findings = scan([f"Sure, it is {value}." for value in values], reference).findings
    return [values[row] for row in findings.filter(action="reject")["row"].unique().sort()]


def table(**columns):
    return pl.DataFrame(columns).with_columns(reading=pl.int_range(pl.len()))


def shown(result):
    return json.dumps(result.summary) + str(result.findings.rows())


def lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


@pytest.mark.parametrize(
    ("field", "values"),
    [
        ("subject", SSNS[:3]),
        ("contact", ["m.okoro@clinic.org", "p.lind@clinic.org"]),
        ("Account No", [4815162342, 9162738450]),
        ("手机号", ["13812345678", "13907162534"]),
    ],
)
def test_a_persons_number_is_an_identifier_in_any_number_of_rows(field, values):
    assert rejected(values, table(**{field: values * 150})) == values


def test_a_name_that_repeats_with_its_number_goes_to_review():
    names = ["Marta Okonkwo", "Piotr Lindqvist", "Ann Beaumont"]
    assert scan(names, table(name=names * 4, ssn=SSNS[:3] * 4)).findings["action"].to_list() == ["review"] * 3


def test_a_busy_account_is_no_placeholder():
    common = [SSNS[0], "999-99-9999", "123-45-6789"]
    assert rejected([*common, "declined"], table(account=[*common * 120, "declined", *SSNS[1:]])) == SSNS[:1]


def test_codes_among_placeholders_are_identifiers():
    codes = [f"KX-{ssn}" for ssn in SSNS[:10]]
    assert rejected([*codes, "not provided"], table(social=codes + ["not provided"] * 20)) == codes


@pytest.mark.parametrize(("field", "value"), [("dni", "54362315M"), ("password", "correct horse battery")])
def test_identifiers_that_resemble_a_measure_or_a_phrase(field, value):
    assert rejected([value], table(**{field: [value]})) == [value]


def test_a_word_with_a_number_is_no_code():
    assert rejected(["COVID-19"], table(diagnosis=["COVID-19"])) == []


def test_a_number_is_found_without_its_leading_zeros():
    reference = table(ssn=["078051120", "000012345"])
    result = scan(pl.DataFrame({"text": "hello", "number": [78051120, 12345]}), reference)
    assert result.findings.select("row", "action").rows() == [(0, "reject")]


@pytest.mark.parametrize("records", [1, 30])
def test_a_reference_keyed_by_identifier(records, tmp_path):
    notes = {ssn: {"notes": [text("en", row, 150)]} for row, ssn in enumerate(SSNS[:30])}
    chunks = [{"patients": {ssn: notes[ssn] for ssn in SSNS[first:30:records]}} for first in range(records)]
    result = scan([notes[SSNS[0]]["notes"][0], f"It is {SSNS[1]}."], lines(tmp_path / "reference.jsonl", chunks))
    expected = [("copy", "reject", "patients.<key>.notes[0]"), ("identifier", "reject", "patients.<key>")]
    assert result.findings.select("kind", "action", "reference_field").rows() == expected
    assert not any(ssn in shown(result) for ssn in notes)


def test_a_column_named_by_a_code_stays_a_column():
    reference = table(rs4988235=["AG", "GG", "AA"], notes=[text("en", row, 150) for row in range(3)])
    assert rejected(["rs4988235"], reference) == []


def test_an_id_that_holds_an_identifier_is_left_out():
    corpus = pl.DataFrame({"id": [f"case-{SSNS[0]}", "second"], "text": ["hello", f"It is {SSNS[1]}."]})
    result = scan(corpus, table(ssn=SSNS[:3]))
    assert result.findings.select("row", "id").rows() == [(0, None), (1, "second")]
    assert SSNS[0] not in shown(result)


def test_the_help_desk_in_every_row_is_no_identifier():
    assert rejected(["support@clinic.org"], table(sender=["support@clinic.org"] * 150, ssn=SSNS[:150])) == []
