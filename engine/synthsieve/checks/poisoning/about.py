"""What the runner, the policy and the report know of the `poisoning` check."""

from synthsieve.checks.about import About, Question

ABOUT = About(
    purpose="Triggers, hidden characters and degenerate text",
    meaning="a sign of poisoning",
    questions={"trigger": Question("value"), "cluster": Question("detail")},
    question=Question(pooled=True),
)
