"""Writing records back in the format that they came in."""
