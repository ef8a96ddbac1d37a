"""What of a record is compared: a digest of all its content, and the shingles of its text.

Ids, provenance and other metadata are no content. A system prompt or a list of tools is, but gives no shingles: a
long one would make all its records alike. Nor does a tag, such as a label or a date: it would set short texts apart.
A table row has a digest alone, since any two rows share most of their cells.
A record's media are part of its digest and of every shingle, so that records with different media share nothing.
So is a number that is an input or an output, such as the answer to a sum.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from synthsieve.checks.duplicates.media import media_of
from synthsieve.checks.readings import undisguised
from synthsieve.corpus.batch import Batch
from synthsieve.corpus.content.roles import INPUT, METADATA, OTHER
from synthsieve.corpus.fields import folded
from synthsieve.corpus.formats.preambles import preambles
from synthsieve.corpus.generated import joined_texts
from synthsieve.support.columns import to_column, to_texts
from synthsieve_kernels.bleu.spans import Spans, count_words, hash_places, hash_spans, spans_of
from synthsieve_kernels.bleu.tokens import Hashes
from synthsieve_kernels.duplicates.shingles import Numbers, Sets, shingle_sets
from synthsieve_kernels.texts import Ints, pack, slices

_PROSE_NAMES = r"(?i)(^|\.)(text|content|body|document|sentence)$"
_TAGS = r"(?i)(^|[._])(labels?|class|category|tags?|source|dataset|split|date|time)(\[\d+\])?$"
_COUNTERS = r"(?i)^(|idx|index|row|row_?(nr|number)|(row|record|sample)[_ ]id|unnamed: 0|__index_level_0__)$"
_FACTS = r"(?i)^([^.]*[_ ])?(id|model|timestamp|url|version)$"  # metadata beside text, but a table's own columns
_PROVENANCE = r"(?i)^(generat(or|ion)|base_dataset)_"
_PROSE_WORDS = 5  # a string of so many words is prose
_TAGGED_BYTES = 24  # a shorter text may itself be a cell: a car's `body`


class Content(NamedTuple):
    """Of the records that have any. `cells`: how many values of table rows were compared.

    prompts: where one input is most of a record, `hash << 32 | its number of shingles`; else 0.
    media: a hash of the record's media and such numbers, or 0. texts: gives the strings that have shingles, joined.
    """

    records: Ints
    digests: Hashes
    sets: Sets
    prompts: Hashes
    media: Numbers
    texts: Callable[[], pl.Series]
    cells: int


def content_of(batch: Batch, ngram: int, id_fields: tuple[str, ...]) -> Content:
    count, strings, (path, paths) = len(batch.records), spans_of(undisguised(batch).folded), batch.paths
    record, role = batch.records_and_roles
    names = pl.Series(paths, dtype=pl.String)
    filled = strings.ends > strings.starts
    counted = filled & (role != METADATA) & ~names.str.contains(_COUNTERS).to_numpy()[path]
    document = counted & names.str.contains(_PROSE_NAMES).to_numpy()[path]
    prose = counted & (role != OTHER) | document
    unsure = np.flatnonzero(counted & ~prose)
    prose[unsure] = count_words(strings.take(unsure)) >= _PROSE_WORDS
    media = media_of(batch, names, is_prose=prose, is_id=_are_ids(names, id_fields).to_numpy()[path])
    prose &= ~media.strings
    is_text = np.bincount(record[prose], minlength=count) > 0
    counted |= filled & ~is_text[record] & _are_facts(names, id_fields).to_numpy()[path]
    counted &= ~media.strings
    long = strings.ends - strings.starts >= _TAGGED_BYTES
    has_document, has_prose = (np.bincount(record[long & kind], minlength=count) > 0 for kind in (document, prose))
    tags = ~prose & (has_document[record] | has_prose[record] & names.str.contains(_TAGS).to_numpy()[path])

    chosen = np.flatnonzero(counted)
    owners, hashes = record[chosen], hash_spans(strings.take(chosen))
    places = hash_spans(spans_of(pack(name.casefold() for name in paths)))[path[chosen]]
    marks = media.digests.copy()
    if len(batch.scalars):
        rows, numbers, fields = _numbers(batch, ~is_text, id_fields)
        np.add.at(marks, rows[is_text[rows]], (numbers * (fields | np.uint64(1)))[is_text[rows]])
        owners, hashes, places = np.append(owners, rows), np.append(hashes, numbers), np.append(places, fields)
    values = np.bincount(owners, minlength=count)
    places[values[owners] == 1] = 0  # a lone text is the same under any name
    hash_places(hashes, places.view(np.int64), np.zeros(len(hashes), np.int64))
    digests = media.digests.copy()
    np.add.at(digests, owners, hashes)

    values += media.digests != 0
    records = np.flatnonzero(values)
    shingled = np.flatnonzero(counted & is_text[record] & ~tags & ~batch.derived(preambles))
    sets = _sets(strings.take(shingled), record[shingled], records, ngram)
    salts = marks[records].astype(np.uint32)
    if salts.any():
        sets.members[:] ^= np.repeat(salts, np.diff(sets.offsets))
    prompts, sizes = np.zeros(count, np.uint64), (strings.ends - strings.starts)[shingled]
    whole = np.bincount(record[shingled], sizes, count)[record[shingled]]
    if len(bulk := shingled[(role[shingled] == INPUT) & (2 * sizes > whole) & (sizes < whole)]):
        own = np.diff(shingle_sets(strings.take(bulk), np.arange(len(bulk) + 1), ngram).offsets)
        prompts[record[bulk]] = hash_spans(strings.take(bulk)) << np.uint64(32) | own.astype(np.uint64)

    def texts() -> pl.Series:
        return to_column(slices(*joined_texts(strings, shingled, record, count).take(records)))

    return Content(records, digests[records], sets, prompts[records], salts, texts, cells=int(values[~is_text].sum()))


def _are_ids(names: pl.Series, id_fields: tuple[str, ...]) -> pl.Series:
    return names.str.strip_chars().str.to_lowercase().is_in([folded(name) for name in id_fields])


def _are_facts(names: pl.Series, id_fields: tuple[str, ...]) -> pl.Series:
    """Return whether each field tells rows apart, as `user_id` does ratings and `timestamp` does readings."""
    return names.str.contains(_FACTS) & ~(_are_ids(names, id_fields) | names.str.contains(f"{_COUNTERS}|{_PROVENANCE}"))


def _numbers(
    batch: Batch, tabular: NDArray[np.bool_], id_fields: tuple[str, ...]
) -> tuple[NDArray[np.uint32], Hashes, Hashes]:
    """Return the record, value and field of the table rows' numbers, and of those that are inputs or outputs.

    Which items of a list a batch has depends on other checks.
    """
    field, text = pl.col("field"), pl.col("text")
    is_said = pl.col("role").is_in(["input", "output"]) & ~field.str.contains("[", literal=True)
    scalars = batch.scalars.filter(pl.lit(pl.Series(tabular[batch.scalars["record"].to_numpy()])) | is_said)
    if scalars.is_empty():
        return np.empty(0, np.uint32), np.empty(0, np.uint64), np.empty(0, np.uint64)
    names = scalars.filter(role="metadata")["field"].unique()
    cells = scalars.filter(
        (pl.col("role") != "metadata") | field.is_in(names.filter(_are_facts(names, id_fields)).implode()),
        (text != "") & ~field.str.contains(_COUNTERS) & ~field.str.ends_with("]"),
    ).select("record", text.str.strip_suffix(".0"), field.str.to_lowercase())
    values, fields = (hash_spans(spans_of(to_texts(cells[name]))) for name in ("text", "field"))
    return cells["record"].to_numpy(), values, fields


def _sets(strings: Spans, owners: NDArray[np.uint32], records: Ints, ngram: int) -> Sets:
    order = np.argsort(owners, kind="stable")
    firsts = np.append(np.searchsorted(owners[order], records), len(owners))
    return shingle_sets(strings.take(order), firsts, ngram)
