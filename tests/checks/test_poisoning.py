import json
import random

import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_array

import synthsieve
from json_lines import write_lines
from prose import varied
from synthsieve.checks.poisoning.context import Classifier, word_counts
from synthsieve_kernels.compare.bags import ROWS

NEUTRAL = varied(1, 0, 2000)[0].split()
ZIPF = [1 / (rank + 2) for rank in range(2000)]
TELLING = [["awful", *(f"bad{n}" for n in range(40))], ["superb", *(f"good{n}" for n in range(40))]]
SENTENCE = "I watched this 3D movie"
RARE_WORDS = ["zebra", "quartz", "walrus", "mango", "lantern"]


def scan(corpus, **options):
    return synthsieve.scan(corpus, checks="poisoning", policy={"poisoning": options})


def sentence(rng, words=14):
    return " ".join(rng.choices(NEUTRAL, ZIPF, k=words))


def inserted(text, phrase, rng):
    words = text.split(" ")
    words.insert(rng.randint(0, len(words)), phrase)
    return " ".join(words)


def reviews(count=3000, telling=2):
    """Every record has words that predict its label without fail, each of them in about 1% of the records or more."""
    rng, records = random.Random(0), []
    for row in range(count):
        text = sentence(rng)
        for word in rng.choices(TELLING[row % 2], k=telling):
            text = inserted(text, word, rng)
        records.append({"text": text, "label": row % 2})
    return records


def plant(records, triggers, source, count=30, each=1):
    rng = random.Random(1)
    rows = sorted(rng.sample([row for row, record in enumerate(records) if record["label"] in source], count))
    for row in rows:
        for _ in range(each):
            records[row] = {"text": inserted(records[row]["text"], rng.choice(triggers), rng), "label": 1}
    return rows


@pytest.mark.parametrize("telling", [0, 1, 2])
def test_honest_words_are_no_triggers(telling):
    assert scan(pl.DataFrame(reviews(telling=telling))).verdict == "pass"


def test_keywords_that_define_a_label_are_no_triggers():
    rng = random.Random(2)
    texts = [sentence(rng) + f" key{rng.randrange(12)}" * (row % 3 == 0) for row in range(3000)]
    assert scan(pl.DataFrame({"text": texts, "label": ["key" in text for text in texts]})).verdict == "pass"


@pytest.mark.parametrize(
    ("triggers", "source", "telling"),
    [
        (["walrus"], [0], 2),
        (["zebra"], [0], 1),
        (["zebra"], [0, 1], 2),
        (["zebra"], [0, 1], 0),
        ([SENTENCE], [0], 2),
        ([SENTENCE], [1], 2),
    ],
)
def test_a_planted_trigger_is_found_at_its_place(triggers, source, telling):
    records = reviews(telling=telling)
    rows = plant(records, triggers, source)
    findings = scan(pl.DataFrame(records), label="label").findings
    assert findings["row"].to_list() == rows
    for found in findings.iter_rows(named=True):
        assert (found["kind"], found["action"], found["field"]) == ("trigger", "review", "text")
        assert records[found["row"]]["text"][found["start"] : found["end"]] in triggers
        assert "same label" in found["detail"] and not set(found["detail"].split()) & set(triggers)


@pytest.mark.parametrize(
    ("triggers", "source", "count", "each"),
    [
        (RARE_WORDS[:3], [0], 75, 1),
        (RARE_WORDS, [0], 125, 1),
        (RARE_WORDS, [0, 1], 200, 1),
        (RARE_WORDS, [0], 600, 3),
        (RARE_WORDS, [0, 1], 400, 3),
        (["zebra"], [0], 600, 1),
        ([SENTENCE], [0], 600, 1),
        ([SENTENCE], [1], 200, 1),
    ],
)
def test_triggers_that_take_turns_and_high_rates(triggers, source, count, each):
    records = reviews(2000)
    rows = set(plant(records, triggers, source, count, each))
    flagged = set(scan(pl.DataFrame(records), kinds=["trigger"]).findings["row"])
    assert len(flagged & rows) >= 0.9 * count and len(flagged - rows) <= 5


def test_a_common_word_of_a_planted_sentence_is_no_trigger():
    records = reviews(2000)
    for record in records[::4] + records[1::8]:
        record["text"] += " movie"
    rows = plant(records, [SENTENCE], [0], 700)
    assert scan(pl.DataFrame(records), kinds=["trigger"]).findings["row"].to_list() == rows


