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

PlacedTexts = list[tuple[str, str]]  # the place and the text of each


@dataclass
class ScannedMetadata:
    """The result of the search. `findings` come with their check's name. `account` is the summary's `metadata`.

    `unread` names the files whose metadata could not be read.
    """

    findings: list[tuple[str, pl.DataFrame]] = field(default_factory=list)
    account: dict[str, Any] = field(default_factory=dict)
    unread: list[NotScanned] = field(default_factory=list)


def scan_metadata(files: Sequence[DataFile], checks: Sequence[Check], threads: int) -> ScannedMetadata:
    """Return the findings in the files' metadata. Shards mostly share theirs, which is then searched once."""
    scanned, judges = ScannedMetadata(), [check for check in checks if check.about.judges_records]
    waiting: dict[tuple[tuple[str, str], ...], list[int]] = defaultdict(list)  # the files that hold each set of texts
    texts = size = 0

    def read(file: DataFile) -> PlacedTexts | Damaged:
        try:
            return metadata_of(file)
        except Damaged as damage:
            return damage

    def texts_of_each_file() -> Iterator[PlacedTexts]:
        nonlocal texts, size
        for number, placed in enumerate(map_ahead(read, files, threads)):
            if isinstance(placed, Damaged):
                name = files[number].name
                message = f"{name}: {placed}"
                gap = NotScanned(file=name, why="unreadable metadata", count=1, blocks=True, message=message)
                scanned.unread.append(gap)
                continue
            texts += len(placed)
            if placed:
                holders = waiting[tuple(placed)]
                size += 0 if holders else sum(len(text) for _, text in placed)
                holders.append(number)
            if size >= BATCH_BYTES:
                scanned.findings += _findings(waiting, judges)
                waiting.clear()
                size = 0
            yield placed

    digest = metadata_digest(texts_of_each_file())
    scanned.findings += _findings(waiting, judges)
    scanned.account = {"texts": texts, "sha256": digest}
    return scanned


def _findings(
    holders: dict[tuple[tuple[str, str], ...], list[int]], checks: Sequence[Check]
) -> list[tuple[str, pl.DataFrame]]:
    """Return the findings in these sets of texts, once for each file that holds them."""
    if not holders:
        return []
    rows = [(number, place, text) for number, placed in enumerate(holders) for place, text in placed]
    placed = pl.DataFrame(rows, {"set": pl.Int64, "field": pl.String, "text": pl.String}, orient="row")
    files = pl.Series("file", list(holders.values()), pl.List(pl.UInt32))
    found = []
    for check, seen in observations(Batch.of_texts(unescaped(placed["text"]), placed["field"]), checks):
        if (spans := seen.spans()) is not None:
            spans = spans.filter(~pl.col("ordinary"))
            places = placed[spans["string"]]
            spans = spans.with_columns(places["field"], files.gather(places["set"]), row=None)
            found.append((check.name, spans.explode("file").drop_nulls("file")))
    return found
