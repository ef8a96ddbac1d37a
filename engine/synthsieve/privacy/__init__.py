"""Telling whether a name that results would quote (a file's, a key, an id) is personal data or a credential."""
