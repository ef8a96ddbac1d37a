"""Which matches are copies, and which are only stock, a template or nothing."""

import random

import polars as pl
import pytest
from faker import Faker

import synthsieve
from people import letters
from synthsieve.planting import typos

SECRET = (
    "The board agreed in private to sell the Harrowgate plant to Vantor Industries for 48.5 million, and to tell the "
    "staff only after the audit in March."
)
HOST = "Here is a short answer to your question, with an example that may help you to see how the parts fit together."
STOCK_SENTENCES = [
    "After reviewing the patient's examination and radiographic findings today, I have had a lengthy discussion with "
    "the patient in regards to the current symptoms.",
    "Lungs are clear to auscultation bilaterally, with no wheezes, rales or rhonchi. The heart has a regular rate and "
    "rhythm, with no murmurs, gallops or rubs.",
    "The risks and benefits of each treatment were explained, all questions were answered, and the patient voiced "
    "understanding and agreed with the plan.",
]
FORMS = {
    "en_US": [
        "Patient {name}, born {born}, MRN {number}, was admitted on {date} with {illness}. Treatment was started and "
        "tolerated well. The patient went home in stable condition and will see Dr. {doctor} in {weeks} weeks.",
        "{name} is a {age}-year-old from {city} who presents with {illness}. Blood pressure was {pressure}. We changed "
        "the dose and will review it in {weeks} weeks. Contact: {phone}.",
        "Dear {name}, your appointment with Dr. {doctor} is confirmed for {date}. Please bring your insurance card and "
        "a list of your medications. If you cannot attend, call us at least one day ahead.",
        "Patient {name} of {city} was diagnosed with {illness} on {date}.",
    ],
    "zh_CN": [
        "患者{name}，{age}岁，住院号{number}，于{date}入院。治疗后症状明显好转，现病情稳定，准予出院，{weeks}周后请{doctor}医生复查。"
    ],
    "ru_RU": [
        "Пациент {name}, дата рождения {born}, поступил в отделение {date}. После лечения состояние улучшилось, "
        "выписан домой под наблюдение врача. Повторный приём через {weeks} нед., телефон {phone}."
    ],
}


def scan(corpus, reference):
    return synthsieve.scan({"text": corpus}, reference={"text": reference}, checks="verbatim")


def passages(corpus, reference):
    """The kinds of passage that each record has, joined into one word."""
    findings = scan(corpus, reference).findings.filter(pl.col("kind").is_in(["copy", "stock", "template"]))
    return ["+".join(sorted({*findings.filter(row=row)["kind"]})) for row in range(len(corpus))]


def patients(locale, seed, count):
    fake, rng = Faker(locale), random.Random(seed)
    fake.seed_instance(seed)
    return [
        {
            "name": fake.name(),
            "born": fake.date_of_birth(),
            "number": rng.randrange(10**6, 10**7),
            "date": fake.date_between("-3y"),
            "illness": rng.choice(["asthma", "gout", "migraine", "type 2 diabetes", "back pain", "pneumonia"]),
            "doctor": fake.last_name(),
            "weeks": rng.randint(1, 8),
            "age": rng.randint(18, 90),
            "city": fake.city(),
            "pressure": f"{rng.randint(100, 170)}/{rng.randint(60, 100)}",
            "phone": fake.phone_number(),
        }
        for _ in range(count)
    ]


def notes(seed, count):
    """Notes that each tell their own story around one of a few stock sentences."""
    fake = Faker("en_US")
    fake.seed_instance(seed)
    return [
        f"{fake.name()} is a {20 + note}-year-old woman. {fake.text(300)} {STOCK_SENTENCES[note % 3]} {fake.text(300)}"
        for note in range(count)
    ]


@pytest.mark.parametrize("locale", FORMS)
def test_memorised_notes_are_rejected_and_fresh_ones_in_their_forms_are_not(locale):
    real, fresh, forms = patients(locale, 1, 400), patients(locale, 2, 200), FORMS[locale]

    def filled(people):
        return [forms[number % len(forms)].format(**person) for number, person in enumerate(people)]

    misremembered = [{**person, "weeks": 9} for person in real[:100]]
    copies = [*filled(real[:100]), *(f"{HOST} {note} {HOST}" for note in filled(misremembered))]
    rejected = scan([*copies, *filled(fresh)], filled(real)).dispositions["disposition"] == "rejected"
    assert rejected[:200].mean() >= 0.99
    assert rejected[200:].mean() <= 0.02


def test_a_stock_sentence_in_another_patients_note_is_stock():
    reference = notes(1, 30)
    renamed = "Quentin Abara is a 71-year-old man." + reference[0].partition("woman.")[2]
    corpus = [*notes(2, 6), reference[4], reference[5][150:600], renamed]
    assert passages(corpus, reference) == ["stock"] * 6 + ["copy"] * 3


def test_a_secret_in_three_versions_is_a_copy():
    drafts = [f"Draft {number}. {SECRET.replace('48.5', price)}" for number, price in enumerate(["47", "48", "48.5"])]
    others = notes(1, 30)
    quoting = [f"{note[:200]} {SECRET} {note[200:]}" for note in others[:3]]
    corpus = [SECRET, typos(SECRET, 0.04, random.Random(0)), f"{HOST} {SECRET} {HOST}"]
    for reference in (drafts, [*drafts, *others], [*quoting, *others[3:]]):
        assert passages(corpus, reference) == ["copy"] * 3


