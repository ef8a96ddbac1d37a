"""Text as a person would read it, for corpus and reference alike.

`folding.py` reads it character by character: a curly quote as a straight one, a letter without its accent.
`disguises.py` gives other readings of the stretches that have escapes, markup or odd spacing.
"""
