"""One module per stored format: a reader that gives chunks, and a writer that takes them back."""
