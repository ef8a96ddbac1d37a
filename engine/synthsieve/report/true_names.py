"""Finding the true name of a reference record that a finding names only by its position.

Results hide a sensitive id or file name (`run/discretion.py`). Whoever can read the index or the reference's files
may see it, and needs it to find the source.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import polars as pl

from synthsieve.corpus import ReadOptions
from synthsieve.corpus.batch import Batch
from synthsieve.corpus.inputs.files import DataFile
from synthsieve.corpus.inputs.naming import STAND_IN
from synthsieve.corpus.inputs.unchanged import StoredFiles, Unavailable
from synthsieve.index.store import Index
from synthsieve.report.originals import batches_of, unchanged


def ids_at(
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
                    pairs += zip(here.filter(chosen), ids_in(batch, file).filter(chosen), strict=True)
    return {place: id for place, id in pairs if place != id}


def documents_named(wanted: pl.DataFrame, account: Mapping[str, Any], stored: StoredFiles) -> Iterator[tuple[int, str]]:
    """Yield the true name of the file for each `item` whose source goes by a hidden file name."""
    hidden = wanted.filter(pl.col("id").str.contains(STAND_IN.pattern))
    files = {name: facts for facts in account["inputs"] if len(hidden) for name in _names_of(facts)}
    for item, id in hidden.select("item", "id").iter_rows():
        name, row = re.fullmatch(r"(.*?)(:\d+)?", id, re.DOTALL).groups("")  # type: ignore[union-attr]
        with suppress(Unavailable, KeyError):
            yield item, stored.find(files[name]).as_named.name + row


def _names_of(facts: Mapping[str, Any]) -> tuple[str, str]:
    """Return the file's whole name, by which a record goes, and its path in its folder, by which a document does."""
    return facts["name"], facts["inside"] or facts["name"].rpartition("/")[2]


def ids_in(batch: Batch, file: DataFile) -> pl.Series:
    """Return the id of each record in a batch of this file, or its place if it has none."""
    return batch.ids_or_places(pl.Series([file.name]))
