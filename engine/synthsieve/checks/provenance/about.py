"""What the runner, the policy and the report know of the `provenance` check."""

from synthsieve.checks.about import About

ABOUT = About(purpose="Records that don't say how they were made", meaning="a fault in its provenance")
