"""What the runner, the policy and the report know of the `pii` check."""

from collections.abc import Iterator

from synthsieve.checks.about import About, Figures, Question


def _not_checked(figures: Figures) -> Iterator[str]:
    if figures.get("names_looked_for") is False:
        yield "People's names, places and addresses: the pii check had no model for them."


ABOUT = About(
    purpose="Personal data and keys, whether in a reference or not",
    meaning="personal data",
    question=Question("value"),
    not_checked=_not_checked,
    judges_records=True,
    finds_leaks=True,
)
