"""What the runner, the policy and the report know of the `pii` check."""

from collections.abc import Iterator

from synthsieve.checks.about import About, Figures, Question, stated_note


def _not_checked(figures: Figures) -> Iterator[str]:
    if figures.get("names_looked_for") is False:
        yield "Names and addresses with no label or title, and places: the pii check had no model for them."


def _note(figures: Figures) -> str | None:
    counted = ", ".join(f"{count:,} {kind}" for kind, count in figures.get("counted", {}).items())
    routine = counted and f"routine values that hold no record: {counted}"
    return "; ".join(filter(None, (routine, stated_note(figures)))) or None


ABOUT = About(
    purpose="Personal data and keys, whether in a reference or not",
    meaning="personal data",
    question=Question("value"),
    note=_note,
    not_checked=_not_checked,
    judges_records=True,
    finds_leaks=True,
)
