"""A reviewer's reason as it may be filed. The datasheet is published, and a reason tends to name whom it is about.

The index may be gone by now, so what is sensitive is told from the text that the reviewer was shown.
"""

import re
from collections import defaultdict

import polars as pl

from synthsieve.commands.review.items import as_items, as_questions, evidence_of, list_items
from synthsieve.commands.review.names import Draw
from synthsieve.commands.review.queue import Queue
from synthsieve.decisions.holds import FINDING, KEY, VALUE
from synthsieve.privacy.labels import PRIVATE
from synthsieve.privacy.people import name_lists
from synthsieve.reading.rarity import ordinary_bits
from synthsieve.run.discretion import Discretion, without_spans

_HAN = "\u4e00-\u9fff"
_WORD = re.compile(rf"(?<![^\W{_HAN}])(?=([^\W{_HAN}]{{2,}}))|(?=([{_HAN}]{{2}}))")  # or any two Chinese characters
_NUMBER = re.compile(r"(?:\d\D*){3}")
_SMALL_WORD, _RARE = 11.0, 20.0  # bits. Some country's list of names has `The`
_SEVERAL = re.compile(rf"{PRIVATE}(?:[ ,.-]{{0,2}}{PRIVATE})+")


def discreet_reasons(queue: Queue, made: pl.DataFrame) -> pl.Series:
    """Return each decision's `reason` without personal data, nor the names and numbers of its item's examples."""
    reasons = made["reason"].replace(Discretion().sentences(made["reason"].drop_nulls().unique()))
    pools = as_items(queue.holds.drop_nulls("pool"))
    holds = pl.concat((as_questions(queue.holds), pools)).join(made.drop_nulls("reason"), KEY, "semi")
    if holds.is_empty():
        return reasons
    examples = list_items(queue, holds, Draw(0, 0), "").examples
    shown: dict[tuple[str, int], set[str]] = defaultdict(set)
    for (sort, number), evidence in zip(examples.select(KEY).iter_rows(), evidence_of(queue, examples), strict=True):
        for side in filter(None, (evidence.record, evidence.reference)):
            # Of a passage, pairs of Chinese characters would cover any sentence.
            words = (word[1] or (word[2] if sort in (VALUE, FINDING) else "") for word in _WORD.finditer(side.match))
            shown[sort, number].update(map(str.casefold, words))
    keys = made.select(KEY).iter_rows()
    discreet = [why and _without(why, shown[key]) for key, why in zip(keys, reasons, strict=True)]
    return pl.Series("reason", discreet, pl.String)


def _without(reason: str, shown: set[str]) -> str:
    spans = [word.span(1 if word[1] else 2) for word in _WORD.finditer(reason)]
    spans = [(start, end) for start, end in spans if reason[start:end].casefold() in shown]
    telling = [(start, end) for start, end in spans if _is_telling(reason[start:end])]
    return _SEVERAL.sub(PRIVATE, without_spans(reason, telling))


def _is_telling(word: str) -> bool:
    """Return whether a word is a number, a name or rare."""
    if _NUMBER.search(word) or re.match(f"[{_HAN}]", word):
        return True
    folded, lists = word.casefold(), name_lists()
    bits = ordinary_bits(pl.Series([folded]))[0]
    is_name = (folded in lists.given or folded in lists.family) and (word[0].isupper() or folded not in lists.everyday)
    return bool(bits >= (_SMALL_WORD if is_name else _RARE))
