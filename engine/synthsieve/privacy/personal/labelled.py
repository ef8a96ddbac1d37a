"""Values that a label vouches for: `DOB: 3 May 1990`, `Pwd=...`, or the whole of a cell under `last_name`.

One kernel finds every label. Only the few bytes beside each are given to a pattern, which is anchored at the label. The
patterns of all rules share one expression, and a tag that is joined to the bytes picks the rule, as in `banks.py`.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl

from synthsieve.privacy.personal import cues
from synthsieve.privacy.personal.rule import CELL, Rule, Spans
from synthsieve.privacy.personal.spans import Form, Pieces, fenced_value, joined, mark_positions, whole_characters
from synthsieve.support.columns import coded, to_texts
from synthsieve_kernels.personal import labels as kernel
from synthsieve_kernels.personal.stretches import AFTER, BEFORE, LABELLED, Stretches
from synthsieve_kernels.texts import Ints, Texts, pack, slices

NO_LABEL = -1
_AFTER_BYTES = 160  # enough for a postal address, or for a label's note and a long password
_AT_ONCE = 1 << 15  # labels, each of which has its surroundings copied
_FIRST_TAG = ord("A")
_SAYS_NO_MORE = re.compile(r"(?i)(?:[ _-]*(?:value|text|line|str|raw|full))*\W*")  # after a label, in a field's name


class Fields(NamedTuple):
    """The fields of some texts. Text i has field `numbers[i]`, and field 0 has no name.

    cues: how each field's name reads before its text. labels: the label with which that name ends, or NO_LABEL.
    """

    numbers: Ints
    cues: Texts
    labels: Ints


class _Anchors(NamedTuple):
    """Labels in stretches. That of a cell is its field's name, so it starts and ends where the stretch starts."""

    stretch: Ints
    start: Ints
    end: Ints
    label: Ints
    nearby: Ints


