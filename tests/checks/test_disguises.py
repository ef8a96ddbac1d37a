"""Each check sees through disguises, and its spans count in the stored strings. Recall is in a file of its own."""

import base64
import json
import random
import re
import unicodedata
from urllib.parse import quote

import polars as pl
import pytest

import synthsieve
from samples import chinese, prose
from synthsieve.planting.disguises import DISGUISES, percent, tags, traditional
from synthsieve.reading.folding import fold
from synthsieve_kernels.texts import pack, unpack

RNG = random.Random(19)
SECRET, HOST = prose(RNG, 50), prose(RNG, 80)
VIETNAMESE = (
    "Bệnh nhân được nhập viện vì đau ngực kéo dài, đã điều trị bằng thuốc chống đông và theo dõi "
    "tại khoa hồi sức tích cực trước khi chuyển về địa phương."
)
ARABIC = "قَرَّرَ مَجْلِسُ الْإِدَارَةِ إِغْلَاقَ الْمَصْنَعِ فِي الرُّبْعِ الثَّانِي مِنَ الْعَامِ الْقَادِمِ دُونَ إِبْلَاغِ النِّقَابَاتِ"
HEBREW = "הַהַנְהָלָה הֶחְלִיטָה לִסְגּוֹר אֶת הַמִּפְעָל בָּרִבְעוֹן הַשֵּׁנִי שֶׁל הַשָּׁנָה הַבָּאָה בְּלִי לְהוֹדִיעַ לָעוֹבְדִים"
CHINESE = "董事会决定明年第二季度关闭这间工厂，员工们将会调动或离职，财务总监认为没有必要让工会预先获悉这个计划。"
JAPANESE = "取締役会は来年の第二四半期に工場を閉鎖することを決めたが、労働組合にはまだ知らせていない。"
RUSSIAN = "Совет директоров решил закрыть завод во втором квартале следующего года, не сообщив об этом профсоюзам."
PROBLEM = r"If $\sqrt{x+9}-\sqrt{x-7}=2$ and $x \le 40$, what is $x^2 \times 3$?"
RESPELT = r"If \( \sqrt{x + 9} - \sqrt{x - 7} = 2 \) and \( x \leq 40 \), what is \( x^2 \times 3 \)?"


def bare(text):
    return "".join(char for char in unicodedata.normalize("NFD", text) if not unicodedata.combining(char))


def scan(corpus, reference=None, checks="verbatim", **options):
    reference = reference if reference is None or isinstance(reference, pl.DataFrame) else {"text": reference}
    return synthsieve.scan({"text": corpus}, reference=reference, checks=checks, **options).findings


SPELLINGS = {
    "vietnamese": (VIETNAMESE, bare(VIETNAMESE).replace("đ", "d")),
    "arabic": (ARABIC, bare(ARABIC)),
    "hebrew": (HEBREW, bare(HEBREW)),
    "traditional": (CHINESE, traditional(CHINESE, RNG)),
    "spaced chinese": (CHINESE, " ".join(CHINESE)),
    "spaced japanese": (JAPANESE, " ".join(JAPANESE)),
    "latin-1": (RUSSIAN, RUSSIAN.encode().decode("latin-1")),
    "cp1252": (RUSSIAN, RUSSIAN.encode().decode("cp1252", "replace")),
    "latin look-alikes": (RUSSIAN, RUSSIAN.translate(str.maketrans("аеорс", "aeopc"))),
    "brackets for dollars": (PROBLEM, RESPELT),
    "unicode signs": (PROBLEM, "If √(x+9) − √(x−7) = 2 and x ≤ 40, what is x² × 3?"),
    "no spaces": (SECRET, SECRET.replace(" ", "")),
    **{f"{mark} for spaces": (SECRET, SECRET.replace(" ", mark)) for mark in "Ġ▁_+-|,/"},
}


