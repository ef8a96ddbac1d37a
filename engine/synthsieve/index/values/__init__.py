"""The reference's values, indexed so that they are found in any spelling and weighed together.

`collect.py` takes them from the columns, and `in_prose.py` from longer texts. `atoms.py` cuts them, `weights.py` gives
their bits, `anchors.py` chooses the keys that find them, `building.py` makes one *book* of
them for each segment, and `shelf.py` stores those.
"""
