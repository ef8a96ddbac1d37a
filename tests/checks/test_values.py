import json
import random
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from faker import Faker

import synthsieve
from people import text
from synthsieve.checks.verbatim import linking

BRANDY = {
    "mrn": "MRN-0954965",
    "first": "Brandy",
    "last": "Muñoz",
    "born": "1987-09-03",
    "street": "7763 Maple Road Suite 690",
    "zip": "07984",
    "phone": "(312) 351-1931",
    "ssn": "667-70-0151",
    "iban": "DE89636083778353374068",
    "illness": "multiple sclerosis",
    "balance": 4803.45,
}
ILLNESSES = ["asthma", "gout", "migraine", "type 2 diabetes", "epilepsy", "psoriasis", "multiple sclerosis", "anaemia"]


def patients(count, seed, locale="en_US"):
    fake, rng = Faker(locale), random.Random(seed)
    fake.seed_instance(seed)
    return pl.DataFrame(
        {
            "mrn": fake.numerify("MRN-#######"),
            "first": fake.first_name(),
            "last": fake.last_name(),
            "born": str(date(1940, 1, 1) + timedelta(rng.randrange(24_000))),
            "street": fake.street_address(),
            "zip": fake.numerify("#####"),
            "phone": fake.numerify("(%##) %##-####"),
            "ssn": fake.numerify("%##-##-####"),
            "iban": fake.numerify("DE####################"),
            "illness": rng.choice(ILLNESSES),
            "balance": rng.randrange(100, 900_000) / 100,
        }
        for _ in range(count)
    )


def indexed(reference, folder, **options):
    return synthsieve.build_index(reference, folder / "index", checks="verbatim", overwrite=True, **options)


def scan(corpus, index, checks="verbatim"):
    return synthsieve.scan(corpus, index=index, checks=checks).findings


def fates(corpus, index):
    """Return the gravest action for each record."""
    gravest = dict(scan(corpus, index).group_by("row").agg(pl.col("action").min()).iter_rows())
    return [gravest.get(row) for row in range(len(corpus))]


def assert_fates(expected, index):
    assert dict(zip(expected, fates(list(expected), index), strict=True)) == expected


@pytest.fixture(scope="module")
def table():
    return pl.concat((pl.DataFrame([BRANDY]), patients(600, 0)))


@pytest.fixture(scope="module")
def index(table, tmp_path_factory):
    """No column's name says what it holds."""
    return indexed(table.rename(lambda name: f"c{table.columns.index(name)}"), tmp_path_factory.mktemp("values"))


def test_kinds_come_from_values(index):
    kinds = [index.manifest["kinds"][f"c{number}"] for number in range(len(BRANDY))]
    assert kinds[:6] == ["short number", "name part", "name part", "date", "address", "number"]
    assert kinds[6:] == ["long number", "long number", "long number", "label", "amount"]


def test_values_together_are_rejected_however_they_are_spelt(index):
    dates = ["3 September 1987", "Sept. 3rd, 1987", "9/3/87", "03.09.1987", "19870903", "03-SEP-1987"]
    dates += ["the 3rd of September, 1987", "3 de septiembre de 1987", "1987年9月3日", "一九八七年九月三日"]
    names = ["MUNOZ, Brandy", "B. Muñoz", "Brandy J. Munoz", "Ms Muñoz", "**Brandy** <b>Mu&ntilde;oz</b>"]
    texts = [f"Brandy Muñoz, born {spelt}, came in." for spelt in dates]
    texts += [f"{name} (DOB 1987-09-03) came in." for name in names]
    texts += [f"Brandy Muñoz owes {amount}." for amount in ("$4,803.45", "4.803,45 €", "4803.4501953125", "4,803")]
    texts += ["Brandy Munoz of 7763 Maple Rd", "| Brandy | Muñoz | F | 1987-09-03 |", "Brandy,Muñoz,1987-09-03,07984"]
    texts += ["A woman from 07984, born 3 Sep 1987, has multiple sclerosis.", "Muñoz: 0954965"]
    findings = scan(texts, index).filter(kind="row", action="reject")
    assert [spelt for row, spelt in enumerate(texts) if row not in findings["row"]] == []
    assert findings["reference_row"].unique().to_list() == [0]
    first = findings.row(0, named=True)
    assert texts[0][first["start"] : first["end"]] == "Brandy Muñoz, born 3 September 1987"
    assert first["detail"].endswith("c1, c2, c3")
    assert first["bits"] >= 7


