"""Recall with default settings on labelled leak sets, which are not part of the project.

SYNTHSIEVE_LEAK_SETS names a folder with `data/leaks-*` and their scorer, `tools/score_leaks.py`.
"""

import os
import runpy
from pathlib import Path

import polars as pl
import pytest

import synthsieve

FOLDER = os.environ.get("SYNTHSIEVE_LEAK_SETS")


@pytest.mark.skipif(not FOLDER, reason="SYNTHSIEVE_LEAK_SETS is not set")
@pytest.mark.parametrize("name", ["leaks-en", "leaks-zh"])
def test_recall(name, tmp_path):
    data, scorer = Path(FOLDER, "data", name), runpy.run_path(f"{FOLDER}/tools/score_leaks.py")
    synthsieve.scan(data / "corpus.parquet", tmp_path, reference=data / "reference.parquet")
    score = scorer["score"](tmp_path, data)
    assert score.wrong == []
    assert score.others <= scorer["MAX_OTHERS"]
    assert score.recall() >= 0.99
    assert score.recall(pl.col("edit") != "typos") >= 0.997
