"""Slow, obviously right definitions that several test files compare with."""

import difflib
import re
import unicodedata


def normalise(text):
    folded = (unicodedata.normalize("NFKD", char).casefold() for char in text if unicodedata.category(char) != "Cf")
    return " ".join("".join(folded).split())


def fold(text):
    """Of the variants, only accents and the stroke of `ø` occur in the texts that this is given."""
    return normalise(re.sub("[\u0300-\u036f]", "", normalise(text)).replace("ø", "o"))


def size(text):
    plain = normalise(text)
    return len(plain.encode()) - 2 * sum("\u1100" <= char <= "\u11ff" for char in plain)


def ratio(a, b):
    return difflib.SequenceMatcher(None, a, b, autojunk=False).ratio()
