"""The words beside a candidate, and what they say about it.

The tests read `before` and `after`: the nearby text as `as_words` gives it. At the start of a
text, `before` opens with the field's name, so that `{"phone": "..."}` reads as `phone: ...` does.
"""

import re
from functools import lru_cache

import polars as pl

from synthsieve.privacy.personal.banks import after, before, equals, holds
from synthsieve.privacy.personal.rule import BARE, Candidates
from synthsieve.support.columns import Flags

_NOUNS = {
    "phone": (
        r"(?:tele|cell ?|mobile ?)?phones?|tel|ph|mob|mobiles?|mobil|cell|fax|landline|hotline|helpline|whats ?app"
        r"|msisdn|(?:contact|my|your|his|her|our|their|callback|home|work|office|direct) (?:number|no)|caller id"
        r"|t[eé]l[eé](?:phone|fono?|fone|foon)|tél|telefonnummer|rufnummer|handy|m[oó]vil|celular|cellulare|portable"
    ),
    "card": (
        r"(?:credit|debit|bank|master)?cards?|cc|ccn|pan|visa|amex|american express|maestro|jcb|diners|union ?pay"
        r"|carte|tarjeta|(?:kredit)?karte|kartennummer|cart[aã]o?"
    ),
    "iban": r"iban|bank account|account|acct|konto|compte|cuenta",
    "ssn": r"ssns?|ss ?#|social security|soc\.? ?sec|social|i?tin|tax ?(?:payer )?id",
    "resident_id": r"resident id|national id|id card|identity card|citizen id",
    "ip": r"ip|ips|ipv[46]|ipaddr(?:ess)?|address|addr|host|dns|nameserver|ping|gateway|proxy|x-forwarded-for|ssh",
}
# Scripts whose words the patterns' ASCII boundaries cannot tell apart.
_UNBOUNDED = {
    "phone": "电话|電話|手机|手機|传真|座机|致电|拨打|联系|携帯|전화|연락처|휴대폰|телефон|тел|هاتف|फ़ोन|फोन",
    "card": "卡号|卡號|信用卡|银行卡|借记卡|カード|카드|карт[аыуе]",
    "resident_id": "身份证|身份證|身分證|公民身份|证件号",
    "ip": "地址",
}
# Weaker than a noun: logs speak of calls and messages too.
_PHONE_VERBS = (
    r"(?:call|dial|ring|text|contact|reach|sms)(?: (?:me|us|him|her|them|back)\b[^\d.=]{0,24})?"
    r"|(?:call|dial|ring|rang|text|contact|reach|answer|messag|sms|voicemail|phon)[a-z]*\b[^\d.=:]{0,32}"
    r"\b(?:at|on|to|from|via|registered)"
    r"|(?:desk|office|home|work|direct|contact|call|[tmfp]) ?:"
)
_OF_A_PERSON = (
    r"(?:call|dial|ring|text|contact|reach|phone) (?:me|us|him|her|them)\b[^\d.=]{0,24}"
    r"|(?:phone|mobile|cell|contact|fax|my) number(?:,| to| from| is| was)[^\d.=]{0,32}"
)
# Weaker still: they only tell what the sentence is about.
_PHONE_TOPICS = (
    r"call(?:s|ed|ing|er|back)?|dial(?:s|l?ed|l?ing)?|r[ia]ng(?:ing)?|phon(?:ed|ing)|text(?:s|ed|ing)?|sms|voicemail"
    r"|contact(?:s|ed)?|reach(?:ed|able)?|in touch|hold of|hit me up|answer(?:s|ing)?|pick(?:s|ed)? up|disconnected"
    r"|(?:speak|talk) (?:to|with)|(?:work|home|direct|main|support|our) line|(?:service|support|new|old|the) number"
    r"|handset|sim|carrier|my device|alerts|messages?|spam|verification code|reservations|bookings|[ei]nquiries"
    r"|(?:an)?rufen?|erreich(?:en|bar)|appele[rz]|ll[aá]m(?:a|ame|ar|e)|chiama(?:mi|re)?|ligue"
)
_SUFFIX = r"(?:[ .#-]{0,2}(?:number|num|nbr|no|nr|value|home|work|primary|main|e164)s?)*(?: is| was| est| es| ist)?"
_EARLIER = r"(?:\+?[\d ().-]{7,}(?:[,;/、]|or|and|或|和)[ \n\x22']{0,3})*"  # the rest of a list
_OTHER_NUMBERS = (
    r"id|ids|uid|pid|seq|sequence|count|counter|total|sum|bytes|size|length|offset|index|rows?|seed|nonce|hash|crc"
    r"|checksum|trace|span|ts|time|timestamp|epoch|ns|us|ms|duration|latency|uptime|created at|updated at|amount"
    r"|balance|price|order|invoice|ticket|tracking|serial|imei|isbn|issn|doi|sku|ean|upc|part|build|version|ref"
    r"|barcode|job|txn|delta|(?:a?sync|rpc|api|system|function|tool|method) call"
)
_UNITS = (
    r"bytes?|[kmgt]i?b|bits?|[nuµm]s|sec(?:ond)?s?|rows|records|events|items|requests|tokens|packets|ops|ticks|times"
    r"|users|people|subscribers|clients|entries|words|units|dollars|euros|usd|eur|km"
)
_SECRETS = (
    r"(?:api|access|secret|private|auth|account|subscription|app|application|client|consumer|admin|master|service|shared"
    r"|signing|encryption|licen[cs]e|deploy|write|ingest|integration|webhook)[ -]?(?:key|token)"
    r"|secret|token|bearer|credentials?|authorization|a[ks]ia[a-z0-9]{16}|密钥|秘钥|令牌"
)
_PLACES = r"[ (-]{1,3}(?:office|home|work)\b"
_VERSION_WORDS = r"v|ver|versions?|build|release|rev|revision|firmware|fw|kernel|sdk|patch|section|clause|oid"


