"""The part of an index that finds paraphrases: the model, its word table, and the reference's windows."""
