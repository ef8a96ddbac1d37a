import random
import textwrap

import polars as pl
import pytest

import naive
import naive_copies
import samples
import synthsieve
from synthsieve.checks.verbatim import disclosure
from synthsieve.planting import EDITS, typos

R = (
    "The committee met in closed session to consider the offer for the harbour land. After hearing the surveyor, who "
    "put the cost of clearing the old fuel tanks at twice the earlier estimate, members voted to accept a lower price "
    "on condition that the buyer carries the whole liability and that the terms stay private until spring."
)
LICENCE = (
    "Anyone may copy, change and pass on this document, with or without payment, provided that this notice stays with "
    "every copy. It comes with no promise of any kind, and its authors cannot be held to account for what follows."
)


def filler(words, seed=0):
    return samples.prose(random.Random(seed), words)


def scan(records, sources, **options):
    """Scans, and holds every finding to the rule."""
    reference = pl.DataFrame({"id": [str(n) for n in range(len(sources))], "text": sources})
    corpus = pl.DataFrame({"text": records}, schema={"text": pl.String})
    result = synthsieve.scan(corpus, reference=reference, checks="verbatim", **options)
    least = options.get("policy", {}).get("verbatim", {}).get("min_match", 100)
    for found in result.findings.filter(kind="copy").iter_rows(named=True):
        source = sources[int(found["reference_id"])]
        span = records[found["row"]][found["start"] : found["end"]]
        source_span = source[found["reference_start"] : found["reference_end"]]
        if len(span) < 3000:
            assert found["score"] == naive.ratio(naive.fold(span), naive.fold(source_span))
            private = source.replace(options.get("allow", [""])[0], "")
            assert naive_copies.is_copy(span, source_span, private, least)
    return result


def spans(result, records):
    return [records[row][start:end] for row, start, end in result.findings.select("row", "start", "end").rows()]


def rows(result):
    return sorted(set(result.findings["row"]))


def test_offsets_are_those_of_the_original():
    forms = [R, "\n".join(textwrap.wrap(R, 40)), R.upper().replace(" ", "\u00a0"), R.replace("e", "\uff45\u200b")]
    records = [f"ﬁß  😀 {filler(1000, 1)} {form} {filler(1000, 2)}" for form in forms]
    result = scan(records, [f"{filler(400, 3)}\n\n{R}\n\n{filler(400, 4)}"])
    assert spans(result, records) == forms
    assert (result.verdict, result.exit_code) == ("reject", 3)
    assert result.findings["score"].to_list() == [1.0] * 4


def test_a_copy_that_shares_no_word_five_gram():
    source = " ".join(R.split()[:15])
    record = " ".join(word + "s" * (n % 5 == 4) for n, word in enumerate(source.split()))
    assert rows(scan([record], [source])) == [0]


def test_chinese_is_found_and_unrelated_arabic_is_not():
    records = ["病人昨晚发热三十九度伴有干咳", "ذهب الولد إلى المدرسة في الصباح الباكر مع أصدقائه"]
    assert rows(
        scan(records, ["病人昨夜发热三十九度伴有干咳", "تقع المدينة القديمة على ضفاف النهر الكبير منذ قرون"])
    ) == [0]


@pytest.mark.parametrize(("holders", "context"), [(2, 0), (500, 0), (2, 30), (3, 30)])
def test_a_passage_under_many_ids(holders, context):
    sources = [f"{filler(context, n)} {R} {filler(context, -n)}" for n in range(1, holders + 1)]
    records = [R, R, R, typos(R, 0.08, random.Random(0)), f"{filler(50, 9999)} {R}"]
    findings = scan(records, sources).findings
    assert findings.group_by("row").agg(pl.col("reference_id").n_unique()).sort("row").rows() == [
        (row, min(holders, 3)) for row in range(5)
    ]
    what = "what is particular to its source"
    assert set(findings["detail"]) == {f"reproduces {what}; the passage stands in {holders} reference texts"}