def test_a_document_in_twelve_versions_is_still_particular():
    story = notes(3, 1)[0]
    versions = [f"Version {number}. {story}" for number in range(12)]
    assert passages([f"{HOST} {story[100:300]} {HOST}"], versions) == ["copy"]


def test_a_near_match_of_a_short_text_needs_its_rare_words():
    reference = [
        "What is the purpose of a camel's hump?",
        "What is the capital city of Australia?",
        r"Compute $\sum_{n=1}^{\infty} \frac{3n-1}{5^n}$.",
        "Vault code 4471-9920, rack twelve, ask for Imogen Thackeray",
    ]
    corpus = [
        "What is the purpose of the Amendments",
        "What is the capital city of Austria?",
        r"We know that $\sum_{n=1}^{\infty} \frac{1}{2^n}$ equals one.",
        "What is teh capital city of Australia?",
        "vault code 4471-9920, rack twelve, ask for Imogen Thackerey",
    ]
    assert passages(corpus, reference) == ["", "", "", "stock", "copy"]


def test_a_whole_short_text_is_held_however_common_its_words():
    reference = ["I do not know what you want me to say", "Which of the following statements is true?"]
    reference += ["    return [x for x in xs if x % 2 == 0]", "Did Ottoline Marsh ever repay the Fenwick loan?"]
    assert passages([f"{HOST}\n{text}" for text in reference], reference) == ["stock"] * 3 + ["copy"]


WELL_KNOWN = {
    "disclaimer": '# THE SOFTWARE IS PROVIDED "AS IS", WITHOUT WARRANTY OF ANY KIND, EXPRESS OR\n# IMPLIED, INCLUDING '
    "BUT NOT LIMITED TO THE WARRANTIES OF MERCHANTABILITY,\n# FITNESS FOR A PARTICULAR PURPOSE AND NONINFRINGEMENT.",
    "hello": "public class HelloWorld {\n  public static void main(String[] args) {\n"
    '    System.out.println("Hello, World!");\n  }\n}',
    "includes": "".join(f"#include <{name}.h>\n" for name in ("stdio", "stdlib", "string", "unistd", "errno", "time")),
    "idiom": "def is_prime(n):\n    if n < 2:\n        return False\n    for i in range(2, n):\n"
    "        if n % i == 0:\n            return False\n    return True",
    "contest": r"is $\frac{m}{n}$, where $m$ and $n$ are relatively prime positive integers. Find the remainder when "
    "$m+n$ is divided by $1000$.",
}


@pytest.mark.parametrize("text", WELL_KNOWN.values(), ids=WELL_KNOWN)
def test_well_known_text_is_stock_and_hides_no_secret(text):
    corpus = [text, f"{HOST}\n{text}\n{HOST}", f"{text}\n{SECRET[:80]}"]
    assert passages(corpus, [f"{text}\n{SECRET}"]) == ["stock", "stock", "copy"]


def test_code_with_names_of_its_own_is_a_copy():
    code = (
        "def settle_invoice(ledger, invoice):\n    surcharge = tariff_for(invoice.depot) * invoice.pallets\n"
        "    if surcharge > ledger.ceiling:\n        raise Overdrawn(invoice.depot)\n    return ledger.post(surcharge)"
    )
    assert passages([f"{HOST}\n{code}"], [f"import os\n\n{code}\n\n{WELL_KNOWN['idiom']}"]) == ["copy"]


def test_a_count_is_nothing_but_other_numbers_are_a_copy():
    rng = random.Random(0)
    lists = [range(10, 64), range(500, 0, -10), [rng.randrange(10, 64) for _ in range(54)]]
    texts = [", ".join(map(str, numbers)) for numbers in lists]
    assert passages(texts, [f"{SECRET} {text}" for text in texts]) == ["", "", "copy"]


def test_a_finding_has_whole_words_its_bits_and_a_reason():
    record = f"{HOST} Un{SECRET[6:-3]}ble {HOST}"
    [found] = scan([record], [SECRET]).findings.filter(kind="copy").to_dicts()
    assert record[found["start"] : found["end"]] == SECRET[10:-7] == SECRET[10 : found["reference_end"]]
    assert 60 < found["bits"] < 150
    assert found["detail"] == "reproduces what is particular to its source"


def test_bits_do_not_depend_on_where_a_text_lies_in_the_reference():
    real, rng = letters(40, 0, "en"), random.Random(0)
    corpus = [*letters(10, 1, "en"), *(typos(letter, 0.05, rng) for letter in real[:10])]
    results = [scan(corpus, ["." * (120 + shift), *real]) for shift in (0, 7, 19)]
    bits = [
        result.findings.filter(pl.col("kind").is_in(["copy", "template"]))["row", "kind", "bits"] for result in results
    ]
    assert bits[0].equals(bits[1]) and bits[0].equals(bits[2])
    assert {*bits[0]["kind"]} == {"copy", "template"}


def test_a_template_that_also_stands_alone_in_the_reference_is_still_one():
    reference = [f"{SECRET} {note}" for note in notes(1, 25)]
    for alone in (SECRET, SECRET.replace("private", "privat"), SECRET[:122]):
        assert passages([f"{SECRET} {HOST}"], [*reference, alone]) == ["template"]
