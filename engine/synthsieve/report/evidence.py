"""The text around findings: the record's from the original files, the reference's from the index or its files."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from itertools import groupby, zip_longest
from typing import Any, NamedTuple

import polars as pl

from synthsieve.checks import checks_with_index
from synthsieve.corpus import Corpus, ReadOptions
from synthsieve.corpus.batch import Batch
from synthsieve.corpus.inputs.files import DataFile
from synthsieve.corpus.inputs.naming import STAND_IN
from synthsieve.corpus.inputs.unchanged import StoredFiles, Unavailable
from synthsieve.corpus.metadata import PLACE, metadata_of
from synthsieve.errors import SieveError
from synthsieve.index.store import Index, open_index
from synthsieve.report.originals import batches_of, unchanged, values_of
from synthsieve.report.words import indexes_of
from synthsieve.results.findings import INDEX_NUMBER
from synthsieve.support.columns import ints, to_column
from synthsieve_kernels.texts import slices

_IN_METADATA = pl.col("row").is_null() & pl.col("field").str.starts_with(PLACE)
_MOST_NAMESAKES = 200  # reference texts of one id and field, among which the right one is looked for
_FILLERS = re.compile(r'\xad{2,}|\xad([\s"\\/]|\Z)')  # what the reader leaves of the escapes of JSON in a string


class Passage(NamedTuple):
    """The match and what stands around it. An ellipsis marks where the text goes on. cut: the match does too."""

    before: str
    match: str
    after: str
    cut: bool = False


@dataclass
class Evidence:
    """A side is None if the finding has none, or if `gaps` says why it cannot be shown.

    Where a finding names no field, its side is the whole record. `true_names` has the `file` or the `reference_id`
    for which the finding gives a position.
    """

    finding: dict[str, Any]
    record: Passage | None = None
    reference: Passage | None = None
    gaps: list[Unavailable] = field(default_factory=list)
    true_names: dict[str, str] = field(default_factory=dict)


class Extent(NamedTuple):
    """In code points: how much on either side of a match, and the most of the match itself."""

    context: int = 80
    longest: int = 1200


def gather_evidence(
    findings: pl.DataFrame,
    summary: Mapping[str, Any],
    indexes: Sequence[Index | None] = (),
    corpus: Corpus | None = None,
    extent: Extent = Extent(),  # noqa: B008
) -> list[Evidence]:
    """One item for each finding. No text comes from a file whose digest differs from the summary's.

    `indexes` are in the summary's order; one that is not given is opened where the summary says.
    `corpus` is for a scan that still holds its input.
    """
    evidence = [Evidence(finding) for finding in findings.iter_rows(named=True)]
    findings, options = findings.with_row_index("item"), ReadOptions.from_stored(summary["settings"]["read"])
    stored = StoredFiles()
    numbers = {facts["name"]: number for number, facts in enumerate(summary["inputs"])}
    in_files = findings.filter(pl.col("file").is_not_null(), pl.col("row").is_not_null() | _IN_METADATA)
    for (name,), wanted in in_files.group_by("file"):
        number = numbers[name]
        try:
            with nullcontext(corpus.files[number]) if corpus else unchanged(summary["inputs"][number], stored) as file:
                passages = dict(_in_records(file, options, wanted.drop_nulls("row"), extent))
                passages.update(_in_metadata(file, wanted.filter(_IN_METADATA), extent))
        except Unavailable as gap:
            for item in wanted["item"]:
                evidence[item].gaps.append(gap)
        else:
            for item, passage in passages.items():
                evidence[item].record = passage
            for item in wanted["item"] if file.unhidden else ():
                evidence[item].true_names["file"] = file.as_named.name
    wanted = findings.filter(pl.col("check").is_in(checks_with_index()), pl.col("reference_id").is_not_null())
    sources = wanted.select(INDEX_NUMBER).to_series()
    wanted = wanted.select("item", "kind", **{name: f"reference_{name}" for name in ("id", "field", "start", "end")})
    ids = (*options.id_fields, *options.usual_ids)
    options = options.for_other_side(reference=True, usual_ids=ids)
    for number, (account, given) in enumerate(zip_longest(indexes_of(summary), indexes)):
        if len(theirs := wanted.filter(sources == number)):
            _add_references(evidence, theirs, account, given or _reopened(account), options, extent)
    return evidence


def _in_records(
    file: DataFile, options: ReadOptions, wanted: pl.DataFrame, extent: Extent
) -> Iterator[tuple[int, Passage]]:
    # A key that holds sensitive text is masked in a finding's field, so the whole record stands in for it.
    named = ~pl.col("field").str.contains("<key>", literal=True)
    wanted = wanted.select("item", "row", pl.when(named).then(pl.col("field", "start", "end")))
    if (last := wanted["row"].max()) is None:
        return
    for batch in batches_of(file, options, wanted["row"]):
        here = batch.records.select("row").with_row_index("record").join(wanted, on="row")
        if len(here):
            yield from _passages(values_of(batch, here["record"]), here, extent)
        if len(batch.records) and batch.records["row"][-1] >= last:
            return


def _in_metadata(file: DataFile, wanted: pl.DataFrame, extent: Extent) -> Iterator[tuple[int, Passage]]:
    texts = dict(metadata_of(file)) if len(wanted) else {}
    for item, place, start, end in wanted.select("item", "field", "start", "end").iter_rows():
        if end <= len(texts.get(place, "")):
            yield item, _passage(texts[place], start, end, extent)


def _passages(values: pl.DataFrame, wanted: pl.DataFrame, extent: Extent) -> Iterator[tuple[int, Passage]]:
    """Yield each wanted `item` with its passage from `start` to `end`, of every value with its `record` and `field`.

    A text is fetched once for all its findings, as a Python string: slicing that takes no longer if it is long.
    """
    numbered = values.select("record", "field").with_row_index("value")
    places = wanted.join(numbered, on=["record", "field"], nulls_equal=True)
    spans = places.group_by("value", "start", "end").agg("item").sort("value")
    for value, of_value in groupby(spans.iter_rows(), key=lambda span: span[0]):
        text = values["text"][value]
        for _, start, end, items in of_value:
            if end is None or end <= len(text):
                passage = _passage(text, start or 0, len(text) if end is None else end, extent)
                yield from ((item, passage) for item in items)


def _passage(text: str, start: int, end: int, extent: Extent) -> Passage:
    first, last = max(start - extent.context, 0), end + extent.context
    is_cut = end - start > extent.longest
    before = ("…" if first else "") + text[first:start]
    match = text[start : min(end, start + extent.longest)]
    after = "…" if is_cut else text[end:last] + ("…" if last < len(text) else "")
    before, match, after = (_FILLERS.sub(r"\1", part) for part in (before, match, after))
    return Passage(before, match, after, is_cut)


def _add_references(
    evidence: list[Evidence],
    wanted: pl.DataFrame,
    account: Mapping[str, Any],
    index: Index | None,
    options: ReadOptions,
    extent: Extent,
) -> None:
    found: dict[int, list[Passage]] = defaultdict(list)
    stored = StoredFiles()
    true_ids = _ids_at(wanted["id"].unique(), account, index, options, stored)
    for item, place in wanted.filter(pl.col("id").is_in(list(true_ids))).select("item", "id").iter_rows():
        evidence[item].true_names["reference_id"] = true_ids[place]
    wanted = wanted.with_columns(pl.col("id").replace(true_ids))
    for item, name in _documents_named(wanted, account, stored):
        evidence[item].true_names["reference_id"] = name
    passages, gaps = [*_in_index(index, wanted, extent)] if index else [], []
    unread = wanted.filter(kind="row") if index else wanted  # an index keeps prose; of other values, only hashes
    for facts in account["inputs"] if len(unread) else ():
        try:
            with unchanged(facts, stored) as file:
                read = [*_in_file(file, options, unread, extent)]
            passages += read
        except Unavailable as gap:
            lost = "" if index or not account["path"] else f"the index {account['path']} is gone or rebuilt, and "
            gaps.append(Unavailable(f"{lost}the reference {gap}"))
    for item, passage in passages:
        found[item].append(passage)
    for item, kind in wanted.select("item", "kind").iter_rows():
        evidence[item].reference = _closest(found[item], evidence[item].record)
        if evidence[item].reference is None and kind != "identifier":  # which is the same on both sides
            cause = "several reference texts have this id" if found[item] else "the reference has no text of this id"
            evidence[item].gaps.append(gaps[0] if gaps else Unavailable(f"{cause}, so none is shown"))


def _ids_at(
    ids: pl.Series, account: Mapping[str, Any], index: Index | None, options: ReadOptions, stored: StoredFiles
) -> dict[str, str]:
    """Return the id of the reference record for each of the `ids` that is only its position."""
    places = ids.filter(ids.str.contains(r":\d+$|^<text \d+>$"))
    if places.is_empty():
        return {}
    if index:
        listed = index.places([facts["name"] for facts in account["inputs"]])
        pairs = listed.filter(pl.col("place").is_in(places.implode())).select("place", "id").collect().rows()
    else:
        pairs, names = [], set(places.str.replace(r":\d+$", ""))
        for facts in (facts for facts in account["inputs"] if facts["name"] in names):
            with suppress(Unavailable), unchanged(facts, stored) as file:  # looking for the text will report it
                for batch in batches_of(file, options):
                    here = file.name + ":" + batch.records["row"].cast(pl.String)
                    chosen = here.is_in(places.implode())
                    pairs += zip(here.filter(chosen), _ids_in(batch, file).filter(chosen), strict=True)
    return {place: id for place, id in pairs if place != id}


def _documents_named(
    wanted: pl.DataFrame, account: Mapping[str, Any], stored: StoredFiles
) -> Iterator[tuple[int, str]]:
    """Yield the true name of the file for each `item` whose source goes by a hidden file name."""
    hidden = wanted.filter(pl.col("id").str.contains(STAND_IN.pattern))
    files = {name: facts for facts in account["inputs"] if len(hidden) for name in _names_of(facts)}
    for item, id in hidden.select("item", "id").iter_rows():
        name, row = re.fullmatch(r"(.*?)(:\d+)?", id, re.DOTALL).groups("")  # type: ignore[union-attr]
        with suppress(Unavailable, KeyError):
            yield item, stored.find(files[name]).as_named.name + row


def _names_of(facts: Mapping[str, Any]) -> tuple[str, str]:
    """A record goes by its file's whole name, and a document by its path in the folder that was named."""
    return facts["name"], facts["inside"] or facts["name"].rpartition("/")[2]


