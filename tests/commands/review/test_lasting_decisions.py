"""Each question is asked once, a decision covers what its item listed, and a rejection is overruled with a reason."""

import hashlib
import json
import shutil
import stat

import polars as pl
import pytest
from click.testing import CliRunner

import synthsieve
from json_lines import write_lines
from reviewing import CODE, PROMPTS, SECRET, decided, export, save, scan, text, written
from synthsieve import SieveError
from synthsieve.cli import cli

PHONE, RESPELT, OTHER_PHONE = "+1 415 867 2671", "(415) 867-2671", "+1 212 736 3100"
SOURCES = [" ".join(text(10 * number + part) for part in range(1, 4)) for number in range(500, 503)]
STOCK = [
    "Permission is hereby granted, free of charge, to any person obtaining a copy of this software and associated "
    "documentation files, to deal in the Software without restriction",
    "The above copyright notice and this permission notice shall be included in all copies or substantial portions of "
    "the Software.",
    "In no event shall the authors or copyright holders be liable for any claim, damages or other liability, whether "
    "in an action of contract",
]
WITH_STOCK = [
    f"{source} {stock} {text(number)}" for number, (source, stock) in enumerate(zip(SOURCES, STOCK, strict=True))
]
IN_REVIEW = {"verbatim": {"action": "review"}}


def scanned(folder, texts, sources=None, **options):
    """Return the run of these texts: against the sources with copies in review, or else for personal data."""
    folder.mkdir()
    corpus = write_lines(folder / "corpus.jsonl", [{"id": f"r{row}", "text": one} for row, one in enumerate(texts)])
    if sources:
        pl.DataFrame({"id": range(len(sources)), "text": sources}).write_parquet(folder / "reference.parquet")
        options = {"checks": "verbatim", "reference": folder / "reference.parquet", "policy": IN_REVIEW, **options}
    return synthsieve.scan(corpus, folder / "run", **{"checks": "pii", **options})


def queue_of(result, **options):
    return export(result.path, result.path.parent / "queue.csv", overwrite=True, **options)


def filtered(result, rows, *earlier):
    """Return the output of `filter` with these rows as its review file."""
    folder = result.path.parent
    synthsieve.filter_run(result.path, folder / "out", decisions=[save(folder / "done.csv", rows), *earlier])
    return folder / "out"


def fates(result):
    return result.dispositions["disposition"].to_list()


@pytest.fixture(scope="module")
def phones(tmp_path_factory):
    """An output of `filter` in which one number was accepted and another rejected."""
    texts = [f"Call {OTHER_PHONE}", f"Call {PHONE} or {PHONE}", f"Call {RESPELT}", f"Ring {PHONE}", f"Dial {PHONE}"]
    result = scanned(tmp_path_factory.mktemp("phones") / "first", texts)
    rows = queue_of(result, snippets=True)
    return result, rows, filtered(result, decided(rows, "accept", "reject"))


def test_a_value_is_one_item_with_a_few_examples_and_the_weightiest_is_first(phones):
    result, rows, _ = phones
    assert [(row["records"], row["id"], row["more_examples"].count(":")) for row in rows] == [
        ("4", "r1", 2),
        ("1", "r0", 0),
    ]
    assert (rows[0]["record_text_2"], rows[0]["record_text_3"]) == (f"Call «{RESPELT}»", f"Ring «{PHONE}»")
    assert result.findings["value_number"].to_list() == [0, 1, 1, 1, 1, 1]


def test_a_later_scan_asks_only_what_is_new(phones, tmp_path):
    texts = ["Try 415.867.2671, our phone", f"Or {OTHER_PHONE}, ann.lee@gmail.com", f"{PHONE} and bob.lee@gmail.com"]
    later = scanned(tmp_path / "later", texts, decisions=phones[2])
    assert (fates(later), later.verdict) == (["accepted", "rejected", "review"], "reject")
    (row,) = queue_of(later)
    assert (row["kind"], row["id"]) == ("email", "r2")
    out = filtered(later, decided([row], "accept"))
    assert pl.read_parquet(out / "decisions.parquet")["earlier"].to_list() == [False, True, True]
    assert synthsieve.replay_scan(later.path).differences == synthsieve.verify_log(out).problems == []
    assert scanned(tmp_path / "last", texts[::2], decisions=out).verdict == "pass"


def test_a_later_filter_takes_them_too_and_the_latest_decision_counts(phones, tmp_path):
    earlier, later = phones[2], scanned(tmp_path / "later", [PHONE, OTHER_PHONE, "ann.lee@gmail.com"])
    assert synthsieve.filter_run(later.path, tmp_path / "plain", decisions=earlier / "decisions.parquet") == (1, 1, 1)
    new = decided(queue_of(later, decisions=earlier), "accept")
    with pytest.raises(SieveError, match="other earlier decisions"):
        filtered(later, new)
    changed = filtered(later, decided(queue_of(later, decisions=earlier, again=True), "reject", "", ""), earlier)
    assert fates(scanned(tmp_path / "last", [PHONE, OTHER_PHONE], decisions=[changed, earlier])) == ["rejected"] * 2


