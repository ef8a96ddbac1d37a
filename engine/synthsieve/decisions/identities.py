"""What a question is known by in another run.

An *identity* is a text that is the same only where the same thing is asked. A question may have two; either will do.

    a value       the value itself, in one spelling, read again from the corpus
    a passage     its text's id and field, with the digest of the index or of that whole text
    a template    the same for its example, and its key in that index
    all others    its place and remark, with the digests of the files that it holds records of

A run folder has nothing that is derived from a value or a reference text, so both are read again here. Identities
may hold personal data: they are never written, except through the keyed hash of `kept.py`.
"""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import polars as pl

from synthsieve.checks import load_check
from synthsieve.corpus import Corpus
from synthsieve.decisions.holds import GROUP, KEY, SORT, Asked, kinds_of
from synthsieve.index.store import Index
from synthsieve.privacy.labels import HIDDEN_KEY
from synthsieve.report.evidence import Evidence, gather_evidence
from synthsieve.report.passages import Extent
from synthsieve.results.findings import FINDINGS

IDENTITIES = pl.Schema({"sort": SORT, "number": pl.Int64(), "identity": pl.String()})

_WHOLE = Extent(context=0, longest=1 << 40)
_AT_ONCE = 100_000  # texts that are read in one pass over the files
_SOURCE = ("reference_index", "reference_id", "reference_field")
_FOLDERS_OF_A_PLACE = re.compile(r"^.*/(?=[^/]*:\d+$)")

Question = Mapping[str, Any]  # its first finding, with KEY, `holds`, `item` and the columns of `kinds_of`


@dataclass
class Identifier:
    """Finds the identities of a run's questions. `indexes` and `corpus` are for a scan that still holds them.

    `gaps` gathers why some text could not be read. Those questions are then known by less, and may be asked again.
    """

    asked: Asked
    indexes: Sequence[Index] = ()
    corpus: Corpus | None = None

    def __post_init__(self) -> None:
        self.gaps: dict[str, None] = {}
        self._summary = self.asked.summary
        self._digests = {facts["name"]: facts["sha256"] for facts in self._summary["inputs"]}
        self._spelling = cache(lambda check: load_check(check).spelling(self._summary["settings"]["checks"][check]))

    def identities(self, keys: pl.DataFrame) -> pl.DataFrame:
        """Return IDENTITIES for the questions with these KEYs."""
        questions = self._first_findings(keys)
        # Under a hidden key a finding's text cannot be found again.
        has_text = pl.col("start").is_not_null() & ~pl.col("field").str.contains(HIDDEN_KEY, literal=True)
        values = questions.filter(pl.col("about").is_in(["value", "source"]), has_text)
        sourced = questions.filter(pl.col("about").is_in(["passage", "template", "source"]))
        others = questions.join(pl.concat((values, sourced)), KEY, "anti")
        found = (
            *self._by_value(values),
            # The index's digest does not cover the terms of a scan, which are sources with no row.
            *self._by_index(sourced.filter((pl.col("about") != "source") | pl.col("reference_row").is_not_null())),
            *self._by_text(sourced.filter(pl.col("about") != "source")),
            *self._by_place(others),
        )
        rows = [
            (one["sort"], one["number"], json.dumps([one["owner"], one["kind"], one["action"], *parts]))
            for one, parts in found
        ]
        return pl.DataFrame(rows, IDENTITIES, orient="row")

    def _first_findings(self, keys: pl.DataFrame) -> pl.DataFrame:
        """Return a row for each question, as `Question` has it."""
        asked = self.asked
        counts = asked.holds.join(keys, KEY, "semi").group_by(KEY).agg(holds=pl.len())
        own = counts.filter(pl.col("sort") != GROUP)
        firsts = kinds_of(asked.findings_at(own["number"]).lazy(), grouped=asked.is_complete).collect()
        described = asked.group_findings().unique("number", keep="first").drop("item", "check", "action")
        groups = counts.filter(sort=GROUP).join(asked.groups, "number").join(described, "number", "left")
        groups = groups.with_columns(
            owner="check",
            action=pl.when("rejects").then(pl.lit("reject")).otherwise(pl.lit("review")),
            about=pl.when(pl.col("least_start").is_not_null()).then(pl.lit("template")).otherwise(pl.lit("group")),
        )
        return pl.concat((own.join(firsts, left_on="number", right_on="finding"), groups), how="diagonal")

    def _by_value(self, questions: pl.DataFrame) -> Iterator[tuple[Question, list[Any]]]:
        in_records = questions.with_columns(reference_id=None)
        for one, evidence in zip(questions.iter_rows(named=True), self._evidence(in_records), strict=True):
            if evidence.record:
                value = self._spelling(one["check"])(one["kind"], evidence.record.match)
                yield one, ["value", value, *_source(one)]

    def _by_index(self, questions: pl.DataFrame) -> Iterator[tuple[Question, list[Any]]]:
        for one in questions.iter_rows(named=True):
            index = self._summary["indexes"][one["reference_index"] or 0]["sha256"]
            if one["about"] == "template":
                yield one, ["template", index, one["item"]]
            else:
                start = one["reference_start"] if one["about"] == "source" else None
                yield one, ["index", index, *_source(one), _file_of(one), one["reference_row"], start]

    def _by_text(self, questions: pl.DataFrame) -> Iterator[tuple[Question, list[Any]]]:
        """Yield the identities that outlast a change elsewhere in the reference."""
        texts = questions.unique(_SOURCE).with_columns(file=None, reference_start=None, reference_end=None)
        digests = {
            source: hashlib.sha256(evidence.reference.match.encode()).hexdigest()
            for source, evidence in zip(texts.select(_SOURCE).iter_rows(), self._evidence(texts), strict=True)
            if evidence.reference
        }
        for one in questions.iter_rows(named=True):
            if digest := digests.get(tuple(one[name] for name in _SOURCE)):
                yield one, ["text", digest, *_source(one)]

    def _by_place(self, questions: pl.DataFrame) -> Iterator[tuple[Question, list[Any]]]:
        """Yield identities that hold only while the files are the same. What was not a file has no digest."""
        digests = list(self._digests.values())
        of_all = hashlib.sha256(" ".join(digests).encode()).hexdigest() if all(digests) else None
        for one in questions.iter_rows(named=True):
            own = self._digests.get(one["file"])
            if files := own if one["about"] == "record" else of_all:
                facts = ("row", "field", "start", "end", "reference_id", "detail", "item", "holds")
                yield one, ["place", files, own, *(one[name] for name in facts)]

    def _evidence(self, questions: pl.DataFrame) -> Iterator[Evidence]:
        for some in questions.select(FINDINGS.names()).cast(FINDINGS).iter_slices(_AT_ONCE):
            for evidence in gather_evidence(some, self._summary, self.indexes, self.corpus, _WHOLE):
                self.gaps |= dict.fromkeys(map(str, evidence.gaps))
                yield evidence


def _file_of(question: Question) -> str | None:
    """Return the name of the source's file without its folders. With the row, it tells records of one id apart."""
    name: str | None = question["reference_file"]
    return name and name.rpartition("/")[2]


def _source(question: Question) -> tuple[str | None, str | None]:
    """Return the id and the field of a question's source. A record with no id is known wherever its file lies."""
    id = question["reference_id"]
    return id and _FOLDERS_OF_A_PLACE.sub("", id), question["reference_field"]
