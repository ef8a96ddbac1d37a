"""Matches as findings of the kinds `copy`, `template`, `stock` and `unverified`.

The columns are made in NumPy: each Polars expression would cost a single text more than finding its copy does.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from synthsieve.checks.verbatim.disclosure import Reason, Weighed
from synthsieve_kernels.copies.columns import Match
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
        "bits": pl.Float64,
    }
)


class _Outcome(NamedTuple):
    kind: str
    action: str
    why: str


_OUTCOMES = {
    Reason.PARTICULAR: _Outcome("copy", "reject", "reproduces what is particular to its source"),
    Reason.WHOLE: _Outcome("copy", "reject", "reproduces a whole reference text"),
    Reason.UNVERIFIED: _Outcome(
        "unverified", "review", "too costly to verify; read it, or raise work_limit in the policy's [verbatim] section"
    ),
    Reason.TEMPLATE: _Outcome("template", "review", "has the wording that many reference texts share, and little else"),
    Reason.COMMONPLACE: _Outcome("stock", "review", "is mostly well-known text or common code"),
    Reason.DIFFERS: _Outcome("stock", "review", "shares its source's wording, but differs in what is particular to it"),
    Reason.COMMON_WORDS: _Outcome("stock", "review", "has too little that is particular to its source"),
}
_KINDS = pl.Series([_OUTCOMES[reason].kind for reason in sorted(_OUTCOMES)])
_ACTIONS = pl.Series([_OUTCOMES[reason].action for reason in sorted(_OUTCOMES)])


def as_findings(matches: Ints, weighed: Weighed, source_counts: Ints, sources: pl.DataFrame) -> pl.DataFrame:
    """Return a finding for each match, with the columns of NO_FINDINGS.

    `source_counts` tells how many reference texts hold each match's passage, and `sources` names every reference text.
    """
    match = Match(*np.ascontiguousarray(matches.T))
    verified = weighed.reasons != Reason.UNVERIFIED
    score = np.divide(2 * match.matched, match.length, out=np.full(len(matches), np.nan), where=verified)
    return pl.DataFrame(
        {
            "string": match.string,
            "start": match.start,
            "end": match.end,
            "reference_start": match.reference_start,
            "reference_end": match.reference_end,
            "template": weighed.templates,
            "holders": weighed.holders,
            "reference_id": sources["reference_id"][match.source],
            "reference_field": sources["reference_field"][match.source],
            "reference_record": sources["reference_record"][match.source],
            "kind": _KINDS[weighed.reasons],
            "action": _ACTIONS[weighed.reasons],
            "detail": _details(weighed.reasons, np.where(verified, source_counts, 1)),
            "score": pl.Series(score, nan_to_null=True),
            "bits": pl.Series(np.where(verified, weighed.bits.round(1), np.nan), nan_to_null=True),
        }
    )


def _details(reasons: Ints, source_counts: Ints) -> pl.Series:
    """Return each finding's `detail`. A sentence is written once for each distinct reason and count."""
    pairs, which = np.unique(source_counts * len(Reason) + reasons, return_inverse=True)
    return pl.Series([_detail(*divmod(pair, len(Reason))) for pair in pairs.tolist()], dtype=pl.String)[which]


def _detail(source_count: int, reason: int) -> str:
    why = _OUTCOMES[Reason(reason)].why
    return why if source_count <= 1 else f"{why}; the passage stands in {source_count} reference texts"
