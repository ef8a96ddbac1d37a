"""The free text that files carry outside their records, put through the checks that judge records.

A finding there has a file and no row. It decides no record's fate, but the corpus does not pass as it is, and
`filter` leaves that file's metadata out.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from synthsieve.checks.base import Check
from synthsieve.corpus.batch import Batch
from synthsieve.corpus.chunks import Damaged
from synthsieve.corpus.content.embedded import unescaped
from synthsieve.corpus.coverage import NotScanned
from synthsieve.corpus.inputs.files import DataFile
from synthsieve.corpus.metadata import metadata_digest, metadata_of
from synthsieve.corpus.workers import BATCH_BYTES
from synthsieve.run.observe import observations
from synthsieve.support.threads import map_ahead

Pieces = list[tuple[str, str]]  # the place and the text of each


@dataclass
class ScannedMetadata:
    """`findings` come with their check's name. `account` is the summary's `metadata`.

    `unread` names the files whose metadata could not be read.
    """

    findings: list[tuple[str, pl.DataFrame]] = field(default_factory=list)
    account: dict[str, Any] = field(default_factory=dict)
    unread: list[NotScanned] = field(default_factory=list)


def scan_metadata(files: Sequence[DataFile], checks: Sequence[Check], threads: int) -> ScannedMetadata:
    """Give the findings in the files' metadata. Shards mostly share theirs, which is then searched once."""
    scanned, judges = ScannedMetadata(), [check for check in checks if check.about.judges_records]
    waiting: dict[tuple[tuple[str, str], ...], list[int]] = defaultdict(list)  # the files that hold each set of pieces
    texts = size = 0

    def read(file: DataFile) -> Pieces | Damaged:
        try:
            return metadata_of(file)
        except Damaged as damage:
            return damage

    def each_files_pieces() -> Iterator[Pieces]:
        nonlocal texts, size
        for number, pieces in enumerate(map_ahead(read, files, threads)):
            if isinstance(pieces, Damaged):
                name = files[number].name
                message = f"{name}: {pieces}"
                gap = NotScanned(file=name, why="unreadable metadata", count=1, blocks=True, message=message)
                scanned.unread.append(gap)
                continue
            texts += len(pieces)
            if pieces:
                holders = waiting[tuple(pieces)]
                size += 0 if holders else sum(len(text) for _, text in pieces)
                holders.append(number)
            if size >= BATCH_BYTES:
                scanned.findings += _findings(waiting, judges)
                waiting.clear()
                size = 0
            yield pieces

    digest = metadata_digest(each_files_pieces())
    scanned.findings += _findings(waiting, judges)
    scanned.account = {"texts": texts, "sha256": digest}
    return scanned


def _findings(
    holders: dict[tuple[tuple[str, str], ...], list[int]], checks: Sequence[Check]
) -> list[tuple[str, pl.DataFrame]]:
    """Give the findings in these sets of pieces, once for each file that holds them."""
    if not holders:
        return []
    rows = [(number, place, text) for number, pieces in enumerate(holders) for place, text in pieces]
    pieces = pl.DataFrame(rows, {"set": pl.Int64, "field": pl.String, "text": pl.String}, orient="row")
    files = pl.Series("file", list(holders.values()), pl.List(pl.UInt32))
    found = []
    for check, seen in observations(Batch.of_texts(unescaped(pieces["text"]), pieces["field"]), checks):
        if (spans := seen.spans()) is not None:
            spans = spans.filter(~pl.col("ordinary"))
            places = pieces[spans["string"]]
            spans = spans.with_columns(places["field"], files.gather(places["set"]), row=None)
            found.append((check.name, spans.explode("file").drop_nulls("file")))
    return found
