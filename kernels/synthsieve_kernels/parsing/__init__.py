"""JSON, read without the GIL into the strings that it holds."""
