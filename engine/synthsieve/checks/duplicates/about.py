"""What the runner, the policy and the report know of the `duplicates` check."""

from synthsieve.checks.about import About, Question

ABOUT = About(
    purpose="Records that repeat others in the corpus",
    meaning="the content of an earlier record",
    question=Question(pooled=True),
)
