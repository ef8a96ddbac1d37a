"""E-mail addresses, IP addresses and keys."""

from synthsieve.privacy.personal import cues, validate
from synthsieve.privacy.personal.banks import after, equals, holds
from synthsieve.privacy.personal.rule import Candidates, Rule, Verdict
from synthsieve_kernels.personal.stretches import KEY, MAILBOX, NETWORK

_LETTER = r"A-Za-z0-9\x{C0}-\x{D6}\x{D8}-\x{F6}\x{F8}-\x{52F}\x{1E00}-\x{1EFF}"  # Latin, Greek, Cyrillic
_RESERVED = holds(r"(?i-u:(?:@|%40|\.)example\.(?:com|org|net)(?:$|\.)|\.(?:example|test|invalid|localhost)$)")
_NO_MAILBOX = equals(r"git@.*|.*@(?:v\d+\.|\d+\.\d).*|.*\.(?:png|jpe?g|gif|svg|webp|css|js|json|service|socket|timer)")
_CALLED = after(r"\([a-z)]{0,3}[),]")  # as in `weights@x.mean()`
_EMAIL = (
    rf"(?:[oOdD]')?[{_LETTER}](?:[{_LETTER}._+-]|[oOdD]')*(?:@|%40)(?:[{_LETTER}][{_LETTER}-]*\.)+"
    r"(?:xn--[a-z0-9-]+|[A-Za-z]{2,}|[а-я]{2,})"
)


def _email(found: Candidates) -> Verdict:
    return Verdict(~(found[_RESERVED] | found[_NO_MAILBOX] | found[_CALLED]))


EMAIL = Rule("email", MAILBOX, _email, (_EMAIL,))

_OCTET, _HEX = r"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)", "[0-9A-Fa-f]"
_GROUP = f"(?::{_HEX}{{1,4}})"
_IPV4 = equals(rf"{_OCTET}(?:\.{_OCTET}){{3}}")
_NOT_PUBLIC = equals(
    r"(?:0|10|127|22[4-9]|2[3-5]\d|169\.254|172\.(?:1[6-9]|2\d|3[01])|192\.(?:168|0\.[02])|198\.(?:1[89]|51\.100)"
    r"|203\.0\.113|100\.(?:6[4-9]|[7-9]\d|1[01]\d|12[0-7]))\..*"
)
_LIKE_A_VERSION, _RESOLVER = (
    equals(r"[12]?\d\.(?:[12]?\d|30)\..*|1?\d?\d\.\d\.0\.0"),
    equals(r"8\.8\.(?:8\.8|4\.4)|9\.9\.9\.9"),
)
_IPV6 = rf"{_HEX}{{3,4}}{_GROUP}{{7}}\b|[23]{_HEX}{{3}}{_GROUP}{{1,6}}:(?:{_GROUP}{{1,5}}\b|:)"
_IS_IPV6, _GOES_ON = holds(":"), after(r":[0-9a-f]{1,4}:")


def _ip(found: Candidates) -> Verdict:
    six = found.ask(found[_IS_IPV6] & ~found[_GOES_ON], validate.is_public_address) > 0
    four, versioned = found[_IPV4] & ~found[_NOT_PUBLIC], cues.versioned(found)
    return Verdict(
        six | (four & (~found[_LIKE_A_VERSION] | found[_RESOLVER]) & ~versioned),
        four & (cues.named(found, "ip") | ((cues.near(found, "ip") | cues.networked(found)) & ~versioned)),
    )


IP = Rule("ip", NETWORK, _ip, (rf"\b(?:\d+(?:\.\d+){{3,}}\b|{_IPV6})",))

_VENDOR_KEY = (
    r"\b(?:sk-[A-Za-z0-9_-]{20,}|[sr]k_(?:live|test)_[A-Za-z0-9]{16,}|whsec_[A-Za-z0-9]{24,}|A[KS]IA[A-Z0-9]{16}\b"
    r"|(?:gh[pousr]|hf|npm|gsk|r8|shpat|dop_v1)_[A-Za-z0-9]{24,}|github_pat_[A-Za-z0-9_]{22,}|AIza[A-Za-z0-9_-]{30,}"
    r"|(?:glpat|xox[abeprs]|xapp|xai|pplx|nvapi)-[A-Za-z0-9_-]{20,}|(?:pypi-AgE|ya29\.)[A-Za-z0-9_-]{30,}"
    r"|(?:SG\.|eyJ[A-Za-z0-9_-]{8,}\.)[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{16,})"
)
_IS_VENDOR_KEY, _MIXED = equals(_VENDOR_KEY), holds(r"\d[A-Za-z]|[A-Za-z]\d")
_PLACEHOLDER = holds(r"(?i-u:example|your[_-]?(?:api|key|token|secret|own)|placeholder|redacted|changeme|x{12})|0{16}")
_WORDS = equals(r"(?:[A-Z]?[a-z]+\d{0,3}|[A-Z]+\d{0,3})(?:[_/-](?:[A-Z]?[a-z]{1,14}|[A-Z]{1,14}|v?\d{1,4}))+")
_ANY_KEY = r"[A-Za-z0-9][A-Za-z0-9+/_-]{19,}(?:\.[A-Za-z0-9+/_-]{8,})*=*"


def _api_key(found: Candidates) -> Verdict:
    real = ~found[_PLACEHOLDER] & ~found[_WORDS]
    return Verdict(real & found[_IS_VENDOR_KEY], real & found[_MIXED] & cues.secret(found))


API_KEY = Rule("api_key", KEY, _api_key, (_VENDOR_KEY,), _ANY_KEY)

_LABEL = r"[A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
_PEM = (
    rf"-----BEGIN {_LABEL}(?:[ \n\\]+[A-Za-z-]+: [^\n\x22\\]{{1,80}})*"
    rf"(?:[A-Za-z0-9+/=. \n\\]*-----END {_LABEL}|(?:[ \n\\]*[A-Za-z0-9+/=]{{16,}})+(?:[\n\\]+[A-Za-z0-9+/=]+)?)?"
)
_HAS_BODY = holds("[A-Za-z0-9+/]{12}")  # a header alone is talk about keys

PRIVATE_KEY = Rule("private_key", KEY, lambda found: Verdict(found[_HAS_BODY]), (_PEM,))
