"""Kernels for structured records: exact values in text, and table rows."""
