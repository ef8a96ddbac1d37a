"""What the runner, the policy and the report know of the `licence` check."""

from synthsieve.checks.about import About

ABOUT = About(
    purpose="Terms that forbid the intended use",
    meaning="a doubt about a licence",
    spellings=("license",),
    follows={"provenance": ("registry", "columns")},
)