def test_filler_and_short_strings_are_nothing():
    both = ["", "ok", "-" * 300, "ha " * 30_000, "+-----+--------+\n" * 30, "감사합니다", "0, " * 200]
    result = scan([*both, None, "7;41;950"], [*both, "3;88;120"])
    assert (result.verdict, result.summary["records"]["accepted"]) == ("pass", 9)


def test_filler_hides_nothing_beside_it():
    assert rows(
        scan(["ha " * 3000 + R, "=" * 300 + R[:120]], ["ha " * 3000 + R, "=" * 300 + R[:120] + filler(90)])
    ) == [0, 1]


def test_a_candidate_over_the_work_limit_goes_to_review():
    rng = random.Random(0)
    source = "".join(rng.choices("acgt", k=4000))
    result = scan([typos(source, 0.05, rng)], [source], policy={"verbatim": {"work_limit": 1}})
    assert (result.verdict, result.exit_code) == ("review", 4)
    assert set(result.findings.select("kind", "action", "score").rows()) == {("unverified", "review", None)}


def test_two_leaks_are_two_findings_and_a_long_copy_is_one():
    rng = random.Random(0)
    source = filler(6000)
    first, second, whole = " ".join(source.split()[:50]), " ".join(source.split()[1500:1550]), typos(source, 0.05, rng)
    records = [f"{first} | {filler(200, 5)} | {second}", f"{second} | {first}", whole]
    found = spans(scan(records, [source]), records)
    assert found[:4] == [first, second, second, first]
    assert len(found) == 5
    assert len(found[4]) > len(whole) - 20


@pytest.fixture
def any_words(monkeypatch):
    """Let a near-match of a short text count without its rare words, so that only sizes and scores decide."""
    monkeypatch.setattr(disclosure, "_SHORT", 0)


def test_the_size_limits_are_exact(any_words):
    line = "Account forty-two belongs to old mills on Eel Lane"
    source = "".join(random.Random(0).choices("abcdefghijklmnopqrstuvwxyz", k=400))
    records = [source[50:150], source[50:149], line[:35], line[:34], line[:31]]
    assert rows(scan(records, [source, line])) == [0, 2]
    assert [scan([text], [text]).verdict for text in (line[:31], line[:32])] == ["review", "reject"]


