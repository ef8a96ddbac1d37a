"""Further mentions of a name that a title or label gave away once in the same record."""

import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import polars as pl

from synthsieve.privacy.personal.name_words import PARTICLES, NameWords
from synthsieve.privacy.personal.spans import NO_HITS, hits_frame
from synthsieve.support.columns import values_of
from synthsieve_kernels.texts import pack

OWNERS = pl.Schema({"text": pl.Int64, "record": pl.Int64})  # which records a row of texts belongs to

_HAN = "\u4e00-\u9fff"
_WORD = re.compile(rf"(?:[OD]['’])?[^\W\d_{_HAN}]{{2,}}")
_HAN_RUN = re.compile(f"[{_HAN}]{{2,}}")
_HAN_NAME_LENGTHS = (4, 3, 2)
_PARTICLES = frozenset(PARTICLES.split("|"))
_ALREADY_MASKED = re.compile(r"(?:_[A-Z]+)*(?:_[a-z2-7]{13})?\]")
# Mr. Bell may have Bell's palsy, and Ms. Murphy a positive Murphy sign.
_EPONYM = re.compile(
    r"(?:['’]s?)?(?:[- ][A-Z]\w+(?:['’]s?)?)? (?i:disease|syndrome|signs?|tests?|palsy|lymphoma|sarcoma|tumou?r|cyst"
    r"|fracture|ulcer|o?esophagus|thyroiditis|neuroma|phenomenon|contracture|maneuver|manoeuvre|reflex|catheter|criteria"
    r"|score|scale|procedure|disorder|dementia|ana?emia|chorea|angina|node|gland|tendon|monitor|wort|solution|lactate"
    r"|blood)\b"
)
_ENDS_SENTENCE = re.compile(r"(?:^|[.!?:\n•-])\s*$")
_AS_A_SUBJECT = re.compile(r"['’]s|[,:.!?]|$| (?:is|was|has|had|will|and|can|should|also|[a-z]+(?:s|ed))\b")
_LOOK_BACK = 8


class Mentions:
    """The words of the names that were masked in each record of one chunk."""

    def __init__(self) -> None:
        self._words: dict[int, set[str]] = defaultdict(set)

    def __bool__(self) -> bool:
        return bool(self._words)

    def remember(self, hits: pl.DataFrame, texts: pl.Series, owners: pl.DataFrame) -> None:
        """Take note of the people among the hits in these texts."""
        people = hits.filter(hits["kind"] == "person")
        people = people.with_columns(name=pl.Series(values_of(people, texts), dtype=pl.String))
        for record, name in people.join(owners, on="text").select("record", "name").iter_rows():
            self._words[record] |= {*map(str.casefold, _WORD.findall(name)), *_HAN_RUN.findall(name)} - _PARTICLES

    def find(self, texts: pl.Series, owners: pl.DataFrame) -> pl.DataFrame:
        """Return the HITS of the remembered words in the texts of the same records, in order and apart."""
        sought: dict[int, set[str]] = defaultdict(set)
        for row, record in owners.filter(owners["record"].is_in(list(self._words))).iter_rows():
            sought[row] |= self._words[record]
        rows = sorted(sought)
        words = sorted(set().union(*sought.values()))
        if not words:
            return NO_HITS
        described = NameWords(pack(words))
        everyday = {*np.array(words)[described.have_an_everyday_word()]}
        rare = {*np.array(words)[described.have_a_rare_word()]}
        spans = [
            (row, *span)
            for row, text in zip(rows, texts.gather(rows).to_list(), strict=True)
            for span in sorted([*_in_words(text, sought[row], everyday, rare), *_in_chinese(text, sought[row])])
        ]
        if not spans:
            return NO_HITS
        text, start, end = np.array(spans).T
        return hits_frame(text, start, end, pl.repeat("person", len(text), eager=True), np.zeros(len(text), bool))


def _in_words(text: str, names: set[str], everyday: set[str], rare: set[str]) -> Iterator[tuple[int, int]]:
    """Yield the spans of the names' words. Neighbours become one span. A word alone must be used as a name is."""
    has_no_capitals = text.islower()
    runs: list[list[re.Match[str]]] = []
    for word in _WORD.finditer(text):
        if word[0].casefold() in names:
            if runs and text[runs[-1][-1].end() : word.start()] in (" ", "-"):
                runs[-1].append(word)
            else:
                runs.append([word])
    for first, *others in runs:
        start, end, name = first.start(), (others or [first])[-1].end(), first[0].casefold()
        if _EPONYM.match(text, end) or (text[start - 1 : start] == "[" and _ALREADY_MASKED.match(text, end)):
            continue
        if others or name in rare:
            counts = True
        elif first[0].islower():
            counts = has_no_capitals and name not in everyday
        else:
            opens_sentence = _ENDS_SENTENCE.search(text[max(0, start - _LOOK_BACK) : start])
            counts = name not in everyday or not opens_sentence or bool(_AS_A_SUBJECT.match(text, end))
        if counts:
            yield start, end


def _in_chinese(text: str, names: set[str]) -> Iterator[tuple[int, int]]:
    for run in _HAN_RUN.finditer(text):
        at = run.start()
        while at < run.end():
            length = next((size for size in _HAN_NAME_LENGTHS if text[at : at + size] in names), 0)
            if length:
                yield at, min(at + length, run.end())
            at += length or 1
