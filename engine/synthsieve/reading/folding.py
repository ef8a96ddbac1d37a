"""Normalisation for matching: that of `synthsieve_kernels.normalise`, and one form for each variant of a character."""

import re
import unicodedata
import zlib
from functools import cache
from importlib.metadata import version

from synthsieve_kernels.normalise import Folding, build_table, normalise, table_of
from synthsieve_kernels.tables import cached_table
from synthsieve_kernels.texts import Bytes, Texts

# Blocks whose marks a writer may leave out: accents, Hebrew points, Arabic and Syriac vowels, variation selectors.
# The vowel signs of Indic scripts and Thai, and the voicing marks of Japanese, are in none of them.
_OPTIONAL_MARKS = re.compile(
    "[\u0300-\u0337\u0339-\u036f\u0483-\u0489\u0590-\u074f\u08a0-\u08ff\u1ab0-\u1aff\u1dc0-\u1dff\ufe00-\ufe2f"
    "\U000e0100-\U000e01ef]"
)  # U+0338 stays, as it makes `≠` of `=`
_STROKED_LETTER = re.compile(r"LATIN SMALL LETTER (?:DOTLESS (\w)|(\w) WITH (?:STROKE|BAR|MIDDLE TILDE))")
_BY_NAME = {
    "MINUS SIGN": "-",
    "HYPHEN BULLET": "-",
    "FRACTION SLASH": "/",
    "DIVISION SLASH": "/",
    "PRIME": "'",
    "MODIFIER LETTER APOSTROPHE": "'",
    "MODIFIER LETTER TURNED COMMA": "'",
    "ARABIC TATWEEL": "",
}
_HAN = (range(0x3400, 0xA000), range(0x20000, 0x32400))


@cache
def folding() -> Folding:
    """Return the table for matching."""
    return table_of(_stored_table())


@cache
def folding_digest() -> str:
    """Return what tells this table from that of another release, of Unicode or of a library."""
    return f"{zlib.crc32(_stored_table().data):08x}"


def fold(texts: Texts) -> Texts:
    """Return the texts normalised for matching."""
    return normalise(texts, folding())


@cache
def _stored_table() -> Bytes:
    return cached_table(f"matching-{version('opencc')}", _build_table)


def _build_table() -> Bytes:
    simplified = _simplified_forms()
    return build_table(lambda char: simplified.get(char) or _plain_form(char))


def _plain_form(char: str) -> str:
    """Return the one form of a character that NFKD and case folding have given."""
    category, name = unicodedata.category(char), unicodedata.name(char, "")
    if category in ("Mn", "Me") and _OPTIONAL_MARKS.match(char):
        return ""
    if category == "Pd" and "WAVE" not in name and "WAVY" not in name:
        return "-"
    if category[0] == "P" and "QUOTATION MARK" in name:
        return "'" if "SINGLE" in name else '"'
    if stroked := _STROKED_LETTER.fullmatch(name):
        return (stroked[1] or stroked[2]).lower()
    return _BY_NAME.get(name, char)


def _simplified_forms() -> dict[str, str]:
    """Return OpenCC's simplified form of each traditional Chinese character that has another."""
    from opencc import OpenCC

    chars = [chr(point) for block in _HAN for point in block]
    converter = OpenCC("t2s")
    forms = converter.convert(converter.convert("\n".join(chars))).split("\n")  # one form has a simpler one in turn
    return {char: form for char, form in zip(chars, forms, strict=True) if form != char}
