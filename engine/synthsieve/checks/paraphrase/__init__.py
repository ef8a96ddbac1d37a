"""The `paraphrase` check: passages that say what a reference passage says, in other words."""
