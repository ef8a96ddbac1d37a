"""What a record contributes to training, apart from its ids, tags and stamps."""

import re
from typing import NamedTuple

import numpy as np
import polars as pl

from synthsieve.corpus import covers
from synthsieve.corpus.batch import Batch, places
from synthsieve.provenance.fields import FIELDS
from synthsieve.support.columns import to_column
from synthsieve_kernels.copies.rule import text_sizes

_TEXT_NAMES = re.compile(r"(^|\.)(text|content|body|document)$", re.IGNORECASE)
_PROSE_NAMES = re.compile(
    r"(^|[._ ])(text|sentence|review|tweet|comment|message|post|passage|paragraph|article|story|summary|caption"
    r"|utterance|premise|hypothesis)[_ ]?\d?$",
    re.IGNORECASE,
)
_ROW_NUMBERS = re.compile(
    r"^(column 1|#|idx|index|row([_ ]?(num|number|nr|no))?|unnamed: \d+|__index_level_\d+__)$", re.IGNORECASE
)
_GIVEN_NAMES = re.compile(r"system|instruction|context|tool|function", re.IGNORECASE)  # shared by many records
_STAMPS = re.compile(rf"(^|\.)({'|'.join(name for name in FIELDS if name != 'label')})$", re.IGNORECASE)
_PROSE_BYTES, _LABEL_BYTES, _CELL_BYTES = 100, 32, 16


class Content(NamedTuple):
    """One entry per record. key: equal for equal content. size: in normalised bytes.

    written: `place` and `text` of what was written and not asked. Answers to a real prompt are no copies of it.
        Where the answer is only a label, the last input was written too.
    """

    key: np.ndarray
    size: np.ndarray
    written: pl.DataFrame


def content_of(batch: Batch, fields: tuple[str, ...]) -> Content:
    """Return each record's content.

    That is its prose if it has any, so that a new tag makes no new record, and else all its values, as in a table's
    row.
    """
    count = len(batch.records)
    strings = batch.strings.with_columns(plain=to_column(batch.normalised), size=text_sizes(batch.normalised))
    scalars = batch.scalars.with_columns(plain=pl.col("text").str.strip_suffix(".0"))
    scalars = scalars.with_columns(size=pl.col("plain").str.len_bytes(), is_string=False)
    values = pl.concat((strings.with_columns(is_string=True), scalars), how="vertical_relaxed")
    values, paths = values.filter(pl.col("size") > 0), values["field"].unique().to_list()
    if fields:
        chosen = [path for path in paths if any(covers(name, path) for name in fields)]
        values = values.filter(pl.col("field").is_in(chosen)).with_columns(prose=True)
    else:
        values = values.filter(pl.col("role") != "metadata", ~_named(paths, _STAMPS), ~_named(paths, _ROW_NUMBERS))
        values = values.with_columns(prose=_is_prose(paths))
        values = values.filter(pl.col("prose") | ~pl.col("prose").any().over("record"))

    record, key = values["record"].to_numpy(), np.zeros(count, np.uint64)
    plain = pl.when("prose").then("plain").otherwise(pl.col("plain").str.strip_suffix(".0"))  # a CSV's numbers are text
    column = pl.when(~pl.col("prose")).then(pl.col("field").str.to_lowercase())
    np.add.at(key, record, values.select(plain, column).hash_rows().to_numpy())
    size = np.bincount(record, values["size"].to_numpy(), count).astype(np.int64)
    written = values.filter(_is_written(paths))
    return Content(
        key, size, pl.DataFrame({"place": places(batch.records)[written["record"].to_numpy()], "text": written["text"]})
    )


def _is_prose(paths: list[str]) -> pl.Expr:
    """Return whether each value is prose.

    A table may have a column `response` of yes and no. A list of short lines is as long as all of them.
    """
    size = pl.col("size")
    likely = pl.col("role").is_in(["input", "output"]) | _named(paths, _PROSE_NAMES)
    prose = _named(paths, _TEXT_NAMES) | (likely & ((size * likely).sum().over("record") >= _CELL_BYTES))
    if lists := {path: path.rpartition("[")[0] for path in paths if path.endswith("]")}:
        size = (size * pl.col("is_string")).sum().over("record", pl.col("field").replace(lists))
    return prose | (size >= _PROSE_BYTES)


def _is_written(paths: list[str]) -> pl.Expr:
    answer = pl.col("role") != "input"
    labelled = ~(answer & (pl.col("size") >= _LABEL_BYTES)).any().over("record")
    turns = {path: int(found[1]) if (found := re.search(r"\[(\d+)\]", path)) else 0 for path in paths}
    turn = pl.when(~answer, ~_named(paths, _GIVEN_NAMES)).then(pl.col("field").replace_strict(turns, default=0))
    last = (turn == turn.max().over("record")).fill_null(False)
    return answer | ~answer.any().over("record") | (labelled & last)


def _named(paths: list[str], pattern: re.Pattern[str]) -> pl.Expr:
    return pl.col("field").is_in(list(filter(pattern.search, paths)))
