"""Kernels for a reference's values, as opposed to its passages.

| File | Job |
|---|---|
| `values.py` | Exact values, such as e-mail addresses and listed terms, at word boundaries |
| `rows.py` | A table's row against the reference's rows, column by column |
| `atoms.py`, `numbers.py`, `dates.py`, `cutting.py` | Any text as words, numbers and dates, however they are spelt |
| `book.py`, `anchors.py`, `links.py` | The reference record whose values those atoms are, and by how many bits |
"""
