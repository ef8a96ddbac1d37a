"""Finding code of the reference whose names, comments and layout have changed.

Code is cut into tokens (`tokens.py`), and each token becomes one byte, its *symbol* (`lexicon.py`). All names that a
programmer chooses share a symbol. These strings of symbols go through the seeds, candidates and regions of `copies/`,
as prose does. `likeness.py` then aligns each region and weighs what agrees.
"""
