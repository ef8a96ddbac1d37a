"""From what a user points at, or hands over, to a list of files that can be opened."""