def _ids_in(batch: Batch, file: DataFile) -> pl.Series:
    return batch.ids_or_places(pl.Series([file.name]))


def _reopened(account: Mapping[str, Any]) -> Index | None:
    try:
        index = open_index(account["path"]) if account["path"] else None
    except SieveError:
        return None
    return index if index and index.manifest["sha256"] == account["sha256"] else None


def _in_index(index: Index, wanted: pl.DataFrame, extent: Extent) -> Iterator[tuple[int, Passage]]:
    data, offsets = index.reference.raw
    sources = index.reference.sources.select(id="reference_id", field="reference_field").with_row_index("record")
    sources = sources.join(wanted, on=["id", "field"], how="semi", maintain_order="left")
    sources = sources.group_by("id", "field", maintain_order=True).head(_MOST_NAMESAKES + 1)
    source = ints(sources["record"])
    texts = to_column(slices(data, offsets[source], offsets[source + 1]))
    return _passages(sources.with_columns(text=texts), wanted.join(sources, on=["id", "field"]), extent)


def _in_file(
    file: DataFile, options: ReadOptions, wanted: pl.DataFrame, extent: Extent
) -> Iterator[tuple[int, Passage]]:
    for batch in batches_of(file, options):
        records = _ids_in(batch, file).to_frame().with_row_index("record")
        here = records.filter(pl.int_range(pl.len()).over("id") <= _MOST_NAMESAKES).join(wanted, on="id")
        if len(here):
            yield from _passages(values_of(batch, here["record"]), here, extent)


def _closest(candidates: list[Passage], record: Passage | None) -> Passage | None:
    """Ids need not be unique, so the record's own text tells which reference text was meant."""
    if len({passage.match for passage in candidates}) == 1:
        return candidates[0]
    if record is None or not 0 < len(candidates) <= _MOST_NAMESAKES:
        return None
    ours = _pieces(record.match)
    return max(candidates, key=lambda passage: (len(ours & _pieces(passage.match)), passage))


def _pieces(text: str) -> set[str]:
    text = text.casefold()
    return {text[at : at + 4] for at in range(len(text))}
