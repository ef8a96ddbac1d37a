"""The reference's own text, from which every other part of an index is derived."""

from dataclasses import dataclass

import polars as pl

from synthsieve_kernels.texts import Texts


@dataclass(frozen=True)
class Reference:
    """Text i of `raw` and of `normalised` is row i of `sources` (`reference_id`, `reference_field`)."""

    raw: Texts
    normalised: Texts
    sources: pl.DataFrame
