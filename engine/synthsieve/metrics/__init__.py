"""Scores that stand by themselves: the exact ratio, self-BLEU, confidence intervals and a test of chance."""
