"""Seeded text in which unrelated samples share no passage."""

import random

_SYLLABLES = [a + b + c for a in "bcdfghklmnprstvw" for b in "aeiou" for c in ("", "", "n", "r", "s")]
_COMMON = "the of and to in a is that for it with as was on be by at from".split()  # noqa: SIM905
_RARE = ["".join(random.Random(n).choices(_SYLLABLES, k=2 + n % 2)) for n in range(5000)]


def prose(rng, words):
    chosen = [rng.choice(_COMMON if rng.random() < 0.4 else _RARE) for _ in range(words)]
    return " ".join(word + "." * (rng.random() < 0.07) for word in chosen).capitalize()


def script(rng, characters, first, last, spaced):
    return "".join(" " if spaced and at % 6 == 5 else chr(rng.randint(first, last)) for at in range(characters)).strip()


def chinese(rng, characters):
    return script(rng, characters, 0x4E00, 0x5200, spaced=False)
