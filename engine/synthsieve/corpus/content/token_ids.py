"""Lists of whole numbers that stand for text: which they are, and their decoding.

Each list is judged alone, by its name and its numbers, so that the size of a batch changes nothing.

1. Under a name such as `input_ids`, it is token ids.
2. Under a name such as `attention_mask`, `bbox` or `user_ids`, it is not.
3. Under any other name it is if it is long, and jumps about a range as wide as a vocabulary. Scores, counts,
   positions, sorted ids and measurements over time do not.

A tokenizer also decodes the lists that fall short of the third rule and might be short texts, as that does no harm.
"""

import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from synthsieve.corpus.content.roles import INPUT, OUTPUT, named_role
from synthsieve.corpus.content.strings import NO_STRINGS, Strings
from synthsieve.corpus.content.tokenizer import Tokenizer, are_sampled, load_tokenizer
from synthsieve.corpus.content.unscanned import FOREIGN_IDS, TOKEN_IDS, because
from synthsieve.corpus.fields import generic
from synthsieve_kernels.texts import Ints

_CERTAIN = re.compile(
    r"(.*_)?(input|token|tok|prompt|completion|response|output|generated|chosen|rejected|target|text)_?ids"
)
_LIKELY = re.compile(r"(.*_)?(labels?|tokens|ids|tokeni[sz]ed|encoded)")
_NOT_TOKENS = re.compile(
    r"(.*_)?(mask|position|offset|span|b?box|boxe|polygon|segmentation|keypoint|point|coord|coordinate|shape|size"
    r"|length|count|score|rating|vote|rank|embedding|vector|pixel|image|audio|waveform|byte|tag|timestamp|time|year"
    r"|duration|price|amount|area|start|end|hash|minhash|signature|seed|index|indice)s?(_(mapping|values|map))?"
    r"|(.*_)?(type|position|segment|word|sequence|doc|document|passage|chunk|item|user|product|order|node|image"
    r"|category|class|tag|record|row|sample|source|parent|positive|negative)_?ids"
)
_SPELT_OUT = r"^\s*\[*\s*-?\d+(?:[\s,\[\]]+-?\d+)+[\s\]]*$"
_ONE_LIST = r"^\s*\[[-\d,\s]+\]\s*$"

_IGNORED = (-100, -1)  # what trainers put where no token counts
_LARGEST_ID = 1 << 21  # twice the largest vocabularies
_LONG, _WIDE = 16, 1000  # the third rule: so many ids, one of them so large
_SHORT, _NARROW = 5, 256  # the same for a list that might be a short text


@lru_cache(maxsize=1 << 14)
def may_name_token_ids(path: str) -> bool:
    return _names_token_ids(path) or not _NOT_TOKENS.fullmatch(_last_name(path))


def _names_token_ids(path: str) -> bool:
    return bool(_CERTAIN.fullmatch(_last_name(path)))


@lru_cache(maxsize=1 << 14)
def _suggests_token_ids(path: str) -> bool:
    return _names_token_ids(path) or (bool(_LIKELY.fullmatch(_last_name(path))) and may_name_token_ids(path))


def _last_name(path: str) -> str:
    """Return the last name on a path, in snake case."""
    name = path.rpartition(".")[2].partition("[")[0].strip()
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[ -]", "_", name).lower()


def parsed_lists(strings: Strings) -> Strings:
    """Return the whole numbers that each string spells out. One that is too large for 64 bits becomes null."""
    return strings._replace(text=strings.text.str.extract_all(r"-?\d+").cast(pl.List(pl.Int64), strict=False))


def lists_in_strings(strings: Strings, under_any_name: bool) -> tuple[Strings, Strings]:
    """Return the strings without those that spell out token ids, as `[101, 1996, 102]` does, and these as lists.

    Only a name that suggests token ids counts, since an answer may be a list of numbers. With `under_any_name`,
    for formats that have no lists, so does any name but that of an input or an output.
    """

    def is_open(path: str) -> bool:
        return under_any_name and may_name_token_ids(path) and named_role(path) not in (INPUT, OUTPUT)

    if not under_any_name and not any(map(_suggests_token_ids, strings.paths)):
        return strings, NO_STRINGS
    suggested = strings.path_is(_suggests_token_ids)
    chosen = np.flatnonzero(suggested | strings.path_is(is_open))
    text = strings.text.gather(chosen)
    spelt = text.str.contains(_SPELT_OUT) & (pl.Series(suggested[chosen]) | text.str.contains(_ONE_LIST))
    chosen = chosen[spelt.fill_null(False).to_numpy()]
    if not len(chosen):
        return strings, NO_STRINGS
    lists = parsed_lists(strings.take(chosen))
    are_ids = _are_token_ids(lists, _measured(_without_ignored(lists.text)))
    return strings.take(np.delete(np.arange(len(strings.record)), chosen[are_ids])), lists.where(are_ids)


