"""Whether a short label, such as a file name or an id, holds a person's name.

A label names a person if a given name stands beside a surname (`maria_gonzalez`), or if either stands beside another
capitalised word that is not ordinary English (`Marisol Quillfeather`). Names come from Faker's lists for all its
locales, and word frequencies from wordfreq. Both are loaded only when a label has two words in a row.
"""

import pkgutil
import re
import unicodedata
from functools import cache
from importlib import import_module
from importlib.metadata import version
from itertools import pairwise
from typing import NamedTuple

import polars as pl

from synthsieve.reading.folding import fold, folding_digest
from synthsieve_kernels.tables import cached_table
from synthsieve_kernels.texts import pack, unpack

_CAMEL_CASE = r"(\p{Lu}\p{Ll}+)(\p{Lu}\p{Ll}+)"
_SEPARATORS = r"[\s_,.+的-]+"
_PHRASE = r"[\p{Han}\p{Hangul}]{2,}|\b\p{L}{2,}(?:(?: \p{L})? \p{L}{2,})+\b"  # an initial may stand between words
_UNSPACED_SCRIPT = re.compile(r"[\u3400-\u9fff\uac00-\ud7a3]+")
_LONGEST_CHINESE_NAME = 3
_GIVEN, _FAMILY = ("first_names", "first_romanized_names"), ("last_names", "last_romanized_names")  # Faker's lists

# Shares of running English. "Haiku" and most surnames are under the first; "general" and "line", which are given names
# somewhere, are over the second.
_ORDINARY_SHARE = 3e-6
_FREQUENT_SHARE = 1e-5


class Names(NamedTuple):
    """Names in lower case and without accents. `everyday` words, such as "price", are names only now and then."""

    given: frozenset[str]
    family: frozenset[str]
    american: frozenset[str]
    everyday: frozenset[str]


def name_people(labels: pl.Series, *, of_documents: bool = False) -> pl.Series:
    """Give whether each label holds a person's name.

    A document is often named for its subject, so with `of_documents` less evidence is enough.
    """
    spaced = labels.str.replace_all(_CAMEL_CASE, "${1} ${2}").str.replace_all(_SEPARATORS, " ")
    phrases = spaced.str.extract_all(_PHRASE)
    people = [phrase for phrase in phrases.explode().drop_nulls().unique() if _holds_name(phrase, of_documents)]
    return phrases.list.eval(pl.element().is_in(people)).list.any().fill_null(False)


@cache
def known_names() -> tuple[list[str], list[str]]:
    """Return the folded words of the given names, and those of the surnames."""

    def build() -> tuple[list[str], list[str]]:
        lists = (_of_all_locales(*_GIVEN), _of_all_locales(*_FAMILY, "unisex_last_names"))
        given, family = (sorted({*" ".join(unpack(fold(pack(names)))).split()}) for names in lists)
        return given, family

    return cached_table(f"names-{version('faker')}-{folding_digest()}", build)


def _holds_name(phrase: str, of_document: bool) -> bool:
    if _UNSPACED_SCRIPT.fullmatch(phrase):
        return _starts_with_unspaced_name(phrase)
    words = [word for word in phrase.split() if len(word) > 1]
    return any(
        _is_full_name(first, second, of_document) or _is_full_name(second, first, of_document)
        for first, second in pairwise(words)
    )


def _is_full_name(word: str, neighbour: str, of_document: bool) -> bool:
    known = name_lists()
    capitalised = word.istitle() and neighbour.istitle()
    word, neighbour = _folded(word), _folded(neighbour)
    if not of_document and not known.everyday.isdisjoint((word, neighbour)):
        return False
    if word in known.given and neighbour in known.family and is_mostly_a_name(word) and is_mostly_a_name(neighbour):
        return True
    listed = word in known.given if not capitalised else word in known.given or word in known.family
    if not listed or not (capitalised or of_document):
        return False
    return is_mostly_a_name(word) and _share("en", neighbour) < _ORDINARY_SHARE


def is_mostly_a_name(name: str) -> bool:
    return name in name_lists().american or _share("en", name) < _FREQUENT_SHARE


def _starts_with_unspaced_name(phrase: str) -> bool:
    """In Chinese, Japanese and Korean the surname comes first, and each part has one or two characters."""
    known = name_lists()
    for cut in (1, 2):
        if _folded(phrase[:cut]) not in known.family or len(phrase) == cut:
            continue
        if _share("zh", phrase[:2]) >= _ORDINARY_SHARE and cut == 1:  # a word, such as "plan", that starts like a name
            continue
        given_names = (_folded(phrase[cut : cut + length]) for length in (1, 2))
        if any(name in known.given for name in given_names):
            return True
        if len(phrase) == _LONGEST_CHINESE_NAME and not _share("zh", phrase):
            return True
    return False


def _folded(word: str) -> str:
    if word.isascii():
        return word.lower()
    return "".join(char for char in unicodedata.normalize("NFKD", word.lower()) if not unicodedata.combining(char))


def _share(language: str, word: str) -> float:
    from wordfreq import get_frequency_dict

    return float(get_frequency_dict(language, "small").get(word, 0.0))


def _of_all_locales(*attributes: str) -> set[str]:
    from faker.providers import person

    locales = [import_module(f"{person.__name__}.{module.name}") for module in pkgutil.iter_modules(person.__path__)]
    lists = (getattr(locale.Provider, attribute, ()) for locale in locales for attribute in attributes)
    return {name for listed in lists if not isinstance(listed, property) for name in listed}


@cache
def name_lists() -> Names:
    from faker.providers.lorem import en_US as english
    from faker.providers.person import en_US as american

    return Names(
        given=frozenset(map(_folded, _of_all_locales(*_GIVEN))),
        family=frozenset(map(_folded, _of_all_locales(*_FAMILY))),
        american=frozenset(map(_folded, (*american.Provider.first_names, *american.Provider.last_names))),
        everyday=frozenset(map(_folded, english.Provider.word_list)),
    )
