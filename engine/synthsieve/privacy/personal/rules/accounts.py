"""Payment cards, bank accounts and national identity numbers."""

import numpy as np

from synthsieve.privacy.personal import cues, placeholders, validate
from synthsieve.privacy.personal.banks import before, equals, holds
from synthsieve.privacy.personal.rule import BARE, TIMESTAMP, Candidates, Loose, Rule, Verdict
from synthsieve_kernels.personal.stretches import NUMBER

_GAP = r"(?:[.-]| - |[ \n]{1,2})"
_ISSUED = equals(
    r"(?:4\d|5[0-8]|6\d|3[5689]|2[3-6]|81)\d{14}|(?:2(?:2\d|7[0-2])|30[0-59])\d{13}|9792\d{12}|3[47]\d{13}"
    r"|3(?:0[0-59]|[689]\d)\d{11}"
    r"|(?:6[25]\d\d|81\d\d|6011|64[4-9]\d|35[2-8]\d|50(?:6[01]|7[89]))\d{13,15}",  # UnionPay, Discover, JCB, Verve
    "digits",
)
_SELDOM_ISSUED = equals(
    r"4\d{12}|4\d{18}|(?:2131|1800)\d{11}|(?:50(?:18|20|38)|5893|6304|6390|6759|676[123])\d{8,15}", "digits"
)
_UNIONPAY = equals("62.*", "digits")
_ASSIGNED, _DIALLED = before("="), before(r"\+")


def _card(found: Candidates) -> Verdict:
    alone, grouped = cues.stands_alone(found) & ~found[TIMESTAMP], ~found[BARE]
    issued = validate.passes_luhn(found.digits) & (found[_ISSUED] | (found[_SELDOM_ISSUED] & ~found[_ASSIGNED]))
    with_code = grouped & (found.digit_count == 19) & ~found[_UNIONPAY]  # unless valid, 16 digits and a code
    return Verdict(
        alone & issued & (grouped | ~cues.counted(found) | cues.near(found, "card")),
        alone & cues.vouched(found, "card") & ~with_code & ~found[_DIALLED],
        routine=found[placeholders.TEST_CARD] | found[placeholders.COUNTS_OR_REPEATS],
    )


CARD = Rule(
    "card",
    NUMBER,
    _card,
    (
        rf"\b\d{{4}}(?:\d{{8,15}}|(?:{_GAP}\d{{4}}){{2}}(?:{_GAP}\d{{1,4}})?|{_GAP}\d{{6}}{_GAP}\d{{4,5}}"
        r"|\d\d[ -]\d{13})\b",
        rf"\b[3-689]\d{{3}}(?:{_GAP}\d{{4}}){{3}}\b",  # after a year, at which the first reading starts
        rf"\b[3-68]\d{{3}}(?:{_GAP}\d{{4}}){{3}}{_GAP}\d{{3}}\b",
    ),
)

_GROUPED_IBAN = r"\b[A-Z]{2}\d\d(?:[ -][A-Z]{4})?(?:[ -]\d{4}){2,7}(?:[ -]\d{1,3})?\b"
_INVENTED_IBAN = equals(rf"[A-Za-z]{{2}}\d\d[A-Za-z0-9]+|{_GROUPED_IBAN}")
_SEVEN_DIGITS = holds(r"(?:\d[^\d]*){7}")


def _iban(found: Candidates) -> Verdict:
    """Words may follow a spaced one, and only its country tells where it ends."""
    length = found.ask(found[_SEVEN_DIGITS], validate.iban_length)
    shaped = found[_SEVEN_DIGITS] & (found[_INVENTED_IBAN] | (length != 0))
    return Verdict(length > 0, shaped & cues.vouched(found, "iban"), np.abs(length))


IBAN = Rule(
    "iban",
    NUMBER,
    _iban,
    (
        r"\b[A-Za-z]{2}\d\d(?:[A-Za-z0-9]{11,30}"
        r"|(?:[ \n-]{1,2}[A-Za-z0-9]{4}){2,7}(?:[ \n-]{1,2}[A-Za-z0-9]{1,3})?"
        r"|(?: \d[0-9A-Z]{0,23}| [A-Z]{1,4}){1,7})\b",
        _GROUPED_IBAN,  # after another, into which the first reading runs
    ),
)

_DASHED = r"\b\d{3}-\d\d-\d{4}\b"
_IS_DASHED = equals(_DASHED)


def _ssn(found: Candidates) -> Verdict:
    alone = cues.stands_alone(found)
    dashed = alone & found[_IS_DASHED] & ~cues.named_a_phone(found)
    valid = found.ask(dashed, validate.is_ssn) > 0
    return Verdict(valid, alone & cues.vouched(found, "ssn"), routine=found[placeholders.COUNTS_OR_REPEATS])


_CUED_SSN = Loose(r"\b\d{3}(?:[ .]\d\d[ .]| - \d\d - |\d\d)\d{4}\b", cues.ANY_CUE["ssn"])
SSN = Rule("ssn", NUMBER, _ssn, (_DASHED,), _CUED_SSN)

_WITH_BIRTH_DATE = r"\b[1-8]\d{5}[ -]?(?:19|20)\d\d ?(?:0[1-9]|1[0-2])[0-3]\d[ -]?\d{3}[0-9Xx]\b"
_HAS_BIRTH_DATE = equals(_WITH_BIRTH_DATE)


def _resident_id(found: Candidates) -> Verdict:
    alone = cues.stands_alone(found)
    valid = found.ask(alone & found[_HAS_BIRTH_DATE], validate.is_resident_id) > 0
    return Verdict(valid, alone & cues.vouched(found, "resident_id"))


_CUED_ID = Loose(r"\b(?:\d{17}[0-9Xx]|\d{15})\b", cues.ANY_CUE["resident_id"])
RESIDENT_ID = Rule("resident_id", NUMBER, _resident_id, (_WITH_BIRTH_DATE,), _CUED_ID)
