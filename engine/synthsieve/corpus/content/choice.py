"""Which strings the checks see, and in which role, going by `--field` and the id fields."""

import numpy as np
import polars as pl

from synthsieve.corpus.content.embedded import unescaped
from synthsieve.corpus.content.roles import METADATA, OTHER, ROLE_NAMES, roles
from synthsieve.corpus.content.strings import Strings
from synthsieve.corpus.fields import are_phrases, covers, folded
from synthsieve.corpus.options import ReadOptions


def under_fields(strings: Strings, options: ReadOptions) -> Strings:
    """Return the strings that some `--field` reaches, or all if there is none."""
    if not options.fields or not len(strings.record):
        return strings
    return strings.where(strings.path_is(lambda path: _is_reached(path, options)))


def to_scan(strings: Strings, options: ReadOptions) -> pl.DataFrame:
    """Return the strings that the checks are to see, as rows of `Batch.strings`.

    An id is metadata. That of a reference only names its record and is left out, unless it reads like a text.
    """
    id_fields = {folded(name) for name in options.id_fields}
    is_id = strings.path_is(lambda path: folded(path) in id_fields)
    role = roles(strings)  # before any string goes, as a message's role is read from its neighbour
    role[is_id] = OTHER if options.reference else METADATA
    if options.fields or options.reference:
        kept = strings.path_is(lambda path: not options.fields or _is_reached(path, options))
        if options.reference and len(ids := np.flatnonzero(is_id)):
            kept[ids] &= are_phrases(strings.text.gather(ids)).to_numpy()
        strings, role = strings.where(kept), role[kept]
    return pl.DataFrame(
        {
            "record": strings.record.astype(np.uint32),
            "field": pl.Series(strings.paths, dtype=pl.String).gather(strings.path),
            "role": ROLE_NAMES.gather(role),
            "text": strings.text if options.as_stored else unescaped(strings.text),
        }
    )


def _is_reached(path: str, options: ReadOptions) -> bool:
    return any(covers(field, path) for field in options.fields)
