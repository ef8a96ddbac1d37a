"""Finding personal data and keys in text. The `pii` check, `mask` and the hiding of names all use it."""
