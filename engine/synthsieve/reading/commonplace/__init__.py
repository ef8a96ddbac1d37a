"""Text that everyone knows, so that having it in common with the reference discloses nothing.

Word frequencies take a licence or an `#include` list for rare, and a reference that holds one once does not show
otherwise. `passages.txt` has such text, with an empty line between passages. `words.txt` has the keywords and stock
names of programming and markup, and single letters and the first digits.
"""

from functools import cache
from importlib.resources import files

from synthsieve.reading.folding import fold
from synthsieve_kernels.texts import Texts, pack


@cache
def commonplace_passages() -> Texts:
    """Return the well-known passages, folded."""
    return _folded_paragraphs("passages.txt")


@cache
def commonplace_words() -> Texts:
    """Return folded texts that list the words which tell nothing wherever they stand."""
    return _folded_paragraphs("words.txt")


def _folded_paragraphs(name: str) -> Texts:
    return fold(pack((files(__name__) / name).read_text("utf-8").split("\n\n")))
