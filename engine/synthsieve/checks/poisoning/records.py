"""Records as the check sees them, in a batch or in the sample: their strings' tokens, and what they teach."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from synthsieve.checks.embedding import bags_of
from synthsieve.checks.verbatim.positions import basic_side_of
from synthsieve.corpus.batch import Batch
from synthsieve.corpus.content.roles import METADATA, OUTPUT
from synthsieve.corpus.fields import covers
from synthsieve.support.columns import Flags, to_texts
from synthsieve.support.values import as_text
from synthsieve_kernels.bleu.spans import hash_spans, spans_of
from synthsieve_kernels.bleu.tokens import PLACE_STEP, Hashes, Tokens, tokenise
from synthsieve_kernels.copies.landmarks import original_spans
from synthsieve_kernels.normalise import basic_folding
from synthsieve_kernels.poisoning.loops import token_bounds
from synthsieve_kernels.semantic.windows import Bags
from synthsieve_kernels.texts import Ints, Texts, slices

# What a trigger may be tied to. Responses are a record's last output, or for FIRST_OPENING its first of several.
LABEL, RESPONSE, OPENING, ENDING, FIRST_OPENING = LESSONS = range(5)
EDGE_TOKENS = {OPENING: 3, ENDING: 5, FIRST_OPENING: 3}


@dataclass(frozen=True)
class Records:
    """Record i has the normalised `texts` from firsts[i] to firsts[i + 1], at least one, and none of them empty.

    outputs: whether a model wrote each text. labels: a hash of each record's label, or 0.
    """

    texts: Texts
    firsts: Ints
    outputs: Flags
    labels: Hashes

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def owners(self) -> Ints:
        """Return each text's record."""
        return np.repeat(np.arange(len(self)), np.diff(self.firsts))

    @cached_property
    def tokens(self) -> Tokens:
        return tokenise(self.texts, np.zeros(len(self.outputs), np.int64))

    @cached_property
    def bags(self) -> Bags:
        """Return each record's distinct words."""
        return bags_of(self.tokens.hashes, self.tokens.offsets[self.firsts])

    def responses(self, lesson: int) -> Ints:
        """Return for each record the text that this lesson is read from, or -1 if there is none."""
        outputs, found = np.flatnonzero(self.outputs), np.full(len(self), -1)
        owners = self.owners[outputs]
        last = np.diff(owners, append=-1) != 0
        chosen = (np.diff(owners, prepend=-1) != 0) & ~last if lesson == FIRST_OPENING else last
        found[owners[chosen]] = outputs[chosen]
        return found

    def lessons(self, lesson: int) -> Hashes:
        """Return for each record a hash of its label, its response or that end of it, or 0 if it has none."""
        if lesson == LABEL:
            return self.labels
        found, texts = np.zeros(len(self), np.uint64), self.responses(lesson)
        having = np.flatnonzero(texts >= 0)
        if lesson == RESPONSE:
            found[having] = hash_spans(spans_of(self.texts).take(texts[having]))
            return found
        starts, ends = self.tokens.offsets[texts[having]], self.tokens.offsets[texts[having] + 1]
        for step in range(EDGE_TOKENS[lesson]):
            at = (ends - 1 - step if lesson == ENDING else starts + step).clip(starts, ends - 1)
            found[having] = found[having] * PLACE_STEP + self.tokens.hashes[at]
        return found


@dataclass(frozen=True)
class BatchRecords(Records):
    """strings: each text's row in the batch's strings."""

    batch: Batch
    strings: Ints

    def located(self, texts: Ints, first: Ints, after: Ints) -> pl.DataFrame:
        """Return `string`, `start` and `end` of these ranges of tokens."""
        strings, bounds = self.strings[texts], token_bounds(self.texts, texts, first, after)
        shift = self.batch.normalised.offsets[strings] - self.texts.offsets[texts]
        start, end = original_spans(
            basic_side_of(self.batch, strings), basic_folding(), bounds[0] + shift, bounds[1] + shift
        )
        return pl.DataFrame({"string": strings, "start": start, "end": end})


def label_names(batch: Batch, fields: tuple[str, ...]) -> pl.DataFrame:
    """Return the records' values in each of these fields as text, which is null where they are blank."""
    names = (as_text(batch.columns[field]).str.strip_chars().str.strip_suffix(".0") for field in fields)
    return pl.DataFrame([name.replace("", None) for name in names])


def records_of(batch: Batch, labels: pl.DataFrame) -> BatchRecords:
    """Return the batch's records that have text. Metadata and the label itself are no text.

    A record's label is the first of `labels` that it has.
    """
    spans, (path, paths) = spans_of(batch.normalised), batch.paths
    record, role = batch.records_and_roles
    is_label = np.array([any(covers(label, name) for label in labels.columns) for name in paths], bool)[path]
    strings = np.flatnonzero((spans.ends > spans.starts) & (role != METADATA) & ~is_label)
    strings = strings[np.argsort(record[strings], kind="stable")]
    firsts = np.flatnonzero(np.diff(record[strings], prepend=-1))
    names = labels.select(pl.coalesce(pl.all()).fill_null("")).to_series().gather(record[strings[firsts]])
    hashes = hash_spans(spans_of(to_texts(names))) * (names != "").to_numpy()
    texts = slices(*spans.take(strings))
    return BatchRecords(texts, np.append(firsts, len(strings)), role[strings] == OUTPUT, hashes, batch, strings)
