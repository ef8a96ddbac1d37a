"""`--terms`: names and codes that the user lists one by one."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from synthsieve.columns import to_column, to_texts
from synthsieve.corpus.streams import BOM, holds_utf8, is_utf8, not_encoded
from synthsieve.errors import SieveError, UsageError
from synthsieve.policy import Policy
from synthsieve_kernels.normalise import normalise

# A file, or a list of `Path` objects for files and of strings for the terms themselves.
Terms = str | Path | Sequence[str | Path]


def read_terms(terms: Terms, policy: Policy, encoding: str) -> tuple[pl.DataFrame | None, list[dict[str, Any]]]:
    """`plain` and `reference_id` (file and line) of each term, and the summary's account of the files."""
    items = [Path(terms)] if isinstance(terms, str | Path) else list(terms)
    if not items:
        return None, []
    if "verbatim" not in policy.checks:
        raise UsageError("--terms needs the verbatim check; add it to --checks")
    lists = {str(item): _read(item, encoding) for item in items if isinstance(item, Path)}
    if given := [item for item in items if isinstance(item, str)]:
        lists["<terms>"] = pl.Series(given)
    frames, files = [], []
    for name, lines in lists.items():
        plain = normalise(to_texts(lines))
        frame = pl.DataFrame({"plain": to_column(plain)}).with_row_index("line", 1).filter(pl.col("plain") != "")
        if frame.is_empty():
            raise SieveError(f"{name}: holds no terms; write one on each line, or leave out --terms")
        frames.append(frame.select("plain", reference_id=pl.format("{}:{}", pl.lit(name), "line")))
        digest = hashlib.sha256(plain.data.tobytes() + plain.offsets.tobytes()).hexdigest()
        files.append({"name": name, "terms": len(frame), "sha256": digest})
    return pl.concat(frames), files


def _read(path: Path, encoding: str) -> pl.Series:
    try:
        with path.open("rb") as file:
            encoding = "utf-8" if not is_utf8(encoding) and holds_utf8(file) else encoding
        return pl.Series(path.read_text(encoding).removeprefix(BOM).split("\n"))
    except OSError as error:
        raise SieveError(f"{path}: cannot read the terms ({error.strerror})") from None
    except UnicodeError:
        raise SieveError(f"{path}: {not_encoded(encoding)}") from None
