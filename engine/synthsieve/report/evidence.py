"""The text around findings: the record's from the original files, the reference's from the index or its files."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

import polars as pl

from synthsieve.checks import about_check, checks_with_index
from synthsieve.checks.about import Quotation
from synthsieve.corpus import Corpus, ReadOptions
from synthsieve.corpus.generated import generated_parts
from synthsieve.corpus.inputs.files import DataFile
from synthsieve.corpus.inputs.unchanged import StoredFiles, Unavailable
from synthsieve.corpus.metadata import PLACE, metadata_of
from synthsieve.errors import SieveError
from synthsieve.index.store import Index, open_index
from synthsieve.report.originals import batches_of, unchanged, values_of
from synthsieve.report.passages import Extent, Passage, most_alike, passage_at, passages_in
from synthsieve.report.true_names import documents_named, ids_at, ids_in
from synthsieve.results.findings import FINDINGS, INDEX_NUMBER
from synthsieve.support.columns import ints, to_column
from synthsieve_kernels.texts import slices

_IN_METADATA = pl.col("row").is_null() & pl.col("field").str.starts_with(PLACE)
_TWIN = "Twin"
_MOST_NAMESAKES = 200  # reference texts of one id and field, among which the right one is looked for


@dataclass
class Evidence:
    """One finding with its text.

    A side is None if the finding has none, or if `gaps` says why it cannot be shown.

    Where a finding names no field, its side is the whole record. `true_names` has the `file` or the `reference_id`
    for which the finding gives a position, and the `twin_file`. `quoted` has what else the check wants shown, each
    with its caption.
    """

    finding: dict[str, Any]
    record: Passage | None = None
    reference: Passage | None = None
    gaps: list[Unavailable] = field(default_factory=list)
    true_names: dict[str, str] = field(default_factory=dict)
    quoted: list[tuple[str, Passage]] = field(default_factory=list)


def gather_evidence(
    findings: pl.DataFrame,
    summary: Mapping[str, Any],
    indexes: Sequence[Index | None] = (),
    corpus: Corpus | None = None,
    extent: Extent = Extent(),  # noqa: B008
) -> list[Evidence]:
    """Return the evidence of each finding. No text comes from a file whose digest differs from the summary's.

    `indexes` are in the summary's order; one that is not given is opened where the summary says.
    `corpus` is for a scan that still holds its input.
    """
    evidence = [Evidence(finding) for finding in findings.iter_rows(named=True)]
    findings, options = findings.with_row_index("item"), ReadOptions.from_stored(summary["settings"]["read"])
    _add_records(evidence, findings, summary, corpus, options, extent)
    _add_sources(evidence, findings, summary, indexes, options, extent)
    _add_other_records(evidence, summary, corpus, options, extent)
    return evidence


def _add_records(
    evidence: list[Evidence],
    findings: pl.DataFrame,
    summary: Mapping[str, Any],
    corpus: Corpus | None,
    options: ReadOptions,
    extent: Extent,
) -> None:
    """Fill in the record's side of the evidence. A finding's `item` is its place in that list."""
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
            if file.unhidden:
                for item in wanted["item"]:
                    evidence[item].true_names["file"] = file.as_named.name


def _add_other_records(
    evidence: list[Evidence], summary: Mapping[str, Any], corpus: Corpus | None, options: ReadOptions, extent: Extent
) -> None:
    """Fill in the twins, and what checks want quoted. Both are records of the corpus."""
    wanted: list[tuple[Evidence, Quotation]] = []
    for item in evidence:
        finding, check = item.finding, item.finding["check"]
        if finding.get("twin_row") is not None:
            wanted.append((item, Quotation(_TWIN, finding["twin_input"], finding["twin_row"])))
        if finding["file"] is None and check in summary["checks"]:
            wanted += [(item, one) for one in about_check(check).quotations(finding, summary["checks"][check])]
    by_file, stored = defaultdict(set), StoredFiles()
    for _, quotation in wanted:
        by_file[quotation.input].add(quotation)
    passages: dict[Quotation, Passage] = {}
    gaps: dict[int, Unavailable] = {}
    for number, quotations in by_file.items():
        try:
            with nullcontext(corpus.files[number]) if corpus else unchanged(summary["inputs"][number], stored) as file:
                read = dict(_quoted_in(file, options, list(quotations), extent))
            passages |= read
        except Unavailable as gap:
            gaps[number] = gap
    for item, quotation in wanted:
        name = summary["inputs"][quotation.input]["name"]
        if quotation.input in gaps and gaps[quotation.input] not in item.gaps:
            item.gaps.append(gaps[quotation.input])
        if quotation.label == _TWIN:
            item.reference, item.true_names["twin_file"] = passages.get(quotation), name
        elif quotation in passages:
            place = "" if quotation.phrase else f": {name} row {quotation.row}"
            item.quoted.append((quotation.label + place, passages[quotation]))


def _quoted_in(
    file: DataFile, options: ReadOptions, quotations: list[Quotation], extent: Extent
) -> Iterator[tuple[Quotation, Passage]]:
    """Yield each quotation from one file with its passage."""
    records = [quotation for quotation in quotations if not quotation.phrase]
    wanted = pl.DataFrame({"row": [quotation.row for quotation in records]}, {"row": pl.Int64}).with_row_index("item")
    wanted = wanted.with_columns(pl.lit(None, FINDINGS[name]).alias(name) for name in ("field", "start", "end"))
    yield from ((records[item], passage) for item, passage in _in_records(file, options, wanted, extent))

    phrases = {quotation: quotation.phrase for quotation in quotations if quotation.phrase}
    for batch in batches_of(file, options, pl.Series([one.row for one in phrases])) if phrases else ():
        for quotation, (start, end) in list(phrases.items()):
            if (record := batch.records["row"].index_of(quotation.row)) is not None:
                texts, inputs, _ = batch.derived(generated_parts)
                data, starts, _ = inputs if quotation.of_input else texts
                phrase = data[starts[record] + start : starts[record] + end].tobytes().decode(errors="replace")
                yield quotation, passage_at(phrase, 0, len(phrase), extent)
                del phrases[quotation]
        if not phrases:
            return


def _add_sources(
    evidence: list[Evidence],
    findings: pl.DataFrame,
    summary: Mapping[str, Any],
    indexes: Sequence[Index | None],
    options: ReadOptions,
    extent: Extent,
) -> None:
    """Fill in the reference's side of the evidence, one index at a time. `options` are the corpus's."""
    wanted = findings.filter(pl.col("check").is_in(checks_with_index()), pl.col("reference_id").is_not_null())
    sources = wanted.select(INDEX_NUMBER).to_series()
    wanted = wanted.select("item", "kind", **{name: f"reference_{name}" for name in ("id", "field", "start", "end")})
    ids = (*options.id_fields, *options.usual_ids)
    options = options.for_other_side(reference=True, usual_ids=ids)
    for number, (account, given) in enumerate(zip_longest(summary["indexes"], indexes)):
        if len(in_this_index := wanted.filter(sources == number)):
            _add_references(evidence, in_this_index, account, given or _reopened(account), options, extent)


def _in_records(
    file: DataFile, options: ReadOptions, wanted: pl.DataFrame, extent: Extent
) -> Iterator[tuple[int, Passage]]:
    """Yield each wanted `item` with its passage in the corpus's file."""
    # A key that holds sensitive text is masked in a finding's field, so the whole record stands in for it.
    named = ~pl.col("field").str.contains("<key>", literal=True)
    wanted = wanted.select("item", "row", pl.when(named).then(pl.col("field", "start", "end")))
    if (last := wanted["row"].max()) is None:
        return
    for batch in batches_of(file, options, wanted["row"]):
        here = batch.records.select("row").with_row_index("record").join(wanted, on="row")
        if len(here):
            yield from passages_in(values_of(batch, here["record"]), here, extent)
        if len(batch.records) and batch.records["row"][-1] >= last:
            return


