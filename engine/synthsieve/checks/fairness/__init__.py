"""The `fairness` check: whether an outcome falls evenly on groups of records."""
