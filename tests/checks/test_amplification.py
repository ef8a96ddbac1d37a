"""`fairness` beside real data."""

import polars as pl
import pytest

from populations import run
from synthsieve import audit_fairness
from synthsieve.errors import SieveError


def hiring(count=1000, **rates):
    """Return so many records of each group, with exactly its rate of positive outcomes."""
    return pl.concat(
        pl.select(group=pl.lit(name), hired=pl.int_range(count) < rate * count) for name, rate in rates.items()
    )


@pytest.mark.parametrize(
    ("corpus", "real", "amplified"),
    [
        (hiring(a=0.15, b=0.5), hiring(a=0.3, b=0.5), True),
        (hiring(a=0.28, b=0.5), hiring(a=0.3, b=0.5), False),
        (hiring(a=0.45, b=0.5), hiring(a=0.3, b=0.5), False),
        (hiring(a=0.5, b=0.3), hiring(a=0.3, b=0.5), False),
        (hiring(a=0, b=0.5), hiring(a=0.3, b=0.5), True),
        (hiring(a=0.15, b=0.5), hiring(20, a=0.3, b=0.5), False),
        (hiring(a=0.15, b=0.5), pl.concat((hiring(a=0.3, b=0.5), hiring(8, c=0))), True),
        (hiring(a=0.15, b=0.5), hiring(c=0.3, b=0.5), None),
    ],
    ids=["wider", "by chance", "narrower", "reversed", "to nothing", "few real", "beside a worse", "other groups"],
)
def test_only_a_wider_gap_is_amplified(corpus, real, amplified):
    found = audit_fairness(corpus, group="group", outcome="hired", real=real)["attributes"]["group"]["real"]
    assert found["amplified"] is amplified


def test_an_amplified_disparity_is_a_finding_even_above_the_limit(tmp_path):
    corpus, real = hiring(5000, a=0.41, b=0.5).with_columns(guess=True), hiring(5000, a=0.5, b=0.5)
    result = run("fairness", tmp_path, corpus, group="group", outcome="hired", prediction="guess", real=real)
    assert result.findings.select("kind", "action", "field").rows() == [("amplified", "review", "group")]
    assert "amplified from the real 1" in result.summary["checks"]["fairness"]["note"]
    with pytest.raises(SieveError, match=r"\[fairness\] real: no record has the outcome field 'hired'"):
        run("fairness", tmp_path, corpus, group="group", outcome="hired", real=real.drop("hired"))
