"""Reading disguised text as a person would see it: without its escapes, markup and odd spacing.

`suspects.py` finds the stretches that show `signs.py` of a disguise, so plain text costs next to nothing. Each
is loaded into a `Draft` (`draft.py`) and rewritten by the passes of `escapes.py`, `markup.py`, `spacing.py` and
`look_alikes.py`, in the order that `readings.py` gives. What comes out is one more reading of that stretch.

A reading is scanned beside the stored text, never in its place. So a pass may guess: a wrong guess loses nothing.
"""
