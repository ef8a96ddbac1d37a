"""Every function takes the data that Python programs hold, and reads all of it."""

import subprocess
import sys
from datetime import date
from pathlib import Path

import datasets
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import synthsieve
from synthsieve import UsageError
from synthsieve.commands.demo import REFERENCE
from synthsieve.run.request import ScanRequest

SECRET, OTHER_SECRET = list(REFERENCE.values())[:2]
CLEAN = "Ferries leave the harbour twice a day in summer, and once a week in winter."


def rows_of(columns):
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


KINDS = {
    "pandas": pd.DataFrame,
    "pandas of objects": lambda columns: pd.DataFrame(columns, dtype=object),
    "table": pa.table,
    "batch": pa.record_batch,
    "reader": lambda columns: pa.table(columns).to_reader(1),
    "dataset": datasets.Dataset.from_dict,
    "splits": lambda columns: datasets.DatasetDict(train=datasets.Dataset.from_dict(columns)),
    "stream": lambda columns: datasets.Dataset.from_dict(columns).to_iterable_dataset(),
    "columns": dict,
    "records": rows_of,
    "generator": lambda columns: iter(rows_of(columns)),
}
every_kind = pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    return synthsieve.build_index([SECRET], tmp_path_factory.mktemp("index"), checks="verbatim")


@every_kind
def test_as_corpus_reference_allowed_text_and_terms(kind, index, tmp_path):
    columns = {"id": ["a", "b"], "text": [CLEAN, SECRET]}
    result = synthsieve.scan(kind(columns), tmp_path / "run", index=index, checks="verbatim")
    assert (result.verdict, result.findings.select("row", "id").rows()) == ("reject", [(1, "b")])
    assert synthsieve.scan([SECRET], reference=kind(columns), checks="verbatim").findings["reference_id"][0] == "b"
    with synthsieve.Scanner(index, checks="verbatim") as scanner:
        assert [one.verdict for one in scanner.check_batch(kind(columns))] == ["pass", "reject"]
    with synthsieve.Scanner(
        index, checks="verbatim", allow=kind(columns), terms=kind({"name": ["Bluebird"]})
    ) as scanner:
        assert [one.verdict for one in scanner.check_batch([SECRET, "Project Bluebird."])] == ["pass", "reject"]


@every_kind
def test_in_the_other_functions(kind, index, tmp_path):
    texts = [CLEAN, CLEAN + " Or never.", SECRET, OTHER_SECRET]
    columns = {"text": texts, "n": [1, 2, 3, 4]}
    scores = synthsieve.self_bleu(texts).tolist()
    assert (
        synthsieve.self_bleu(kind({"text": texts})).tolist() == synthsieve.self_bleu(kind(columns)).tolist() == scores
    )
    assert synthsieve.score_diversity(kind(columns)).scores["self_bleu"].to_list() == scores
    assert synthsieve.stamp_corpus(kind(columns), tmp_path / "stamped", generator_model_id="writer").records == 4
    mix = synthsieve.check_mix(real=kind({"text": texts[2:]}), synthetic=kind({"text": texts[:2]}), verified_by="QA")
    assert mix.summary["by_records"] == 0.5
    assert synthsieve.run_selftest(index, kind({"text": texts[:2]}), count=5).figures["planted"] == 5
    log = {"client": ["a", "b"], "timestamp": [1700000000, 1700000001], "prompt": texts[:2], "output": texts[2:]}
    assert synthsieve.score_usage(kind(log)).summary["records"]["scored"] == 2
    people = {"sex": ["f", "m"] * 100, "label": [0, 1] * 100}
    options = {"group": ["sex"], "outcome": "label"}
    expected = synthsieve.audit_fairness(pl.DataFrame(people), **options)
    assert synthsieve.audit_fairness(kind(people), **options) == expected
    assert expected["verdict"] != "pass"


