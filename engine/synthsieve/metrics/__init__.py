"""Scores that stand by themselves: the exact ratio, self-BLEU and confidence intervals."""