def _in_metadata(file: DataFile, wanted: pl.DataFrame, extent: Extent) -> Iterator[tuple[int, Passage]]:
    texts = dict(metadata_of(file)) if len(wanted) else {}
    for item, place, start, end in wanted.select("item", "field", "start", "end").iter_rows():
        if end <= len(texts.get(place, "")):
            yield item, passage_at(texts[place], start, end, extent)


def _add_references(
    evidence: list[Evidence],
    wanted: pl.DataFrame,
    account: Mapping[str, Any],
    index: Index | None,
    options: ReadOptions,
    extent: Extent,
) -> None:
    """Fill in the sources that one index holds: from the index, or else from the files that it was built of."""
    found: dict[int, list[Passage]] = defaultdict(list)
    stored = StoredFiles()
    true_ids = ids_at(wanted["id"].unique(), account, index, options, stored)
    for item, place in wanted.filter(pl.col("id").is_in(list(true_ids))).select("item", "id").iter_rows():
        evidence[item].true_names["reference_id"] = true_ids[place]
    wanted = wanted.with_columns(pl.col("id").replace(true_ids))
    for item, name in documents_named(wanted, account, stored):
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


def _reopened(account: Mapping[str, Any]) -> Index | None:
    """Return the index that the summary names, if it is still there and the same."""
    try:
        index = open_index(account["path"]) if account["path"] else None
    except SieveError:
        return None
    return index if index and index.manifest["sha256"] == account["sha256"] else None


def _in_index(index: Index, wanted: pl.DataFrame, extent: Extent) -> Iterator[tuple[int, Passage]]:
    data, offsets = index.reference.raw
    sources = index.reference.sources.select(id="reference_id", field="reference_field").with_row_index("record")
    sources = sources.filter(index.reference.is_stored).join(
        wanted, on=["id", "field"], how="semi", maintain_order="left"
    )
    sources = sources.group_by("id", "field", maintain_order=True).head(_MOST_NAMESAKES + 1)
    source = ints(sources["record"])
    texts = to_column(slices(data, offsets[source], offsets[source + 1]))
    return passages_in(sources.with_columns(text=texts), wanted.join(sources, on=["id", "field"]), extent)


def _in_file(
    file: DataFile, options: ReadOptions, wanted: pl.DataFrame, extent: Extent
) -> Iterator[tuple[int, Passage]]:
    for batch in batches_of(file, options):
        records = ids_in(batch, file).to_frame().with_row_index("record")
        here = records.filter(pl.int_range(pl.len()).over("id") <= _MOST_NAMESAKES).join(wanted, on="id")
        if len(here):
            yield from passages_in(values_of(batch, here["record"]), here, extent)


def _closest(candidates: list[Passage], record: Passage | None) -> Passage | None:
    """Return the passage that was meant, if that can be told. Ids need not be unique, so the record's text decides."""
    if len({passage.match for passage in candidates}) == 1:
        return candidates[0]
    if record is None or not 0 < len(candidates) <= _MOST_NAMESAKES:
        return None
    return most_alike(candidates, record)
