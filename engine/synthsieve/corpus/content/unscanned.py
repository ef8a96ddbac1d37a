"""The values of a batch that are not scanned, and why."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from synthsieve.corpus.content.strings import Strings
from synthsieve.corpus.fields import generic, left_out_part
from synthsieve.support.columns import Numbers

LEFT_OUT = "left out by --field"
TOKEN_IDS = "undecoded token ids"
FOREIGN_IDS = "token ids beyond the vocabulary"
UNKNOWN_BYTES = "unknown bytes"
IMAGE, AUDIO, VIDEO, DIGEST = "image", "audio", "video", "digest or id"

# The reasons for which a value may hold text that nobody has seen, each with what to do about it.
BLOCKING = {
    TOKEN_IDS: "holds token ids, whose text cannot be seen; decode them with --tokenizer NAME",
    FOREIGN_IDS: "holds token ids beyond the vocabulary of --tokenizer; name the tokenizer that made them",
    UNKNOWN_BYTES: "holds bytes that are neither UTF-8 text nor known media; store them as UTF-8 text",
}


class Unscanned(NamedTuple):
    """How many values of a field were not scanned for one reason, and the number of the first file that has one."""

    why: str
    field: str
    values: int
    file: int

    @property
    def blocks(self) -> bool:
        """Whether these values keep a run from passing."""
        return self.why in BLOCKING


def because(why: str, values: Strings, chosen: NDArray[np.bool_]) -> Strings:
    """Return the chosen values' places, each with the reason in place of its text."""
    return Strings(
        values.record[chosen], values.path[chosen], values.paths, pl.repeat(why, int(chosen.sum()), eager=True)
    )


def counted(reasons: Strings, files: Numbers) -> list[Unscanned]:
    """Return one entry for each reason and field. `files` has the number of each record's file."""
    if not len(reasons.record):
        return []
    fields = pl.Series([generic(path) for path in reasons.paths]).gather(reasons.path)
    values = pl.DataFrame({"why": reasons.text, "field": fields, "file": files[reasons.record]})
    return [Unscanned(*row) for row in values.group_by("why", "field").agg(pl.len(), pl.min("file")).iter_rows()]


def count_left_out(values: Strings, field_options: Sequence[str]) -> dict[str, int]:
    """Return how many records have each part that no `--field` reaches."""
    parts = [left_out_part(path, field_options) for path in values.paths] if field_options else []
    if not any(parts):
        return {}
    holders = pl.DataFrame({"part": pl.Series(parts, dtype=pl.String).gather(values.path), "record": values.record})
    return dict(holders.drop_nulls().group_by("part").agg(pl.n_unique("record")).iter_rows())
