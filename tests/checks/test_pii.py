import json
import random
import re

import polars as pl
import pytest
from phonenumbers import SUPPORTED_REGIONS, PhoneNumberFormat, PhoneNumberType, example_number_for_type, format_number
from stdnum import luhn

from personal import CLEAN, MARKED, ROUTINE, log_lines, unmarked
from synthsieve import SieveError, mask_corpus, merge_run, scan
from synthsieve.checks.base import Setup
from synthsieve.checks.pii.check import PiiCheck
from synthsieve.corpus import ReadOptions, open_corpus
from synthsieve.privacy.personal.finder import Finder
from synthsieve.privacy.personal.options import PiiOptions
from synthsieve.privacy.personal.validate import passes_luhn
from synthsieve.run.observe import observe
from synthsieve.support.devices import Devices
from synthsieve_kernels.texts import pack

CASES = [(kind, *unmarked(marked)) for kind, cases in MARKED.items() for marked in cases]


def find(texts, field="text", **options):
    hits = Finder(PiiOptions(**options), Devices()).find(pl.Series(texts), pl.Series([field] * len(texts)))
    return hits.select("text", "kind", "start", "end").rows()


@pytest.mark.parametrize(("kind", "text", "spans"), CASES, ids=[f"{case[0]}-{at}" for at, case in enumerate(CASES)])
def test_found_with_the_offsets_of_the_original(kind, text, spans):
    assert find([text]) == [(0, kind, *span) for span in spans]
    lead = "é界 word " * 40 + "\n"
    assert find(["x", lead + text]) == [(1, kind, start + len(lead), end + len(lead)) for start, end in spans]


@pytest.mark.parametrize("text", CLEAN, ids=range(len(CLEAN)))
def test_look_alikes_and_reserved_examples_do_not_count(text):
    assert find([text]) == []


@pytest.mark.parametrize("kind", ROUTINE)
def test_routine_values_are_counted_and_masked_but_held_only_on_request(kind):
    texts, spans = zip(*map(unmarked, ROUTINE[kind]), strict=True)
    result = scan(list(texts), checks="pii")
    assert result.exit_code == 0 and result.summary["checks"]["pii"]["counted"] == {kind: sum(map(len, spans))}
    assert mask_corpus(list(texts)) == [re.sub("«[^»]*»", f"[{kind.upper()}]", marked) for marked in ROUTINE[kind]]
    held = scan(list(texts), checks="pii", policy={"pii": {"hold": [kind]}})
    assert held.findings.select("start", "end").rows() == [span for own in spans for span in own]


def test_logs_are_left_alone():
    lines = log_lines(10_000)
    assert len({hit[0] for hit in find(lines)}) <= len(lines) // 1000


@pytest.mark.parametrize(
    ("field", "value", "kind"),
    [
        ("customer.phoneNumber", "4673395", "phone"),
        ("phones[1]", "467 3395", "phone"),
        ("SSN", "536904399", "ssn"),
        ("client_ip", "1.2.3.4", "ip"),
        ("api_key", "9f8e7d6c5b4a39281706f5e4d3c2b1a0", "api_key"),
        ("phone_sales_total", "46733951", None),
        ("order_id", "4539148803436467", None),
    ],
)
def test_a_field_name_is_a_cue(field, value, kind):
    assert find([value], field) == ([(0, kind, 0, len(value))] if kind else [])


@pytest.mark.parametrize("form", ["E164", "INTERNATIONAL", "NATIONAL"])
def test_mobile_numbers_of_every_country(form):
    """A national form needs a cue word."""
    examples = (example_number_for_type(region, PhoneNumberType.MOBILE) for region in sorted(SUPPORTED_REGIONS))
    numbers = [format_number(number, getattr(PhoneNumberFormat, form)) for number in examples if number]
    numbers = [number for number in numbers if "55501" not in re.sub(r"\D", "", number) and len(number) > 10]
    lead = "Her mobile is " if form == "NATIONAL" else "Try "
    found = set(find([f"{lead}{number} today." for number in numbers]))
    spans = ((at, "phone", len(lead), len(lead) + len(number)) for at, number in enumerate(numbers))
    assert [numbers[span[0]] for span in spans if span not in found] == []