class Decoded(NamedTuple):
    """What became of some lists of whole numbers.

    texts: the text of those that are token ids. undecoded: why each of those that have no text has none.
    round_trips: `record`, `field`, `tried` and `lost` for the sampled ones, if there are any.
    ids: the lists that are `undecoded`.
    """

    texts: Strings = NO_STRINGS
    undecoded: Strings = NO_STRINGS
    round_trips: pl.DataFrame | None = None
    ids: Strings = NO_STRINGS


def decode_lists(lists: Strings, tokenizer_name: str | None, rows: Ints) -> Decoded:
    """Decode the lists that are token ids. `rows` has each record's row in its file."""
    lists = lists.where(lists.path_is(may_name_token_ids))
    if not len(lists.record):
        return Decoded()
    ids = _without_ignored(lists.text)
    measures = _measured(ids)
    are_ids = _are_token_ids(lists, measures)
    if tokenizer_name is None:
        return Decoded(undecoded=because(TOKEN_IDS, lists, are_ids), ids=lists.where(are_ids))

    tokenizer, lists = load_tokenizer(tokenizer_name), lists._replace(text=pl.Series(ids))
    known = (measures.least >= 0) & (measures.most < tokenizer.size)
    might_be_ids = (measures.runs >= _SHORT) & (measures.most >= _NARROW) & (measures.falls > 0)
    chosen = lists.where(known & (are_ids | might_be_ids))
    decoded = chosen._replace(text=tokenizer.decode(chosen.text))
    return Decoded(
        texts=decoded.where((decoded.text != "").to_numpy()),
        undecoded=because(FOREIGN_IDS, lists, are_ids & ~known),
        ids=lists.where(are_ids & ~known),
        round_trips=_round_trips(lists.where(known & are_ids & are_sampled(rows)[lists.record]), tokenizer),
    )


def _round_trips(sample: Strings, tokenizer: Tokenizer) -> pl.DataFrame | None:
    if not len(sample.record):
        return None
    fields = pl.Series([generic(path) for path in sample.paths]).gather(sample.path)
    return tokenizer.round_trip(sample.text).with_columns(record=sample.record, field=fields)


def _without_ignored(lists: pl.Series) -> pa.LargeListArray:
    lengths = lists.list.len().fill_null(0).to_numpy()
    ids = lists.rechunk().to_arrow().flatten().fill_null(_IGNORED[0]).to_numpy()
    kept = ~np.isin(ids, _IGNORED)
    offsets = np.append(0, np.cumsum(kept))[np.append(0, np.cumsum(lengths, dtype=np.int64))]
    return pa.LargeListArray.from_arrays(offsets, ids[kept])


class _Measures(NamedTuple):
    """Of each list. A run of one number, as padding is, counts once.

    falls: how many numbers are below the one before.
    jumpy: whether neighbours differ about as much as any two numbers, which they don't in a smooth series.
    """

    runs: Ints
    least: Ints
    most: Ints
    falls: Ints
    jumpy: NDArray[np.bool_]


def _measured(lists: pa.LargeListArray) -> _Measures:
    count, ids = len(lists), lists.values.to_numpy()
    owner = np.repeat(np.arange(count), np.diff(lists.offsets.to_numpy()))
    is_first = np.diff(owner, prepend=-1) != 0
    steps = np.where(is_first, 0, np.diff(ids, prepend=0))
    starts_run = is_first | (steps != 0)
    ids, owner, steps = ids[starts_run], owner[starts_run], steps[starts_run].astype(float)

    runs = np.bincount(owner, minlength=count)
    least, most = np.zeros(count, np.int64), np.zeros(count, np.int64)
    firsts = np.flatnonzero(is_first[starts_run])
    least[runs > 0], most[runs > 0] = np.minimum.reduceat(ids, firsts), np.maximum.reduceat(ids, firsts)
    means = np.bincount(owner, ids, count) / np.maximum(runs, 1)
    spread = np.bincount(owner, (ids - means[owner]) ** 2, count)
    jumpy = np.bincount(owner, steps**2, count) >= spread / 2  # in a random order it is twice the spread
    return _Measures(runs, least, most, np.bincount(owner[steps < 0], minlength=count), jumpy)


def _are_token_ids(lists: Strings, measures: _Measures) -> NDArray[np.bool_]:
    runs, least, most, falls, jumpy = measures
    spans_a_vocabulary = (least >= 0) & (most >= _WIDE) & (most < _LARGEST_ID) & (most >= 4 * least)
    unsorted = (5 * falls >= runs) & (5 * falls <= 4 * runs)
    look_so = (runs >= _LONG) & spans_a_vocabulary & unsorted & jumpy
    are_ids: NDArray[np.bool_] = look_so | (lists.path_is(_names_token_ids) & (runs > 1))
    return are_ids
