"""E-mail addresses and IP addresses."""

from synthsieve.privacy.personal import cues, placeholders, validate
from synthsieve.privacy.personal.banks import after, before, equals, holds
from synthsieve.privacy.personal.rule import Candidates, Rule, Verdict
from synthsieve_kernels.personal.stretches import MAILBOX, NETWORK

_LETTER = r"A-Za-z0-9\x{C0}-\x{D6}\x{D8}-\x{F6}\x{F8}-\x{52F}\x{1E00}-\x{1EFF}"  # Latin, Greek, Cyrillic
_NO_MAILBOX = equals(
    r"git@.*|.*@(?:v\d+\.|\d+\.\d).*|.*\.(?:png|jpe?g|gif|svg|webp|css|js|json|py|service|socket|timer|(?i:utf))"
    r"|[0-9A-Fa-f.-]{24,}@.*"  # a message's id
)
_PRODUCT = equals(  # of matrices, as in `x@self.weight`
    r".*@(?:self|np|torch|tf|jnp)\..*|.*\.(?:weights?|bias|data|values|grad|real|transpose|mT|mH)|[^@]{1,2}@[^.]\.[^.]+"
)
_USUAL_ENDING = holds(r"\.(?i:com|org|net|edu|gov|mil|int|info|biz|[a-z]{2})$")
_IN_AN_EXPRESSION = before(r"(?: [-+*/]?=| [+*/]|\breturn) \(*")
_CALLED = after(r"\([a-z)]{0,3}[),]")  # as in `weights@x.mean()`
_LOGIN_OR_MESSAGE = before(
    r"://[^ \n/?#@,;\x22']*|\b(?:ssh|scp|sftp)(?: -[a-z](?: [^ \n]+)?)* "
    r"|\b(?:message-id|in-reply-to|references)[ \n:,'\x22]+<[^ >]*"
)
_EMAIL = (
    rf"(?:[oOdD]')?[{_LETTER}](?:[{_LETTER}._+-]|[oOdD]')*(?:@|%40)(?:[{_LETTER}][{_LETTER}-]*\.)+"
    r"(?:xn--[a-z0-9-]+|[A-Za-z]{2,}|[а-я]{2,})"
)


def _email(found: Candidates) -> Verdict:
    is_code = found[_PRODUCT] | found[_CALLED] | (found[_IN_AN_EXPRESSION] & ~found[_USUAL_ENDING])
    other = found[_NO_MAILBOX] | found[_LOGIN_OR_MESSAGE] | found[placeholders.EVIDENT_EMAIL]
    return Verdict(~is_code & ~other, routine=found[placeholders.ROUTINE_EMAIL])


EMAIL = Rule("email", MAILBOX, _email, (_EMAIL,))

_OCTET, _HEX = r"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)", "[0-9A-Fa-f]"
_GROUP = f"(?::{_HEX}{{1,4}})"
_IPV4 = equals(rf"{_OCTET}(?:\.{_OCTET}){{3}}")
_NOT_PUBLIC = equals(
    r"(?:0|10|127|22[4-9]|2[3-5]\d|169\.254|172\.(?:1[6-9]|2\d|3[01])|192\.(?:168|0\.[02])|198\.(?:1[89]|51\.100)"
    r"|203\.0\.113|100\.(?:6[4-9]|[7-9]\d|1[01]\d|12[0-7]))\..*"
)
_LIKE_A_VERSION = equals(r"[12]?\d\.(?:[12]?\d|30)\..*|1?\d?\d\.\d\.0\.0")
_NETWORK = equals(r".*(?:\.0\.0|::)")  # a range, and no one's own address
_IPV6 = rf"{_HEX}{{3,4}}{_GROUP}{{7}}\b|[23]{_HEX}{{3}}{_GROUP}{{1,6}}:(?:{_GROUP}{{1,5}}\b|:)"
_IS_IPV6, _GOES_ON = holds(":"), after(r":[0-9a-f]{1,4}:")
_TIME_ZONE = after(r"[+-][01]\d[03]0\b")


def _ip(found: Candidates) -> Verdict:
    nobodys = found[_NETWORK] | found[placeholders.PUBLIC_RESOLVER] | found[_TIME_ZONE]
    six = found.ask(found[_IS_IPV6] & ~found[_GOES_ON] & ~nobodys, validate.is_public_address) > 0
    four, versioned = found[_IPV4] & ~found[_NOT_PUBLIC] & ~nobodys, cues.versioned(found)
    return Verdict(
        six | (four & ~found[_LIKE_A_VERSION] & ~versioned),
        four & (cues.named(found, "ip") | ((cues.near(found, "ip") | cues.networked(found)) & ~versioned)),
        routine=found[placeholders.ROUTINE_ADDRESS],
    )


IP = Rule("ip", NETWORK, _ip, (rf"\b(?:\d+(?:\.\d+){{3,}}\b|{_IPV6})",))