def test_seven_tasks_find_what_one_does(tmp_path):
    (data := tmp_path / "data").mkdir()
    for number in range(9):
        pl.DataFrame({"text": [text for _, text, _ in CASES[number::9]]}).write_parquet(data / f"{number}.parquet")
    one = scan(data, checks="pii")
    for task in range(7):
        scan(data, tmp_path / "run", checks="pii", task=f"{task}/7")
    seven = merge_run(tmp_path / "run")
    assert len(one.findings) > len(CASES) and one.findings.equals(seven.findings)
    assert one.summary["checks"] == seven.summary["checks"]


def test_luhn_agrees_with_stdnum():
    draw = random.Random(1)
    numbers = ["".join(draw.choices("0123456789", k=draw.randint(12, 19))) for _ in range(2000)]
    assert passes_luhn(pack(numbers)).tolist() == [luhn.is_valid(number) for number in numbers]


def test_own_patterns_kinds_and_allowed_values():
    text = "é\x01 EMP-12345 Help@Corp.de anna@corp.de 536-90-4399"
    found = find([text], kinds=("email",), patterns={"staff": r"EMP-\d{5}"}, allow=("help@corp.de",))
    assert [(kind, text[start:end]) for _, kind, start, end in found] == [
        ("staff", "EMP-12345"),
        ("email", "anna@corp.de"),
    ]


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ({"patterns": {"a": r"(?<=x)\d"}}, "linear time"),
        ({"patterns": {"a": r"\d*"}}, "empty string"),
        ({"kinds": ["mail"]}, "choose from"),
        ({"regions": ["UK"]}, "two-letter"),
    ],
)
def test_a_wrong_policy_is_one_line(section, message):
    with pytest.raises(SieveError, match=message) as error:
        scan(["text"], checks="pii", policy={"pii": section})
    assert "\n" not in str(error.value)


def test_nothing_that_was_found_stands_in_the_run_folder(tmp_path):
    records = [
        {"id": "anna@mail.de", "text": "hello"},
        {"id": "u-4673395", "text": "hello", "phone": 4673395},
        {"id": "c", "inbox": {"bob@mail.de": {"text": "SSN 536-90-4399", "cards": [4539148803436467]}}},
        {"id": "d", "text": "hello", "hosts": {"93.184.216.34": {"up": None}}},
        {"id": "e", "text": "nothing here"},
    ]
    (tmp_path / "a.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    result = scan(tmp_path / "a.jsonl", tmp_path / "run", checks="pii")
    assert (result.exit_code, result.summary["records"]["review"]) == (4, 4)
    figures = result.summary["checks"]["pii"]
    assert figures["found"] == {"email": 2, "card": 1, "ssn": 1, "ip": 1, "phone": 1}
    assert not figures["names_looked_for"] and "not looked for" in figures["note"]
    stored = "".join(
        pl.read_parquet(path).write_json() if path.suffix == ".parquet" else path.read_text()
        for path in (tmp_path / "run").rglob("*.*")
    )
    assert [value for value in ("anna@", "bob@", "4673395", "4399", "45391488", "216.34") if value in stored] == []


def test_findings_do_not_depend_on_the_batches():
    corpus = open_corpus([text for _, text, _ in CASES] + CLEAN + log_lines(30), ReadOptions(scalars=7))
    check = PiiCheck(PiiOptions(), Setup(None, Devices()))

    def findings(batch_bytes):
        outcomes = (observe(batch, [check], corpus) for batch in corpus.read(corpus.units[0], batch_bytes))
        return pl.concat(outcome.tables["findings"] for outcome in outcomes if "findings" in outcome.tables)

    assert len(whole := findings(1 << 20)) == sum(len(spans) for *_, spans in CASES)
    assert whole.equals(findings(700))
