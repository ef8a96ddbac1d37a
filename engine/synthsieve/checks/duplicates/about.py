"""What the runner, the policy and the report know of the `duplicates` check."""

from synthsieve.checks.about import About, Question

ABOUT = About(
    purpose="Records that repeat others in the corpus",
    meaning="the content of an earlier record",
    meanings={"semantic": "what an earlier record says, in other words"},
    overridden_by=("model",),
    question=Question(pooled=True),
)
