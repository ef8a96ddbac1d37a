import json
import random

import numpy as np
import polars as pl
import pytest

import naive_bleu
from json_lines import write_lines
from prose import formulaic, varied
from synthsieve.commands import diversity as diversity_scores
from synthsieve.commands.diversity import score_diversity
from synthsieve.commands.self_bleu import self_bleu
from synthsieve.errors import SieveError, UsageError


def test_every_record_is_scored_against_the_whole_input(tmp_path):
    texts = formulaic(4) + varied(3, words=400) + ["Yes"]
    write_lines(tmp_path / "a.jsonl", [{"prompt": "say it", "output": text} for text in texts[:5]] + [{"id": "x"}])
    pl.DataFrame({"text": texts[5:]}).write_parquet(tmp_path / "b.parquet")
    result = score_diversity([tmp_path / "a.jsonl", tmp_path / "b.parquet"], tmp_path / "out")

    scores = pl.read_parquet(tmp_path / "out/scores.parquet")
    assert scores.equals(result.scores)
    assert scores.columns == ["file", "row", "self_bleu"]
    assert scores["file"].str.ends_with("a.jsonl").to_list() == [True] * 6 + [False] * 3
    assert scores["row"].to_list() == [0, 1, 2, 3, 4, 5, 0, 1, 2]
    assert scores["self_bleu"].is_null().arg_true().to_list() == [5]
    np.testing.assert_allclose(scores["self_bleu"].drop_nulls(), naive_bleu.self_bleu(texts), rtol=0, atol=1e-9)
    assert result.exit_code == 0
    assert result.summary.items() <= json.loads((tmp_path / "out/summary.json").read_text()).items()
    assert result.summary["records"] == {"read": 9, "scored": 8, "unscored": 1, "unreadable": 0}


@pytest.mark.parametrize("gathered_bytes", [1, 1 << 25])
def test_batches_are_consecutive_records_across_files(tmp_path, monkeypatch, gathered_bytes):
    monkeypatch.setattr(diversity_scores, "_GATHERED_BYTES", gathered_bytes)
    monkeypatch.setattr("synthsieve.corpus.reader.UNIT_BYTES", 1)  # so that each file is read apart
    texts = varied(50) + formulaic(51)
    random.Random(0).shuffle(texts)
    for at in range(0, len(texts), 13):
        write_lines(tmp_path / f"{at:03}.jsonl", [{"text": text} for text in texts[at : at + 13]])
    result = score_diversity(tmp_path, batch_size=20, threads=2)
    expected = [score for at in range(0, 100, 20) for score in self_bleu(texts[at : at + 20])]
    assert result.scores["self_bleu"].to_list() == [*expected, None]
    assert (result.summary["batches"], result.summary["self_bleu"]) == (6, pytest.approx(np.mean(expected)))


def test_each_batch_decides_whether_its_outputs_are_labels():
    prompts, outputs = formulaic(6), ["spam", "ham", "spam", "spam", *varied(2)]
    result = score_diversity(pl.DataFrame({"prompt": prompts, "output": outputs}), batch_size=3)
    assert result.scores["self_bleu"].to_list() == [*self_bleu(prompts[:3]), *self_bleu(outputs[3:])]


def test_a_named_field_is_scored_in_place_of_the_output():
    result = score_diversity(pl.DataFrame({"prompt": formulaic(3), "output": varied(3)}), fields=["prompt"])
    assert result.scores["self_bleu"].to_list() == self_bleu(formulaic(3)).tolist()


def test_one_record_has_no_score_and_the_reason():
    result = score_diversity(pl.DataFrame({"text": ["all alone"]}))
    assert (result.scores["self_bleu"].to_list(), result.summary["self_bleu"]) == ([None], None)
    assert "at least two" in result.summary["reason"]


def test_an_unreadable_line_is_named_and_the_rest_is_scored(tmp_path):
    path = tmp_path / "a.jsonl"
    path.write_text('{"text": "a b"}\n{"text": broken\n{"text": "a b"}\n')
    result = score_diversity(path)
    assert (result.exit_code, result.summary["verdict"]) == (1, "incomplete")
    assert "a.jsonl line 2" in result.summary["problems"][0]
    assert result.scores.select("row", "self_bleu").rows() == [(0, 1), (2, 1)]
    assert score_diversity(path, max_unreadable=1).exit_code == 0


def test_a_misspelt_field_beside_a_good_one_never_passes():
    result = score_diversity(pl.DataFrame({"text": varied(2)}), fields=["text", "txet"])
    assert result.exit_code == 1
    assert "txet" in result.summary["problems"][0]


def test_a_cut_file_never_passes(tmp_path):
    write_lines(tmp_path / "a.jsonl", [{"text": text} for text in varied(2)])
    (tmp_path / "b.parquet").write_bytes(b"PAR1 and no more")
    assert score_diversity(tmp_path, max_unreadable=10).exit_code == 1


@pytest.mark.parametrize(
    ("columns", "settings", "error", "message"),
    [
        ({"id": ["a", "b"], "text": ["", " "]}, {}, SieveError, "no text"),
        ({"text": pl.Series(dtype=pl.String)}, {}, SieveError, "no text"),
        ({"text": ["a", "b"]}, {"fields": ["txet"]}, SieveError, "txet"),
        ({"text": ["a", "b"]}, {"batch_size": 1}, UsageError, "batch-size"),
    ],
)
def test_what_cannot_be_scored_is_an_error_and_writes_nothing(tmp_path, columns, settings, error, message):
    with pytest.raises(error, match=message):
        score_diversity(pl.DataFrame(columns), tmp_path / "out", **settings)
    assert not (tmp_path / "out").exists()


def test_earlier_scores_are_replaced_only_on_request(tmp_path):
    score_diversity(pl.DataFrame({"text": varied(2)}), tmp_path)
    with pytest.raises(SieveError, match="overwrite"):
        score_diversity(pl.DataFrame({"text": varied(3)}), tmp_path)
    assert len(score_diversity(pl.DataFrame({"text": varied(3)}), tmp_path, overwrite=True).scores) == 3
