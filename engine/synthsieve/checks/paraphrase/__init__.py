"""The `paraphrase` check: passages that say what a reference passage says, in other words."""

from synthsieve.checks.paraphrase.check import ParaphraseCheck
from synthsieve.checks.paraphrase.options import ParaphraseOptions

__all__ = ["ParaphraseCheck", "ParaphraseOptions"]
