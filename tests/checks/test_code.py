"""Code that is found by its structure, and benchmarks as a reference."""

import json
import re

import polars as pl
import pytest

import synthsieve
from synthsieve.index.code import store

HEAD = 'def longest_gap(readings, limit):\n    """Return the longest stretch of readings – under the limit."""\n'
BODY = """    best = current = 0
    for position, reading in enumerate(readings):
        if abs(reading) < limit and position % 7 != 3:
            current += 1
            best = max(best, current)
        else:
            current = 0
    return str(best).zfill(4)
"""
RENAMED = """def solve(xs, k):
    # Größe zählt
    m = c = 0
    for i, x in enumerate(xs):
        if (abs(x) < k) and (i % 7 != 3): c += 1; m = max(m, c)
        else: c = 0
    return str(m).zfill(4)"""
JAVA = """public static int checksum(String account, int[] factors) {
    int total = 17; // the seed
    for (int place = 0; place < account.length(); place += 2) {
        total = (total * 31 + account.charAt(place) * factors[place % 5]) % 9973;
        if (total > 4000 && !account.isEmpty()) { total -= Math.abs(factors[0]); }
    }
    return total ^ 255;
}"""
GO = """func Spread(samples []int, width int) int {
	lowest, seen := 1000, make(map[int]bool)
	for index, sample := range samples {
		if seen[sample%width] || index > 64 { // a repeat
			lowest = min(lowest, sample*3-index)
		}
		seen[sample%width] = len(samples) > 12
	}
	return lowest << 4
}"""
SEARCH = """def search(items, wanted):
    low = 0
    high = len(items) - 1
    while low <= high:
        middle = (low + high) // 2
        if items[middle] == wanted:
            return middle
        elif items[middle] < wanted:
            low = middle + 1
        else:
            high = middle - 1
    return -1"""
TASKS = [
    {"id": "gap", "prompt": HEAD, "solution": BODY},
    *({"id": name, "prompt": code} for name, code in {"java": JAVA, "go": GO, "search": SEARCH}.items()),
]


def renamed(code, names):
    for number, name in enumerate(names.split()):
        code = re.sub(rf"\b{name}\b", f"v{number}", code)
    return re.sub(r"// [a-z ]+\n", "/* changed */\n\n", code)


def write(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def scan(texts, index, **options):
    return synthsieve.scan(pl.DataFrame({"text": texts}), index=index, checks="verbatim", **options).findings


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    folder = tmp_path_factory.mktemp("code")
    return synthsieve.build_index(write(folder / "tasks.jsonl", TASKS), folder / "index", checks="verbatim")


def test_renamed_code_goes_to_review_with_its_spans(index):
    answer = f"Voilà, here's what you asked for:\n```python\n{RENAMED}\n```\nIt doesn't need any imports."
    [found] = scan([answer], index).to_dicts()
    assert (found["kind"], found["action"], found["reference_id"]) == ("structure", "review", "gap")
    assert answer[found["start"] : found["end"]] == RENAMED.removesuffix(")")
    assert found["reference_field"] == "solution" and found["score"] == 1
    assert BODY[found["reference_start"] : found["reference_end"]] == BODY.strip().removesuffix(")")


def test_languages_with_braces(index):
    java = renamed(JAVA, "checksum account factors total place")
    go = renamed(GO, "Spread samples width lowest seen index sample")
    found = scan([java, " ".join(java.split()), go], index)
    assert found.select("kind", "reference_id").rows() == [("structure", name) for name in ("java", "java", "go")]


def test_a_copy_is_not_reported_twice(index):
    assert set(scan([HEAD + BODY, JAVA], index)["kind"]) == {"copy"}


def test_an_idiom_or_a_line_in_common_is_nothing(index):
    textbook = renamed(SEARCH, "search items wanted low high middle")
    one_line = "def f(a):\n    for i, x in enumerate(a):\n        if abs(x) < 5:\n            print(i)"
    assert scan([textbook, one_line], index).is_empty()


def test_allowed_code_is_nothing(index, tmp_path):
    (tmp_path / "public.txt").write_text(RENAMED)
    assert scan([RENAMED], index, allow=tmp_path / "public.txt").is_empty()


def test_code_is_stored_a_range_at_a_time(index, tmp_path, monkeypatch):
    monkeypatch.setattr(store, "_RANGE_BYTES", 400)
    in_ranges = synthsieve.build_index(write(tmp_path / "tasks.jsonl", TASKS), tmp_path / "index", checks="verbatim")
    texts = [RENAMED, renamed(GO, "Spread samples width lowest seen index sample")]
    columns = ("kind", "start", "end", "reference_id", "reference_start", "reference_end")
    assert scan(texts, in_ranges).select(columns).rows() == scan(texts, index).select(columns).rows()


def test_a_quiz_gives_its_questions_away_and_not_its_answers(tmp_path):
    items = [
        ("Can herons swim?", "Herons wade, and only seldom swim, if f(x) = 2."),
        ("Who are you?", "I would rather not say who it is that I am."),
        ("Which painter cut off his own ear?", "His name is Vincent Gogh, and he lived in Arles."),
        ("Are you a professional photographer?", "No, it is only something for my spare time."),
    ]
    quiz = write(tmp_path / "quiz.jsonl", [{"question": question, "answer": answer} for question, answer in items])
    index = synthsieve.build_index(quiz, tmp_path / "index", checks="verbatim")
    texts = [
        "Be brief. Can herons swim?",
        "Halt! Who are you?",
        "I like Vincent Gogh.",
        "Hire a professional photographer?",
    ]
    assert scan(texts, index).select("row", "action", "reference_row").rows() == [(0, "review", 0)]
    assert not (tmp_path / "index/verbatim/code").exists()
