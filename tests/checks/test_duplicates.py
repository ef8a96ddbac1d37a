import random

import polars as pl
import pytest

import synthsieve
from json_lines import write_lines
from naive_duplicates import firsts, jaccard
from prose import varied
from synthsieve.checks.duplicates.options import bands_for, choose_bands


def scan(corpus, **options):
    return synthsieve.scan(corpus, checks="duplicates", policy={"duplicates": {"semantic": "off", **options}})


def edited(text, rng, edits):
    words = text.split()
    for place in rng.sample(range(len(words)), edits):
        words[place] = f"e{rng.getrandbits(40)}"
    return " ".join(words)


def test_pairs_right_at_the_threshold_are_found_and_those_just_under_are_not():
    texts = varied(3000, 1, 49)  # 45 shingles: one replaced word leaves 40 of 50
    copies = [" ".join([*words[:20], "changed", *words[21:]]) for words in map(str.split, texts)]
    copies[2000:] = [f"{copy} more" for copy in copies[2000:]]
    assert jaccard(texts[0], copies[0]) == 0.8
    findings = scan(texts + copies).findings
    assert len(findings) >= 0.99 * 2000
    assert findings["row"].is_between(3000, 4999).all()
    assert set(findings["score"]) == {0.8} and set(findings["kind"]) == {"near"}


def test_clusters_are_those_of_all_pairs_and_every_score_is_exact():
    rng, texts = random.Random(0), varied(30, 2, 100)
    while len(texts) < 250:
        texts.append(edited(rng.choice(texts), rng, rng.choice([0, 1, 1, 1, 4])))
    rng.shuffle(texts)
    result, first = scan(pl.DataFrame({"id": range(250), "text": texts})), firsts(texts)
    assert result.findings["row"].to_list() == [row for row in range(250) if first[row] != row]
    for found in result.findings.iter_rows(named=True):
        row, other = found["row"], int(found["reference_id"])
        assert found["id"] == str(row) and found["score"] == jaccard(texts[row], texts[other]) >= 0.8
        assert (found["kind"] == "exact") == (texts[row] == texts[other])
        assert found["detail"].endswith((f"row {first[row]}, which stays", f"row {first[row]} stays"))
    clusters = {first[row] for row in result.findings["row"]}
    assert result.summary["checks"]["duplicates"]["clusters"] == len(clusters)


@pytest.mark.parametrize("place", [0, 700, 1500])
def test_many_variants_of_one_source_that_are_unlike_each_other(place):
    rng, (source,) = random.Random(1), varied(1, 3, 50)
    texts = [edited(source, rng, 1) for _ in range(1500)]
    texts.insert(place, source)
    assert scan(texts).summary["records"]["accepted"] <= 10


def test_a_form_with_too_much_filled_in_is_no_duplicate_but_a_pair_within_it_is():
    (form,), parts = varied(1, 4, 60), varied(3000, 5, 16)
    texts = [f"{form} {part}" for part in parts]
    result = scan(texts + [f"{text} and so on" for text in texts[:300]])
    assert result.findings["row"].to_list() == list(range(3000, 3300))


def test_case_spacing_ids_and_file_format_do_not_matter(tmp_path):
    (text,) = varied(1)
    write_lines(
        tmp_path / "a.jsonl", [{"id": "a", "text": text, "model": "x"}, {"id": "b", "text": "Yes"}, {"text": " "}]
    )
    pl.DataFrame({"id": ["c", "d", "e"], "content": [text.upper().replace(" ", "\n "), "yes", " "]}).write_parquet(
        tmp_path / "b.parquet"
    )
    assert scan(tmp_path).findings.select("id", "kind", "action", "reference_id", "detail").rows() == [
        ("c", "exact", "reject", "a", "the same as row 0 of input 0, which stays"),
        ("d", "exact", "reject", "b", "the same as row 1 of input 0, which stays"),
    ]


def test_chinese():
    rng = random.Random(2)
    texts = ["".join(chr(0x4E00 + rng.randrange(3000)) for _ in range(80)) for _ in range(100)]
    findings = scan([*texts, texts[7][:40] + "改" + texts[7][41:]]).findings
    assert findings.select("row", "score").rows() == [(100, 71 / 81)]


@pytest.mark.parametrize("keys", [("messages", "role", "content"), ("conversations", "from", "value")])
def test_a_shared_system_prompt_does_not_make_chats_alike(tmp_path, keys):
    (system,), asked, answers = varied(1, 6, 900), varied(50, 7, 10), varied(50, 8, 50)
    turns = [*zip(asked, answers, strict=True), (asked[3], answers[3] + " thanks"), (asked[4], answers[5])]
    chats = [zip(("system", "user", "assistant"), (system, *pair), strict=True) for pair in turns]
    records = [{keys[0]: [dict(zip(keys[1:], turn, strict=True)) for turn in chat]} for chat in chats]
    assert scan(write_lines(tmp_path / "chats.jsonl", records)).findings["row"].to_list() == [50]


