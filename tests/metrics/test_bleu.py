import random
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import naive_bleu
from synthsieve.commands.self_bleu import self_bleu
from synthsieve.errors import SieveError, UsageError
from synthsieve.metrics import bleu

WORDS = ["the", "The", "cat", "sat", "on", "mat.", "naïve", "病人", "x_1", "don't", ""]


@given(st.lists(st.lists(st.sampled_from(WORDS), max_size=25).map(" ".join), min_size=2, max_size=8))
def test_equals_nltk(texts):
    np.testing.assert_allclose(self_bleu(texts), naive_bleu.self_bleu(texts), rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    ("texts", "score"),
    [
        (["one two three", "four five six", "seven eight"], 0),
        (["the cat sat on the mat"] * 2, 1),
        (["Yes", "Yes"], 1),
        (["ＹＥＳ\u200b", " yes\n"], 1),
        (["", " "], 0),
        (["cut \ud83d", "cut \ud83d"], 1),
    ],
)
def test_known_scores(texts, score):
    assert self_bleu(texts).tolist() == [score] * len(texts)


@pytest.mark.parametrize("texts", [[], ["alone"], pl.Series(["alone"])])
def test_fewer_than_two_texts_have_no_score(texts):
    with pytest.raises(SieveError, match="at least two"):
        self_bleu(texts)


@pytest.mark.parametrize(
    "texts", ["one string", None, ["a", None], ["a", 1], [["a"], ["b"]], pl.Series([1, 2]), pl.Series(["a", None])]
)
def test_anything_but_strings_is_refused(texts):
    with pytest.raises(UsageError, match="list of strings"):
        self_bleu(texts)


def test_pieces_threads_series_and_torch_change_nothing(monkeypatch):
    rng = random.Random(0)
    texts = [" ".join(rng.choices(WORDS, k=rng.randrange(60))) for _ in range(200)]
    expected = self_bleu(texts, threads=1, device="cpu").tolist()
    monkeypatch.setattr(bleu, "_PIECE_BYTES", 150)
    assert self_bleu(pl.Series(["left out", *texts])[1:], threads=3).tolist() == expected
    monkeypatch.setattr(bleu, "choose_gpu", lambda *_: "cpu")
    assert self_bleu(texts, threads=2).tolist() == expected


def test_small_inputs_do_not_import_torch_even_beside_a_gpu():
    script = (
        "import sys, synthsieve.support.devices as devices; devices._has_driver = lambda: True\n"
        "from synthsieve import self_bleu; self_bleu(['a', 'b']); sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
