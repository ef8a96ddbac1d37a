"""Edited copies of a passage, as leaks come: for the demo, the self-test, the tests and the benchmarks."""

import random
import string
from collections.abc import Callable

Edit = Callable[[str, float, random.Random], str]

_HOST_CHARACTERS = 1000  # around a planted passage


def typos(text: str, rate: float, rng: random.Random) -> str:
    """Drop, replace or add to that share of the characters."""
    edited = list(text)
    for at in rng.sample(range(len(text)), round(rate * len(text))):
        letter = rng.choice(string.ascii_lowercase)
        edited[at] = rng.choice(("", letter, text[at] + letter))
    return "".join(edited)


def words(text: str, rate: float, rng: random.Random) -> str:
    """Drop, replace or add to that share of the words, or of the characters where there are hardly any spaces."""
    separator = " " if 15 * text.count(" ") > len(text) else ""
    original = text.split(" ") if separator else list(text)
    edited = original.copy()
    for at in rng.sample(range(len(original)), round(rate * len(original))):
        other = rng.choice(original)
        edited[at] = rng.choice(("", other, original[at] + separator + other))
    return separator.join(filter(None, edited))


def gaps(text: str, rate: float, rng: random.Random) -> str:
    """Leave out about twice that share of the text, in up to three places."""
    count = rng.randint(1, 3)
    length = round(2 * rate * len(text) / count)
    for _ in range(count):
        at = rng.randrange(len(text) - length + 1)
        text = text[:at] + text[at + length :]
    return text


def layout(text: str, rate: float, rng: random.Random) -> str:
    """Change the case and the white space, and mark up that share of the words."""
    marked = (f"*{word}*" if rng.random() < rate else word for word in text.upper().split())
    return "".join(word + rng.choice(" \n\u00a0") for word in marked).strip()


EDITS: dict[str, Edit] = {"typos": typos, "words": words, "gaps": gaps, "layout": layout}


def within(host: str, passage: str, rng: random.Random) -> tuple[str, str]:
    """Return a stretch of the host with the passage at some place in it, and the same stretch without."""
    start = rng.randrange(max(len(host) - _HOST_CHARACTERS, 1))
    stretch = host[start : start + _HOST_CHARACTERS]
    at = rng.randrange(len(stretch) + 1)
    return f"{stretch[:at]} {passage} {stretch[at:]}", f"{stretch[:at]} {stretch[at:]}"
