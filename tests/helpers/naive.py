"""Slow, obviously right definitions that several test files compare with."""

import difflib
import unicodedata


def normalise(text):
    folded = (unicodedata.normalize("NFKD", char).casefold() for char in text if unicodedata.category(char) != "Cf")
    return " ".join("".join(folded).split())


def size(text):
    plain = normalise(text)
    return len(plain.encode()) - 2 * sum("\u1100" <= char <= "\u11ff" for char in plain)


def ratio(a, b):
    return difflib.SequenceMatcher(None, a, b, autojunk=False).ratio()
