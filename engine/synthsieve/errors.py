"""The failures that a user can mend. A message is one line: what is wrong, where, and what to do."""

from synthsieve.urls import without_credentials

OR_ALLOW = " or allow it with --max-unreadable"  # ends the advice on an unreadable record, where that option exists


class SieveError(Exception):
    """The job cannot be done. The command line exits with 1."""

    def __init__(self, message: str) -> None:
        super().__init__(without_credentials(message))


class UsageError(SieveError):
    """The job was asked for wrongly. The command line exits with 2."""
