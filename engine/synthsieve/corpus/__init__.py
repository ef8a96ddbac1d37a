"""Files and frames in, Polars batches out; filtered shards back."""

from synthsieve.corpus.fields import covers
from synthsieve.corpus.inputs.sources import Paths, Source, paths
from synthsieve.corpus.options import ReadOptions
from synthsieve.corpus.reader import Corpus, open_corpus
from synthsieve.corpus.units import Unit

__all__ = ["Corpus", "Paths", "ReadOptions", "Source", "Unit", "covers", "open_corpus", "paths"]
