"""The `drift` check: whether the corpus differs from real data by more than real samples differ from each other."""
