"""A finding's two passages, cut into what they share and where they differ."""

import re
import unicodedata
from difflib import SequenceMatcher
from itertools import groupby
from typing import Literal

from synthsieve.report.evidence import Evidence
from synthsieve.report.passages import Passage

Style = Literal["context", "same", "changed"]
Pieces = list[tuple[Style, str]]

_MANY_TOKENS = 1500  # from which common ones start no match, to keep the time down
# A word of a spaced script, or any one character; each with the white space after it.
_TOKEN = re.compile(r"(?:[^\W\u0e00-\u0eff\u2e80-\ua4cf]+|\S|^)\s*")


def marked(evidence: Evidence) -> tuple[Pieces, Pieces]:
    """The record and the reference. Case and white space are no difference; a missing side has no pieces."""
    sides = evidence.record, evidence.reference
    ours, theirs = (_TOKEN.findall(side.match) if side else [] for side in sides)
    changed: tuple[set[int], set[int]] = set(), set()
    if evidence.record and evidence.reference:
        keys, their_keys = [*map(_key, ours)], [*map(_key, theirs)]
        edits = SequenceMatcher(None, keys, their_keys, autojunk=len(theirs) > _MANY_TOKENS).get_opcodes()
        if evidence.record.cut or evidence.reference.cut:  # the two were not cut at the same word
            edits = edits[:-1]
        for edit, start, end, their_start, their_end in edits:
            if edit != "equal":
                changed[0].update(range(start, end))
                changed[1].update(range(their_start, their_end))
    return _pieces(sides[0], ours, changed[0]), _pieces(sides[1], theirs, changed[1])


def _key(token: str) -> str:
    return unicodedata.normalize("NFKD", token).casefold().strip()


def _pieces(side: Passage | None, tokens: list[str], changed: set[int]) -> Pieces:
    if side is None:
        return []
    pieces: Pieces = [("context", side.before)]
    for differs, run in groupby(range(len(tokens)), changed.__contains__):
        text = "".join(tokens[at] for at in run)
        words = text.rstrip()
        pieces += [("changed", words), ("same", text[len(words) :])] if differs else [("same", text)]
    return [(style, text) for style, text in (*pieces, ("context", side.after)) if text]
