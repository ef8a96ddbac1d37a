"""Write a corpus again without its personal data."""

from synthsieve.commands.masking.job import Masked, mask_corpus

__all__ = ["Masked", "mask_corpus"]