def test_what_is_stored_gives_no_value_away(phones, tmp_path):
    result, rows, out = phones
    synthsieve.filter_run(
        result.path, tmp_path / "out", decisions=save(tmp_path / "done.csv", decided(rows, "accept", "reject"))
    )
    one, other = (
        set(pl.read_parquet(folder / "kept_decisions.parquet")["fingerprint"]) for folder in (out, tmp_path / "out")
    )
    assert len(one) == 2 and one.isdisjoint(other)  # so no hash of a guess can match
    assert stat.S_IMODE((out / "kept_decisions.key").stat().st_mode) == 0o600
    key = json.loads((out / "kept_decisions.key").read_text())["keys"][0]
    shared = "".join((out / name).read_text() for name in ("README.md", "filter.json", "audit.jsonl"))
    assert key not in shared and "867 2671" not in shared


def test_changed_decisions_are_refused(phones, tmp_path):
    forged = shutil.copytree(phones[2], tmp_path / "forged")
    table = pl.read_parquet(forged / "kept_decisions.parquet")
    table.with_columns(decision=pl.lit("accept")).write_parquet(forged / "kept_decisions.parquet")
    with pytest.raises(SieveError, match="do not agree"):
        scanned(tmp_path / "later", [OTHER_PHONE], decisions=forged)
    with pytest.raises(SieveError, match="keeps no decisions"):
        scanned(tmp_path / "other", [OTHER_PHONE], decisions=phones[2].parent / "done.csv")


def test_a_decision_covers_its_passage_while_that_text_is_unchanged(tmp_path):
    first, second, third = SOURCES
    texts = [first[:200], first[20:220], first[-150:], second[:200]]
    result = scanned(tmp_path / "first", texts, SOURCES)
    rows = queue_of(result, snippets=True)
    assert sorted((row["reference_id"], row["records"]) for row in rows) == [("0", "1"), ("0", "2"), ("1", "1")]
    assert first[20:200] in next(row["reference_text"] for row in rows if row["records"] == "2")
    out = filtered(result, [row | {"decision": "" if row["id"] == "r2" else "accept"} for row in rows])

    texts = [first[10:190], first[:300], first[-150:], second[:200], third[:200]]
    grown = scanned(tmp_path / "grown", texts, [first, second + " And more.", third, text(7)], decisions=out)
    assert fates(grown) == ["accepted", *["review"] * 4]
    assert scanned(tmp_path / "another", [third[:200]], [third], decisions=out).verdict == "review"


def test_stock_is_one_item_that_opens_and_covers_only_what_it_listed(tmp_path):
    first, second, third = STOCK
    result = scanned(tmp_path / "first", [first, first, second], WITH_STOCK)
    (pool,) = queue_of(result)
    assert (pool["records"], pool["questions"]) == ("3", "2")
    rows = queue_of(result, open="stock")
    assert [(row["records"], row["within"]) for row in rows] == [("3", ""), ("2", pool["item"]), ("1", pool["item"])]
    out = filtered(result, decided(rows, "accept", "", "reject"))
    assert set(written(out, "accepted")) == {0, 1}

    later = scanned(tmp_path / "later", [first, second, third], WITH_STOCK)
    assert [row["records"] for row in queue_of(later, decisions=out)] == ["1"]
    assert set(written(filtered(later, decided(queue_of(later), "accept"), out), "accepted")) == {0, 2}


def test_stock_takes_an_action_of_its_own():
    corpus = [STOCK[0], SOURCES[0]]
    for action, fate in (("accept", "accepted"), ("reject", "rejected")):
        policy = {**IN_REVIEW, "stock": {"action": action}}
        assert fates(synthsieve.scan(corpus, reference=WITH_STOCK, checks="verbatim", policy=policy)) == [
            fate,
            "review",
        ]
    with synthsieve.Scanner(reference=WITH_STOCK, checks="verbatim", policy={"stock": {"action": "accept"}}) as scanner:
        assert [result.verdict for result in scanner.check_batch(corpus)] == ["pass", "reject"]


def test_templates_and_the_reference_s_values_last(run, rows, tmp_path):
    synthsieve.filter_run(
        run, tmp_path / "out", decisions=save(tmp_path / "done.csv", decided(rows, "accept", "", "accept"))
    )
    made = [{"system": PROMPTS[0]}, {"footer": PROMPTS[1]}, {"topic": CODE.upper()}]
    later = scan(tmp_path, made, decisions=tmp_path / "out")
    assert pl.read_parquet(later / "dispositions.parquet")["disposition"].to_list() == [
        "accepted",
        "review",
        "accepted",
    ]


