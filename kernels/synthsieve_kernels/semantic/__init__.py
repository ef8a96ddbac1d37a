"""The cheap stages of the paraphrase search, in order.

words.py, windows.py   Text to words, sentences and windows. `lexicon.py` and `marks.py` serve them.
pairs.py               Windows to hits: places in the reference where two or three of their words stand together too.
gate.py                Hits to leads: places with many of the same words.
passages.py            Leads to pairs of passages, with the evidence of their words' order.
rivals.py              How well other sources explain the same passages.

`pooling.py` sums word vectors, for the checks that compare whole records.
"""
