"""`--terms`: names and codes that the user lists one by one."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any, cast

import polars as pl

from synthsieve.corpus import Paths, ReadOptions, Source
from synthsieve.corpus.chunks import Damaged
from synthsieve.corpus.content.strings import without_surrogates
from synthsieve.corpus.inputs.held import has_splits, is_list, is_series, only_column, values_of
from synthsieve.corpus.inputs.streams import BOM, as_text, is_decoded, not_encoded
from synthsieve.errors import SieveError, UsageError
from synthsieve.reading.folding import fold
from synthsieve.support.columns import to_column, to_texts
from synthsieve.support.directory import located
from synthsieve_kernels.normalise import normalise

# A file, or a list or column that holds `Path` objects for files and strings for the terms themselves.
Terms = Source


def term_items(terms: Terms) -> list[str | Path]:
    """Return the files and the terms in a list. A missing value is a blank line, and a whole number is its digits."""
    if isinstance(terms, str | Path | Paths):
        return [Path(name) for name in (terms if isinstance(terms, Paths) else [terms])]
    if has_splits(tables := cast(Any, terms)):
        return [term for table in tables.values() for term in term_items(table)]
    if not (is_list(column := only_column(terms)) or is_series(column)):
        raise UsageError(f"terms are a file, a list or one column, which this {type(terms).__name__} is not")
    return list(map(_term, values_of(column)))


def _term(value: Any) -> str | Path:
    if isinstance(value, Mapping) and len(value) == 1:
        (value,) = value.values()
    if isinstance(value, Path):
        return value
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, Integral) or (isinstance(value, float) and value.is_integer()):
        return str(int(value))
    if not isinstance(value, str):
        raise UsageError(f"a term is a text or a whole number, not {type(value).__name__}")
    return without_surrogates(str(value))


def read_terms(items: Sequence[str | Path], options: ReadOptions) -> tuple[pl.DataFrame, list[dict[str, Any]]]:
    """Return `plain` and `reference_id` (file and line) of each term, and the summary's account of the files.

    `items` come from `term_items`, and there must be at least one.
    """
    lists = {str(item): _read(item, options) for item in items if isinstance(item, Path)}
    if given := [item for item in items if isinstance(item, str)]:
        lists["<terms>"] = pl.Series(given)
    frames, files = [], []
    for name, lines in lists.items():
        texts = to_texts(lines)
        frame = pl.DataFrame({"plain": to_column(fold(texts))}).with_row_index("line", 1).filter(pl.col("plain") != "")
        if frame.is_empty():
            raise SieveError(f"{name}: holds no terms; write one on each line, or leave out --terms")
        frames.append(frame.select("plain", reference_id=pl.format("{}:{}", pl.lit(name), "line")))
        plain = normalise(texts)  # as audit logs have it
        digest = hashlib.sha256(plain.data.tobytes() + plain.offsets.tobytes()).hexdigest()
        files.append({"name": name, "terms": len(frame), "sha256": digest})
    return pl.concat(frames), files


def _read(path: Path, options: ReadOptions) -> pl.Series:
    try:
        with Path(located(path)).open("rb") as stored, as_text(stored, options, newline=None) as reader:
            text = reader.read()
    except OSError as error:
        raise SieveError(f"{path}: cannot read the terms ({error.strerror})") from None
    except Damaged as damage:
        raise SieveError(f"{path}: {damage}") from None
    except UnicodeError:
        raise SieveError(f"{path}: {not_encoded(options)}") from None
    if not is_decoded(text):
        raise SieveError(f"{path}: {not_encoded(options)}")
    return pl.Series(text.removeprefix(BOM).split("\n"))
