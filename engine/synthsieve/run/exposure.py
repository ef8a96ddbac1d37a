"""Placing findings in the reference's files as they are written, and summing them up for each reference record.

A finding names its source by `reference_record`, a row of the index's list of records, or else by its id. An id
that several records have gives the finding no place, and exposes them all.
"""

from pathlib import Path
from typing import Any

import polars as pl

from synthsieve.checks import checks_with_index
from synthsieve.results.exposure import EXPOSURE, EXPOSURE_FILE, joined, summed, worst_first
from synthsieve.results.findings import INDEX_NUMBER, NUMBERED
from synthsieve.run.job import Job

_SOURCE = ["reference_index", "reference_record", "reference_id"]


class ExposureWriter:
    """Takes all the findings of a run, those of one record together. Its memory grows with the reference alone."""

    def __init__(self, job: Job) -> None:
        self._indexes, self._discretion = job.indexes, job.discretion
        self._names = [[file["name"] for file in account["inputs"]] for account in job.shown_sources["indexes"]]
        self._sums = summed(NUMBERED.to_frame(), _SOURCE)

    def placed(self, findings: pl.DataFrame) -> pl.DataFrame:
        """Count the findings, and return them with their `reference_file` and `reference_row`."""
        has_source = pl.col("check").is_in(checks_with_index()) & pl.col("reference_id").is_not_null()
        if not self._indexes or (sourced := findings.filter(has_source)).is_empty():
            return findings
        places = self._places(sourced.select(_SOURCE).unique()).filter(pl.len().over(_SOURCE) == 1)
        # One record may be named by its number in some findings and by its id in others, and counts once.
        numbered = sourced.join(places.select(*_SOURCE, "number"), _SOURCE, "left", nulls_equal=True)
        self._sums = joined([self._sums, summed(numbered.with_columns(reference_record="number"), _SOURCE)], _SOURCE)
        found = findings.select(_SOURCE).join(places, _SOURCE, "left", nulls_equal=True, maintain_order="left")
        return findings.hstack(found.select("name", "place")).with_columns(
            reference_file=pl.when(has_source).then("name"), reference_row=pl.when(has_source).then("place")
        )

    def finish(self, run: Path) -> list[dict[str, Any]]:
        """Write the table if the run has an index, and return the summary's `exposure`."""
        if not self._indexes:
            return []
        found = self._sums.join(self._places(self._sums.select(_SOURCE)), _SOURCE, nulls_equal=True)
        by = ["reference_index", "reference_id", "name", "place"]
        exposure = joined([found], by).rename({"name": "reference_file", "place": "reference_row"})
        tables, figures = [EXPOSURE.to_frame()], []
        for number in range(len(self._indexes)):
            own = exposure.filter(INDEX_NUMBER.eq(number))
            hidden = self._discretion.reference_ids(own["reference_id"].unique(), number)
            tables.append(worst_first(own.with_columns(pl.col("reference_id").replace(hidden))))
            figures += self._by_file(own, number)
        worst_first(pl.concat(tables)).write_parquet(run / EXPOSURE_FILE)
        return figures

    def _places(self, sources: pl.DataFrame) -> pl.DataFrame:
        """Return the sources with the `number`, the file's `name` and the row (`place`) of each record that is meant.

        A listed term is no record, and is left out. With an index of release 0.2 those three are null.
        """
        places = []
        for number, index in enumerate(self._indexes):
            own = sources.filter(INDEX_NUMBER.eq(number))
            if (records := index.records()) is None:
                nothing = {"number": pl.Int64, "name": pl.String, "place": pl.Int64}
                places.append(own.with_columns(pl.lit(None, kind).alias(name) for name, kind in nothing.items()))
                continue
            by_number, by_id = own.drop_nulls("reference_record"), own.filter(pl.col("reference_record").is_null())
            wanted = pl.col("number").is_in(by_number["reference_record"].implode())
            wanted |= pl.col("id").is_in(by_id["reference_id"].implode())
            listed = records.with_row_index("number").cast({"number": pl.Int64}).filter(wanted).collect()
            names = pl.Series(self._names[number], dtype=pl.String).gather(listed["file"])
            listed = listed.select("number", name=names, place="row", key="number", id="id")
            places += [
                by_number.join(listed.drop("id"), left_on="reference_record", right_on="key"),
                by_id.join(listed.drop("key"), left_on="reference_id", right_on="id"),
            ]
        return pl.concat(places)

    def _by_file(self, exposure: pl.DataFrame, number: int) -> list[dict[str, Any]]:
        """Return the counts for each file of an index, or for the whole of one that does not list its records."""
        index, totals = self._indexes[number], dict[str | None, int]()
        if (records := index.records()) is None:
            totals[None] = index.manifest["records"]
        else:
            counts = dict(records.group_by("file").len().collect(engine="streaming").iter_rows())
            totals |= {name: counts.get(file, 0) for file, name in enumerate(self._names[number])}
        sums = exposure.group_by("reference_file").agg(pl.len(), (pl.col("action") == "reject").sum())
        found = {name: counts for name, *counts in sums.iter_rows()}
        entries = []
        for name, total in totals.items():
            matched, rejected = found.get(name, (0, 0))
            entries.append({"index": number, "file": name, "records": total, "matched": matched, "rejected": rejected})
        return [entry for entry in entries if entry["records"]]
