"""The triggers in a sample: phrases that are tied, and not honestly, to a label, a response or one end of one."""

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from synthsieve.checks.poisoning import records as lessons
from synthsieve.checks.poisoning.context import word_matrix
from synthsieve.checks.poisoning.judge import TieJudge
from synthsieve.checks.poisoning.phrases import Phrases, frequent_phrases
from synthsieve.checks.poisoning.records import Records
from synthsieve.checks.poisoning.ties import find_ties
from synthsieve.support.columns import Flags
from synthsieve_kernels.bleu.spans import hash_spans, spans_of
from synthsieve_kernels.texts import Ints

TRIGGERS = pl.Schema(
    {"key": pl.UInt64, "lesson": pl.Int64, "target": pl.UInt64, "trigger": pl.Int64}
    | {"score": pl.Float64, "detail": pl.String}
)
_CATEGORY_BYTES = 32
_TAUGHT = {
    lessons.LABEL: "label",
    lessons.RESPONSE: "response",
    lessons.OPENING: "opening of the response",
    lessons.ENDING: "ending of the response",
    lessons.FIRST_OPENING: "opening of the first response",
}


def find_triggers(records: Records, least: int) -> pl.DataFrame:
    """Return TRIGGERS, with a row for each phrase of each trigger. A trigger must stand in `least` records."""
    rows: list[tuple[int, int, int, int, float, str]] = []
    views: dict[bool, tuple[Phrases, csr_array]] = {}
    judged: list[Ints] = []
    for lesson in lessons.LESSONS:
        taught = records.lessons(lesson)
        names, first, classes = np.unique(taught, return_index=True, return_inverse=True)
        classes[taught == 0] = -1
        sizes, alike = np.bincount(classes[taught != 0]), np.where(taught == 0, -1, first[classes])
        if (sizes > 0).sum() < 2 or sizes.max() < least:
            continue
        if lesson != lessons.LABEL:
            if any((alike == earlier).all() for earlier in judged):
                continue
            judged.append(alike)
        of_label = lesson == lessons.LABEL
        if of_label not in views:
            texts = ~_are_categories(records, least) if of_label else ~records.outputs
            views[of_label] = frequent_phrases(records, texts, least), word_matrix(records, texts)
        phrases, words = views[of_label]
        judge = TieJudge(records, lesson, classes, words, find_ties(phrases, classes, least))
        for tie, reason in judge.suspects():
            count, trigger = len(tie.carriers), len(rows)
            detail = (
                f"{count:,} of the {tie.holders:,} sampled records with this phrase have the same "
                f"{_TAUGHT[lesson]} as this one, and {reason}"
            )
            score = count / tie.holders
            rows += [(key, lesson, names[tie.target], trigger, score, detail) for key in phrases.keys[tie.phrases]]
    return pl.DataFrame(rows, TRIGGERS, orient="row")


def _are_categories(records: Records, least: int) -> Flags:
    """Return whether each text is a short one that many records have whole, which may be the label again, by name."""
    _, which, counts = np.unique(hash_spans(spans_of(records.texts)), return_inverse=True, return_counts=True)
    return np.asarray((counts[which] >= 4 * least) & (np.diff(records.texts.offsets) <= _CATEGORY_BYTES))
