"""Personal data that need be in no reference: by its shape, its check digits and the words beside it."""

from synthsieve.checks.pii.check import PiiCheck
from synthsieve.privacy.personal.options import PiiOptions

__all__ = ["PiiCheck", "PiiOptions"]
