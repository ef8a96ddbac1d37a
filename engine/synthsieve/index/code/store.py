"""The tokens of the reference's code, with their weights and a seed table of their own.

A *listing* is a text that holds code, with those of its record that go on from it: benchmarks keep a function's head
and its body in two fields. A reference without code stores nothing here.
"""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from synthsieve.index.arrays import growing_arrays, load_array, release
from synthsieve.index.code.weights import token_weights
from synthsieve.index.lexical import load_seeds, write_seeds
from synthsieve.index.reference import Reference, some_texts, text_ranges
from synthsieve.support.columns import Flags, ints, to_column
from synthsieve_kernels.code.lexicon import LEXICON_VERSION, lexicon
from synthsieve_kernels.code.likeness import Weights
from synthsieve_kernels.code.tokens import Tokens, in_code_points, tokens_of
from synthsieve_kernels.copies.table import SeedTable
from synthsieve_kernels.texts import PADDING, Ints, Texts

_FOLDER, _KEY = "code", "code_lexicon"
_RANGE_BYTES = 8 << 20  # of text whose tokens are weighed together, in memory

# Stricter than the test of the corpus's strings, since a formula such as `f(x) = 2` must not count as code.
_CODE_LINE = "|".join(
    (
        r"^[ \t]*(def|class|if|elif|for|while|with) .*[\w\])]:[ \t\r]*\n[ \t]+\S",  # a block of Python
        r"^[ \t]*def \w+[(\[]",
        r"^[ \t]+return\b",
        r"\)[^\n(){}]{0,40}\s\{[ \t\r]*$|\)\{[ \t\r]*$",  # a block in braces
        r"[=(].*[\w\])];[ \t\r]*\n[ \t]*\}",
        r"^[ \t]*[\w.]+ = [\w.]+\(.*\n[ \t]*[\w.]+( = |\()",  # statements of a script
        r"\bSELECT\b.*\s+FROM\b",
    )
)
_GOES_ON = r"\A[\r\n]*(  |\t)"  # it starts indented


class ReferenceCode(NamedTuple):
    """The texts of `tokens` are the listings, and its ends count code points.

    The tokens of the reference's text `texts[i]` start at `text_starts[i]`.
    """

    tokens: Tokens
    weights: Weights
    texts: Ints
    text_starts: Ints
    seeds: SeedTable


def save_code(reference: Reference, folder: Path) -> dict[str, Any]:
    """Write the reference's code if it has any, and return what the manifest records of it."""
    folder, is_stored = folder / _FOLDER, reference.is_stored
    shutil.rmtree(folder, ignore_errors=True)  # an upgrade has copied the older one
    count = 0  # of the tokens written
    with growing_arrays(folder) as append:
        for first, after in text_ranges(reference.raw, _RANGE_BYTES):
            texts, sources = some_texts(reference.raw, first, after), reference.sources[first:after]
            chosen, starts_listing = _code_texts(texts, sources, is_stored[first:after])
            if len(chosen):
                count += _add_tokens(append, texts, chosen, starts_listing, first=first, before=count)
            release(*reference.raw)
        if count:
            append(data=np.zeros(PADDING, np.uint8), offsets=np.array([PADDING + count]))
    if not count:
        shutil.rmtree(folder)
        return {_KEY: None}
    listings = Texts(*(load_array(folder, name) for name in Texts._fields))
    sizes = np.diff(listings.offsets)
    write_seeds(listings, sizes, np.arange(len(sizes)), folder)
    return {_KEY: LEXICON_VERSION}


def load_code(folder: Path, part: dict[str, Any]) -> ReferenceCode | None:
    """Return the reference's code, or None if it has none or the index is older. `part` is from `save_code`."""
    if part.get(_KEY) != LEXICON_VERSION:
        return None
    load = partial(load_array, folder / _FOLDER)
    tokens = Tokens(Texts(load("data"), load("offsets")), load("spellings"), load("starts"), load("ends"))
    seeds, _ = load_seeds(folder / _FOLDER)
    return ReferenceCode(tokens, load("weights"), load("texts"), load("text_starts"), seeds)


def _code_texts(texts: Texts, sources: pl.DataFrame, is_stored: Flags) -> tuple[Ints, Flags]:
    """Return the numbers of the texts that hold code, and whether each of those starts a listing."""
    text, record = pl.col("text"), pl.coalesce("reference_record", "reference_id")
    stored = sources.with_columns(text=to_column(texts)).with_row_index().filter(is_stored)
    marked = stored.select(
        "index", record=record, is_code=text.str.contains(f"(?m){_CODE_LINE}"), goes_on=text.str.contains(_GOES_ON)
    )
    code_record = pl.when("is_code").then("record").forward_fill().shift()
    marked = marked.with_columns(goes_on=pl.col("goes_on") & code_record.eq_missing(pl.col("record")))
    code = marked.filter(pl.col("is_code") | pl.col("goes_on"))
    return ints(code["index"]), ~code["goes_on"].to_numpy()


def _add_tokens(
    append: Callable[..., None], texts: Texts, chosen: Ints, starts_listing: Flags, *, first: int, before: int
) -> int:
    """Append the tokens of the chosen texts, and return their number. `before` tokens have been written."""
    tokens = tokens_of(texts, chosen, lexicon())
    offsets = tokens.symbols.offsets
    if offsets[-1] == PADDING:
        return 0
    counts = np.diff(offsets, prepend=0)  # the padding comes first, as a listing of its own
    text_numbers = np.repeat(np.append(0, chosen), counts)
    listings = np.repeat(np.append(0, np.cumsum(starts_listing)), counts)
    kept = slice(PADDING if before else 0, offsets[-1])
    append(
        data=tokens.symbols.data[kept],
        offsets=offsets[:-1][starts_listing] + before,
        spellings=tokens.spellings[kept],
        starts=in_code_points(texts, text_numbers, tokens.starts)[kept].astype(np.uint32),
        ends=in_code_points(texts, text_numbers, tokens.ends)[kept].astype(np.uint32),
        weights=token_weights(tokens, listings)[kept],
        texts=chosen + first,
        text_starts=offsets[:-1] + before,
    )
    return int(offsets[-1]) - PADDING
