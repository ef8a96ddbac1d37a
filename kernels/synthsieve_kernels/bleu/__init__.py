"""Self-BLEU in linear time: tokens, then clipped n-gram counts, then the score."""
