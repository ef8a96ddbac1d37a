"""What the verbatim check shares with the other checks that run against the same index."""

from synthsieve.checks.base import Setup
from synthsieve.checks.verbatim.judge import CopyJudge
from synthsieve.checks.verbatim.options import VerbatimOptions


def copy_judge(setup: Setup) -> CopyJudge:
    """Return the judge of copies for the setup's index. Ask through `setup.derived`, so that it is made once.

    It follows the policy's `[verbatim]` section, whether or not that check runs.
    """
    assert setup.index
    return CopyJudge(setup.index, setup.sections.get("verbatim") or VerbatimOptions(), setup.allowed)
