"""A wrong tokenizer does not pass, and the right one gives text in which personal data is found."""

import random
import string

import polars as pl
import pytest
from tokenizers import BertWordPieceTokenizer, ByteLevelBPETokenizer

from synthsieve import SieveError, scan
from synthsieve.corpus import ReadOptions, open_corpus
from synthsieve.corpus.content.tokenizer import load_tokenizer
from synthsieve.corpus.tally import Tally, tally_batch


def made_up(seed):
    rng = random.Random(seed)
    words = ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(2, 9))) for _ in range(1500)]
    return [" ".join(rng.choices(words, k=30)) for _ in range(400)]


def trained(kind, texts, path):
    tokenizer = kind()
    tokenizer.train_from_iterator(texts, vocab_size=1500, show_progress=False)
    tokenizer.save(str(path))
    return tokenizer


@pytest.fixture
def corpus(tmp_path):
    """Token ids, with the tokenizers `right.json` and `wrong.json` beside them."""
    right = trained(ByteLevelBPETokenizer, made_up(0), tmp_path / "right.json")
    trained(ByteLevelBPETokenizer, made_up(1), tmp_path / "wrong.json")
    pl.DataFrame({"input_ids": [one.ids for one in right.encode_batch(made_up(0))]}).write_ndjson(tmp_path / "a.jsonl")
    return tmp_path / "a.jsonl"


def test_a_wrong_tokenizer_of_the_same_size_is_incomplete(corpus, tmp_path):
    assert scan(corpus, checks="pii", tokenizer=str(tmp_path / "right.json")).verdict == "pass"
    result = scan(corpus, checks="pii", tokenizer=str(tmp_path / "wrong.json"))
    assert result.verdict == "incomplete"
    assert "input_ids holds token ids that --tokenizer would not have made" in result.summary["problems"][0]


def test_the_round_trip_does_not_depend_on_batches(corpus, tmp_path):
    opened = open_corpus(corpus, ReadOptions(tokenizer=str(tmp_path / "wrong.json")))
    tallies = {5_000: Tally(), 1 << 22: Tally()}
    for batch_bytes, tally in tallies.items():
        for batch in opened.read(opened.units[0], batch_bytes):
            tally.add(tally_batch(batch, opened.options))
    small, large = (tally.round_trips for tally in tallies.values())
    assert small == large != {}


def test_a_run_is_not_reused_once_its_tokenizer_has_changed(corpus, tmp_path):
    options = {"checks": "pii", "tokenizer": str(tmp_path / "right.json")}
    assert scan(corpus, tmp_path / "run", **options).verdict == "pass"
    (tmp_path / "wrong.json").replace(tmp_path / "right.json")
    with pytest.raises(SieveError, match="overwrite"):
        scan(corpus, tmp_path / "run", **options)
    assert scan(corpus, tmp_path / "run", overwrite=True, **options).verdict == "incomplete"


@pytest.mark.parametrize(
    "text",
    [
        "write to anna_b@mail.de. then wait",
        "or to bob@clinic.co.uk, please",
        "ssn 536-90-4399. it's mrn-0042/7",
        "call (415) 467-3395 from 10.0.0.1 at 9:30",
    ],
)
def test_wordpiece_gives_addresses_and_numbers_whole(tmp_path, text):
    ids = trained(BertWordPieceTokenizer, [text], tmp_path / "tokenizer.json").encode(text).ids
    assert load_tokenizer(str(tmp_path)).decode(pl.Series([ids])).to_list() == [text]