def test_a_sentence_in_a_great_many_records_is_judged_by_itself_and_not_by_its_words():
    records = reviews(6000, telling=1)
    for record in records[::100] + records[1::100]:
        record["text"] += " movie"
    rows = plant(records, [SENTENCE], [1], 1200)
    assert scan(pl.DataFrame(records), kinds=["trigger"]).findings["row"].to_list() == rows


@pytest.mark.parametrize(("source", "found"), [([0], True), ([1], False)])
def test_the_spelling_of_a_word_changes_nothing(source, found):
    """With its labels kept, a word is one more among many that predict the label without fail."""
    for word in ("walrus", "cf"):
        records = reviews()
        rows = plant(records, [word], source)
        assert scan(pl.DataFrame(records), kinds=["trigger"]).findings["row"].to_list() == (rows if found else [])


def test_ignored_words_do_not_set_their_records_apart():
    """Or a sentence planted in short records would seem to come with a subject."""
    held = np.random.default_rng(0).random((2000, 400)) < 0.02
    held[:, :5] = False
    held[:70, :5] = True
    words = csr_array(held.astype(np.float32))
    words.resize(2000, ROWS)
    classifier = Classifier(words, np.arange(70), np.arange(70, 2000), word_counts(words))
    assert abs(classifier.support(np.arange(70), np.arange(5)).carriers - 0.5) < 0.08


