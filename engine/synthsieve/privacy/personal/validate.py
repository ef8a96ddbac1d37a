"""Check digits and numbering plans. The libraries are imported when a candidate needs them."""

import base64
import binascii
import ipaddress
import re
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from synthsieve_kernels.texts import Texts

EXTENSION = r"(?: ?(?:x|ext\.?) ?[0-9]{1,6})"
_LUHN = np.array([[0, 1, 2, 3, 4, 5, 6, 7, 8, 9], [0, 2, 4, 6, 8, 1, 3, 5, 7, 9]], np.uint8)
_CARD_DIGITS = 19


def passes_luhn(digits: Texts) -> NDArray[np.bool_]:
    """For all at once, since logs are full of long numbers."""
    data, offsets = digits
    places = offsets[1:, None] - 1 - np.arange(_CARD_DIGITS)
    matrix = np.where(places >= offsets[:-1, None], data[places] - ord("0"), 0)
    return np.asarray(_LUHN[np.arange(_CARD_DIGITS) % 2, matrix].sum(axis=1) % 10 == 0)


def iban_length(value: str) -> int:
    """How much of the value has its country's length, negative if it is not valid; 0 if no part has."""
    form = _iban_forms().get(value[:2].upper())
    if not (match := form and form.match(value)):
        return 0
    from stdnum import iban

    return match.end() if iban.is_valid(match[0].replace("\n", ""), check_country=False) else -match.end()


@cache
def _iban_forms() -> dict[str, re.Pattern[str]]:
    from stdnum import numdb

    sizes = {entry[1]: sum(map(int, re.findall(r"\d+", entry[3]["bban"]))) for entry in numdb.get("iban").prefixes}
    return {country: re.compile(rf"\w{{4}}(?:\W*\w){{{size}}}\b") for country, size in sizes.items()}


def is_ssn(value: str) -> bool:
    from stdnum.us import ssn

    return bool(ssn.is_valid(value))


def is_resident_id(value: str) -> bool:
    """By its check digit. The county is not looked up: a list of counties is always out of date."""
    from stdnum.cn import ric

    number = re.sub("[ -]", "", value).upper()
    return bool(ric.calc_check_digit(number) == number[-1])


def is_basic_login(value: str) -> bool:
    """Return whether this is `user:password` in base64, with a password that is no placeholder."""
    try:
        login = base64.b64decode(value.rstrip("=") + "==")
    except binascii.Error:
        return False
    return bool(re.fullmatch(rb"[ -~]*:[ -~]*", login)) and not re.search(rb"(?i):.*(?:pass(?:word)?|sesame)$", login)


def is_public_address(value: str) -> bool:
    try:
        address = ipaddress.ip_address(value)
    except ValueError:
        return False
    return address.is_global and not address.is_multicast


@lru_cache(maxsize=4096)
def phone_number(value: str, regions: Sequence[str]) -> str | None:
    """In international form, if it is valid as it stands or in one of the regions."""
    import phonenumbers

    for region in (None,) if value.startswith("+") else regions:
        if (number := _parsed(value, region)) and phonenumbers.is_valid_number(number):
            national = re.sub(r"\D", "", phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.NATIONAL))
            dialled = re.sub(rf"{EXTENSION}$|\D", "", value)
            if region is None or dialled.startswith("00") or national.startswith("0") == dialled.startswith("0"):
                return phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)
    return None


def international_length(value: str) -> int:
    """How much of the value is a number of its country; a count or a date may follow it. 0 if none is."""
    import phonenumbers

    value = "+(" + value[2:] if value.startswith("(+") else value
    number = _parsed(value, None)
    reason = number and phonenumbers.is_possible_number_with_reason(number)
    if reason == phonenumbers.ValidationResult.IS_POSSIBLE and (not value[1:].isdigit() or phone_number(value, ())):
        return len(value)
    while " " in value:
        if phone_number(value := value.rpartition(" ")[0], ()):
            return len(value)
    return 0


def _parsed(value: str, region: str | None) -> Any:
    import phonenumbers

    try:
        return phonenumbers.parse(value, region)
    except phonenumbers.NumberParseException:
        return None


def canonical(kind: str, value: str, regions: Sequence[str]) -> str:
    """The same for every spelling of one value."""
    if kind == "phone":
        number = re.sub(rf"{EXTENSION}$|\(0\)|[^\d+]", "", value)
        number = re.sub("^00(?=[1-9])", "+", number)
        return number if number.startswith("+") else phone_number(number, regions) or number
    if kind in ("card", "iban", "ssn", "resident_id", "health_id", "national_id", "bank_account", "member_id"):
        return re.sub(r"[\W_]", "", value).upper()
    if kind == "ip":
        return ipaddress.ip_address(value).compressed if is_public_address(value) else value
    if kind in ("email", "person", "place", "address"):
        return " ".join(value.replace("%40", "@").casefold().split())
    return "".join(value.split()) if kind == "private_key" else value
