"""The names and letters that disguises use, from the tables of Python, pylatexenc and Unicode's confusables."""

import html.entities
import string
import unicodedata
from functools import cache
from importlib.metadata import version

from synthsieve_kernels.disguises.lexicon import TABLED_POINTS, Lexicon, build_lexicon
from synthsieve_kernels.tables import cached_table

_LINE_BREAKING_TAGS = (
    "address article aside blockquote br caption dd div dl dt figcaption footer h1 h2 h3 h4 h5 h6 header hr li nav ol "
    "option p pre section table td th title tr ul"
)
# Commands that only style or size what follows, and those that pylatexenc lacks or spells otherwise than people do.
_SILENT_COMMANDS = (
    "left right big Big bigl bigr Bigl Bigr displaystyle textstyle limits boxed frac dfrac tfrac text textbf textit "
    "textrm texttt emph mathrm mathbf mathit mathbb mathcal mathsf operatorname underline overline rm bf"
)
_COMMANDS = {"sqrt": "√", "ne": "≠", "circ": "°", "quad": " ", "qquad": " ", "lt": "<", "gt": ">", "cdots": "…"}
_ALPHABETS = range(0x250, 0x590)  # phonetic, Greek, Cyrillic and Armenian letters
_RUSSIAN = range(0x410, 0x450)


@cache
def lexicon() -> Lexicon:
    """Return the lexicon, which is built once and kept with the kernels."""
    name = f"lexicon-{version('pylatexenc')}-{version('confusable-homoglyphs')}"
    return cached_table(name, _build)


def _build() -> Lexicon:
    names = {f"&{name.rstrip(';')}": char for name, char in html.entities.html5.items() if len(char) == 1}
    names |= {f"<{tag}": " " for tags in (_LINE_BREAKING_TAGS, _LINE_BREAKING_TAGS.upper()) for tag in tags.split()}
    names |= {f"\\{name}": char for name, char in _latex_commands().items()}
    latin = _latin_twins()
    cyrillic = {twin: char for char, twin in latin.items() if ord(char) in _RUSSIAN}
    return build_lexicon(names, _misread_bytes(), latin, cyrillic)


def _latex_commands() -> dict[str, str]:
    """Return the character that each command gives. Those of letters, such as `\\o`, are more often escapes."""
    from pylatexenc.latex2text import get_default_latex_context_db

    specs = get_default_latex_context_db().iter_macro_specs()
    forms = {spec.macroname: spec.simplify_repl for spec in specs if spec.macroname.isalpha()}
    signs = {name: form for name, form in forms.items() if isinstance(form, str) and len(form) == 1 and len(name) > 1}
    return signs | dict.fromkeys(_SILENT_COMMANDS.split(), "") | _COMMANDS


def _misread_bytes() -> dict[str, int]:
    """Return the byte over 127 that each character shows: in Latin-1, in cp1252, or in a byte-level tokenizer."""
    high = range(0x80, 0x100)
    unprintable = [byte for byte in range(0x100) if byte == 0x20 or not chr(byte).isprintable()]
    shown = {chr(0x100 + number): byte for number, byte in enumerate(unprintable) if byte in high}
    shown |= {bytes([byte]).decode("cp1252", "ignore"): byte for byte in high} | {chr(byte): byte for byte in high}
    return {char: byte for char, byte in shown.items() if char and ord(char) < TABLED_POINTS}


def _latin_twins() -> dict[str, str]:
    """Return the ASCII letter that each letter of another alphabet looks like."""
    from confusable_homoglyphs.confusables import confusables_data

    twins = {}
    for letter in string.ascii_letters:
        for char in (entry["c"] for entry in confusables_data.get(letter, ())):
            if len(char) == 1 and ord(char) in _ALPHABETS and unicodedata.category(char) in ("Ll", "Lu"):
                twins[char] = "I" if letter == "l" and char.isupper() else letter  # Unicode files both under `l`
    return twins
