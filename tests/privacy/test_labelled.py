import random
import re
from importlib import import_module

import pytest
from faker import Faker

from synthsieve import mask_corpus, scan
from synthsieve.privacy.personal.rules.numbers import CHECKS

HELD = {
    "health_id": [
        "MRN: «4829175», medical record number «A-2210-993», Member ID: «XQH 482917530»",
        "NHS number: «943 476 5919».",
        '{"policyNumber": "«POL-77120-B»"}',
        "住院号«ZY36307129»的病历，医保卡号：«５５２０１９３３»",
    ],
    "national_id": [
        "Passport No. «C01X00T47»; driver's licence: «MORGA753116SM9IJ»; her passport number is «533380006».",
        "National Insurance number «QQ 12 34 57 C», CPF «390.533.447-05», codice fiscale «RCCMNL83S18D969H»",
        "护照号码：«E48291753»。",
    ],
    "bank_account": [
        "Sort code «20-45-77», account no. «31926819».",
        "Routing number: «111000025»",
        "银行账号：«1202020419900012»",
    ],
    "pin": ["CVV: «829», and my PIN is «4821».", "安全码«517»"],
}
COUNTED = {
    "person": [
        "Name: «Maria Gonzalez» Date of visit: today",
        "Name - «Priya Raman»; full name: «maria gonzalez», first_name: string",
        "Patient: «HARRIS, John»  Dx: asthma",
        "**Last name:** «O'Quillfeather», first_name='«Zorblat»'",
        "Dr. «J. van der Berg» saw Mrs «Okoro-Smith» on Monday, and in 2018 with Dr. «Moore».",
        "HISTORY\n\n«Wayne Jenkins» is a pleasant 43-year-old male. Next patient «Ashley James», a 14 y/o girl.",
        "my name is «Priya Raman», her maiden name was «Zorblat», and mr. «jenkins» is here",
        "姓名：«欧阳娜娜»，患者«李利»，男。联系人«王伟»的电话。请«张»先生签字",
    ],
    "birth_date": [
        "DOB: «10/07/1955», born on «3rd May 1990», Date of Birth (DD/MM/YYYY): «03.05.1990»",
        'born in Leeds on «June 12, 1961»; {"birthDate": "«1986-09-07»"}; D.O.B. «12-Jun-61»',
        "出生日期：«1961年7月18日»；男，«1950年1月31日»出生",
    ],
    "address": [
        "Address: «77763 Tony Village Suite 690, Adamsbury, TX 77984» Phone: none",
        "She lives at «14 Elm Rd., Leeds LS1 4AB» with her son. Anschrift: «Hauptstraße 5, 10115 Berlin».",
        "家住«辽宁省西宁县永川嵇街Y座»，确诊",
    ],
    "health_id": ["See chart «MRN-0424432» for the history."],
    "bank_account": ["The money left account «5134 5497 06» on Monday."],
    "member_id": ["customer_id = «C-882913»"],
    "national_id": ["CPF «390.533.447-06», passport «123456789»"],
}
UNTOUCHED = [
    "Name: Metoprolol Succinate, Drug name: Yasmin, name: Central Park, name = 'get_weather', "
    "Patient: Diabetes Mellitus",
    "Patient Education and Counseling. Hello World! Dear Hiring Manager, Dear [Name],",
    "MS Contin 15 mg, MR Angiography, 200 ms Timeout, 14 Elm Dr. Springfield",
    "Type 2 Diabetes, a 40-year-old problem. The patient is a 62-year-old male. Patient denies pain. She denies it.",
    "first_name: String, last_name = Column(String), First Name: Last Name:",
    "IP address: 10.0.0.1, address: 0x7FFE12, we address 3 Key Issues, the Gettysburg Address, 1863",
    "account = 2500000 dollars, account 1,250,000, policy 2019-2023, passport 2024-01-15, sin(12345678), license 2.0.1",
    "born in 1990, birth rate 12.5, 患者高血压，患者于今日入院，患者：白内障",
]


def plain(marked):
    return re.sub("[«»]", "", marked)


def masked(marked, kind):
    return re.sub("«[^»]*»", f"[{kind.upper()}]", marked)


@pytest.mark.parametrize(("cases", "figure"), [(HELD, "found"), (COUNTED, "counted")])
def test_a_value_beside_its_label_is_masked_and_is_held_or_counted(cases, figure):
    texts = [plain(marked) for own in cases.values() for marked in own]
    assert mask_corpus(texts) == [masked(marked, kind) for kind, own in cases.items() for marked in own]
    result = scan(texts, checks="pii")
    assert result.summary["checks"]["pii"][figure] == {kind: "".join(own).count("«") for kind, own in cases.items()}
    assert result.summary["records"]["review"] == (len(texts) if figure == "found" else 0)


def test_the_policy_can_hold_names():
    result = scan(["Mr. Okoro, born 3 May 1990"], checks="pii", policy={"pii": {"hold": ["person"]}})
    assert result.findings["kind"].to_list() == ["person"]


def test_what_only_looks_labelled_is_left_alone():
    assert mask_corpus(UNTOUCHED) == UNTOUCHED


def test_every_check_is_one_of_stdnum():
    assert all(import_module(f"stdnum.{name}").is_valid("x") is False for names in CHECKS.values() for name in names)


@pytest.mark.parametrize(
    ("locale", "template", "provider"),
    [
        ("en_US", "Name: {}, seen today", "name"),
        ("en_GB", "Patient name: {}\nWard 4", "name"),
        ("de_DE", "Customer: {}", "last_name_and_first"),
        ("en_IN", "{} is a 45-year-old teacher.", "last_name_and_first"),
        ("zh_CN", "姓名：{}，性别：男", "name"),
        ("zh_CN", "患者{}，女，45岁", "name"),
        ("en_US", "Address: {}\nThanks", "street_address"),
        ("en_US", "Address: {}\nThanks", "address"),
        ("zh_CN", "地址：{}。", "address"),
        ("en_US", "Passport number: {}.", "passport_number"),
        ("en_US", "Account number: {}.", "bban"),
    ],
)
def test_made_up_people(locale, template, provider):
    fake = Faker(locale)
    fake.seed_instance(random.Random(template).random())
    make = (
        getattr(fake, provider)
        if provider != "last_name_and_first"
        else lambda: f"{fake.first_name()} {fake.last_name()}"
    )
    values = [make() for _ in range(100)]
    left = [
        (value, text)
        for value, text in zip(values, mask_corpus([template.format(value) for value in values]), strict=True)
        if any(word in text for word in re.findall(r"\w{4,}|[一-鿿]{2,}", value) if word != "Miss")
    ]
    assert len(left) <= 4, left
