"""The reference's code as tokens: `store.py` writes and opens them, and `weights.py` says what each discloses."""
