"""What the runner, the policy and the report know of the `paraphrase` check."""

from synthsieve.checks.about import About
from synthsieve.checks.verbatim.about import ABOUT as VERBATIM

# A passage that proves to be a copy or a template is reported as one, by the verbatim check's rule.
ABOUT = About(
    purpose="Reworded passages of the reference",
    meanings={**VERBATIM.meanings, "paraphrase": "a reworded passage of the reference"},
    questions=VERBATIM.questions,
    question=VERBATIM.question,
    needs_index=True,
    judges_records=True,
    finds_leaks=True,
    shares_items_with="verbatim",
    overridden_by=("model", "thorough"),
)
