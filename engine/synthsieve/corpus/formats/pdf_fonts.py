"""Whether the glyphs that a PDF draws can be turned into text.

With no Unicode map, pypdf gives a glyph's number or name in place of its letter, and no copy would match that. Ordinary
documents draw bullets and brackets this way too, so only a row of several different glyphs counts as lost text.
"""

import re
from typing import Any

from pypdf.generic import DictionaryObject, StreamObject

_GLYPHS_IN_A_ROW, _DIFFERENT_GLYPHS = 8, 4
_DECODED_CMAP = re.compile(r"/(Uni\w+-(UCS2|UTF16)|GB(pc|K)?-EUC|GBK2K|ETen(ms)?-B5|90ms-RKSJ)-.*")
_ANY_GLYPH = re.compile(r"(\S)")
_NO_LETTER = r"[\x00-\x08\x0e-\x1b\ue000-\uf6ff\ufffd]"  # control codes, and private ones short of Adobe's own
_SYMBOL_NAME = re.compile(r"/[A-Za-z]{5,}")  # such as /summationdisplay, and unlike /g17


class LostText:
    """Give `visit` to pypdf as a page's `visitor_text`. Then `found` tells whether the page has text that was lost."""

    def __init__(self) -> None:
        self.found = False
        self._row: list[str] = []
        self._patterns: dict[int, re.Pattern[str]] = {}

    def visit(self, text: str, _user_matrix: Any, _text_matrix: Any, font: DictionaryObject | None, _size: Any) -> None:
        if self.found or not text.strip():
            return
        if id(font) not in self._patterns:
            self._patterns[id(font)] = _glyph_pattern(font)
        for glyph in self._patterns[id(font)].findall(text):
            if glyph:
                self._row.append(glyph)
                self.found |= len(self._row) >= _GLYPHS_IN_A_ROW and self._is_varied()
            else:
                self._row.clear()

    def _is_varied(self) -> bool:
        return len(set(self._row[-4 * _GLYPHS_IN_A_ROW :])) >= _DIFFERENT_GLYPHS


def _glyph_pattern(font: DictionaryObject | None) -> re.Pattern[str]:
    """Return a pattern that matches each glyph in the font's text, and captures those that stand for no letter."""
    if font is None:
        return _ANY_GLYPH
    unicode_map, encoding, kind = (member(font, key) for key in ("/ToUnicode", "/Encoding", "/Subtype"))
    if not (isinstance(unicode_map, StreamObject) and b"beginbf" in unicode_map.get_data()):
        is_embedded = member(member(font, "/FontDescriptor"), "/FontFile2") is not None
        if kind == "/Type0" and not _DECODED_CMAP.fullmatch(str(encoding)):
            return _ANY_GLYPH
        if kind == "/TrueType" and is_embedded and encoding is None:
            return _ANY_GLYPH
    names = {name for name in member(encoding, "/Differences") or () if isinstance(name, str)}
    numbered = sorted((name for name in names if not _SYMBOL_NAME.fullmatch(name)), key=len, reverse=True)
    return re.compile(rf"({'|'.join([*map(re.escape, numbered), _NO_LETTER])})|\S")


def member(holder: Any, key: str) -> Any:
    """Return None if there is no such member. pypdf's `get` would not follow a reference."""
    return holder[key] if isinstance(holder, DictionaryObject) and key in holder else None
