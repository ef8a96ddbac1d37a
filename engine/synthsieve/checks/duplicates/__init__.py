"""The `duplicates` check: exact and near-duplicates within the corpus."""