def test_one_value_alone(index):
    rejected = ["312.351.1931", "+1 312 351 1931", "+13123511931", "667700151", "667 70 0151", "mrn954965"]
    rejected += ["DE89 6360 8377 8353 3740 68", "Medical record number 0954965", "7763 Maple Rd Ste 690"]
    in_review = ["Brandy Muñoz", "Munoz, Brandy", "B. Muñoz has multiple sclerosis", "The town has 954965 people"]
    nothing = [
        "3 September 1987",
        "07984",
        "4803.45",
        "brandy",
        "Muñoz's",
        "0.3123511931",
        "a3123511931bc",
        "Maple Road",
    ]
    assert_fates(dict.fromkeys(rejected, "reject") | dict.fromkeys(in_review, "review") | dict.fromkeys(nothing), index)


def test_names_with_marks_and_particles_are_held_alone(tmp_path):
    names = ["Sean O'Rourke", "Luca D'Angelo", "Ana-Lucia Ferreiro", "Imke van der Sloot", "Mary Smith-Jones"]
    names += ["Jean-Luc Picard", "María de la Cruz", "Ian McKellen", "Anna St. Clair", "Li Na", "John F. Quill Jr."]
    index = indexed(pl.DataFrame({"name": names, "mrn": [f"MRN-48{n}1305" for n in range(len(names))]}), tmp_path)
    spelt = [*names, "Sean O’Rourke", "O'Rourke, Sean", "van der Sloot, Imke"]
    assert_fates({f"Ask {name} about it.": "review" for name in spelt}, index)


def test_a_name_is_one_item_however_it_is_written(index):
    findings = scan(["Brandy Muñoz called.", "MUNOZ, Brandy", "Ask brandy munoz."] * 5, index)
    assert len(findings) == 15
    assert len(findings.unique(("reference_row", "reference_field", "reference_start"))) == 1


def test_values_are_near_across_fields_and_turns_but_not_across_records(index, tmp_path):
    turns = ["Who is Brandy Muñoz?", f"{text('en', 0, 300)} She was born on 3 September 1987."]
    records = [
        {
            "messages": [
                {"role": role, "content": turn} for role, turn in zip(("user", "assistant"), turns, strict=True)
            ]
        },
        {"patient": {"surname": "Muñoz", "owes": 4803.45, "dates": ["1987-09-03"]}},
        {"text": json.dumps({"answer": {"dob": "09/03/1987", "name": "Brandy Muñoz"}})},
        {"text": f"Brandy Muñoz. {text('en', 1, 4000)} 1987-09-03"},
        {"text": "Born on 1987-09-03"},
        {"text": "Brandy Muñoz"},
    ]
    (path := tmp_path / "corpus.jsonl").write_text("\n".join(map(json.dumps, records)))
    findings = scan(path, index)
    assert findings.filter(action="reject")["row"].unique().to_list() == [0, 1, 2]
    assert findings.filter(row=0)["field"].to_list() == ["messages[0].content", "messages[1].content"]


def test_strangers_are_not_rejected_even_in_a_list_or_with_a_patients_name(index):
    fresh = patients(400, 1)
    lines = [
        f"{row['first']} {row['last']}, born {row['born']}, of {row['street']}: {row['illness']}"
        for row in fresh.to_dicts()
    ]
    namesake = "Brandy Muñoz, born 5 May 1950, of 12 Elm Street, has asthma."
    *strangers, last = fates([*lines, *map(json.dumps, fresh.to_dicts()), namesake], index)
    assert (strangers.count("reject") <= 0.005 * len(strangers), last) == (True, "review")
    assert len(scan(["\n".join(lines)], index).filter(action="reject")) <= 0.005 * len(lines)


