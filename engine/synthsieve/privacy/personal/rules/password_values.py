"""Whether what stands in a password's place is one.

Most of it is code or a placeholder. Of the rest, only what is more than words holds its record in a scan.
"""

import numpy as np

from synthsieve.privacy.personal import placeholders
from synthsieve.privacy.personal.banks import after, before, equals, holds
from synthsieve.privacy.personal.rule import Candidates, Verdict
from synthsieve.support.columns import Flags

_WORD = r"(?:[a-z]{2,}|(?:[A-Z]{3,5})?[A-Z][a-z]+)(?:[A-Z][a-z]+|[A-Z]{2,3})*|[A-Z]{2,}"
_NAME = rf"(?:_*(?:{_WORD})\d{{0,2}}(?:(?:[._-]+|->|::)(?:(?:{_WORD}|[a-z])\d{{0,2}}|\d{{1,4}}))*_*)"  # as in code
WORDS = equals(_NAME)
_CODE = equals(
    rf"[(\[{{!*&]*(?:[a-z]\.)?{_NAME}(?:[)\]}}:?!,]*|[(\[](?:[\d:-]*|[a-z_]+)(?:[()\[\].,:].*)?|[(\[].*\))"
    r"|[A-Za-z_.]*[a-z]{4}[(\[].*|[a-z_]{3,}\.[a-z0-9_.]+\(.*|[a-z]\[.*|\d{1,5}[)\]:]*"
    r"|[(\[{]+[a-z0-9_]*[)\]}]+"
)
_FILLED_IN_LATER = equals(
    r"(?:[$%@#:&*]|\$env:)(?:[A-Za-z]?[a-z_]+(?:[A-Z][a-z]+)*|[A-Z_]+)\d?(?:[%)]|(?:->|\.|\[)[a-z].*)?|\$\d"
    r"|\$\((?:.*\)|[a-z_]{2,})|\$_[A-Z]+\[.*"  # a command's output, and a request's field in PHP
    r"|(?:%[sdrv][:@]?)+|%\(.*\)[sr]|[$#]?\{+ ?[A-Za-z_.]*\d?(?:[ :|(\[!].*)?\}+"
    r"|<.*>|\[[A-Za-z_ -]+(?:_[a-z2-7]{13})?\]|[^A-Za-z0-9]*|[xX*.]+|.*\.\.\..*|.*\*\*\*.*"
)
_EVIDENT = equals(
    r"(?i-u:[a-z0-9_. -]*(?:pass[/_.-]?(?:word|wd|phrase|code)|secret|example|change[_-]?(?:me|it|this)|placeholder"
    r"|redacted"
    r"|dummy|xxxx)[a-z_. -]*\d{0,6}!?|(?:your|my|some|test|new|old|db|user|wrong|bad)?[_-]?(?:pass|pwd?|key"
    r"|token)\d{0,3}"
    r"|(?:your|enter|insert|replace)[_ -][ -~]*|foobar|blah|test(?:ing)?|none|null|true|false|string|required|optional"
    r"|hidden|hashed|encrypted|undefined|unknown|incorrect|invalid|correct|missing|empty|default|boolean)"
)
# Too short, the gap between two strings, a sentence, a path, a URL or a pattern
_SOMETHING_ELSE = equals(r".{0,3}|[,+)].*[ +(]|.*(?:[ \\]|[^\x00-\x7f]).*|(?:~|\.\.?)?/[a-z_./-]+|[a-z]+://.*|\^.*\$")
_PASSPHRASE = equals(r"[a-z]{3,}(?: [a-z]{3,}){3,}")
_SENTENCE = holds(r"\b(?:the|your|must|not|for|and|enter|please|should)\b")
_STOCK = equals(
    r"(?i-u:(?:my)?p[a@4]ss?w[o0]rd[!-~]{0,4}|s[3e]cr[3e]t[!-~]{0,4}|(?:hunter|admin|root|test|user|abc|qwerty)@?\d{1,4}!?)"
)
_ONLY_DIGITS, _HAS_DIGIT, _HAS_LETTER = equals(r"\d+"), holds(r"\d"), holds("[A-Za-z]")
_LONG_WORD = equals(r"[A-Za-z]{6,}\d{0,2}")
_IN_QUOTES, _AFTER_A_COLON, _AFTER_EQUALS = before(r"[\x22'`>]"), before(r":\** |[a-z]="), before("= ?")
_ENDS_SETTING = after(r"\.?(?:\n|$)|;[a-z]")
_SHORTEST_SECRET = 12  # bytes; a parser's tokens are shorter


def literal(found: Candidates) -> Verdict:
    """Judge values that cannot be code by where they stand, such as those in a URL."""
    return _verdict(found, is_literal=True)


def labelled(found: Candidates) -> Verdict:
    """Judge values after `password`. A bare word counts only as the whole of a setting, or with a digit in prose."""
    is_a_setting = found[_AFTER_A_COLON] & found[_ENDS_SETTING]
    is_in_prose = found[_HAS_DIGIT] & ~found[_AFTER_EQUALS]
    return _verdict(found, found[_IN_QUOTES] | found.in_cells | (found[_LONG_WORD] & (is_a_setting | is_in_prose)))


def mixed(found: Candidates) -> Verdict:
    """Judge values whose label is weak evidence. They need both letters and digits."""
    verdict = _verdict(found, found[_IN_QUOTES] | found.in_cells)
    return verdict._replace(cued=found[_HAS_DIGIT] & found[_HAS_LETTER] & verdict.cued)


def secret(found: Candidates) -> Verdict:
    """Judge values after a label such as `client secret`."""
    verdict, is_long = mixed(found), np.diff(found.values.offsets) >= _SHORTEST_SECRET
    return verdict._replace(cued=is_long & ~found[WORDS] & ~found[placeholders.EVIDENT_KEY] & verdict.cued)


def _verdict(found: Candidates, is_literal: Flags | bool) -> Verdict:
    nobodys = found[_FILLED_IN_LATER] | found[_EVIDENT]
    is_passphrase = found[_PASSPHRASE] & ~found[_SENTENCE]
    is_code = found[_CODE] | found[WORDS]
    counts = ~nobodys & (is_passphrase | ~found[_SOMETHING_ELSE]) & (~is_code | is_literal)
    counting = (found[placeholders.COUNTS_OR_REPEATS] & found[_ONLY_DIGITS]) | found[placeholders.ROUTINE_KEY]
    return Verdict(cued=counts, routine=found[WORDS] | is_passphrase | found[_STOCK] | counting)
