"""The `fairness` check: whether an outcome falls evenly on groups of records."""

from synthsieve.checks.fairness.check import FairnessCheck
from synthsieve.checks.fairness.options import FairnessOptions

__all__ = ["FairnessCheck", "FairnessOptions"]
