"""The `diversity` check: the self-BLEU of a sample of each batch of generated records."""

from synthsieve.checks.diversity.check import DiversityCheck
from synthsieve.checks.diversity.options import DiversityOptions

__all__ = ["DiversityCheck", "DiversityOptions"]
