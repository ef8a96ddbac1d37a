"""The `poisoning` check: triggers, outliers, tight clusters, degenerate repetition and hidden Unicode."""
