"""The text of the XML and HTML inside a document.

Office's elements are known by their local names, which Word, Excel, PowerPoint, charts and diagrams share, in Strict
Open XML too. So a kind of part that nobody thought of is still read.
"""

import re
from collections.abc import Iterator
from html.parser import HTMLParser
from typing import IO, NamedTuple
from xml.etree.ElementTree import Element, iterparse

from synthsieve.corpus.chunks import Damaged
from synthsieve.corpus.fields import is_text

_OFFICE = re.compile(r"\{http://(schemas\.(openxmlformats\.org|microsoft\.com)|purl\.oclc\.org/ooxml)/")
_RUNS = {"t", "delText"}
_MARKS = {"p": "\n", "br": "\n", "cr": "\n", "tab": "\t", "ptab": "\t", "noBreakHyphen": "-"}
_BLOCKS = {*_RUNS, "p", "txBody", "rich", "comment", "si", "c"}  # each is one passage; `c` is a sheet's cell
_VALUES = {"v", "text"}  # what a chart or a link to another workbook has cached, and a threaded comment
_FORMULAS = {"f", "formula", "formula1", "formula2", "definedName", "calculatedColumnFormula"}
_DESCRIPTIONS = ("descr", "title", "prompt", "error", "tooltip", "string", "alt")  # attributes of any element
_VALUE_ATTRIBUTES = {"s": "v", "n": "v", "docVar": "val", "listEntry": "val", "listItem": "displayText"}
_MEASURE = re.compile(r"-?(\d{0,5}|\d*\.\d+|[\d.]+[eE][-+]?\d+)")  # a longer whole number may be an identifier
_LITERAL = re.compile(r'"((?:[^"]|"")*)"')
_MAKES_TEXT = re.compile(
    r"&|\[\d+\]|\b(CONCAT|CONCATENATE|TEXT\w*|SUBSTITUTE|REPLACE|REPT|(UNI)?CHAR|LEFT|MID|RIGHT)\(", re.IGNORECASE
)
_INLINE_TAGS = {"a", "b", "big", "code", "em", "font", "i", "mark", "s", "small", "span", "strong", "sub", "sup", "u"}


class Passage(NamedTuple):
    """is_content: whether it is shown as the document's text, unlike a property or the description of a picture."""

    text: str
    is_content: bool


def local_name(name: str) -> str:
    return name.rpartition("}")[2]


def running_text(element: Element) -> str:
    """Return the runs of text under an element, with tracked changes, text boxes, equations and form fields."""
    named = ((local_name(node.tag), node) for node in element.iter())
    return "".join(node.text or "" if name in _RUNS else _MARKS.get(name, "") for name, node in named)


def xml_passages(xml: IO[bytes], *, uncalculated: bool = False) -> Iterator[Passage]:
    """Yield all the text of an XML file. Of Office's own XML, settings and short properties are left out.

    uncalculated: the file is a sheet whose writer stored 0 for each formula, and left Excel to work them out.
    """
    events = iterparse(xml, ("start", "end"))
    _, root = next(events)
    if not _OFFICE.match(root.tag):
        attributes = [value for event, node in events if event == "end" for value in node.attrib.values()]
        yield Passage(" ".join([*root.itertext(), *attributes]), is_content=False)
        return
    open_blocks = 0
    for event, node in events:
        name = local_name(node.tag)
        if event == "start":
            open_blocks += name in _BLOCKS
            continue
        open_blocks -= name in _BLOCKS
        if node.attrib and name != "c":
            yield from (Passage(text, is_content=False) for text in _attribute_texts(name, node))
        if name == "rPh":  # a pronunciation, which is no part of the cell's text
            node.clear()
        elif not open_blocks:
            texts = _cell_texts(node, uncalculated) if name == "c" else _element_texts(name, node)
            yield from (Passage(text, name in _BLOCKS or name in _VALUES) for text in texts if text)
            node.clear()


def html_text(html: str) -> str:
    parser = _HtmlText()
    parser.feed(html)
    parser.close()
    return "".join(parser.pieces)


def _attribute_texts(name: str, node: Element) -> Iterator[str]:
    for key, value in node.attrib.items():
        if key in _DESCRIPTIONS and is_text(value):
            yield value
        elif local_name(key) == _VALUE_ATTRIBUTES.get(name):
            yield from _unless_measure(value)


def _element_texts(name: str, node: Element) -> list[str]:
    text = (node.text or "").strip()
    if name in _BLOCKS:
        return [running_text(node)]
    if name in _VALUES:
        return _unless_measure(text)
    if name in _FORMULAS:
        return [*filter(is_text, _literals(text))]
    return [text] if is_text(text) else []


def _cell_texts(cell: Element, uncalculated: bool) -> list[str]:
    """Return what a cell holds itself: neither a number nor a shared string. Raises Damaged if that is not known."""
    formula, value, is_string = cell.findtext("{*}f"), cell.findtext("{*}v"), cell.get("t") == "str"
    if formula is None:
        return [value or ""] if is_string else [running_text(cell)]
    if is_string and value is not None:
        return [value, *filter(is_text, _literals(formula))]
    if value and not (uncalculated and value == "0"):
        return [*filter(is_text, _literals(formula))]
    bare = _LITERAL.sub("", formula)
    if _MAKES_TEXT.search(bare):
        raise Damaged(
            "a formula that makes text has no stored value; open the workbook in Excel or LibreOffice and save it again"
        )
    # Writers such as pandas take any text that starts with `=` for a formula.
    return [*_literals(formula), formula if is_text(bare) and bare.count(" ") > bare.count(",") else ""]


def _literals(formula: str) -> list[str]:
    return [literal.replace('""', '"') for literal in _LITERAL.findall(formula)]


def _unless_measure(value: str) -> list[str]:
    return [] if _MEASURE.fullmatch(value) else [value]


class _HtmlText(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._is_style = False

    def handle_starttag(self, tag: str, _attributes: list[tuple[str, str | None]]) -> None:
        self.handle_endtag(tag)
        self._is_style = tag == "style"

    def handle_endtag(self, tag: str) -> None:
        self._is_style = False
        if tag not in _INLINE_TAGS:
            self.pieces.append("\n")

    def handle_data(self, data: str) -> None:
        if not self._is_style:
            self.pieces.append(data)
