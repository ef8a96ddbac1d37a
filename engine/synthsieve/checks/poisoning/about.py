"""What the runner, the policy and the report know of the `poisoning` check."""

from synthsieve.checks.about import About

ABOUT = About(purpose="Triggers, hidden characters and degenerate text", meaning="a sign of poisoning")
