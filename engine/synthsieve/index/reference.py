"""The reference's own text, from which every other part of an index is derived."""

from dataclasses import dataclass

import polars as pl

from synthsieve_kernels.texts import Texts


@dataclass(frozen=True)
class Structure:
    """cells: every value, as `assign_roles` gives them. ids: each record's. terms: from `read_terms`."""

    cells: pl.DataFrame
    ids: pl.Series
    terms: pl.DataFrame | None


@dataclass(frozen=True)
class Reference:
    """Text i of `raw` and of `normalised` is row i of `sources` (`reference_id`, `reference_field`).

    These are the prose alone. `structure` is there only while the index is built.
    """

    raw: Texts
    normalised: Texts
    sources: pl.DataFrame
    structure: Structure | None = None
