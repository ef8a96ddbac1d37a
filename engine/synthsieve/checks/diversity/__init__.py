"""The `diversity` check: the self-BLEU of a sample of each batch of generated records."""
