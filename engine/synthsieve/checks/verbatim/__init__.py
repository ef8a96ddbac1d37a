"""The `verbatim` check: copies and near-copies of reference text."""
