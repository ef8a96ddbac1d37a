"""The checks, one folder each. To add one, write the folder as `base.py` describes and give it a line here.

Nothing outside a check's folder knows it by name: the runner, the policy and the report ask `about_check`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from synthsieve.checks.about import About

if TYPE_CHECKING:
    from synthsieve.checks.base import Check

# In the order in which they run.
CHECKS = {
    "verbatim": "synthsieve.checks.verbatim.check:VerbatimCheck",
    "paraphrase": "synthsieve.checks.paraphrase.check:ParaphraseCheck",
    "pii": "synthsieve.checks.pii.check:PiiCheck",
    "diversity": "synthsieve.checks.diversity.check:DiversityCheck",
    "duplicates": "synthsieve.checks.duplicates.check:DuplicatesCheck",
    "drift": "synthsieve.checks.drift.check:DriftCheck",
    "membership": "synthsieve.checks.membership.check:MembershipCheck",
    "poisoning": "synthsieve.checks.poisoning.check:PoisoningCheck",
    "provenance": "synthsieve.checks.provenance.check:ProvenanceCheck",
    "licence": "synthsieve.checks.licence.check:LicenceCheck",
    "fairness": "synthsieve.checks.fairness.check:FairnessCheck",
}
DEFAULT_CHECKS = ("verbatim", "paraphrase", "pii", "diversity")

_UNKNOWN = About(purpose="")


def load_check(name: str) -> "type[Check]":
    """Return the check's class. This imports its kernels, which takes time."""
    module, _, attribute = CHECKS[name].partition(":")
    check: type[Check] = getattr(import_module(module), attribute)
    return check


def about_check(name: str) -> About:
    """Return the `ABOUT` of the `about.py` beside the check's class, without importing the class.

    A name that is not registered, as a stored run may have, declares nothing.
    """
    if name not in CHECKS:
        return _UNKNOWN
    folder = CHECKS[name].rpartition(".")[0]
    about: About = import_module(f"{folder}.about").ABOUT
    return about


def pooled_kinds() -> list[str]:
    """Return the kinds of finding that some check names as one item in review."""
    return [kind for name in CHECKS for kind, question in about_check(name).questions.items() if question.pooled]


def checks_with_index() -> list[str]:
    """Return the names of the checks that need an index. Their findings' `reference_id` is one of its records."""
    return [name for name in CHECKS if about_check(name).needs_index]