@pytest.mark.parametrize("name", KINDS)
def test_masking_gives_back_the_same_kind(name, read):
    given = KINDS[name]({"text": ["Write to li.wei@corp-mail.cn today.", CLEAN], "day": [date(2025, 1, 2), None]})
    masked = synthsieve.mask_corpus(given)
    others = {"batch": pa.Table, "reader": pa.Table, "stream": list, "generator": list}
    assert type(masked) is others.get(name, type(given))
    texts = [text for _, field, text in read(masked).fields if field == "text"]
    assert texts == synthsieve.mask_corpus(["Write to li.wei@corp-mail.cn today.", CLEAN])
    assert "li.wei" not in texts[0]


def test_a_masked_pandas_frame_keeps_its_labels_types_and_index():
    address = "li.wei@corp-mail.cn"
    (hidden,) = synthsieve.mask_corpus([address])
    frame = pd.DataFrame({0: [address, "x"], "n": pd.array([1, None], "Int64")}, index=[7, 3])
    pd.testing.assert_frame_equal(synthsieve.mask_corpus(frame), frame.replace(address, hidden))
    mixed = pd.DataFrame({"any": [[address], date(2025, 1, 2)]}, index=pd.Index([address, "b"], name="who"))
    masked = synthsieve.mask_corpus(mixed)
    assert masked["any"].to_dict() == {hidden: [hidden], "b": date(2025, 1, 2)}
    assert masked.index.name == "who"
    assert synthsieve.mask_corpus(pd.Series([address], index=[5])).to_dict() == {5: hidden}


@pytest.mark.parametrize(
    "source",
    [
        pd.Series([CLEAN, SECRET]),
        pd.Series([1, 2], index=[CLEAN, SECRET]),
        pd.Series([CLEAN, SECRET], dtype="category"),
        pd.DataFrame({"a": [1, 2], "b": [CLEAN, SECRET]}).set_index(["a", "b"]),
        pd.DataFrame({"text": [CLEAN, SECRET]}).set_index("text", drop=False),
        pd.DataFrame([[CLEAN, CLEAN], [CLEAN, SECRET]], columns=[0, "0"]),
        pd.DataFrame([[CLEAN, CLEAN], [CLEAN, SECRET]], columns=pd.MultiIndex.from_tuples([("a", 1), ("a", 1)])),
        pd.DataFrame({"any": [3, SECRET], "when": [pd.NaT, pd.Timestamp(0)], "gap": [pd.NA, 1]}),
        pd.DataFrame({"any": [["a list"], SECRET]}),
        pd.DataFrame({"any": [{"a": ["x"]}, {"a": SECRET}]}),
        pd.DataFrame({"any": [{"a": 1}, {"b": {SECRET}}]}),
        pd.DataFrame({"text": ["\ud83d", SECRET]}, dtype=object),
        pa.table([[CLEAN, CLEAN], [CLEAN, SECRET]], names=["x", "x"]),
        pa.table({"runs": pa.RunEndEncodedArray.from_arrays([1, 2], [CLEAN, SECRET])}),
        pa.chunked_array([[CLEAN], [SECRET]]),
        np.array([CLEAN, SECRET]),
        [{"a": 1}, {"a": "one", "b": [{"c": SECRET.encode()}]}],
        [CLEAN, {"text": SECRET}],
        {"a": np.arange(2), 1: (CLEAN, SECRET)},
        datasets.Dataset.from_dict({"text": [CLEAN, SECRET]})["text"],
    ],
)
def test_nothing_is_lost_to_an_odd_shape(read, source):
    result = read(source)
    assert (len(result.records), result.unreadable) == (2, [])
    assert {row for row, _, text in result.fields if text == SECRET} == {1}


VALUES = st.recursive(
    st.none() | st.integers() | st.booleans() | st.text("abc", min_size=2, max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("xy"), inner),
    max_leaves=5,
)


def strings_in(value):
    if isinstance(value, list | dict):
        return [text for item in (value.values() if isinstance(value, dict) else value) for text in strings_in(item)]
    return [value] if isinstance(value, str) else []


@settings(max_examples=300)
@given(st.lists(VALUES, min_size=1, max_size=3))
def test_a_column_of_any_values_gives_each_string_whole(read, values):
    expected = sorted((row, text) for row, value in enumerate(values) for text in strings_in(value))
    assert sorted((row, text) for row, _, text in read({"any": values}).fields) == expected


