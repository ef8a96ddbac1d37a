"""Running checks over a corpus: workers, parts, merge and verdict."""
