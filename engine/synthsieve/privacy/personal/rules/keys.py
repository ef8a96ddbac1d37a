"""API keys, tokens and private keys."""

import re
from collections import defaultdict
from itertools import groupby
from operator import itemgetter

from synthsieve.privacy.personal import cues, placeholders
from synthsieve.privacy.personal.banks import before, equals, holds
from synthsieve.privacy.personal.rule import Candidates, Loose, Rule, Verdict
from synthsieve.privacy.personal.rules.token_formats import TOKEN_FORMATS
from synthsieve_kernels.personal.stretches import KEY

_WORD = r"(?:[A-Z]?[a-z]{1,14}(?:[A-Z][a-z]{2,14})*|[A-Z]{1,14})\d{0,3}"
_WORDS = equals(
    rf"/?{_WORD}(?:[_/.-]+(?:{_WORD}|v?\d{{1,4}}))+/?"
    r"|(?:[a-z]+[._]?|[A-Z][A-Z0-9]{1,15})?(?:[A-Z][a-z]{2,14}\d{0,5}|To|Of|In|By|Is|Id|Ed\d+)+"
)
_MIXED = holds(r"\d[A-Za-z]|[A-Za-z]\d|[a-z][A-Z]{2}[a-z]|(?:[a-z][A-Z].*){5}")
_TEST_NAME = equals(r"(?:test|live|secret)_[A-Za-z]+\d{0,4}")
_WITHIN_BASE64 = before(r"[a-z0-9+/]{24}[+/\n]|base64,")
_WEAK_PREFIX = equals(r"(?:YC|EAA|cio|SK|4b1d|oy2|dose|ZXlK|AKID|AKLT|ATBB|SCW|A3T)[A-Za-z0-9+/=]*")


def _prefixed_tokens() -> str:
    """Return one pattern for all prefixes. Each first letter is tried once, which makes the search start faster."""
    by_letter: dict[str, list[str]] = defaultdict(list)
    for token in TOKEN_FORMATS:
        for letter, prefixes in groupby(sorted(token.prefixes.split()), itemgetter(0)):
            ends = "|".join(re.sub(r"[.$]", r"\\\g<0>", prefix[1:]) for prefix in prefixes)
            by_letter[letter].append(f"(?:{ends}){token.rest}")
    prefixed = (f"{letter}(?:{'|'.join(patterns)})" for letter, patterns in by_letter.items())
    return rf"\b(?:{'|'.join(prefixed)})"


def _marked_tokens() -> Loose:
    """Return the formats with no prefix. They may start anywhere, which is slow, so their marks are sought first."""
    formats = [token for token in TOKEN_FORMATS if not token.prefixes]
    return Loose("|".join(token.rest for token in formats), holds("|".join(token.mark for token in formats)))


def _vendor_token(found: Candidates) -> Verdict:
    words = found[placeholders.EVIDENT_KEY] | found[_WORDS] | found[_TEST_NAME]
    by_chance = found[_WITHIN_BASE64] & found[_WEAK_PREFIX]
    return Verdict(~words & ~by_chance, routine=found[placeholders.ROUTINE_KEY])


VENDOR_TOKEN = Rule("api_key", KEY, _vendor_token, (_prefixed_tokens(),), _marked_tokens())

_ANY_KEY = r"[A-Za-z0-9+/_-]{16,}(?:[.~][A-Za-z0-9+/_-]{6,})*=*"


def _cued_key(found: Candidates) -> Verdict:
    real = found[_MIXED] & ~found[placeholders.EVIDENT_KEY] & ~found[_WORDS]
    is_secret = cues.secret(found)
    routine = found[placeholders.ROUTINE_KEY] | ~is_secret
    return Verdict(cued=real & (is_secret | cues.some_key(found)), routine=routine)


CUED_KEY = Rule("api_key", KEY, _cued_key, loose=Loose(_ANY_KEY, cues.ANY_CUE["api_key"]))

_LABEL = r"[A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
_BETWEEN_LINES = r"(?:[ \n\\\x22'`>#*,+;|/]|b[\x22'])"  # also of string literals, comments and quoted mail
_PEM = (
    rf"-----BEGIN {_LABEL}(?:{_BETWEEN_LINES}+[A-Za-z-]+: [^\n\x22\\]{{1,80}})*"
    rf"(?:[A-Za-z0-9+/=. \n\\\x22'`>#*,;|]*-----END {_LABEL}"
    rf"|(?:{_BETWEEN_LINES}*[A-Za-z0-9+/=]{{16,}})+(?:[\n\\]+[A-Za-z0-9+/=]+)?)?"
)
_HAS_BODY = holds("[A-Za-z0-9+/]{32}")  # a header alone is talk about keys

PRIVATE_KEY = Rule("private_key", KEY, lambda found: Verdict(found[_HAS_BODY]), (_PEM,))
KEYS = (PRIVATE_KEY, VENDOR_TOKEN, CUED_KEY)