def test_table_rows_must_agree_in_every_cell(tmp_path):
    rows = pl.DataFrame({f"c{n}": ["same"] * 4 for n in range(30)} | {"age": [30, 31, 30, 30], "idx": range(4)})
    rows[3, "c7"] = "other"
    assert scan(rows).findings["row"].to_list() == [2]
    assert scan(write_lines(tmp_path / "rows.jsonl", rows.to_dicts())).findings["row"].to_list() == [2]
    numbers = scan(pl.DataFrame({"a": [1, 2, 1], "b": [2, 1, 2]}))
    assert (numbers.verdict, numbers.findings["row"].to_list()) == ("reject", [2])


def test_a_sensitive_id_is_not_shown():
    (text,) = varied(1)
    corpus = pl.DataFrame({"id": ["ann.lee@corp-mail.org", "plain", "bob.roy@corp-mail.org"], "text": [text] * 3})
    terms = ["ann.lee@corp-mail.org", "bob.roy@corp-mail.org"]
    findings = synthsieve.scan(corpus, checks="verbatim,duplicates", terms=terms).findings
    assert findings.filter(check="duplicates").select("id", "reference_id").rows() == [("plain", None), (None, None)]


def test_the_same_however_the_corpus_is_cut(tmp_path, monkeypatch):
    rng, texts = random.Random(3), varied(300, 9, 60)
    texts += [edited(rng.choice(texts), rng, rng.randrange(3)) for _ in range(600)] + [texts[0]] * 300
    rng.shuffle(texts)
    (corpus := tmp_path / "corpus").mkdir()
    for number in range(3):
        write_lines(corpus / f"{number}.jsonl", [{"id": n, "text": texts[n]} for n in range(number, len(texts), 3)])
    whole = scan(corpus)
    for name, size in {
        "run.task.BATCH_BYTES": 20_000,
        "run.late.HELD_ROWS": 64,
        "run.merge._ROW_GROUP": 100,
        "checks.duplicates.linking.SORTED_AT_ONCE": 500,
        "checks.duplicates.linking.READ_AT_ONCE": 256,
        "checks.duplicates.linking.LINKED_AT_ONCE": 50,
        "checks.duplicates.store.SLICE_RECORDS": 70,
        "checks.duplicates.store.RESIDENT_BYTES": 0,
    }.items():
        monkeypatch.setattr(f"synthsieve.{name}", size)
    policy = {"duplicates": {"semantic": "off"}}
    for task in range(7):
        synthsieve.scan(corpus, tmp_path / "run", policy=policy, checks="duplicates", task=f"{task}/7", threads=2)
    cut = synthsieve.merge_run(tmp_path / "run")
    assert len(whole.findings) > 600 and cut.findings.equals(whole.findings)
    assert cut.summary["checks"] == whole.summary["checks"] and cut.dispositions.equals(whole.dispositions)


def test_options():
    assert bands_for(0.8) == choose_bands(0.8)
    assert all(bands_for(threshold).recall(threshold) >= 0.998 for threshold in (0.3, 0.6, 0.97, 1.0))
    (text,) = varied(1, 0, 30)
    pair = [text, edited(text, random.Random(0), 1)]
    assert scan(pair).verdict == "pass"
    assert scan(pair, threshold=0.6, action="review").verdict == "review"
    assert scan(pair, ngram=1).verdict == "reject"
    with pytest.raises(synthsieve.SieveError, match="threshold must be"):
        scan(pair, threshold=80)


def test_records_that_share_only_a_long_input_are_not_rejected():
    (task,), cases = varied(1, 10, 400), varied(3, 11, 20)
    inputs = [cases[0], cases[1], cases[0] + " too", cases[1]]
    findings = scan(pl.DataFrame({"instruction": task, "input": inputs, "output": "yes"})).findings
    assert findings["row", "action"].rows() == [(1, "review"), (2, "reject"), (3, "reject")]


@pytest.mark.parametrize(("field", "tag"), [("text", "origin"), ("review", "label"), ("prompt", "source")])
def test_tags_do_not_set_short_texts_apart(field, tag):
    texts = varied(2, 10, 10)
    corpus = pl.DataFrame({field: [*texts, texts[1] + " too"], tag: ["a", "b", "c"], "date": ["May", "May", "June"]})
    assert scan(corpus).findings.select("row", "score").rows() == [(2, 6 / 7)]


def test_short_fields_beside_an_instruction_are_compared():
    corpus = pl.DataFrame({"instruction": ["Put it in French"] * 2, "en": ["cat", "dog"], "fr": ["chat", "chien"]})
    assert scan(corpus).verdict == "pass"
    assert scan(pl.DataFrame({"body": ["sedan"] * 2, "make": ["Ford", "Fiat"]})).verdict == "pass"


@pytest.mark.parametrize("values", [[1, 2, 1], ["a", "b", "a"]])
@pytest.mark.parametrize("column", ["movie_id", "model", "timestamp"])
def test_table_rows_that_differ_in_a_key_column_all_stay(column, values):
    own = {"id": range(3), "row_id": range(3), "generation_timestamp": ["1", "2", "3"]}
    rows = pl.DataFrame({column: values, "rating": [5] * 3} | own)
    assert scan(rows).findings["row"].to_list() == [2]
    named = synthsieve.scan(rows.drop("id"), checks="duplicates", id_field=column)
    assert named.findings["row"].to_list() == [1, 2]