def _cue(kind: str, ending: str) -> str:
    return rf"(?:\b(?:{_NOUNS[kind]}){ending}" + (f"|{_UNBOUNDED[kind]})" if kind in _UNBOUNDED else ")")


_NAMED = {kind: before(rf"{_cue(kind, _SUFFIX)}[^a-z0-9,;]{{0,8}}{_EARLIER}") for kind in _NOUNS}
_EARLIER_IN_CLAUSE = {kind: before(_cue(kind, r"\b") + rf'[^\d.=,;"。]{{0,32}}{_EARLIER}') for kind in _NOUNS}
_JUST_AFTER = {
    kind: after(rf"[ (\[-]{{1,3}}(?:is (?:my|his|her|our|your|the) (?:[a-z]+ )?)?(?:{words})\b")
    for kind, words in _NOUNS.items()
}
_PHONING = before(rf"\b(?:{_PHONE_VERBS})[ \n]+{_EARLIER}"), after(_PLACES)
_ABOUT_PHONES = rf"\b(?:{_NOUNS['phone']}|{_PHONE_TOPICS})\b"
_IN_SENTENCE = before(rf'{_ABOUT_PHONES}[^="]*'), after(rf'[^\d.="]*{_ABOUT_PHONES}')
_NO_SENTENCE = before(r"(?:\d\d:\d\d:\d\d|\b(?:info|debug|warn|trace)\b)(?s:.*)|[\d<>=] ")
_PERSONAL = (
    before(rf"\b(?:{_OF_A_PERSON}){_EARLIER}"),
    after(r" (?:is|as|on file|still)\b[a-z ]*\b(?:(?:tele|cell ?)?phone|mobile|cell|number to (?:reach|call))\b"),
)
_ANYONES_NUMBER = before(r"\b(?:my|your|his|her|our|their) (?:number|no)\b[^\d]{0,12}")
_COUNTED = (
    before(rf"""\b(?:{_OTHER_NUMBERS})(?: number| no\.?)?[ "':=#]{{0,4}}|[$€£¥] ?"""),
    after(rf" ?(?:(?:{_UNITS})\b|[%元])"),
)
_JOINED = before(r"\d[.-]|\\"), after(r"\.0*[1-9]|-\d|e[+-]\d")
_MINUS, _ZEROS = before(r"(?:^|[ :=\[,])-"), equals("[0 .-]+")
_VERSIONED = (
    before(
        rf"""(?:\b(?:{_VERSION_WORDS})|§)[ ."':=]{{0,4}}"""
        r"|\b(?:upgrad|downgrad|bump)[a-z]*\b[^,;]{0,40}\b(?:from|to) "
    ),
    after(r"[-+](?:rc|beta|alpha|dev)"),
)
# A host is updated and deployed to as well, but a version seldom opens with a number of three digits.
_UPDATED, _LOW = (
    before(r"\b(?:updat|install|deploy|roll)[a-z]*\b[^,;]{0,40}\b(?:from|to) "),
    equals(r"\d\d?\.\d\d?\..*"),
)
_PACKAGED, _HOSTED = before(r"[a-z][/.-]|[=~<>]="), before(r"\b(?:ips?|hosts?|tcp|udp)[/.-]")
_NETWORKED = (
    before(r"://|\b(?:connect|log|request)[a-z ]{0,12} (?:from|to) |\bserver at "),
    after(r":\d{2,5}\b| port \d| - - "),
)
_SECRET = before(
    rf"""(?:{_SECRETS})(?: (?:id|value|base|prod|live|\d))?(?: is|[是为])?(?:[ "'`*:=>,(\]\\\n]{{1,8}}|[是为])"""
    rf"""|[?&]sig="""
)
_SOME_KEY = before(r"""[a-z] key["']? ?[:=] ?["']?""")
_NO_SECRET_KEY = before(
    r"\b(?:primary|foreign|cache|public|pub|host|site|idempotency|partition|sort|object|row|hash|unique) key[^a-z]*"
)
_CURSOR = before(r"(?:page|next|cursor|continuation|sync) token[^a-z]*")

