"""Matches as findings of the kinds `copy`, `template` and `unverified`.

The columns are made in NumPy: each Polars expression would cost a single text more than finding its copy does.
"""

import numpy as np
import polars as pl

from synthsieve.checks.verbatim.forms import Templates
from synthsieve.support.columns import Flags
from synthsieve_kernels.copies.columns import UNVERIFIED, Match
from synthsieve_kernels.texts import Ints

NO_FINDINGS = pl.DataFrame(
    schema={
        "string": pl.Int64,
        "start": pl.Int64,
        "end": pl.Int64,
        "reference_start": pl.Int64,
        "reference_end": pl.Int64,
        "template": pl.Int64,
        "holders": pl.Int64,
        "reference_id": pl.String,
        "reference_field": pl.String,
        "reference_record": pl.Int64,
        "kind": pl.String,
        "action": pl.String,
        "detail": pl.String,
        "score": pl.Float64,
    }
)

_UNVERIFIED_KIND, _TEMPLATE_KIND, _COPY_KIND = range(3)
_KINDS = pl.Series(["unverified", "template", "copy"])
_ACTIONS = pl.Series(["review", "review", "reject"])
_NOT_COUNTED = 0  # stands for the number of sources of an unverified match


def as_findings(matches: Ints, templates: Templates, source_counts: Ints, sources: pl.DataFrame) -> pl.DataFrame:
    """Return a finding for each match, with the columns of NO_FINDINGS.

    `source_counts` tells how many reference texts hold each match's passage, and `sources` names every reference text.
    """
    match = Match(*np.ascontiguousarray(matches.T))
    verified = match.matched != UNVERIFIED
    kind = np.where(verified, np.where(templates.is_copy, _COPY_KIND, _TEMPLATE_KIND), _UNVERIFIED_KIND)
    score = np.divide(2 * match.matched, match.length, out=np.full(len(matches), np.nan), where=verified)
    return pl.DataFrame(
        {
            "string": match.string,
            "start": match.start,
            "end": match.end,
            "reference_start": match.reference_start,
            "reference_end": match.reference_end,
            "template": templates.first_holder,
            "holders": templates.holders,
            "reference_id": sources["reference_id"][match.source],
            "reference_field": sources["reference_field"][match.source],
            "reference_record": sources["reference_record"][match.source],
            "kind": _KINDS[kind],
            "action": _ACTIONS[kind],
            "detail": _details(source_counts, verified),
            "score": pl.Series(score, nan_to_null=True),
        }
    )


def _details(source_counts: Ints, verified: Flags) -> pl.Series:
    """Return each finding's `detail`. A sentence is written once for each distinct count."""
    counts, which = np.unique(np.where(verified, np.maximum(source_counts, 1), _NOT_COUNTED), return_inverse=True)
    return pl.Series([_detail(count) for count in counts.tolist()], dtype=pl.String)[which]


def _detail(source_count: int) -> str | None:
    if source_count == _NOT_COUNTED:
        return "too costly to verify; read it, or raise work_limit in the policy's [verbatim] section"
    return None if source_count == 1 else f"the passage stands in {source_count} reference texts"
