"""From a licence's name to its terms, and from an SPDX expression to its choices.

Terms are built in only for licences that license-expression classes as permissive, public domain or copyleft, and
for the non-commercial and no-derivatives families. Any other is unknown until the policy declares it.
"""

import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

from synthsieve.provenance.terms import Terms

_OPEN = Terms(True, True, True, True, False)
_BY_CATEGORY = {
    **dict.fromkeys(("Permissive", "Public Domain"), _OPEN),
    **dict.fromkeys(("Copyleft", "Copyleft Limited"), _OPEN._replace(share_alike=True)),
}
_CREATIVE_COMMONS = re.compile(r"CC-BY(-NC)?(-ND)?(-SA)?-\d.*")
# Classed as open, though their texts restrict sale, purpose or platform, or bind private use.
_RESTRICTED = re.compile(r"Aladdin|JSON|MS-LPL|Parity-.*")
_NON_COMMERCIAL = re.compile(r"cc-by-nc(-nd|-sa)?")  # with no version, nothing else is known
_OTHER_NAMES = {
    "public-domain": "cc-pddc",
    "cc0": "cc0-1.0",
    "odc-by": "odc-by-1.0",
    "odbl": "odbl-1.0",
    "pddl": "pddl-1.0",
}
_OTHER_NAMES |= {"apache-2": "apache-2.0", "apache2": "apache-2.0", "apache2.0": "apache-2.0"}
_MOST_CHARACTERS = 1000


class Licence(NamedTuple):
    """`name` is None for one that is neither built in nor declared."""

    name: str | None
    terms: Terms = Terms()


class Choice(NamedTuple):
    """`pick` is min where any one of the parts may be chosen, and max where all apply."""

    pick: Callable[..., Any]
    parts: list["Licence | Choice"]


class Catalogue:
    def __init__(self, declared: Mapping[str, Terms]) -> None:
        self._declared = {_plain(name): Licence(name, terms) for name, terms in declared.items()}

    def read(self, text: str) -> Licence | Choice:
        if (whole := self._named(text)).name or len(text) > _MOST_CHARACTERS:
            return whole
        if text.startswith("["):  # a dataset card's list, as JSON or as Python prints it: all apply
            with suppress(ValueError):
                return Choice(max, [self.read(str(part)) for part in json.loads(text.replace("'", '"'))] or [whole])
        try:
            expression = _parser().parse(text)
        except Exception:  # a malformed expression makes the library raise several kinds
            return whole
        return whole if expression is None else self._choices(expression)

    def _choices(self, node: Any) -> Licence | Choice:
        if node.args:
            return Choice(min if "OR" in node.operator else max, list(map(self._choices, node.args)))
        if not hasattr(node, "exception_symbol"):
            return self._named(node.key)
        # An exception grants more; another rider, such as the Commons Clause, may grant less.
        grants = _plain(node.exception_symbol.key) in _exceptions()
        whole = self._named(node.render())
        return self._named(node.license_symbol.key) if grants and not whole.name else whole

    def _named(self, text: str) -> Licence:
        plain = _plain(text)
        built_in = _built_in_as(plain)
        declared = self._declared.get(plain) or self._declared.get(_plain(built_in.name or ""))
        if declared is None:
            return built_in
        return Licence(built_in.name or declared.name, declared.terms.over(built_in.terms))


def _built_in_as(plain: str) -> Licence:
    if _NON_COMMERCIAL.fullmatch(plain):
        return Licence(plain.upper(), Terms(commercial=False))
    known = _built_in()
    return known.get(_OTHER_NAMES.get(plain, plain)) or known.get(plain.removesuffix("+"), Licence(None))


def _plain(name: str) -> str:
    """Return a licence's name in a form in which `Apache License, Version 2.0` and `apache-2.0` are equal."""
    words = re.split(r"[\s,_-]+", name.lower())
    return "-".join(word for word in words if word not in ("", "the", "license", "licence", "version"))


@cache
def _index() -> list[dict[str, Any]]:
    from license_expression import get_license_index

    return [entry for entry in get_license_index() if entry.get("spdx_license_key") and not entry.get("is_deprecated")]


@cache
def _built_in() -> dict[str, Licence]:
    known = {}
    for entry in _index():
        if not entry["is_exception"] and not (name := entry["spdx_license_key"]).startswith("LicenseRef-"):
            for spelling in (name, *entry["other_spdx_license_keys"]):
                own = spelling if _CREATIVE_COMMONS.fullmatch(spelling) else name
                known[_plain(spelling)] = Licence(own, _terms(own, entry["category"]))
    return known


@cache
def _exceptions() -> set[str]:
    names = (entry["spdx_license_key"] for entry in _index() if entry["is_exception"])
    return {_plain(name) for name in names if not name.startswith("LicenseRef-")}


@cache
def _parser() -> Any:
    from license_expression import Licensing

    return Licensing()


def _terms(name: str, category: str) -> Terms:
    if elements := _CREATIVE_COMMONS.fullmatch(name):
        terms = _OPEN._replace(commercial=not elements[1], distribute=not elements[2], share_alike=bool(elements[3]))
        # Before 4.0, NoDerivatives gave no right to make an adaptation, even a private one.
        return terms._replace(train=None, train_on_output=None) if elements[2] and "-4." not in name else terms
    if _RESTRICTED.fullmatch(name):
        return Terms()
    if name.startswith("PolyForm-Noncommercial"):
        return _OPEN._replace(commercial=False)
    return _BY_CATEGORY.get(category, Terms())