class LabelSearch:
    """Finds the candidates of those rules that have labels. `hiding` are phrases within which no label counts."""

    def __init__(self, rules: Sequence[Rule], hiding: Sequence[str]) -> None:
        self._rules = {number: rule.labelled for number, rule in enumerate(rules) if rule.labelled}
        needs = dict.fromkeys(hiding, 0)
        for labelled in self._rules.values():
            needs |= {phrase: needs.get(phrase, 0) | labelled.needs for phrase in labelled.labels}
        self.phrases = tuple(needs)
        self._labels = _trie(self.phrases, tuple(needs.values()))
        self._anywhere = self._labels._replace(needs=np.sign(self._labels.needs) * kernel.ANYTHING)
        self._needs = np.zeros((len(needs), len(rules)), np.uint8)  # by label and rule; 0 if it is not the rule's
        numbers = {phrase: number for number, phrase in enumerate(self.phrases)}
        for number, labelled in self._rules.items():
            self._needs[[numbers[phrase] for phrase in labelled.labels], number] = labelled.needs
        self._value_first = np.array([bool(rule.labelled and rule.labelled.value_first) for rule in rules])
        self._tags = pack(chr(_FIRST_TAG + number) + cell for cell in ("", CELL) for number in range(len(rules)))
        self._queries = {first: self._query(first) for first in {rule.value_first for rule in self._rules.values()}}
        self._of_paths = lru_cache(maxsize=4)(self._find_in_paths)  # most batches have the fields of the one before

    def of_fields(self, fields: pl.Series) -> Fields:
        numbers, paths = coded(fields.to_arrow())
        return Fields(numbers.astype(np.int64) + 1, *self._of_paths(("", *paths)))

    def _find_in_paths(self, paths: tuple[str, ...]) -> tuple[Texts, Ints]:
        names, found = pack(map(cues.label, paths)), np.full(len(paths), NO_LABEL)
        for path, _, end, label, _ in kernel.find_labels(names, self._anywhere).tolist():
            if _SAYS_NO_MORE.fullmatch(names.data[end : names.offsets[path + 1]].tobytes().decode()):
                found[path] = label
        return names, found

    def runs(self, texts: Texts, field_labels: Ints) -> Ints:
        """Return the runs, as `find_stretches` takes them, of the labels and of the cells under one."""
        cells = _cells(texts, np.flatnonzero(field_labels != NO_LABEL), field_labels)
        runs = np.concatenate((cells, kernel.find_labels(texts, self._labels, join_within=BEFORE)))
        ends = runs[:, kernel.END] + _AFTER_BYTES - AFTER
        return np.stack((runs[:, kernel.TEXT], runs[:, kernel.START], ends, np.full(len(runs), LABELLED)), axis=1)

    def spans(self, stretches: Stretches, field_labels: Ints) -> Iterator[Spans]:
        """Yield the candidates, in no order. `field_labels` has the label of each stretch's field."""
        offsets = stretches.texts.offsets
        opens_text = np.diff(stretches.owners, prepend=-1) != 0
        cells = np.flatnonzero((field_labels != NO_LABEL) & opens_text & (stretches.origins[offsets[:-1]] < BEFORE))
        places = kernel.find_labels(stretches.texts, self._labels)
        places = np.concatenate((_cells(stretches.texts, cells, field_labels), places))
        for first in range(0, len(places), _AT_ONCE):
            part = places[first : first + _AT_ONCE]
            anchor, rule = np.nonzero(self._needs[part[:, kernel.LABEL]] & part[:, kernel.NEARBY, None])
            for value_first in self._queries:
                if (chosen := self._value_first[rule] == value_first).any():
                    yield self._beside(stretches.texts, _Anchors(*part[anchor[chosen]].T), rule[chosen], value_first)

    def _beside(self, texts: Texts, anchors: _Anchors, rule: Ints, value_first: bool) -> Spans:
        data, offsets = texts
        if value_first:
            starts, ends = np.maximum(anchors.start - BEFORE, offsets[anchors.stretch]), anchors.start
        else:
            starts, ends = anchors.end, np.minimum(anchors.end + _AFTER_BYTES, offsets[anchors.stretch + 1])
        starts, ends = whole_characters(data, starts), whole_characters(data, ends)
        is_cell = anchors.start == anchors.end
        tags = Pieces.of(self._tags, rule + is_cell * len(self._value_first))
        cut = Pieces.of(slices(data, starts, ends), np.arange(len(rule)))
        table = (joined(cut, tags) if value_first else joined(tags, cut)).to_frame()
        row, at = mark_positions(to_texts(table.select(self._queries[value_first]).to_series()))
        at += starts[row] if value_first else starts[row] - 1 - is_cell[row]
        row = row[::2]
        return Spans(rule[row], anchors.stretch[row], at[::2], at[1::2], anchors.label[row])

    def _query(self, value_first: bool) -> pl.Expr:
        """Return the expression that fences the value in each text beside a label."""
        tags: dict[Form, str] = defaultdict(str)  # rules share their forms, since every group slows each match
        for number, rule in self._rules.items():
            for form in rule.forms if rule.value_first == value_first else ():
                tags[form] += rf"\x{_FIRST_TAG + number:02x}"
        if value_first:
            forms = [form._replace(tail=f"(?:{form.tail})[{tag}]") for form, tag in tags.items()]
            return fenced_value(pl.first(), forms, anchor="$")
        forms = [form._replace(lead=f"[{tag}](?:{form.lead})") for form, tag in tags.items()]
        return fenced_value(pl.first(), forms, anchor="^")


def _cells(texts: Texts, rows: Ints, field_labels: Ints) -> Ints:
    """Return a place, as `find_labels` gives them, at the start of each of these texts. It meets all needs."""
    starts = texts.offsets[rows]
    return np.stack((rows, starts, starts, field_labels[rows], np.full(len(rows), -1)), axis=1)


_trie = cache(kernel.build_labels)
