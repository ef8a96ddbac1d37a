"""What shows why a batch failed: its most repeated phrases and its most typical records. Both are given as places."""

from typing import Any

import numpy as np
import polars as pl

from synthsieve.checks.diversity.frame import in_frame, runs_of
from synthsieve.support.columns import to_texts
from synthsieve_kernels.bleu.places import token_places

_MOST_RECORDS, _MOST_PHRASES = 3, 5
_TEXTS_SEARCHED = 500
_PHRASE_TOKENS = 5  # at least, unless most texts are shorter
_AS_COMMON = 0.9  # a phrase goes on while so many of its holders go on in the same way


def typical_records(scored: pl.DataFrame) -> list[dict[str, Any]]:
    """Return `input` and `row` of the records with the highest scores."""
    highest = scored.sort(-pl.col("score"), "file", "row").head(_MOST_RECORDS)
    return highest.select(pl.col("file").alias("input"), "row").to_dicts()


def repeated_phrases(scored: pl.DataFrame) -> list[dict[str, Any]]:
    """Return the `share` of texts that hold each phrase, and where one has it. A frame that was ignored is no phrase.

    `start` and `end` count bytes of the record's normalised output or, with `of_input`, of what that labels.
    """
    rows = scored.sort("key").head(_TEXTS_SEARCHED)
    texts = to_texts(rows["text"])
    tokens = token_places(texts)
    length = int(np.clip(np.median(np.bincount(tokens.text)), 1, _PHRASE_TOKENS))
    hashes, holders = runs_of(tokens, length)
    own_words = tokens.words * ~in_frame(tokens, len(rows)) if rows["with_frame"].is_not_null().any() else tokens.words
    holders[2 * sum(np.roll(own_words, -ahead) for ahead in range(length)) < min(length, 4)] = 0

    phrases: list[dict[str, Any]] = []
    while len(phrases) < _MOST_PHRASES and holders[first := int(holders.argmax())] > 1:
        most, last, text = int(holders[first]), first, int(tokens.text[first])
        while first > 0 and tokens.text[first - 1] == text and holders[first - 1] >= _AS_COMMON * most:
            first -= 1
        while last + 1 < len(holders) and tokens.text[last + 1] == text and holders[last + 1] >= _AS_COMMON * most:
            last += 1
        start, end = (tokens.spans.starts[first], tokens.spans.ends[last + length - 1]) - texts.offsets[text]
        place = {"input": rows["file"][text], "row": rows["row"][text], "of_input": rows["of_input"][text]}
        phrases.append({"share": most / len(rows), **place, "start": int(start), "end": int(end)})
        told = np.isin(hashes, hashes[first : last + 1])
        holders[np.logical_or.reduce([np.roll(told, shift) for shift in range(2 - length, length - 1)] or [told])] = 0
    return phrases
