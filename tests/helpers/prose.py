"""Made-up texts for the self-BLEU tests."""

import random

_WORDS = ["".join(random.Random(n).choices("ghijklmnopqrstuvwxyz", k=3 + n % 6)) for n in range(5000)]


def varied(count, seed=0, words=30):
    """Return texts that share words but hardly any phrases."""
    rng = random.Random(seed)
    return [" ".join(rng.choices(_WORDS, k=words)) for _ in range(count)]


def formulaic(count, seed=0):
    """Return distinct texts that differ in one word of thirty."""
    (form,) = varied(1, seed, 29)
    return [f"{form} n{number}" for number in range(count)]
