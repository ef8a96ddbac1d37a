"""Which text of a record is scored: its outputs, else its main prose field, and never metadata.

Whether outputs are labels cannot be told from one record, since any batch has a few short answers. So a record
whose text may be a label offers its input as well, and its batch decides by majority.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl

from synthsieve.corpus.batch import Batch
from synthsieve.corpus.content.roles import BLANK_OUTPUT, INPUT, OTHER, OUTPUT
from synthsieve.support.columns import Flags, to_column
from synthsieve_kernels.bleu.spans import Spans, count_words, spans_of
from synthsieve_kernels.texts import Ints, Texts, slices

_PROSE_NAMES = r"(?i)(^|\.)(text|content|body|document)$"
_PREAMBLE_NAMES = r"(?i)system|instruction|tools|functions"  # often the same in every record
_TAG_NAMES = r"(?i)(^|[._ ])(source|origin|dataset|pipeline|method|category|task|topic|domain|tags?|notes?)(\[\d+\])?$"
_FAILURES = r"\b(error|exceeded|time[d ]*out|rate.?limit\w*|too many requests|unavailable|overloaded|failed|null|nan)\b"
_ERROR_OBJECT = r'"error" ?: ?(\{|"[^"])'
_VERDICTS = (
    r"answers?|label|sentiment|category|class(ification)?|option|choice|intent|topic|verdict|rating|score|language"
)
_STATED_LABEL = (  # `The correct answer is B.`, `This review is negative.`
    rf"^\W*(\w+,? ){{0,3}}(({_VERDICTS})( (of|for) (\w+ ){{1,2}}\w+)?( is|:| is:)"
    r"|(the|this) (text|review|message|e-?mail|sentence|statement|comment|tweet|claim) is)\W* \S+( \S+){0,2}$"
)
_SHORT_STRING = r'"[^" ]*( [^" ]+){0,2}"'
_JSON_LABEL = rf'^(```(json)? ?)?[\[{{][^"]*({_SHORT_STRING}[^"]*)+[\]}}]( ?```)?$'  # no string of over three words
_MANY_STRINGS = 100
_LABEL_WORDS, _LABEL_BYTES = 3, 64
_STATED_BYTES, _JSON_BYTES = 80, 200
_TAG_WORDS = 7  # a field of no known name with so few words is a tag, if there is an input beside it
_CELL_WORDS = 15
_JSON_STARTS = np.isin(np.arange(256), list(b"{[`"))
_SENTENCE_ENDS = np.isin(np.arange(256), list(b".!?"))


class Generated(NamedTuple):
    """Normalised text, one entry per record; an empty span where there is none.

    texts: the generated part. inputs: what to score in its place, given only where it looks like a label.
    tabular: whether the record is a table row, with no prose at all.
    """

    texts: Spans
    inputs: Spans
    tabular: Flags


def generated_parts(batch: Batch) -> Generated:
    count, strings = len(batch.records), spans_of(batch.normalised)
    record, role = batch.records_and_roles
    outputs, inputs, others = (
        np.flatnonzero((role == kind) & (strings.ends > strings.starts)) for kind in (OUTPUT, INPUT, OTHER)
    )
    prose = _Prose.choose(batch, strings, record, others)
    asked = _best(record[inputs], ~_named(batch, inputs, _PREAMBLE_NAMES), inputs, count)
    answered = np.bincount(record[outputs], minlength=count) > 0

    chosen = np.where(prose.string >= 0, prose.string, asked)[~answered]
    texts = joined_texts(strings, np.concatenate((outputs, chosen[chosen >= 0])), record, count)
    label = _look_like_labels(texts) | _spell_out_labels(texts, answered)
    present = prose.string >= 0
    tag_name = _named_or_absent(batch, prose.string, _TAG_NAMES)
    is_tag = ~prose.named & (tag_name | (prose.words <= _TAG_WORDS))
    fuller = ~tag_name & (prose.words > _LABEL_WORDS) & _named_or_absent(batch, asked, _PREAMBLE_NAMES)
    labelled = np.where(answered & present & ((asked < 0) | ~is_tag | fuller), prose.string, asked)
    instead = _pick(strings, np.where(label | (~answered & present & is_tag), labelled, -1))
    no_prompt = (asked < 0) | _look_like_labels(_pick(strings, asked))
    return Generated(texts, instead, prose.cell & (label | ~answered) & no_prompt)


def failed_outputs(batch: Batch, texts: Spans) -> Flags:
    """Whether all that a record has for an output is empty, or a few words such as `rate limit exceeded`."""
    count, strings = len(batch.records), spans_of(batch.normalised)
    record, role = batch.records_and_roles
    answered = np.bincount(record[(role == OUTPUT) & (strings.ends > strings.starts)], minlength=count) > 0
    blank = batch.columns[BLANK_OUTPUT].fill_null(False).cast(pl.Boolean).to_numpy()
    failed: Flags = ~answered & (blank | (np.bincount(record[role == OUTPUT], minlength=count) > 0))
    if len(labels := np.flatnonzero(answered & _look_like_labels(texts))):
        failed[labels] = _match(texts.take(labels), _FAILURES)
    if len(objects := np.flatnonzero(answered & _may_be_json(texts))):
        failed[objects] = _match(texts.take(objects), _ERROR_OBJECT)
    return failed


def wrapped_records(batch: Batch) -> Flags:
    """Whether a record opens its file and has the strings of many, as `{"data": [...]}` does."""
    wrapped: Flags = batch.records["row"].to_numpy() == 0
    if wrapped.any():
        record = batch.strings["record"].filter(batch.strings["role"] != "metadata").to_numpy()
        wrapped &= np.bincount(record, minlength=len(wrapped)) >= _MANY_STRINGS
    return wrapped


def outputs_are_labels(labels: pl.Expr, texts: pl.Expr) -> pl.Expr:
    """For a batch with that many texts, of which that many look like labels."""
    return labels > texts / 2


def scored_text(use_inputs: pl.Expr) -> pl.Expr:
    """Choose between the columns `text` and `input`, which hold the two `Spans` of `Generated`."""
    return pl.when(use_inputs & (pl.col("input") != "")).then("input").otherwise("text")


class _Prose(NamedTuple):
    """Each record's main field among those of no known role; -1 if it has none. `cell`: it is one of a table's."""

    string: Ints
    named: Flags
    words: Ints
    cell: Flags

    @staticmethod
    def choose(batch: Batch, strings: Spans, record: Ints, others: Ints) -> "_Prose":
        """A field with a name such as `text`, else the one with most words, else the longest. Never a digest."""
        count, named = len(batch.records), _named(batch, others, _PROSE_NAMES)
        words = np.ones(len(others), np.int64)
        words[~named] = count_words(strings.take(others[~named]))
        others, named, words = others[words > 0], named[words > 0], words[words > 0]
        sizes = strings.ends[others] - strings.starts[others]
        ranks = named.astype(np.int64) << 29 | words.clip(max=_CELL_WORDS + 1) << 24 | sizes.clip(max=(1 << 24) - 1)
        best = _best(record[others], ranks, np.arange(len(others)), count)
        string, named, most = np.append(others, -1)[best], np.append(named, False)[best], np.append(words, 0)[best]
        one_of_many = (most <= _CELL_WORDS) & (2 * most < np.bincount(record[others], words, count))
        main = _pick(strings, string)
        one_of_many[best >= 0] &= ~_SENTENCE_ENDS[main.data[main.ends[best >= 0] - 1]]
        return _Prose(string, named, most, (best >= 0) & ~named & ((most <= _LABEL_WORDS) | one_of_many))


def _named(batch: Batch, chosen: Ints, pattern: str) -> Flags:
    """Whether the fields of these strings match."""
    numbers, paths = batch.paths
    return _matching(tuple(paths), pattern)[numbers[chosen]]


@lru_cache(maxsize=16)  # most batches have the paths of the one before
def _matching(paths: tuple[str, ...], pattern: str) -> Flags:
    return pl.Series(paths, dtype=pl.String).str.contains(pattern).to_numpy()


def _named_or_absent(batch: Batch, chosen: Ints, pattern: str) -> Flags:
    found = chosen < 0
    found[~found] = _named(batch, chosen[~found], pattern)
    return found


def _best(record: Ints, ranks: Ints | Flags, items: Ints, count: int) -> Ints:
    """Each record's item of highest rank, the last on a tie; -1 if it has none."""
    best = np.full(count, -1, np.int64)
    np.maximum.at(best, record, ranks.astype(np.int64) << 32 | items)
    return np.where(best < 0, -1, best & 0xFFFFFFFF)


