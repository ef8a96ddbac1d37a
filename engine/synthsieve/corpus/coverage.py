"""The one account of what was not scanned, for a corpus and a reference alike.

An entry blocks a pass unless the user left its values out, or they are known not to be text.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from synthsieve.corpus import Corpus
from synthsieve.corpus.content.unscanned import BLOCKING, LEFT_OUT
from synthsieve.corpus.fields import HEADER
from synthsieve.privacy.labels import discreet_fields

if TYPE_CHECKING:
    from synthsieve.corpus.tally import Tally

_MOST_FILES = 100
_MOST_CHOICES = 30


@dataclass(frozen=True, kw_only=True)
class NotScanned:
    """Something that was not scanned: a file, some records of one, or a field in any of the files.

    count: how many files, records or values. blocks: whether it keeps the run from passing.
    message: the same as a sentence, which says what to do if it blocks.
    """

    file: str | None = None
    field: str | None = None
    why: str
    count: int
    blocks: bool
    message: str


def not_scanned(tally: "Tally", corpus: Corpus, max_unreadable: int = 0) -> list[NotScanned]:
    """Return all that the scan behind this tally did not see of the corpus."""
    entries = [*_unreadable(tally, corpus, max_unreadable), *_fields(tally, corpus), *_wrong_tokenizer(tally, corpus)]
    entries += _no_text(tally, corpus, has_cause=any(entry.blocks for entry in entries))
    return [*entries, *_no_ids(tally, corpus), *_files(corpus)]


def _unreadable(tally: "Tally", corpus: Corpus, max_unreadable: int) -> Iterator[NotScanned]:
    blocks = bool(tally.broken) or tally.unreadable > max_unreadable
    for file, row, message in tally.messages:
        why = "unreadable file" if row < 0 else "unreadable record"
        yield NotScanned(file=corpus.files[file].name, why=why, count=1, blocks=blocks, message=message)
    if (more := tally.unreadable - len(tally.messages)) > 0:
        message = f"and {more:,} more unreadable records"
        yield NotScanned(why="unreadable record", count=more, blocks=blocks, message=message)


def _fields(tally: "Tally", corpus: Corpus) -> Iterator[NotScanned]:
    entries = tally.all_unscanned()
    for entry, field in zip(entries, discreet_fields([entry.field for entry in entries]), strict=True):
        if entry.blocks:
            advice = f"{BLOCKING[entry.why]}, or name the fields to scan with --field"
            message = f"{corpus.files[entry.file].name}: {field} {advice}"
        else:
            message = f"{field}: {entry.why}"
        yield NotScanned(field=field, why=entry.why, count=entry.values, blocks=entry.blocks, message=message)


def _wrong_tokenizer(tally: "Tally", corpus: Corpus) -> Iterator[NotScanned]:
    trips = [trip for trip in tally.all_round_trips() if trip.is_mismatch]
    for trip, field in zip(trips, discreet_fields([trip.field for trip in trips]) if trips else [], strict=True):
        message = (
            f"{corpus.files[trip.file].name}: {field} holds token ids that --tokenizer would not have made "
            f"({trip.lost:,} of {trip.tried:,} sampled); name the tokenizer that made them, "
            "or name the fields to scan with --field"
        )
        yield NotScanned(
            field=field, why="token ids of another tokenizer", count=trip.lost, blocks=True, message=message
        )


def _no_text(tally: "Tally", corpus: Corpus, has_cause: bool) -> Iterator[NotScanned]:
    """Say where the scan found nothing to scan. `has_cause` tells that another entry already explains this."""
    if tally.unreadable and has_cause:
        return
    if missing := [option for option in corpus.options.fields if option not in tally.options_met]:
        choices = _choices(tally.unscanned.get(LEFT_OUT, ()))
        for option in missing:
            message = f"{_name(corpus)}: no record has text under --field {option}; {choices}, or leave it out"
            yield NotScanned(field=option, why="no text under --field", count=0, blocks=True, message=message)
    elif passed_over := sorted({*tally.files} - {*tally.files_with_text}):
        for name in (corpus.files[file].name for file in passed_over[:_MOST_FILES]):
            message = f"{name}: no record has text under --field; name this file's field too, or leave it out"
            yield NotScanned(file=name, why="no text under --field", count=1, blocks=True, message=message)
    elif tally.strings == tally.metadata and not tally.cells and not has_cause:
        message = f"{_name(corpus)}: holds no text, ids and metadata aside; check that this is the right input"
        yield NotScanned(why="no text", count=len(corpus.files), blocks=True, message=message)


def _no_ids(tally: "Tally", corpus: Corpus) -> Iterator[NotScanned]:
    if (option := corpus.options.id_field) and tally.strings and not tally.ids:
        message = f"{_name(corpus)}: no record has --id-field {option}; {_choices(tally.names)}, or leave it out"
        yield NotScanned(field=option, why="no such --id-field", count=0, blocks=True, message=message)


def _files(corpus: Corpus) -> Iterator[NotScanned]:
    for name, why in corpus.skipped.items():
        yield NotScanned(file=name, why=why, count=1, blocks=False, message=f"{name}: {why}")


def _name(corpus: Corpus) -> str:
    return corpus.files[0].name + (f" and {len(corpus.files) - 1:,} more" if len(corpus.files) > 1 else "")


def _choices(fields: Iterable[str]) -> str:
    names = sorted(set(discreet_fields([field for field in fields if field != HEADER])))
    more = f" and {len(names) - _MOST_CHOICES:,} more" if len(names) > _MOST_CHOICES else ""
    return f"choose from {', '.join(names[:_MOST_CHOICES])}{more}" if names else "check the name"
