"""Reading `--terms` for a set of checks. Terms that no check would look for are an error, never dropped."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from synthsieve.checks import CHECKS, about_check
from synthsieve.corpus import ReadOptions
from synthsieve.errors import UsageError
from synthsieve.index.terms import Terms, read_terms, term_items


def terms_for_checks(
    terms: Terms, checks: Sequence[str], options: ReadOptions
) -> tuple[pl.DataFrame | None, list[dict[str, Any]]]:
    """Return what `read_terms` does, or None and no files if there are no terms."""
    items = term_items(terms)
    if not items:
        return None, []
    finders = [name for name in CHECKS if about_check(name).finds_terms]
    if not set(finders) & set(checks):
        raise UsageError(f"--terms needs the {' or '.join(finders)} check; add it to --checks")
    return read_terms(items, options)