def _pick(strings: Spans, chosen: Ints) -> Spans:
    """Empty where `chosen` is -1."""
    return Spans(strings.data, np.append(strings.starts, 0)[chosen], np.append(strings.ends, 0)[chosen])


def joined_texts(strings: Spans, members: Ints, record: Ints, count: int) -> Spans:
    """Each record's members, with spaces between them."""
    sizes = np.bincount(record[members], minlength=count)
    if sizes.max(initial=0) <= 1:
        only = np.full(count, -1, np.int64)
        only[record[members]] = members
        return _pick(strings, only)
    members = members[np.argsort(record[members], kind="stable")]
    data, offsets = slices(strings.data, strings.starts[members], strings.ends[members] + 1)
    data[offsets[1:] - 1] = ord(" ")
    lasts = sizes.cumsum()
    return Spans(data, offsets[lasts - sizes], offsets[lasts] - (sizes > 0))


def _look_like_labels(texts: Spans) -> Flags:
    """A few words that are not a sentence: `not spam` and `Yes.`, but not `I cannot help.`"""
    short = np.flatnonzero(texts.ends - texts.starts <= _LABEL_BYTES)
    words = count_words(texts.take(short))
    sentence = (words > 1) & _SENTENCE_ENDS[texts.data[texts.ends[short] - 1]]
    labels = np.zeros(len(texts.starts), bool)
    labels[short] = (texts.ends > texts.starts)[short] & (words <= _LABEL_WORDS) & ~sentence
    return labels


def _spell_out_labels(texts: Spans, answered: Flags) -> Flags:
    """Outputs that give a label in a stock sentence, or as JSON."""
    labels = np.zeros(len(answered), bool)
    for candidates, pattern in (
        (texts.ends - texts.starts <= _STATED_BYTES, _STATED_LABEL),
        (_may_be_json(texts), _JSON_LABEL),
    ):
        if len(chosen := np.flatnonzero(answered & candidates)):
            labels[chosen] |= _match(texts.take(chosen), pattern)
    return labels


def _may_be_json(texts: Spans) -> Flags:
    short: Flags = (texts.ends - texts.starts <= _JSON_BYTES) & _JSON_STARTS[texts.data[texts.starts]]
    return short


def _match(texts: Spans, pattern: str) -> Flags:
    return to_column(Texts(*slices(*texts))).str.contains(pattern).to_numpy()
