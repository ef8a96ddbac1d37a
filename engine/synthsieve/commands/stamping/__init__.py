"""`stamp`: write provenance fields into records."""
