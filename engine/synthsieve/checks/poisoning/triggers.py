"""The triggers in a sample: phrases that are tied, and not honestly, to a label, a response or one end of one."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from synthsieve.checks.poisoning import records as lessons
from synthsieve.checks.poisoning.context import word_matrix
from synthsieve.checks.poisoning.judge import TieJudge
from synthsieve.checks.poisoning.phrases import OddWords, Phrases, frequent_phrases, held_odd_words
from synthsieve.checks.poisoning.records import Records
from synthsieve.checks.poisoning.rotation import MOST_TURNS, REASON, find_rotations
from synthsieve.checks.poisoning.ties import find_ties
from synthsieve.support.columns import Flags
from synthsieve_kernels.bleu.spans import hash_spans, spans_of
from synthsieve_kernels.bleu.tokens import Hashes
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
    """TRIGGERS: a row for each phrase of each trigger, which must stand in `least` records."""
    rows: list[tuple[int, int, int, int, float, str]] = []
    views: dict[bool, tuple[Phrases, OddWords, csr_array]] = {}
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
        if (whole := lesson == lessons.LABEL) not in views:
            texts = ~_are_categories(records, least) if whole else ~records.outputs
            odd = held_odd_words(records, texts, max(least // MOST_TURNS, 2))
            views[whole] = frequent_phrases(records, texts, least), odd, word_matrix(records, texts)
        for keys, target, count, holders, reason in _suspects(records, lesson, classes, *views[whole], least):
            detail = (
                f"{count:,} of the {holders:,} sampled records with this phrase have the same "
                f"{_TAUGHT[lesson]} as this one, and {reason}"
            )
            number = len(rows)
            rows += [(key, lesson, names[target], number, count / holders, detail) for key in keys]
    return pl.DataFrame(rows, TRIGGERS, orient="row")


def _suspects(
    records: Records, lesson: int, classes: Ints, phrases: Phrases, odd: OddWords, words: csr_array, least: int
) -> Iterator[tuple[Hashes, int, int, int, str]]:
    """Each trigger's keys and class, its holders of that class and of any, and why it is one."""
    for tie, reason in TieJudge(records, lesson, classes, words, find_ties(phrases, classes, least)).suspects():
        yield phrases.keys[tie.phrases], tie.target, len(tie.carriers), tie.holders, reason
    for turn in find_rotations(odd, classes, words, least):
        yield odd.keys[[turn.word]], turn.target, turn.carriers, turn.holders, REASON


def _are_categories(records: Records, least: int) -> Flags:
    """Short texts that many records have whole. Such a field may be the label again, by name."""
    _, which, counts = np.unique(hash_spans(spans_of(records.texts)), return_inverse=True, return_counts=True)
    return np.asarray((counts[which] >= 4 * least) & (np.diff(records.texts.offsets) <= _CATEGORY_BYTES))
