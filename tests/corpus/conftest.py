from reading import dealt, read, write

__all__ = ["dealt", "read", "write"]