def test_findings_do_not_depend_on_where_a_long_record_is_cut(index, table, monkeypatch):
    mentions = [
        f"{text('en', row, 150)} {name} {last}, {born}."
        for row, (name, last, born) in enumerate(table[:60, 1:4].rows())
    ]
    whole = scan([" é".join(mentions)], index)
    monkeypatch.setattr(linking, "STRETCH", 997)
    assert whole["reference_row"].n_unique() == 60
    assert scan([" é".join(mentions)], index).equals(whole)


def test_a_pii_hit_that_is_a_references_value_is_rejected_once(index):
    findings = scan(["Her SSN is 667 70 0151.", "Her SSN is 412-55-9087."], index, "verbatim,pii")
    assert findings["row", "check", "action", "reference_field"].rows() == [
        (0, "verbatim", "reject", "c7"),
        (1, "pii", "review", None),
    ]


def test_a_patient_with_many_visits_is_one_person(table, tmp_path):
    visits = pl.concat(table[:200, 1:4].with_columns(seen=date(2024, month, 9)) for month in range(1, 13))
    texts = [f"{last}, {first}; DOB {born}" for first, last, born in table[:50, 1:4].rows()]
    assert fates(texts, indexed(visits, tmp_path)) == ["reject"] * 50


@pytest.mark.parametrize("locale", ["zh_CN", "de_DE", "ru_RU", "ko_KR", "ja_JP"])
def test_other_locales_with_whole_names(locale, tmp_path):
    gap = "" if locale in ("zh_CN", "ko_KR") else " "
    people = patients(260, 2, locale).select("born", "illness", who=pl.concat_str("last", "first", separator=gap))
    texts = [f"{who}: {date.fromisoformat(born):%d.%m.%Y}" for born, _, who in people.rows()]
    found = fates(texts, indexed(people[:200], tmp_path))
    assert (found[:200].count("reject") >= 196, found[200:].count("reject")) == (True, 0)


@pytest.mark.parametrize(("locale", "gap"), [("zh_CN", ""), ("hi_IN", " "), ("pl_PL", " ")])
def test_a_name_in_two_columns_is_held_with_the_surname_first(locale, gap, tmp_path):
    people = patients(300, 3, locale).select("first", "last", "born", "illness")
    texts = [f"患者{gap}{last}{gap}{first}, {illness}" for first, last, _, illness in people.rows()]
    assert fates(texts, indexed(people, tmp_path)).count(None) <= 3


def test_the_letters_of_a_thai_name_are_worth_no_more_than_the_name(tmp_path):
    people = patients(2300, 4, "th_TH").select("first", "last", "born", "illness")
    texts = [f"{first} {last}: {illness}" for first, last, _, illness in people[2000:].rows()]
    assert fates(texts, indexed(people[:2000], tmp_path)).count("reject") <= 9


def test_record_numbers_under_the_id_are_found_and_not_shown(tmp_path):
    numbers = np.random.default_rng(0).choice(900_000, 50, replace=False) + 100_000
    index = indexed(pl.DataFrame({"id": numbers, "text": [text("en", row, 150) for row in range(50)]}), tmp_path)
    findings = scan([f"See chart {numbers[7]}.", f"It cost {numbers[8]} in all."], index)
    assert findings["action", "reference_row"].rows() == [("reject", 7), ("review", 8)]
    assert not any(str(number) in str(findings.rows()) for number in numbers)


def test_a_corpus_may_count_its_records_as_the_reference_does(tmp_path):
    def documents(seed):
        return pl.DataFrame(
            {
                "id": [f"doc-{100_000 + row}" for row in range(40)],
                "text": [text("en", seed + row, 150) for row in range(40)],
            }
        )

    findings = scan(pl.concat((documents(100), documents(0)[3])), indexed(documents(0), tmp_path))
    assert findings["row", "kind", "reference_id"].rows() == [(40, "copy", "doc-100003")]


