"""difflib's matching blocks, exactly, and a cheap upper bound on them."""
