"""What the runner, the policy and the report know of the `verbatim` check."""

from synthsieve.checks.about import About, Figures, Question
from synthsieve.support.wording import counted


def _note(figures: Figures) -> str | None:
    allowed = figures.get("allowed_matches")
    return f"{counted(allowed, 'match')} left out as allowed text" if allowed else None


ABOUT = About(
    purpose="Copies of the reference's passages, identifiers and rows",
    meanings={
        "copy": "a passage copied from the reference",
        "identifier": "a number, name or other identifier from the reference, or a listed term",
        "template": "text that many references share",
        "stock": "stock wording that the reference also has",
        "split": "a copy spread over turns or content parts",
        "structure": "code that is built like the reference's",
        "row": "values of one reference record that together single it out",
        "unverified": "a likely copy that was too costly to verify",
    },
    questions={"identifier": Question("source"), "stock": Question("passage", pooled=True)},
    question=Question("passage"),
    acceptable_kinds=("stock",),
    note=_note,
    needs_index=True,
    finds_terms=True,
    judges_records=True,
    finds_leaks=True,
    allow_option="allow",
)
