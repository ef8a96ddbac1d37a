"""Shingles and clusters, by their definitions."""

import re
from itertools import combinations

_HAN = "\u3400-\u9fff\U00020000-\U0003ffff"


def shingles(strings, size=5):
    found = set()
    for string in strings:
        if words := re.findall(f"[{_HAN}]|[^ {_HAN}]+", string):
            found |= {tuple(words[at : at + size]) for at in range(max(len(words) - size, 0) + 1)}
    return found


def jaccard(a, b):
    a, b = shingles([a]), shingles([b])
    return len(a & b) / len(a | b)


def firsts(texts, threshold=0.8):
    """For each text the first of its cluster."""
    first, sets = list(range(len(texts))), [shingles([text]) for text in texts]
    for i, j in combinations(range(len(texts)), 2):
        if len(sets[i] & sets[j]) / len(sets[i] | sets[j]) >= threshold:
            low, high = sorted((first[i], first[j]))
            first = [low if number == high else number for number in first]
    return first
