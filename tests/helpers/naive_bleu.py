"""Self-BLEU as its definition reads: slow, and obviously right."""

import itertools
import unicodedata
from collections import Counter

from nltk.translate.bleu_score import SmoothingFunction, sentence_bleu

import naive

_UNSPACED = ("CJK", "IDEOGRAPHIC", "HIRAGANA", "KATAKANA", "COMBINING KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR")


def tokens(text):
    def joins(char):
        word = unicodedata.category(char)[0] in "LMN" or char == "_"
        return word and not unicodedata.name(char, "").startswith(_UNSPACED)

    runs = itertools.groupby(naive.normalise(text), joins)
    return [token for word, run in runs for token in (["".join(run)] if word else run) if token != " "]


def self_bleu(texts, most_tokens=None):
    split, smooth = [tokens(text)[:most_tokens] for text in texts], SmoothingFunction().method1
    return [
        sentence_bleu(split[:i] + split[i + 1 :], text, smoothing_function=smooth, auto_reweigh=True)
        for i, text in enumerate(split)
    ]


def losses(texts, batches, order):
    """For each text, how many of its n-grams are clipped by the other texts of its batch."""
    split = [tokens(text) for text in texts]
    counts = [Counter(zip(*(text[k:] for k in range(order)), strict=False)) for text in split]
    lost = []
    for i, own in enumerate(counts):
        most = Counter()
        for j, other in enumerate(counts):
            if j != i and batches[j] == batches[i]:
                most |= other
        lost.append((own - most).total())
    return lost
