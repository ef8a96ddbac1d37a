"""The `membership` check: whether the corpus is nearer to the generator's training records than to other real ones."""