# Tests of a whole stretch's words, without which nothing here vouches for a candidate of that kind.
_ANY_GAP = re.sub(r"\{0,\d+\}", "*", _PHONE_VERBS)  # counting makes a forward search slow
ANY_CUE = {
    **{kind: holds(_cue(kind, "(?:[^a-z]|n[uobr]|$)")) for kind in ("ssn", "resident_id")},
    "phone": holds(
        _cue("phone", "(?:[^a-z]|n[uobr]|$)")
        + rf"|\b(?:{_ANY_GAP})[ \n]+[\d+(.)-]|[\d)]{_PLACES}|\b(?:{_PHONE_TOPICS})\b"
    ),
    "api_key": holds(f"{_SECRETS}|sig=|key"),
}


def as_words(texts: pl.Expr) -> pl.Expr:
    """`homePhone` and `HOME_PHONE` become `home phone`."""
    return in_lower_case(texts.str.replace_all("([a-z]{2})([A-Z])", "${1} ${2}"))


def in_lower_case(texts: pl.Expr) -> pl.Expr:
    return texts.str.to_lowercase().str.replace_all("_", " ", literal=True)


@lru_cache(maxsize=4096)
def label(path: str) -> str:
    """How a field's name reads before its value. Names that say nothing about what they hold read as nothing."""
    name = re.sub(r"[\d\[\].\x00- ]+", " ", path).strip()[-64:]
    return "" if name.lower() in ("", "id", "custom_id", "text") else name + ": "


def named(found: Candidates, kind: str) -> Flags:
    """The candidate is what a cue word names: `SSN: ...`, `my card number is ...`."""
    return found[_NAMED[kind]]


def near(found: Candidates, kind: str) -> Flags:
    """A cue word stands a few words before, in the same clause, or just after."""
    return found[_EARLIER_IN_CLAUSE[kind]] | found[_JUST_AFTER[kind]]


def phoning(found: Candidates) -> Flags:
    return found[_PHONING[0]] | found[_PHONING[1]]


def someones_phone(found: Candidates) -> Flags:
    """`call me at ...`, `... is my new mobile`: enough for a number in any form."""
    return found[_PERSONAL[0]] | found[_PERSONAL[1]]


def about_phones(found: Candidates) -> Flags:
    """Phones or calls are spoken of somewhere near: enough only for what is written as a phone number is."""
    return (found[_IN_SENTENCE[0]] | found[_IN_SENTENCE[1]]) & ~found[_NO_SENTENCE]


def named_a_phone(found: Candidates) -> Flags:
    """By more than `my number`, which may be of any kind."""
    return named(found, "phone") & ~found[_ANYONES_NUMBER]


def counted(found: Candidates) -> Flags:
    """The words say that this is some other number."""
    return found[_COUNTED[0]] | found[_COUNTED[1]]


def has_a_unit(found: Candidates) -> Flags:
    return found[_COUNTED[1]]


def vouched(found: Candidates, kind: str) -> Flags:
    return named(found, kind) | (near(found, kind) & ~counted(found))


def stands_alone(found: Candidates) -> Flags:
    """Not a decimal's digits, a negative number, the middle of a longer code or a blank to fill in."""
    return ~(found[_JOINED[0]] | found[_JOINED[1]] | (found[_MINUS] & found[BARE]) | found[_ZEROS])


def versioned(found: Candidates) -> Flags:
    hinted = (found[_UPDATED] & found[_LOW]) | (found[_PACKAGED] & ~found[_HOSTED])
    return found[_VERSIONED[0]] | found[_VERSIONED[1]] | hinted


def networked(found: Candidates) -> Flags:
    return found[_NETWORKED[0]] | found[_NETWORKED[1]]


def some_key(found: Candidates) -> Flags:
    """`DATADOG_KEY=...`: perhaps a secret, perhaps a name for something."""
    return found[_SOME_KEY] & ~found[_NO_SECRET_KEY]


def secret(found: Candidates) -> Flags:
    return found[_SECRET] & ~found[_CURSOR]
