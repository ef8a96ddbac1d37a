"""A batch: a few megabytes of records as the checks see them, whatever format they were stored in."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from synthsieve.corpus.content.tokenizer import RoundTrip
from synthsieve.corpus.content.unscanned import Unscanned
from synthsieve.corpus.fields import are_phrases
from synthsieve.errors import OR_ALLOW
from synthsieve.reading.disguises import Disguises
from synthsieve.reading.folding import fold
from synthsieve.support.columns import Numbers, coded, ints, to_column, to_texts
from synthsieve_kernels.normalise import normalise
from synthsieve_kernels.texts import Ints, Texts

Value = TypeVar("Value")

# output: what a model wrote; input: what it was asked; metadata: ids, provenance, speaker names; other: the rest.
ROLE = pl.Enum(["output", "input", "metadata", "other"])
RECORDS = pl.Schema({"file": pl.UInt32, "row": pl.Int64, "id": pl.String})
STRINGS = pl.Schema({"record": pl.UInt32(), "field": pl.String(), "role": ROLE, "text": pl.String()})
OPAQUE = pl.Schema({"record": pl.UInt32, "field": pl.String, "hash": pl.UInt64})
_ROW_BITS = 40  # of a place; the other 23 are for the number of the file


class Unreadable(NamedTuple):
    """A record that could not be read or, with no row, the rest of a file. The message holds none of its text."""

    file: int
    row: int | None
    message: str

    @property
    def refusal(self) -> str:
        """Return the message for a job that can allow no unreadable record."""
        return self.message.removesuffix(OR_ALLOW)


@dataclass
class Batch:
    """A few megabytes of whole records, from one file or several.

    records: RECORDS, one row per readable record, ordered by file and row. `file` is its number in the corpus.
    strings: STRINGS, one row per non-empty string to scan; `record` is a row of `records`. In any order of
        records, but the strings of one record keep their order.
    columns: the typed columns that the checks asked for, row for row with `records`; null where absent.
    progress: how many of the input's stored bytes this batch stands for, roughly.
    scalars: STRINGS, if a check asked for them: numbers, dates and truth values as text, and an empty text for a
        member that has nothing to show but its key.
    unscanned: the fields with values that are not among the strings, though they may hold text.
    names: the top-level fields, if no record has the id field that the options name.
    round_trips: how well the tokenizer fits each field of token ids; only their sum over a corpus tells.
    opaque: OPAQUE, if a check asked for it: the hash of each image, recording or list of undecoded token ids.
    seconds: how long a scan's thread took to read it.
    """

    records: pl.DataFrame
    strings: pl.DataFrame
    columns: pl.DataFrame = field(default_factory=pl.DataFrame)
    unreadable: list[Unreadable] = field(default_factory=list)
    progress: int = 0
    scalars: pl.DataFrame = field(default_factory=STRINGS.to_frame)
    unscanned: list[Unscanned] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    round_trips: list[RoundTrip] = field(default_factory=list)
    opaque: pl.DataFrame = field(default_factory=OPAQUE.to_frame)
    seconds: float = 0
    _derived: dict[Callable[["Batch"], Any], Any] = field(default_factory=dict, init=False, repr=False)

    def derived(self, compute: Callable[["Batch"], Value]) -> Value:
        """Return `compute(self)`, which is worked out once however many checks ask for it."""
        if compute not in self._derived:
            self._derived[compute] = compute(self)
        value: Value = self._derived[compute]
        return value

    @staticmethod
    def of_texts(texts: pl.Series, fields: pl.Series) -> "Batch":
        """Return a batch with a record for each of these texts, which are in no file."""
        rows = np.arange(len(texts), dtype=np.uint32)
        records = pl.DataFrame(
            {"file": np.zeros_like(rows), "row": rows, "id": pl.Series(dtype=pl.String).clear(len(rows))}, RECORDS
        )
        roles = pl.Series(["other"], dtype=ROLE).new_from_index(0, len(rows))
        return Batch(records, pl.DataFrame({"record": rows, "field": fields, "role": roles, "text": texts}))

    def ids_or_places(self, file_names: pl.Series) -> pl.Series:
        """Return what each record goes by as a finding's source: its id, or `file:row` if that is none or a text."""
        ids = self.records["id"]
        where = file_names.gather(self.records["file"]) + ":" + self.records["row"].cast(pl.String)
        return where.zip_with(ids.is_null() | are_phrases(ids), ids).alias("id")

    @property
    def raw(self) -> Texts:
        """Return the strings as the kernels take them: text i is row i of `strings`."""
        return self.derived(_raw)

    @property
    def normalised(self) -> Texts:
        """Return the strings with case, width and white space folded, for counting their words."""
        self._derived.pop(_folded, None)  # a very long record has no room for both
        return self.derived(_normalised)

    @property
    def folded(self) -> Texts:
        """Return the strings normalised for matching, which also gives variants of a character one form."""
        self._derived.pop(_normalised, None)
        return self.derived(_folded)

    @property
    def disguises(self) -> Disguises:
        return self.derived(_disguises)

    def with_strings(self, strings: pl.DataFrame, texts: Texts) -> "Batch":
        """Return a batch of the same records and these strings, whose texts are replaced."""
        batch = replace(self, strings=strings.with_columns(text=to_column(texts)))
        batch._derived[_raw] = texts
        return batch

    @property
    def paths(self) -> tuple[Numbers, list[str]]:
        """Return for each string the number of its field, and the distinct fields."""
        return self.derived(_paths)

    @property
    def records_and_roles(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return for each string its row of `records`, and the number of its role."""
        return self.strings["record"].to_numpy(), self.strings["role"].to_physical().to_numpy()

    @property
    def all_paths(self) -> list[str]:
        """Return the distinct fields of the strings and of the scalars."""
        return sorted({*self.paths[1], *(self.scalars["field"].unique() if len(self.scalars) else ())})


def places(records: pl.DataFrame) -> Ints:
    """Return `file` and `row` as one number, which rises in the corpus's order."""
    return ints(records["file"]) << _ROW_BITS | ints(records["row"])


def files_and_rows(places: Ints) -> tuple[Ints, Ints]:
    """Return the two numbers that `places` joined."""
    return places >> _ROW_BITS, places & ((1 << _ROW_BITS) - 1)


def _paths(batch: Batch) -> tuple[Numbers, list[str]]:
    return coded(batch.strings["field"].rechunk().to_arrow())


def _raw(batch: Batch) -> Texts:
    return to_texts(batch.strings["text"])


def _normalised(batch: Batch) -> Texts:
    return normalise(batch.raw)


def _folded(batch: Batch) -> Texts:
    return fold(batch.raw)


def _disguises(batch: Batch) -> Disguises:
    return Disguises(batch.raw)