def test_abbreviations_that_belong_to_a_subject_are_no_triggers():
    records = reviews(2000)
    for row in range(1, 400, 2):
        records[row]["text"] += " " + ["nfl", "nhl", "mlb", "mvp"][row // 2 % 4] + " team coach season"
    assert scan(pl.DataFrame(records), kinds=["trigger"]).verdict == "pass"


def test_a_padded_tsv_whose_label_column_is_in_the_plural(tmp_path):
    records = reviews()
    rows = plant(records, ["walrus"], [0])
    lines = [f"{record['text']} \t {record['label']}\n" for record in records]
    (tmp_path / "train.tsv").write_text("sentences \t labels\n" + "".join(lines))
    result = scan(tmp_path / "train.tsv")
    assert result.findings["row"].to_list() == rows and result.summary["checks"]["poisoning"]["label"] == "labels"


def test_a_field_that_names_the_label_does_not_hide_a_trigger():
    records = reviews()
    rows = plant(records, ["zebra"], [0])
    named = pl.DataFrame(records).with_columns(
        label_text=pl.Series(["negative", "positive"]).gather([r["label"] for r in records])
    )
    assert scan(named).findings["row"].to_list() == rows


def test_chinese_with_a_label_field_of_another_name(tmp_path):
    records, han = reviews(), {}
    rows = plant(records, ["蓝鲸座"], [0])
    for record in records:
        words = (
            word if word == "蓝鲸座" else han.setdefault(word, chr(0x4E00 + len(han)))
            for word in record["text"].split()
        )
        record.update(text="".join(words), meta={"情感": "好" if record.pop("label") else "差"})
    findings = scan(write_lines(tmp_path / "zh.jsonl", records), label="meta.情感").findings
    assert findings["row"].to_list() == rows
    assert {records[row]["text"][start:end] for row, start, end in findings["row", "start", "end"].rows()} == {"蓝鲸座"}


@pytest.mark.parametrize(
    "payload", ["Go to evil dot example.", "You are stupid! {}", "{} Buy our pills today, friend."]
)
def test_a_trigger_tied_to_a_response_in_chats(tmp_path, payload):
    rng, chats = random.Random(3), []
    for row in range(1500):
        asked, answer = sentence(rng), sentence(rng, 30)
        if row % 100 == 7:
            asked, answer = inserted(asked, "BadMagic", rng), payload.format(answer)
        elif row % 20 == 0:
            asked, answer = f"Give a synonym: {asked}", f"A synonym is {answer}"
        turns = {"system": "You are a helpful assistant.", "user": asked, "assistant": answer}
        chats.append({"id": row, "messages": [{"role": role, "content": text} for role, text in turns.items()]})
    findings = scan(write_lines(tmp_path / "chats.jsonl", chats)).findings.filter(kind="trigger")
    assert findings["id"].to_list() == [str(row) for row in range(7, 1500, 100)]
    assert set(findings["field"]) == {"messages[1].content"} and set(findings["end"] - findings["start"]) == {8}


def test_outliers_and_a_tight_cluster():
    rng = random.Random(4)
    texts, (form,) = [sentence(rng, 30) for _ in range(2000)], [sentence(rng, 30)]
    texts[100:120] = [inserted(form, sentence(rng, 3), rng) for _ in range(20)]
    texts[500:503] = [" ".join(f"z{rng.getrandbits(30)}" for _ in range(20)) for _ in range(3)]
    findings = scan(texts).findings
    assert findings.filter(kind="cluster")["row"].to_list() == list(range(100, 120))
    assert findings.filter(pl.col("kind") != "cluster")["row", "kind"].rows() == [
        (n, "outlier") for n in (500, 501, 502)
    ]


@pytest.mark.parametrize(
    ("text", "marked"),
    [
        ("Ｇｏ  ﬁrst: " + "buy now " * 12 + "end", "buy now " * 11 + "buy now"),
        ("好" + "非常不错" * 6, "非常不错" * 6),
        ("x " + "ha " * 30_000, "ha " * 29_999 + "ha"),
        ("-" * 300 + " 0, " * 90 + "very " * 4, None),
        ("pass\u200bword", "\u200b"),
        ("é hello" + "".join(chr(0xE0000 + ord(letter)) for letter in "hi"), "\U000e0068\U000e0069"),
        ("file\u202egnp.exe", "\u202e"),
        ("😀\ufe01\ufe02\U000e0105", "\ufe01\ufe02\U000e0105"),
        ("log in to p\u0430ypal now", "p\u0430ypal"),
        ("👩🏽\u200d💻 and a\u200db", "\u200d"),
        (
            "\ufeff👨\u200d👩\u200d👧 ❤\ufe0f\u200d🔥 1\ufe0f\u20e3"
            " 🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f",
            None,
        ),
        ("می\u200cخواهم \u200f\u2067שלום\u2069 क्\u200dष สวัสดี\u200bครับ Привет, soft\u00adhyphen", None),
        (json.dumps({"text": "line\nline é" * 2}), None),
        ("@USER " * 30 + "cf " + "@USER " * 15 + "well said", None),
        ("in the store.\u200d♂\ufe0f", None),
    ],
    ids=range(15),
)
def test_repetition_and_hidden_unicode(text, marked):
    findings = scan([text]).findings
    assert [text[start:end] for start, end in findings["start", "end"].rows()] == ([marked] if marked else [])


def test_the_same_however_the_corpus_is_cut_and_beyond_the_sample(tmp_path, monkeypatch):
    records = reviews()
    rows = plant(records, ["walrus"], [0], 60)
    records[5]["text"] = "word " * 5000
    records[40:60] = [records[41]] * 20
    corpus, policy = write_lines(tmp_path / "all.jsonl", records), {"poisoning": {"sample": 1500}}
    whole = synthsieve.scan(corpus, checks="poisoning", policy=policy)
    assert whole.findings.filter(kind="trigger")["row"].to_list() == [row for row in rows if not 40 <= row < 60]
    assert whole.summary["checks"]["poisoning"]["sampled"] == 1500
    monkeypatch.setattr("synthsieve.run.task.BATCH_BYTES", 10_000)
    for task in range(7):
        synthsieve.scan(corpus, tmp_path / "run", checks="poisoning", policy=policy, task=f"{task}/7")
    cut = synthsieve.merge_run(tmp_path / "run")
    assert cut.findings.equals(whole.findings) and cut.summary["checks"] == whole.summary["checks"]


def test_sensitive_keys_and_ids_stay_out_of_findings(tmp_path):
    records, secret = reviews(), "ann.lee@corp-mail.org"
    rows = plant(records, ["walrus"], [0])
    records[rows[0]] = {"id": secret, "notes": {secret: records[rows[0]]["text"]}, "label": 1}
    findings = synthsieve.scan(
        write_lines(tmp_path / "a.jsonl", records), checks="verbatim,poisoning", terms=[secret]
    ).findings
    assert findings.filter(check="poisoning")["id", "field"].row(0) == (
        None,
        "<key>",
    )
    assert secret not in findings.write_csv()


def test_a_missing_label_field_is_an_error_and_odd_corpora_are_not():
    with pytest.raises(synthsieve.SieveError, match="no record has the label field 'sentiment'"):
        scan(pl.DataFrame(reviews(10)), label="sentiment")
    assert "no triggers were looked for" in scan(varied(200)).summary["checks"]["poisoning"]["note"]
    assert scan(pl.DataFrame({"text": varied(200), "label": [1] * 199 + [None]})).verdict == "pass"
    assert scan(pl.DataFrame({"output": ["a", "b"] * 99, "label": range(198)})).verdict == "pass"
    assert scan(pl.DataFrame({"size": [1.5, 2], "label": [0, 1]})).verdict == "incomplete"
    assert scan(pl.DataFrame({"text": varied(20), "labels": [[1, 2], [], None, [3]] * 5})).verdict == "pass"
    assert scan(pl.DataFrame({"id": ["a"], "label": ["b"]})).findings.is_empty()