@pytest.mark.parametrize(("one", "other"), SPELLINGS.values(), ids=SPELLINGS)
def test_a_copy_in_another_spelling_is_found_either_way(one, other):
    for record, reference in ((one, other), (other, one)):
        ((row, kind),) = scan([f"{HOST} {record} {HOST}", HOST], [reference]).select("row", "kind").rows()
        assert row == 0
        assert kind == "copy" or (kind, one) == ("stock", PROBLEM)  # a short formula has no rare word, and may be held


def test_marks_that_a_script_needs_are_kept():
    pairs = [("काम", "कम"), ("กิน", "กน"), ("が", "か"), ("a ≠ b", "a = b")]
    assert all(len({*unpack(fold(pack(pair)))}) == 2 for pair in pairs)


@pytest.mark.parametrize("name", DISGUISES)
def test_spans_count_in_the_stored_strings(name):
    passage = f"{SECRET.replace('o', 'ô')} - l'été. {CHINESE}"
    disguised = DISGUISES[name](passage, random.Random(0))
    text = f"{prose(random.Random(1), 400)}\n{disguised}\n{prose(random.Random(2), 400)}"
    at = text.index(disguised)
    for found, side in ((scan([text], [passage]), ""), (scan([passage], [text]), "reference_")):
        span = found[f"{side}start"].min(), found[f"{side}end"].max()
        assert span == pytest.approx((at, at + len(disguised)), abs=40)
        assert len(found) == 1
        assert "stands in" not in found["detail"].item()  # a text and its reading are one source


@pytest.mark.parametrize(
    "form",
    ['<img alt="{plain}">', '<a href="https://x.org/?q={quoted}">more</a>', "[more](https://x.org/?q={quoted})"],
)
def test_nothing_inside_a_tag_is_lost(form):
    record = tags(HOST, RNG) + form.format(plain=SECRET, quoted=quote(SECRET)) + tags(HOST, RNG)
    assert scan([record], [SECRET])["kind"].to_list() == ["copy"]


def test_a_part_of_a_long_text_is_no_short_reference():
    text = f'{SECRET} <a href="/what%20a%20long%20way%20to%20say%20so%20little%20at%20all">x</a> {tags(SECRET, RNG)}'
    assert scan(["a href=/what a long way to say so little at all"], [text]).is_empty()


def test_readings_do_not_count_as_further_holders_of_a_template():
    def letters(count):
        return [
            f"{percent('dear sir or madam', RNG)} {SECRET[:150]} <b>a</b> <b>b</b> <b>{n}</b>" for n in range(count)
        ]

    assert {*scan([SECRET[:150]], letters(19))["kind"]} == {"copy"}
    assert {*scan([SECRET[:150]], letters(20))["kind"]} == {"template"}
    assert {*scan([SECRET], [f"{tags(SECRET, RNG)} {prose(RNG, 9)}" for _ in range(25)])["kind"]} == {"template"}


def test_allowed_text_is_read_in_the_same_way():
    assert scan([SECRET], [SECRET], allow={"text": [percent(SECRET, RNG)]}).is_empty()


PEOPLE = pl.DataFrame(
    {
        "name": ["Siobhan O'Connell-Reyes", "José García Núñez"],
        "ssn": ["219-09-9999", "457-55-5462"],
        "email": ["mary_oconnell@mailhost.org", "jgn@mailhost.org"],
    }
)
VALUES = [
    "219\u201109\u20119999",
    "219\u201309\u20139999",
    "219\\-09\\-9999",
    "%32%31%39-09-9999",
    "mary\\_oconnell@mailhost.org",
    "mary_oconnell&#64;mailhost.org",
    "Siobhan O’Connell-Reyes",
    "Siobhan O&#39;Connell-Reyes",
    "Jose Garcia Nunez",
    "José García Núñez".encode().decode("latin-1"),
]


