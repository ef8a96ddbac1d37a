"""The reference index: building, storing and opening it."""
