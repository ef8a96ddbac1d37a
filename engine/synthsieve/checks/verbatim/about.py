"""What the runner, the policy and the report know of the `verbatim` check."""

from collections.abc import Iterator

from synthsieve.checks.about import About, Figures, Question
from synthsieve.support.wording import counted


def _note(figures: Figures) -> str | None:
    allowed = figures.get("allowed_matches")
    return f"{counted(allowed, 'match')} left out as allowed text" if allowed else None


def _index_lines(built: Figures) -> Iterator[str]:
    rows = f"; rows are compared in {len(built['columns']):,} columns" if built["columns"] else ""
    yield f"Values:  {built['values']:,} to be found exactly{rows}"


ABOUT = About(
    purpose="Copies of the reference's passages, identifiers and rows",
    meanings={
        "copy": "a passage copied from the reference",
        "identifier": "an identifier from the reference, or a listed term",
        "template": "text that many references share",
        "stock": "stock wording that the reference also has",
        "split": "a copy spread over turns or content parts",
        "row": "a row that agrees with one of the reference",
        "unverified": "a likely copy that was too costly to verify",
    },
    questions={"identifier": Question("source"), "stock": Question("passage", pooled=True)},
    question=Question("passage"),
    acceptable_kinds=("stock",),
    note=_note,
    index_lines=_index_lines,
    needs_index=True,
    finds_terms=True,
    judges_records=True,
    finds_leaks=True,
    allow_option="allow",
)
