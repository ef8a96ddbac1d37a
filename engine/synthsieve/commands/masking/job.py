"""The masking job: files to files, a frame to a frame, texts to texts."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, cast

from synthsieve.checks.policy import PolicySource, load_section
from synthsieve.commands.masking.columns import Buckets, ColumnRules
from synthsieve.commands.masking.groups import Groups, SmallestGroup
from synthsieve.commands.masking.known import KNOWN, KnownValues, known_values
from synthsieve.commands.masking.outside_text import refuse_unseen, screen_of
from synthsieve.commands.masking.records import masked_json
from synthsieve.commands.masking.same_kind import masked_like
from synthsieve.commands.masking.stand_ins import StandIns, read_key
from synthsieve.commands.masking.tables import TableMasker
from synthsieve.commands.masking.values import ValueMasker
from synthsieve.commands.masking.whole_columns import ColumnCounts
from synthsieve.corpus import Paths, ReadOptions, Source
from synthsieve.corpus.chunks import Chunk, JsonChunk
from synthsieve.corpus.inputs.files import DataFile
from synthsieve.corpus.inputs.held import has_splits, is_list
from synthsieve.corpus.inputs.naming import with_discreet_names
from synthsieve.corpus.inputs.sources import find_files
from synthsieve.corpus.reader import changed_meanwhile
from synthsieve.corpus.writing.names import output_names
from synthsieve.corpus.writing.rewrite import Rewritten, rewrite_file
from synthsieve.corpus.writing.saved_datasets import write_side_files
from synthsieve.corpus.writing.screening import Screen
from synthsieve.errors import SieveError, UsageError
from synthsieve.index.roles import FieldRoles
from synthsieve.privacy.labels import SpanFinder, discreet_fields, spans_of_hits
from synthsieve.privacy.personal.finder import Finder
from synthsieve.privacy.personal.options import PiiOptions
from synthsieve.run.prepare import Given, Indexes
from synthsieve.support.devices import Devices
from synthsieve.support.folders import SHARDS_MANIFEST, new_folder, write_manifest
from synthsieve.support.progress import progress
from synthsieve.support.threads import map_ahead

_KIND = "masked corpus"


class Masked(NamedTuple):
    """records: those written. unreadable: those left out. found: the values masked, by kind.

    hidden_columns: those that held little but personal data.
    smallest_group: of a table with hidden, dropped or bucketed columns, by those that remain.
    """

    records: int
    unreadable: int
    found: dict[str, int]
    names_looked_for: bool
    looked_for: list[str]
    hidden_columns: list[str]
    smallest_group: SmallestGroup | None


@dataclass(frozen=True)
class _Job:
    finder: Finder
    stand_ins: StandIns
    rules: ColumnRules
    reading: ReadOptions
    known: KnownValues | None
    hidden: Mapping[str, str]

    @property
    def finders(self) -> list[SpanFinder]:
        """Return what tells that the name of a file or a field is sensitive, besides the default rules."""
        return [lambda *given: spans_of_hits(self.finder.find(*given)), *(self.known.finders if self.known else ())]

    def masker(self) -> ValueMasker:
        return ValueMasker(self.finder, self.stand_ins, self.rules, self.known, self.hidden)


class _MaskedFile(NamedTuple):
    written: Rewritten
    masker: ValueMasker
    groups: Groups
    screen: Screen


def mask_corpus(
    corpus: Source,
    output: str | Path | None = None,
    *,
    reference: Source | None = None,
    index: Indexes = None,
    reference_fields: FieldRoles = (),
    pseudonyms: bool = False,
    key: str | bytes | None = None,
    key_file: str | Path | None = None,
    drop: str | Sequence[str] = (),
    bucket: Buckets = (),
    names: bool = False,
    model: str | Path | None = None,
    policy: PolicySource = None,
    max_unreadable: int = 0,
    encoding: str = "utf-8",
    reference_encoding: str = "utf-8",
    exclude: Sequence[str] = (),
    format: str | None = None,
    threads: int | None = None,
    device: str = "auto",
    overwrite: bool = False,
) -> Any:
    """Replace the personal data in every field, as the policy's `[pii]` section finds it.

    Files are written under `output`, and the result is a `Masked`. Data that a program holds needs no `output`
    and comes back masked, as a new one. A `key` or `key_file` asks for pseudonyms in place of redaction.
    With a `reference` or an `index`, the values of the people in it go too, wherever they stand.
    """
    options = load_section(policy, "pii", PiiOptions, {"names": names or None, "model": model})
    rules, secret = ColumnRules(drop, bucket), read_key(key, key_file, pseudonyms)
    reading = ReadOptions(encoding=encoding, reference_encoding=reference_encoding, exclude=exclude, format=format)  # type: ignore[arg-type]
    if is_list(corpus) and not isinstance(corpus, Paths):
        corpus = list(cast(Iterable[Any], corpus))
    if isinstance(corpus, list) and not corpus and output is None:
        return []
    if isinstance(corpus, Mapping) and not has_splits(corpus):
        corpus = {name: list(column) if is_list(column) else column for name, column in corpus.items()}
    files, _ = find_files(corpus, reading)
    if files[0].is_from_python != (output is None):
        raise UsageError("files need an output folder; a frame or a list of texts takes none, and is returned masked")
    devices = Devices.asked(device, threads)
    finder = Finder(options, devices)
    given = Given(index=index, reference=reference, allow=None, terms=(), reference_fields=reference_fields)
    with known_values(given, policy, reading, devices) as known:
        job = _Job(finder, StandIns(finder, secret), rules, reading, known, hidden={})
        if output is None:
            masked = masked_like(corpus, files, masker := job.masker(), rules)
            if masker.left & {*(hidden := masker.counts.hidden())}:
                masked = masked_like(corpus, files, replace(job, hidden=hidden).masker(), rules)
            rules.refuse_unmet()
            return masked
        files = with_discreet_names(files, job.finders)
        targets = output_names(files, output, keep_partitions=False)
        with new_folder(output, _KIND, SHARDS_MANIFEST, overwrite=overwrite) as draft:
            result = _masked_files(files, targets, draft, job, max_unreadable, devices.threads)
            group = result.smallest_group and result.smallest_group._asdict()
            settings = {"smallest_group": group, "pseudonyms": secret is not None, "name_model": options.name_model}
            write_manifest(draft / SHARDS_MANIFEST, _KIND, {"format_version": 1, **result._asdict(), **settings})
        return result


def _masked_files(
    files: list[DataFile], targets: list[str], draft: Path, job: _Job, max_unreadable: int, threads: int
) -> Masked:
    job.finder.names  # noqa: B018 - a model that cannot be loaded is an error before any work
    done: dict[str, _MaskedFile] = {}

    def mask_all(wanted: dict[str, DataFile], job: _Job) -> None:
        def mask(target: str) -> _MaskedFile:
            return _masked_file(wanted[target], draft / target, job, max_unreadable)

        unreadable, masked = 0, map_ahead(mask, wanted, threads, ahead=len(wanted))
        with closing(masked), progress("Masking", sum(file.size for file in wanted.values())) as advance:
            for (target, file), one in zip(wanted.items(), masked, strict=True):
                done[target], unreadable = one, unreadable + one.written.unreadable
                if unreadable > max_unreadable:
                    raise SieveError(f"{file.name}: over {max_unreadable} records so far are unreadable; mend them")
                advance(file.size)

    mask_all(by_target := dict(zip(targets, files, strict=True)), job)
    counts, groups = ColumnCounts(), Groups()
    for one in done.values():
        counts.add(one.masker.counts)
    # A small file, or the end of a large one, has too few cells to show what a column holds.
    hidden = counts.hidden()
    if again := {target: file for target, file in by_target.items() if done[target].masker.left & {*hidden}}:
        for target in again:
            (draft / target).unlink()
        mask_all(again, replace(job, hidden=hidden))

    if not (records := sum(one.written.written for one in done.values())):
        raise SieveError(f"{files[0].name} holds no records; check that this is the right input")
    job.rules.refuse_unmet()
    reshaped = any(one.written.reshaped for one in done.values())
    screens = {target: one.screen for target, one in done.items()}
    write_side_files(zip(files, targets, strict=True), draft, reshaped=reshaped, screens=screens)
    found: Counter[str] = Counter()
    for one in done.values():
        found.update(one.masker.found)
        groups.extend(one.groups)
    gone = sorted({*hidden, *counts.all_masked()})
    return Masked(
        records=records,
        unreadable=sum(one.written.unreadable for one in done.values()),
        found=dict(sorted(found.items())),
        names_looked_for=job.finder.options.name_model is not None,
        looked_for=[*job.finder.options.sought, *([KNOWN] if job.known else [])],
        hidden_columns=discreet_fields(gone, job.finders),
        smallest_group=groups.smallest() if gone or job.rules.names else None,
    )


def _masked_file(file: DataFile, target: Path, job: _Job, max_unreadable: int) -> _MaskedFile:
    masker, groups = job.masker(), Groups()
    tables = TableMasker(masker, job.rules)

    def change(chunk: Chunk, row: int) -> Chunk:
        refuse_unseen(file, chunk, job.rules)
        masker.next_chunk(file, chunk)
        try:
            if isinstance(chunk, JsonChunk):
                chunk = masked_json(chunk, masker, job.rules)
            else:
                chunk = chunk._replace(table=tables.masked(chunk.table))
        except SieveError as error:
            raise SieveError(f"{file.name}: {error}") from None
        groups.add(file, chunk)
        return chunk

    screen = screen_of(file, masker)
    written = rewrite_file(file, job.reading, target, change, max_unreadable, screen)
    if file.has_changed():
        raise changed_meanwhile(file.name)
    masker.end_chunk()
    return _MaskedFile(written, masker, groups, screen)