def test_a_patient_known_only_from_a_note(table, tmp_path):
    notes = [
        f"Patient: {row['first']} {row['last']}. DOB: {row['born']}. {row['mrn']}. "
        f"Seen by Dr. Alan Whitfield on 4 March 2024. {text('en', number, 300)}"
        for number, row in enumerate(table[:80].to_dicts())
    ]
    notes.append(f"患者史秀珍，女，1961年7月18日出生。{text('zh', 0, 300)}")
    expected = dict.fromkeys(("MUNOZ, Brandy, born Sept 3, 1987", "record no. 954965", "史秀珍 1961-07-18"), "reject")
    expected |= {"I met Brandy Muñoz.": "review", "Dr. Alan Whitfield saw Pat Novak on March 4, 2024.": None}
    assert_fates(expected, indexed(notes, tmp_path))


def test_names_of_common_words_and_numbers_of_few_digits_are_taken_from_notes(tmp_path):
    names = ["John Long", "Sara Novak", "Robert Li", "Sarah Little", "Kai Grover"]
    note = "We saw {} in clinic today. Date of birth 1961-04-1{}. Hospital no. 71417{}7. Bloods and review in a month."
    index = indexed([note.format(name, day, 7 - 3 * (day % 2)) for day, name in enumerate(names)], tmp_path)
    wanted = {f"{name}, born 1{day} April 1961": "reject" for day, name in enumerate(names)}
    assert_fates(wanted | {f"{name} has gout.": "review" for name in names} | {"MRN 7141777": "reject"}, index)


def test_the_answer_to_a_quiz_names_no_private_person(tmp_path):
    question, answer = "Which inventor of jets never finished college?", "Boone; His name is William Boone"
    texts = ["William Boone was born in Missouri."]
    assert fates(texts, indexed([{"question": question, "answers": answer}], tmp_path)) == [None]
    assert fates(texts, indexed([{"note": f"A man of 70 came in with gout. {answer}."}], tmp_path)) == ["review"]


def test_a_form_letter_with_a_respelt_customer_is_rejected(table, tmp_path):
    form = "Dear {}, our records show that the payment due on {} has not reached us. " + text("en", 0, 300)
    letters = [form.format(f"{first} {last}", born) for first, last, born in table[:60, 1:4].rows()]
    corpus = [form.format("Muñoz, Brandy", "3 September 1987"), form.format("Novak, Pat", "4 May 1991")]
    assert scan(corpus, indexed(letters, tmp_path)).filter(action="reject")["row"].unique().to_list() == [0]


def test_a_short_question_with_its_choices_is_one_thing(tmp_path):
    items = [
        {"question": "Which metal is liquid?", "choices": ["Copper", "Mercury", "Nickel", "Tin"], "answer": 1},
        {
            "question": "A sonnet has",
            "choices": ["ten lines", "twelve lines", "fourteen lines", "no rhyme"],
            "answer": 2,
        },
        {"question": "哪种金属是液体？", "choices": ["铜片", "水银", "镍块", "锡纸"], "answer": 1},
    ]
    asked = [
        item["question"]
        + "".join(f"\n{letter}) {choice}" for letter, choice in zip("ABCD", item["choices"][::-1], strict=True))
        for item in items
    ]
    others = [
        "We mine copper, mercury, nickel and tin.",
        "A sonnet has fourteen lines.",
    ]
    assert_fates(dict.fromkeys(asked, "reject") | dict.fromkeys(others), indexed(items, tmp_path))


def test_rows_under_other_names_in_other_spellings(table, index):
    rows = table[:40].select(
        day=pl.col("born").str.to_date().dt.strftime("%d/%m/%Y"),
        area="zip",
        due=pl.col("balance").cast(pl.Float32).cast(pl.Float64),
    )
    assert fates(rows, index) == ["reject"] * 40


def test_rows_of_common_values_are_paired_by_their_values(tmp_path):
    def survey(count, seed):
        rng = np.random.default_rng(seed)
        return pl.DataFrame({f"q{number}": rng.integers(0, 6, count) + 10 * number for number in range(12)})

    real = survey(500, 0)
    renamed = pl.concat((real[:20], survey(200, 1))).rename(lambda name: f"item {11 - int(name[1:])}")
    assert scan(renamed, indexed(real, tmp_path))["row"].to_list() == list(range(20))