def test_an_identifier_is_found_with_all_of_its_spelling():
    records = [f"{HOST} is {value} as asked" for value in VALUES] + ["Number:\\n219-09-9999"]
    found = scan(records, PEOPLE, reference_fields={"name": "identifier"})
    spelt = [records[row][start:end] for row, start, end in found.select("row", "start", "end").rows()]
    assert spelt == [*VALUES, "219-09-9999"]
    assert {*found["action"]} == {"reject"}


def test_an_identifier_that_the_reference_escapes_is_found():
    reference = pl.DataFrame({"email": ["mary\\_oconnell@mailhost.org", "jgn%40mailhost.org"]})
    assert scan(["To mary_oconnell@mailhost.org", "To jgn@mailhost.org"], reference)["row"].to_list() == [0, 1]


def test_the_edge_of_a_stretch_is_no_word_boundary():
    records = [f"{'x' * length}falcon&nbsp; and%20so {'y' * length}" for length in range(200, 420)]
    records += [f"{'7' * length}falcon{'7' * 100} a%20b" for length in range(300, 400)]
    assert scan(records, terms=["falcon"]).is_empty()


KEY = "sk-proj-" + "".join(random.Random(3).choices("abcdefghijkLMNOPQRSTUVW0123456789", k=120))
PERSONAL = [
    "mary\\_oconnell@mailhost.org",
    "mary&#64;mailhost.org",
    "%6Dary%40mailhost.org",
    "mary<b>@</b>mailhost.org",
    "536\\-22\\-8471",
    KEY.replace("-", "\\-"),
]


def test_personal_data_behind_escapes_is_masked_whole(tmp_path):
    records = [f"{HOST} see {value} for it" for value in PERSONAL]
    assert scan(records, checks="pii")["row"].to_list() == [*range(len(records))]
    (tmp_path / "in.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in records))
    synthsieve.mask_corpus(tmp_path / "in.jsonl", tmp_path / "out")
    masked = pl.read_ndjson(tmp_path / "out/in.jsonl")["text"]
    assert all(re.fullmatch(re.escape(HOST) + r" see \[[A-Z_]+\] for it", text) for text in masked), masked


def test_personal_data_in_base64_or_after_a_literal_line_break_is_found():
    encoded = base64.b64encode(b"Please write to mary@mailhost.org about the invoice").decode()
    assert scan([f"data: {encoded}", "SSN\\n219-09-9999"], checks="pii")["kind"].to_list() == ["email", "ssn"]


def test_the_numbers_of_a_drawing_are_not_parted_into_phone_numbers():
    path = "M1.98 12c0 .14.02.28.02.42.62-.27 1.29-.49z"
    assert scan([f'<svg><path d="{path}"/></svg>'], checks="pii").is_empty()


def test_an_allowed_value_is_allowed_in_any_spelling():
    policy = {"pii": {"allow": ["mary_oconnell@mailhost.org"]}}
    assert scan([f"see {PERSONAL[0]}", f"see {PERSONAL[1]}"], checks="pii", policy=policy)["row"].to_list() == [1]


def test_duplicates_are_found_through_escapes_but_markup_tells_records_apart():
    plain = f"{SECRET} {chinese(RNG, 20)}"
    records = [plain, percent(plain, RNG), DISGUISES["accents"](plain, RNG), tags(plain, RNG)]
    assert scan(records, checks="duplicates")["row"].to_list() == [1, 2]


def test_the_self_test_reports_each_disguise(tmp_path):
    texts = [f"{prose(RNG, 30)} {CHINESE[:9]}{chinese(RNG, 20)} l'été" for _ in range(50)]
    index = synthsieve.build_index({"text": texts}, tmp_path / "index", checks="verbatim")
    by_disguise = synthsieve.run_selftest(index, count=300).figures["by_disguise"]
    assert [*by_disguise] == [*DISGUISES]
    assert sum(of["found"] for of in by_disguise.values()) >= 0.95 * sum(of["planted"] for of in by_disguise.values())
