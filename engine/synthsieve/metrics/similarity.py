"""difflib's similarity ratio."""

from array import array
from collections.abc import Hashable, Sequence
from itertools import chain

from synthsieve_kernels.ratio.strings import matched_symbols


def ratio(a: Sequence[Hashable], b: Sequence[Hashable]) -> float:
    """Return the very same number as `difflib.SequenceMatcher(None, a, b, autojunk=False).ratio()`.

    Takes two strings, which are compared as they are, or two sequences of hashable items.
    """
    size = len(a) + len(b)
    if not size:
        return 1.0
    if isinstance(a, str) and isinstance(b, str):
        # Plain "utf-32" skips the codec registry, but puts a byte-order mark first.
        return 2.0 * matched_symbols(bytearray(a + b, "utf-32", "surrogatepass"), 1, 1 + len(a)) / size
    ids: dict[Hashable, int] = {}
    symbols = array("i", [ids.setdefault(item, len(ids)) for item in chain(a, b)])
    return 2.0 * matched_symbols(bytearray(symbols), 0, len(a)) / size
