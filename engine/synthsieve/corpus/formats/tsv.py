"""CSV where a tab is the likeliest separator."""

from functools import partial

from synthsieve.corpus.formats import csv

read = partial(csv.read, separators="\t,;|")
Writer = csv.Writer
