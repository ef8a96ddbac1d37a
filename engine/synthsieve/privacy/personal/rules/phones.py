"""Phone numbers: in international form, in a region's national form, or in any form beside a cue word."""

import numpy as np

from synthsieve.privacy.personal import cues, placeholders, validate
from synthsieve.privacy.personal.banks import after, before, equals
from synthsieve.privacy.personal.rule import BARE, TIMESTAMP, Candidates, Loose, Rule, Verdict
from synthsieve.privacy.personal.validate import EXTENSION
from synthsieve_kernels.personal.stretches import NUMBER

_INTERNATIONAL = rf"(?:\(\+[1-9]\d{{0,2}}\)|\+[1-9])(?:[ ()./-]{{0,3}}\d){{5,17}}{EXTENSION}?\b"
_NATIONAL = (
    rf"(?:\b(?:00)?1[ .-]?)?(?:\([2-9]\d\d\) ?\d{{3}}[ .-]?|\b[2-9]\d\d[.-]\d{{3}}[.-])\d{{4}}{EXTENSION}?\b"
    rf"|(?:\(0[1-9]\d{{0,3}}\) ?\d{{2,8}}|\b0[1-9]\d{{0,3}}[ .-]\d{{2,8}})(?:[ .-]\d{{2,8}})+{EXTENSION}?\b"
    r"|\b00[2-9]\d{1,2}(?:[ -]\d{1,9}){1,5}\b"
    r"|(?:\(0[1-9]\d{0,3}\)[ -]?|\b0[1-9]\d{1,3}[ -])\d{6,8}\b|\b1[3-9]\d[ -]?\d{4}[ -]?\d{4}\b"
)
_ANY_FORM = rf"(?:\+ ?\d|\(\d[0-9-]{{0,4}}\)|\b\d)(?:[ .-]?\d| - \d| ?\(\d{{1,4}}\)|/\d){{4,}}{EXTENSION}?\b"
_IS_INTERNATIONAL, _IS_NATIONAL = equals(_INTERNATIONAL), equals(_NATIONAL)
_DATES = r"(?:19|20)\d\d[./-][01]?\d[./-][0-3]?\d(?: .*)?|[0-3]?\d[./-][0-3]?\d[./-](?:(?:19|20)\d\d(?: .*)?|\d\d \d\d)"
_YEARS = r"(?:1[5-9]|20)\d\d(?: ?[/ -] ?(?:1[5-9]|20)\d\d)+"
_AMOUNTS = r"\d{1,3}(?:[ .]\d{3})*[ .]000|\d{1,3}0{6,}|\d+\.\d{1,2}|[+]?\d{1,2}\.\d{1,7}|\d{1,2}\.\d+"
_VERSIONS = r"[1-9]\d{0,2}(?:(?:\.\d{1,3}){3}|\.\d\.\d+\.\d+)|(?:20\d|\d)?\d\.\d{1,2}\.\d+|\d(?:[ .-]\d)+"
_DAY = r"[0-3]?\d[./][01]?\d"
_DATE_RANGES = rf"{_DAY}(?:[./]\d\d|[./]\d{{4}}|\.)? ?- ?{_DAY}(?:[./]\d\d|[./]\d{{4}})?"
_MODELS_AND_RATIOS = r".*[^.]{3}\.\d|.*-\d\.\d\d?|[1-9]\d*/\d{1,3}|[1-9]\d*00[/-]\d+00|0\d\d(?:\.\d{3}){3}"
_SOMETHING_ELSE = equals(f"{_DATES}|{_DATE_RANGES}|{_YEARS}|{_AMOUNTS}|{_VERSIONS}|{_MODELS_AND_RATIOS}")
_AFTER_A_DIGIT, _AFTER_GROUPS = before(r"\d"), before(r"\b(?:[0-9a-f]{2} [0-9a-f]{2}|\d{4}) ")
_IN_CHINESE = before(r"[一-鿿][ ,:(]{0,2}"), after(r"[ ,)]{0,2}[一-鿿。]")
_COULD_GO_ON = equals(r"0[\d ]+")
_DIALLED_ABROAD = equals("00.*")
_EVIDENT = equals(rf".*\).*|001[ .-].*|.*{EXTENSION}")  # of the national forms: nothing else is written so
# A prefix, or groups that no range, amount, version or order number has.
_TYPICAL = equals(
    r"(?:[+(].{9,}|0\d{1,4}[ ./-].{7,}|0\d{9,11}|(?:1[ .-])?\d{3}[ .-]\d{3}[ .-]\d{4}|\d\d[ /-]\d{3,5}[ -]\d{4}"
    rf"|\d{{2,3}}(?:[ .-]\d\d){{3,4}}|\d{{2,3}}[ -]\d{{3}}[ -]\d\d[ -]\d\d){EXTENSION}?"
)
_FEWEST, _WITH_AREA, _WITH_COUNTRY, _MOST = 7, 10, 13, 15  # digits


def _phone(found: Candidates) -> Verdict:
    size, bare, counted = found.digit_count, found[BARE], cues.counted(found)
    possible = cues.stands_alone(found) & ~found[_SOMETHING_ELSE] & (size >= _FEWEST)
    possible &= ~found[placeholders.EVIDENT_PHONE]
    complete = (size >= _WITH_AREA) & (size <= _WITH_COUNTRY)
    likely = ~counted & (~bare | (complete & ~found[TIMESTAMP]))
    vouched = cues.named(found, "phone") | ((cues.near(found, "phone") | cues.phoning(found)) & likely)
    vouched |= ~counted & (cues.someones_phone(found) | (cues.about_phones(found) & found[_TYPICAL]))
    cued = possible & vouched & (size <= _MOST)

    a_sum = (bare & ((size < _WITH_AREA) | counted)) | found[_AFTER_A_DIGIT]
    length = found.ask(possible & found[_IS_INTERNATIONAL] & ~a_sum, validate.international_length)
    complete |= found[_DIALLED_ABROAD] & (size > _WITH_AREA)
    national = possible & found[_IS_NATIONAL] & complete & ~counted & ~(found[_COULD_GO_ON] & found[_AFTER_GROUPS])
    national &= ~bare | found[_IN_CHINESE[0]] | found[_IN_CHINESE[1]]
    cued |= national & found[_EVIDENT]
    at_home = found.ask(national & ~cued, lambda value: validate.phone_number(value, found.regions) is not None)
    valid = (length > 0) | (at_home > 0)
    # The loose shape may have run on, past a whole number, into the next.
    whole = valid | (national & cued)
    cued &= whole | ~np.isin(found.starts, found.starts[whole])
    return Verdict(valid, cued, length, routine=found[placeholders.ROUTINE_PHONE])


PHONE = Rule("phone", NUMBER, _phone, (f"{_INTERNATIONAL}|{_NATIONAL}",), Loose(_ANY_FORM, cues.ANY_CUE["phone"]))
