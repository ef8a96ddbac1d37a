"""From stretches to the candidates of every rule, each with the words beside it, and from verdicts to hits.

All rules share each call to Polars, so that a batch with a few candidates costs a few calls.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from synthsieve.privacy.personal import cues
from synthsieve.privacy.personal.banks import BANKS, Test, plain
from synthsieve.privacy.personal.labelled import NO_LABEL, Fields, LabelSearch
from synthsieve.privacy.personal.rule import Candidates, Rule, Spans
from synthsieve.privacy.personal.spans import (
    NO_HITS,
    Form,
    Pieces,
    fenced,
    fenced_value,
    hits_frame,
    joined,
    mark_positions,
    whole_characters,
)
from synthsieve.privacy.personal.validate import EXTENSION
from synthsieve.support.columns import Flags, to_column, to_texts
from synthsieve_kernels.personal.stretches import KEY, LABELLED, NETWORK, NUMBER, Stretches, find_stretches
from synthsieve_kernels.texts import Ints, Texts, pack, slices

_BEFORE_BYTES, _AFTER_BYTES = 72, 32
_COLUMNS = ("before", "after", "value", "digits")
_ROUND_BYTES = 1 << 20  # of stretches, whose copies for all shapes and tests take up to 40 times as much
_OVERLAP = 1 << 16  # bytes on each side of a long stretch's part; the longest private keys have a fifth of this
_AT_ONCE = 1 << 14  # candidates, each of which is copied once for every test
# What ends a number and is no part of one, and its length.
_BLANKED = {NUMBER: (("_", 1), (r"\b(?:19|20)\d\d-[01]\d-[0-3]\d\b", 10), (r"\d\d:\d\d:\d\d", 8)), NETWORK: (("_", 1),)}
_CONTEXT = pl.concat(  # the _COLUMNS, end to end
    (
        cues.as_words(pl.concat((pl.col("before"), pl.col("after")))),
        pl.col("value"),
        pl.col("value").str.replace_all(rf"{EXTENSION}$|\(0\)|[^0-9 (ex]+|[^0-9]", ""),
    )
)


class _Round(NamedTuple):
    """Stretches that are searched together. Only what starts from `start` up to `stop` in their data counts."""

    stretches: Stretches
    start: int
    stop: int


def _rounds(stretches: Stretches) -> Iterator[_Round]:
    """Yield whole stretches, _ROUND_BYTES at a time, and one that is longer in parts that overlap."""
    (data, offsets), first = stretches.texts, 0

    def taken(first: int, after: int, bounds: Ints) -> Stretches:
        owners, sorts = stretches.owners[first:after], stretches.sorts[first:after]
        return Stretches(Texts(data, bounds), owners, sorts, stretches.origins)

    while first < len(stretches.owners):
        after = int(np.searchsorted(offsets, offsets[first] + _ROUND_BYTES, "right")) - 1
        if after > first:
            yield _Round(taken(first, after, offsets[first : after + 1]), offsets[first], offsets[after])
        else:
            after = first + 1
            for start in range(offsets[first], offsets[after], _ROUND_BYTES):
                stop = start + _ROUND_BYTES
                bounds = np.clip([start - _OVERLAP, stop + _OVERLAP], offsets[first], offsets[after])
                yield _Round(taken(first, after, whole_characters(data, bounds)), start, stop)
        first = after


class Search:
    def __init__(self, rules: Sequence[Rule], hiding: Sequence[str], regions: tuple[str, ...]) -> None:
        self._rules, self._regions = rules, regions
        self._kinds = pl.Series([rule.kind for rule in rules], dtype=pl.String)
        self._queries = cache(self._query)
        self._tests = [_tests_of(rule) for rule in rules]
        self.labels = LabelSearch(rules, hiding)

    def hits(self, texts: Texts, fields: Fields) -> Iterator[pl.DataFrame]:
        """Yield HITS, which may overlap."""
        for part in _rounds(find_stretches(texts, self.labels.runs(texts, fields.labels[fields.numbers]))):
            yield from self._hits(part, fields)

    def _hits(self, searched: _Round, fields: Fields) -> Iterator[pl.DataFrame]:
        stretches = searched.stretches
        numbers = fields.numbers[stretches.owners]

        def cue_at(stretch: Ints, position: Ints) -> Pieces:
            """A field's name counts as beside what stands near the start of its text."""
            return Pieces.of(fields.cues, numbers[stretch] * (stretches.origins[position] <= _BEFORE_BYTES))

        found = [*self.labels.spans(stretches, fields.labels[numbers])]
        sorts = int(np.bitwise_or.reduce(stretches.sorts)) & ~LABELLED
        if any(rule.sort & sorts for rule in self._rules):
            apt = np.flatnonzero(stretches.sorts & sorts)
            found.append(self._shaped(stretches, sorts, apt, cue_at(apt, stretches.texts.offsets[apt])))
        if not found:
            return
        spans = _in_order(found, searched)
        places = np.flatnonzero(np.diff(spans.start, prepend=-1))  # readings from one place are judged together
        for first, last in pairwise([*places[::_AT_ONCE].tolist(), len(spans.start)]):
            part = Spans(*(column[first:last] for column in spans))
            yield self._judged(stretches, part, cue_at(part.stretch, part.start))

    def _query(self, sorts: int) -> tuple[Ints, list[pl.Expr], pl.Expr]:
        """Each shape's rule; a column for each sort; and for one shape after another, the stretches with fences."""
        rules: list[int] = []
        marked: list[pl.Expr] = []
        columns: dict[str, pl.Expr] = {}
        for number, rule in enumerate(self._rules):
            if rule.sort & sorts:
                apt, text, words = pl.col("sorts") & rule.sort > 0, f"text {rule.sort}", f"words {rule.sort}"
                columns[text] = pl.when(apt).then("text")
                for pattern, size in _BLANKED.get(rule.sort, ()):
                    columns[text] = columns[text].str.replace_all(plain(pattern), "~" * size, literal=size == 1)
                marked += [_fenced_shape(pl.col(text), shape) for shape in rule.shapes]
                if rule.loose:
                    labelled = pl.when(apt).then(pl.col("label") + pl.col("text"))
                    # The cue words of keys need no boundary, and long identifiers are slow to take apart.
                    columns[words] = cues.in_lower_case(labelled) if rule.sort == KEY else cues.as_words(labelled)
                    cued = pl.when(rule.loose.cue.on(pl.col(words))).then(text)
                    marked.append(fenced(cued, plain(rule.loose.pattern)))
                rules += [number] * (len(marked) - len(rules))
        return (
            np.array(rules),
            [column.alias(name) for name, column in columns.items()],
            pl.concat(marked).fill_null(""),
        )

    def _shaped(self, stretches: Stretches, sorts: int, apt: Ints, labels: Pieces) -> Spans:
        """Return the candidates that have the shapes of the rules, in the `apt` stretches."""
        rules, columns, query = self._queries(sorts)
        data, offsets = stretches.texts
        texts = to_column(slices(data, offsets[apt], offsets[apt + 1]))
        table = pl.DataFrame({"text": texts, "label": to_column(slices(*labels)), "sorts": stretches.sorts[apt]})
        row, at = mark_positions(to_texts(table.select(columns).select(query).to_series()))
        shape, stretch = row // len(apt), apt[row % len(apt)]
        at += offsets[stretch]
        return Spans(rules[shape[::2]], stretch[::2], at[::2], at[1::2], np.full(len(row) // 2, NO_LABEL))

    def _judged(self, stretches: Stretches, spans: Spans, labels: Pieces) -> pl.DataFrame:
        rule, stretch, start, end, label = spans
        count, (data, offsets) = len(rule), stretches.texts
        start_of_before = whole_characters(data, np.maximum(start - _BEFORE_BYTES, offsets[stretch]))
        end_of_after = whole_characters(data, np.minimum(end + _AFTER_BYTES, offsets[stretch + 1]))
        values, before = slices(data, start, end), slices(data, start_of_before, start)
        beside = {
            "before": joined(labels, Pieces.of(before, np.arange(count))),
            "after": to_column(slices(data, end, end_of_after)),
            "value": to_column(values),
        }
        context = to_texts(pl.DataFrame(beside).select(_CONTEXT).to_series())
        digits = Texts(context.data, context.offsets[_COLUMNS.index("digits") * count :])
        parts = list(pairwise(np.searchsorted(rule, np.arange(len(self._rules) + 1)).tolist()))
        valid, cued, routine = np.zeros((3, count), bool)
        length, skipped = np.zeros((2, count), np.int64)
        for judged, passed, (first, last) in zip(self._rules, self._passed(context, parts), parts, strict=True):
            if first < last:
                own = slice(first, last)
                candidates = Candidates(
                    passed,
                    values=Texts(values.data, values.offsets[first : last + 1]),
                    digits=Texts(digits.data, digits.offsets[first : last + 1]),
                    starts=start[own],
                    in_cells=start[own] == offsets[stretch[own]],
                    labels=label[own],
                    phrases=self.labels.phrases,
                    regions=self._regions,
                )
                valid[own], cued[own], length[own], routine[own], skipped[own] = judged.judge(candidates)
        if not len(kept := np.flatnonzero(valid | cued)):
            return NO_HITS
        first_point = stretches.origins[(start + skipped)[kept]]
        last_point = stretches.origins[np.where(length, start + length, end)[kept] - 1]
        kinds = self._kinds[rule[kept]]
        return hits_frame(
            stretches.owners[stretch[kept]], first_point, last_point + 1, kinds, valid[kept], routine[kept]
        )

    def _passed(self, context: Texts, parts: list[tuple[int, int]]) -> list[dict[Test, Flags]]:
        """For each rule, which of its candidates pass each of its tests."""
        count, passed = parts[-1][1], [dict[Test, Flags]() for _ in parts]
        busy = [number for number, (first, last) in enumerate(parts) if first < last]
        for bank in BANKS:
            if not (asked := [(rule, test) for rule in busy for test in self._tests[rule] if test.bank is bank]):
                continue
            firsts, lasts = np.array([parts[rule] for rule, _ in asked]).T
            columns, numbers = np.array([(_COLUMNS.index(test.column), test.number) for _, test in asked]).T
            sizes = lasts - firsts
            ends = np.cumsum(sizes)
            rows = np.arange(ends[-1]) + np.repeat(columns * count + lasts - ends, sizes)
            texts, tags = Pieces.of(context, rows), Pieces.of(bank.tags, np.repeat(numbers, sizes))
            tagged = joined(texts, tags) if bank.from_end else joined(tags, texts)
            flags = tagged.to_frame().select(bank.passes(pl.first())).to_series().to_numpy()
            for (rule, test), end, size in zip(asked, ends.tolist(), sizes.tolist(), strict=True):
                passed[rule][test] = flags[end - size : end]
        return passed


def _fenced_shape(text: pl.Expr, shape: str | tuple[Form, ...]) -> pl.Expr:
    return fenced(text, plain(shape)) if isinstance(shape, str) else fenced_value(text, shape)


def _in_order(found: list[Spans], searched: _Round) -> Spans:
    """Return the candidates that count in this round, each once, by rule and then by place."""
    spans = Spans(*map(np.concatenate, zip(*found, strict=True)))
    own = np.flatnonzero((searched.start <= spans.start) & (spans.start < searched.stop))
    table = np.stack(spans)[:, own[np.lexsort((spans.end[own], spans.start[own], spans.rule[own]))]]
    return Spans(*np.ascontiguousarray(table[:, np.diff(table, prepend=-2).any(axis=0)]))


def _tests_of(rule: Rule) -> list[Test]:
    """Those that its judge looks up when it is given no candidates."""
    passed: dict[Test, Flags] = defaultdict(lambda: np.zeros(0, bool))
    none = np.zeros(0, np.int64)
    rule.judge(
        Candidates(passed, pack([]), pack([]), starts=none, in_cells=none > 0, labels=none, phrases=(), regions=())
    )
    return list(passed)