def test_a_record_among_many_from_one_template():
    rng = random.Random(0)
    words = filler(12).split()
    sources = ["; ".join(f"the value of setting {n} is {rng.choice(words)}" for n in range(6)) for _ in range(20_000)]
    chosen = rng.sample(sources, 200)
    findings = scan(chosen, sources).findings
    assert findings.filter(kind="copy")["row"].n_unique() == 200


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize(
    "write",
    [
        lambda rng, size: samples.prose(rng, size // 6),
        samples.chinese,
        lambda rng, size: samples.script(rng, size, 0xAC00, 0xAD00, spaced=True),
        lambda rng, size: samples.script(rng, size, 0x410, 0x451, spaced=True),
        lambda rng, size: samples.script(rng, size, 0xE0, 0xFF, spaced=True),
    ],
    ids=["latin", "chinese", "korean", "cyrillic", "accented"],
)
def test_planted_copies_are_found_in_any_script(write, edit):
    rng = random.Random(7)
    sources, records = [write(rng, 2000) for _ in range(20)], []
    while len(records) < 25:
        source = rng.choice(sources)
        passage = source[(at := rng.randrange(1000)) : at + rng.choice([160, 300])]
        copy = EDITS[edit](passage, rng.uniform(0, 0.15), rng)
        if naive_copies.is_copy(copy, passage, source):
            records.append(f"{write(rng, 100)} {copy} {write(rng, 100)}")
    assert rows(scan([*records, *(write(rng, 500) for _ in range(25))], sources)) == list(range(25))


def test_agrees_with_brute_force(any_words):
    rng = random.Random(11)
    sources = [naive.normalise(samples.prose(rng, 12))[:48].strip() for _ in range(150)]
    edits = [EDITS[rng.choice(["typos", "words", "gaps"])] for _ in sources]
    records = [
        naive.normalise(edit(source[rng.randrange(14) :], rng.uniform(0, 0.2), rng))
        for source, edit in zip(sources, edits, strict=True)
    ]
    pairs = enumerate(zip(records, sources, strict=True))
    truth = {row for row, pair in pairs if naive_copies.holds_copy(*pair, synthsieve.ratio, 100)}
    found = set(rows(scan(records, sources)))
    assert 40 < len(truth) < 130
    assert found <= truth
    assert len(found) >= 0.97 * len(truth)  # the seeds are a filter; at this size a copy may hold none


def test_allowed_text_is_taken_out_and_the_rest_judged():
    half = len(LICENCE) // 2
    inside = f"{LICENCE[:half]} {R[:150]} {LICENCE[half:]}"
    records = [f"{LICENCE}\n{R}", LICENCE, typos(LICENCE, 0.06, random.Random(0)), f"{LICENCE} {R[:60]}", inside]
    sources = [f"{LICENCE}\n{R}"]
    assert rows(scan(records, sources)) == [0, 1, 2, 3, 4]
    result = scan(records, sources, allow=[LICENCE])
    assert spans(result, records) == [R, R[:150].strip()]
    assert result.summary["checks"]["verbatim"]["allowed_bytes"] >= 3 * len(LICENCE)


def test_allowed_text_does_not_split_a_secret_into_harmless_halves():
    record = f"{R[:70]} {LICENCE} {R[70:140]}"
    assert spans(scan([record], [f"{record} {filler(200)}"], allow=[LICENCE]), [record]) == [record.strip()]


def test_allowed_text_hides_no_short_secret():
    secret, footer = (
        "Card 4111 2020 3131 1212 exp 12/31 pin 2213 is held by the treasurer",
        "Sent from my phone, sorry for any typos.",
    )
    records = [secret, f"{secret} {footer}"]
    for record in records:
        assert spans(scan([record], [record], allow=[footer, "1", "2", "e"]), [record])[0] == secret


@pytest.mark.parametrize("between", ["", ", ", " | ", "_"])
def test_an_edit_at_every_word_boundary(between):
    source = " ".join(word for word in R.split() if len(word) > 4)
    assert rows(scan([source.replace(" ", between)], [source])) == [0]


def test_a_short_reference_that_many_long_ones_quote():
    line = "Vault code 4471-9920-AB, rack 12, key kx9Qp2Lm"
    assert rows(scan([line], [*(f"{filler(60, n)} {line}" for n in range(10)), line])) == [0]


def test_short_words_at_a_copys_ends_stay_in_its_span():
    source = "Ann Li, born 3 May 1971, has been told that her tests came back positive for HIV"
    assert spans(scan([f'"{source}".'], [source]), [f'"{source}".']) == [source]


def test_the_policy_sets_the_rule():
    record = typos(R, 0.08, random.Random(0))
    assert rows(scan([R[:60], record], [R], policy={"verbatim": {"min_match": 50}})) == [0, 1]
    assert rows(scan([record], [R], policy={"verbatim": {"threshold": 0.99}})) == []


def test_a_longer_repeat_beside_a_copy_does_not_hide_it():
    """Of the whole passages, difflib would pair the two phrases and so lose all that lies between them."""
    rng, records, sources = random.Random(0), [], []
    for _ in range(20):
        head, phrase, secret, tail = (
            "".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=k)) for k in (30, 45, 130, 30)
        )
        edited = "".join("#" if at % 26 == 13 else letter for at, letter in enumerate(secret))
        records.append(head + phrase + edited + tail)
        sources.append(head + secret + phrase + tail)
    assert rows(scan(records, sources)) == list(range(20))