def test_a_rejection_is_overruled_only_with_a_reason_which_is_filed(tmp_path):
    texts = [SECRET, f"{SOURCES[0]} Call {PHONE}", f"Call {PHONE}"]
    result = scanned(tmp_path / "first", texts, [SECRET, *SOURCES], checks="verbatim,pii", policy=None)
    assert [row["records"] for row in queue_of(result)] == ["1"]
    rows = queue_of(result, rejected=True)
    assert [(row["action"], row["records"]) for row in rows] == [("review", "2"), ("reject", "1"), ("reject", "1")]
    rows = decided(rows, "", "accept", "accept")
    with pytest.raises(SieveError, match="line 3: this overrules a rejection"):
        filtered(result, rows)
    reason = f"Published | <b>in 2020</b>, says {OTHER_PHONE}"
    path = save(tmp_path / "done.csv", [row | {"reason": reason, "reviewer": "counsel"} for row in rows])
    done = CliRunner().invoke(
        cli, ["filter", str(result.path), "-o", str(out := tmp_path / "out"), f"--decisions={path}"]
    )
    assert "1 accepted, 2 for review, 0 rejected" in done.output and "Overruled: 2 rejections" in done.output
    scan_entry, entry = map(json.loads, (out / "audit.jsonl").read_text().splitlines())
    assert {(one["reviewer"], one["reason"]) for one in entry["overruled"]} == {("counsel", reason[:-15] + "<private>")}
    card = (out / "README.md").read_text()
    assert r"| counsel | Published \| \<b\>in 2020" in card and OTHER_PHONE not in card and str(tmp_path) not in card
    assert f"| Scan | {scan_entry['time'][:10]}" in card and f"| {entry['user']} |" in card
    for file in (path, tmp_path / "first/reference.parquet", out / "accepted/corpus.jsonl"):
        assert hashlib.sha256(file.read_bytes()).hexdigest() in card


def test_a_record_in_a_rejected_batch_needs_that_overruled_too(tmp_path):
    texts = [f"{text(0)} {number}" for number in range(60)] + [f"Call {PHONE}"]
    result = scanned(tmp_path / "first", texts, checks="pii,diversity", policy={"pii": {"action": "reject"}})
    batch, phone = (row | {"decision": "accept", "reason": "a drill"} for row in queue_of(result, rejected=True))
    for number, (rows, accepted) in enumerate((([phone], 0), ([batch], 60), ([batch, phone], 61))):
        path = save(tmp_path / "done.csv", rows)
        assert synthsieve.filter_run(result.path, tmp_path / str(number), decisions=path).accepted == accepted


@pytest.mark.parametrize(
    ("check", "action", "fate"),
    [("diversity", "review", "review"), ("provenance", "review", "review"), ("poisoning", "reject", "rejected")],
)
def test_each_check_takes_an_action(tmp_path, check, action, fate):
    texts = [f"{text(0)} \u202e{number}" for number in range(60)]
    options = {"kinds": ["hidden_unicode"]} if check == "poisoning" else {}
    result = scanned(tmp_path / "first", texts, checks=check, policy={check: {"action": action, **options}})
    assert (set(fates(result)), result.verdict, result.summary["settings"]["actions"]) == (
        {fate},
        action,
        {check: action},
    )
    assert sum(int(row["records"]) for row in queue_of(result, rejected=True)) == 60
    with pytest.raises(SieveError, match=rf"\[{check}\] action must be one of review, reject"):
        synthsieve.scan(["text"], checks=check, policy={check: {"action": "accept"}})


def test_overruling_a_term_does_not_cover_the_one_that_takes_its_line(tmp_path):
    (terms := tmp_path / "terms.txt").write_text("bluebird\n")
    options = {"checks": "verbatim", "terms": [terms]}
    result = scanned(tmp_path / "first", ["Project Bluebird"], **options)
    out = filtered(
        result, [row | {"decision": "accept", "reason": "public"} for row in queue_of(result, rejected=True)]
    )
    assert scanned(tmp_path / "same", ["Of bluebird"], decisions=out, **options).verdict == "pass"
    terms.write_text("redstart\n")
    assert scanned(tmp_path / "other", ["Project Redstart"], decisions=out, **options).verdict == "reject"


def test_a_reason_is_filed_without_the_person_whom_it_is_about(tmp_path):
    people = pl.DataFrame({"who": ["Tyler Hall", "王建国"], "key": ["8563276100", "4387541014"], "ill": "gout"})
    people.write_csv(tmp_path / "people.csv")
    texts = ["Tyler Hall has 8563276100", "王建国 has 4387541014"]
    result = scanned(tmp_path / "a", texts, checks="verbatim", reference=tmp_path / "people.csv")
    said = {"0": "The patient Tyler Hall has agreed, says Ann: 8563276100", "1": "王建国本人同意"}
    rows = [row for row in queue_of(result, rejected=True) if row["kind"] == "row"]
    output = filtered(result, [row | {"decision": "accept", "reason": said[row["row"]]} for row in rows])
    for name in ("decisions.parquet", "kept_decisions.parquet"):
        filed = set(pl.read_parquet(output / name)["reason"])
        assert filed == {"The patient <private> has agreed, says Ann: <private>", "<private>本人同意"}
