"""Time `synthsieve.ratio` beside difflib-fast, and check that they agree.

Usage: python bench/ratio.py [TEXTS.parquet]

The file's `text` column replaces the made-up English-like source text.
"""

import random
import sys
from collections.abc import Callable
from functools import partial

import difflib_fast
import pyarrow.parquet as pq

from synthsieve.metrics.similarity import ratio
from timing import timed

LENGTHS = (200, 1000, 5000, 20_000, 1_000_000)
SOURCE_LENGTH = 2_500_000
# So many distinct pairs that the branch predictor cannot learn them.
CHARACTERS_PER_CELL = 200_000

Pair = tuple[str, str]


def made_up_text(rng: random.Random, letters: str, word_lengths: range, separator: str) -> str:
    """Letters and words both follow Zipf's law."""
    weights = [1 / (rank + 2) for rank in range(20_000)]
    words = ["".join(rng.choices(letters, weights[: len(letters)], k=rng.choice(word_lengths))) for _ in weights]
    return separator.join(rng.choices(words, weights, k=SOURCE_LENGTH))[:SOURCE_LENGTH]


def replace_spans(rate: float, spans: range, rng: random.Random, text: str, source: str) -> str:
    """Substitute, insert or delete at random places, with text from elsewhere."""
    pieces, kept = [], 0
    for at in sorted(rng.sample(range(len(text)), max(1, round(rate * len(text))))):
        span, start = rng.choice(spans), rng.randrange(len(source))
        removed, added = rng.choice([(span, span), (0, span), (span, 0)])
        pieces += [text[kept:at], source[start : start + added]]
        kept = max(kept, at + removed)
    return "".join(pieces) + text[kept:]


def even_typos(rng: random.Random, text: str, source: str) -> str:
    return "#".join(text[at : at + 19] for at in range(0, len(text), 20))


def one_gap(rng: random.Random, text: str, source: str) -> str:
    at = rng.randrange(len(text) * 9 // 10)
    return text[:at] + text[at + len(text) // 10 :]


def unrelated(rng: random.Random, text: str, source: str) -> str:
    """From the second half of the source; the originals come from the first."""
    start = rng.randrange(len(source) // 2, len(source) - len(text))
    return source[start : start + len(text)]


EDITS: dict[str, Callable[[random.Random, str, str], str]] = {
    "typos 1%": partial(replace_spans, 0.01, range(1, 2)),
    "typos 5%": partial(replace_spans, 0.05, range(1, 2)),
    "typos 15%": partial(replace_spans, 0.15, range(1, 2)),
    "every 20th": even_typos,
    "word edits": partial(replace_spans, 0.02, range(3, 10)),
    "one gap": one_gap,
    "unrelated": unrelated,
}


def make_pairs(rng: random.Random, source: str, edit: str, length: int) -> list[Pair]:
    starts = rng.choices(range(len(source) // 2 - length), k=max(1, CHARACTERS_PER_CELL // length))
    texts = [source[start : start + length] for start in starts]
    return [(text, EDITS[edit](rng, text, source)) for text in texts]


def measure(function: Callable[[str, str], float], pairs: list[Pair]) -> tuple[float, list[float]]:
    """CPU microseconds per pair, the best of three rounds, and the results."""
    seconds, results = timed(lambda: [function(a, b) for a, b in pairs], 3)
    return 1e6 * seconds / len(pairs), results


def compare(pairs: list[Pair]) -> str:
    ours, results = measure(ratio, pairs)
    if len(pairs[0][0]) == LENGTHS[-1]:  # shows how our time grows; the peer can take minutes here
        return f"{ours:,.0f}"
    theirs, expected = measure(difflib_fast.ratio, pairs)
    if results != expected:
        sys.exit("the two ratios differ")
    return f"{ours:,.1f} ({theirs / ours:.1f}x)"


def main() -> None:
    rng = random.Random(0)
    sources = {
        "English": "\n".join(pq.read_table(sys.argv[1], columns=["text"])["text"].drop_null().to_pylist())
        if len(sys.argv) > 1
        else made_up_text(rng, "etaoinshrdlcumwfgypbvkjxqz", range(2, 9), " "),
        "CJK": made_up_text(rng, "".join(map(chr, range(0x4E00, 0x5E00))), range(1, 4), ""),
    }
    print("Microseconds per pair, by its length in characters (and times faster than difflib-fast)")
    for name, source in sources.items():
        lengths = [length for length in LENGTHS if length < len(source) // 2]
        print(f"\n{name:12}" + "".join(f"{length:>18,}" for length in lengths))
        for edit in EDITS:
            cells = (compare(make_pairs(rng, source, edit, length)) for length in lengths)
            print(f"{edit:12}" + "".join(f"{cell:>18}" for cell in cells), flush=True)


if __name__ == "__main__":
    main()