def test_row_numbers_are_no_data(read):
    assert read(pd.DataFrame({"text": ["a", "b"]}, index=[9, 4])).corpus.files[0].held.columns == ["text"]


def test_a_dataset_is_read_as_it_was_selected_whatever_its_format(read):
    dataset = datasets.Dataset.from_dict({"text": ["a", "b", "c", "d"], "n": [0, 1, 2, 3]})
    chosen = dataset.select([3, 0, 2]).filter(lambda row: row["n"])
    assert read(chosen).texts == read(chosen.with_format("numpy", columns=["n"])).texts == ["d", "c"]
    assert read(dataset.select(range(1, 3))).texts == ["b", "c"]
    with pytest.raises(UsageError, match="transform"):
        read(dataset.with_transform(lambda batch: batch))


def test_each_split_is_an_input(index, tmp_path):
    texts = {"train": [CLEAN], "test": [CLEAN, SECRET]}
    splits = datasets.DatasetDict({name: datasets.Dataset.from_dict({"text": of}) for name, of in texts.items()})
    result = synthsieve.scan(splits, index=index, checks="verbatim")
    assert [file["name"] for file in result.summary["inputs"]] == ["<train>", "<test>"]
    assert result.findings["row"].to_list() == [1]
    synthsieve.stamp_corpus(splits, tmp_path / "out", generator_model_id="writer")
    assert {path.stem: pl.read_parquet(path)["text"].to_list() for path in tmp_path.glob("out/*.parquet")} == texts


def test_records_ignore_the_encoding_of_files(read):
    assert read([{"text": "é\ufffd"}], encoding="cp1251").texts == ["é\ufffd"]


def test_real_records_in_a_policy(tmp_path):
    rng = np.random.default_rng(0)
    real, made = ({"age": rng.normal(mean, 5, 300), "pay": rng.normal(9, 2, 300)} for mean in (40, 70))
    pl.DataFrame(real).write_parquet(path := tmp_path / "real.parquet")
    held, stored = (
        synthsieve.scan(made, tmp_path / name, checks="drift", policy={"drift": {"real": source}})
        for name, source in (("held", pd.DataFrame(real)), ("stored", path))
    )
    assert held.summary["checks"]["drift"] == stored.summary["checks"]["drift"]
    assert (held.verdict != "pass", held.summary["keys"]) == (True, None)


class ForeignFrame:
    def __iter__(self):
        return iter(["text"])


@pytest.mark.parametrize(
    "source",
    [
        SECRET.encode(),
        {object()},
        {"text": SECRET},
        {"a": ["x"], "b": ["x", "y"]},
        [[SECRET]],
        [{"text": object()}],
        pd.DataFrame({"text": [object()]}),
        ForeignFrame(),
        7,
    ],
)
def test_any_other_type_is_refused(source):
    for call in (
        lambda: synthsieve.scan(source, checks="pii"),
        lambda: synthsieve.scan([CLEAN], reference=source, checks="verbatim"),
    ):
        with pytest.raises(UsageError) as caught:
            call()
        assert SECRET[:20] not in str(caught.value)


@every_kind
def test_a_request_with_held_data_cannot_be_stored(kind):
    held = kind({"text": ["a.jsonl"]})
    for options in ({"reference": held}, {"allow": held}, {"terms": held}, {"policy": {"drift": {"real": held}}}):
        assert ScanRequest("a.jsonl", **options).stored() is None
    assert ScanRequest(held).stored() is None
    assert ScanRequest("a.jsonl", terms=[Path("t.txt"), "a term"]).stored() is None
    assert ScanRequest([Path("a.jsonl")], terms="t.txt").stored()["terms"] == ["t.txt"]


def test_no_other_library_is_needed():
    program = """
import sys
class Absent:  # Arrow imports pandas wherever it is installed
    def find_spec(self, name, *_):
        if name == "pandas":
            raise ModuleNotFoundError(name, name=name)
sys.meta_path.insert(0, Absent())
import synthsieve.corpus
for source in ([{"a": "b"}], {"a": ["b"]}):
    synthsieve.corpus.open_corpus(source)
assert "datasets" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)
