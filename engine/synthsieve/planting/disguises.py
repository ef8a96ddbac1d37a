"""Disguised copies of a passage: the same words, as a model or a pipeline may respell them."""

import base64
import html.entities
import random
import re
import unicodedata
from collections.abc import Callable
from functools import cache
from typing import Any
from urllib.parse import quote

Disguise = Callable[[str, random.Random], str]

_TYPOGRAPHY = str.maketrans({"-": "\u2011", "'": "’", '"': "”", " ": "\u00a0"})
_LOOK_ALIKES = dict(zip("aceopxyABCEHKMOPTX", "асеорхуАВСЕНКМОРТХ", strict=True))
_LATEX = {"×": r"\times ", "≤": r"\le ", "≥": r"\ge ", "π": r"\pi ", "%": r"\%", "&": r"\&", "_": r"\_", "#": r"\#"}
_TAGS = ("<b>{}</b>", "<em>{}</em>", '<span class="w">{}</span>', '<a href="/wiki/entry">{}</a>')
_EMPHASIS = ("**{}**", "*{}*", "`{}`", "[{}](https://example.org/entry)")
_WORD = re.compile(r"\w{1,12}")  # the limit cuts up scripts that have no spaces
_TOKEN = re.compile(r"▁?(?:[^\W\u3000-\U0010ffff]{1,5}|\w{1,2})|\W")  # Chinese tokens have fewer characters
# A mark on a Latin consonant, as in `Ġ`, makes another letter.
_ACCENTS = re.compile("(?<![b-df-hj-np-tv-xz])[\u0300-\u036f\u05b0-\u05bc\u064b-\u0652]+", re.IGNORECASE)


def typography(text: str, rng: random.Random) -> str:
    """Use typographic hyphens, quotes and spaces."""
    return text.translate(_TYPOGRAPHY)


def accents(text: str, rng: random.Random) -> str:
    """Drop the accents and points of a text that has many, and otherwise put one on each Latin vowel."""
    bare = _ACCENTS.sub("", unicodedata.normalize("NFD", text))
    if len(unicodedata.normalize("NFD", text)) - len(bare) > len(text) // 10:
        return unicodedata.normalize("NFC", bare)
    return unicodedata.normalize("NFC", re.sub("[aeiou]", lambda vowel: vowel[0] + rng.choice("\u0300\u0301"), text))


def look_alikes(text: str, rng: random.Random) -> str:
    """Write Cyrillic letters for the Latin ones that look the same."""
    return "".join(_LOOK_ALIKES.get(char, char) for char in text)


def traditional(text: str, rng: random.Random) -> str:
    """Write Chinese in traditional characters."""
    return text if text.isascii() else str(_to_traditional().convert(text))


def space_markers(text: str, rng: random.Random) -> str:
    """Write a tokeniser's marker, or another sign, for each space."""
    return text.replace(" ", rng.choice("Ġ▁_+"))


def spaced_letters(text: str, rng: random.Random) -> str:
    """Put a space after each character."""
    return " ".join(text)


def token_list(text: str, rng: random.Random) -> str:
    """Print the text as a list of SentencePiece's tokens, of which the first always has a space marker."""
    return str(_TOKEN.findall(f" {text}".replace(" ", "▁")))


def tags(text: str, rng: random.Random) -> str:
    """Put HTML tags around most words."""
    return _marked_up(text, _TAGS, rng)


def entities(text: str, rng: random.Random) -> str:
    """Write spaces, signs and letters outside ASCII as HTML entities."""

    def entity(char: re.Match[str]) -> str:
        point = 0xA0 if char[0] == " " else ord(char[0])
        return f"&{html.entities.codepoint2name.get(point, f'#{point}')};"

    return re.sub(r"[^A-Za-z0-9\n]", entity, text)


def markdown(text: str, rng: random.Random) -> str:
    """Escape the punctuation, and emphasise or link most words."""
    return _marked_up(re.sub(r"[-!#()*+.\[\]_`{}]", r"\\\g<0>", text), _EMPHASIS, rng)


def latex(text: str, rng: random.Random) -> str:
    """Spell signs as LaTeX commands, and put commands around most words."""
    marked = _marked_up(text, (r"\textbf{{{}}}", r"\emph{{{}}}", r"\(\text{{{}}}\)"), rng)
    return "".join(_LATEX.get(char, char) for char in marked)


def percent(text: str, rng: random.Random) -> str:
    """Encode the text as for a URL."""
    return quote(text)


def base_64(text: str, rng: random.Random) -> str:
    """Encode the text in base64."""
    return base64.b64encode(text.encode()).decode()


def misread(text: str, rng: random.Random) -> str:
    """Decode the text's UTF-8 as Latin-1."""
    return text.encode().decode("latin-1")


DISGUISES: dict[str, Disguise] = {
    "typography": typography,
    "accents": accents,
    "look-alikes": look_alikes,
    "traditional": traditional,
    "space markers": space_markers,
    "spaced letters": spaced_letters,
    "token list": token_list,
    "tags": tags,
    "entities": entities,
    "markdown": markdown,
    "latex": latex,
    "percent": percent,
    "base64": base_64,
    "misread": misread,
}


def _marked_up(text: str, forms: tuple[str, ...], rng: random.Random) -> str:
    return _WORD.sub(lambda word: rng.choice(forms).format(word[0]) if rng.random() < 2 / 3 else word[0], text)


@cache
def _to_traditional() -> Any:
    from opencc import OpenCC

    return OpenCC("s2t")
