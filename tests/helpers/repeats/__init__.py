"""A check written from the interface alone, which uses all of it."""
