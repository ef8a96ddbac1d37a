"""Street addresses beside their label: a run of numbers and capitalised words, or of Chinese characters."""

import numpy as np

from synthsieve.privacy.personal.banks import equals, holds
from synthsieve.privacy.personal.name_words import PARTICLES
from synthsieve.privacy.personal.rule import CELL, Candidates, Labelled, Verdict, labelled_rule, phrases
from synthsieve.privacy.personal.rules.names import CAPITAL, COLON, SMALL
from synthsieve.privacy.personal.spans import Form
from synthsieve.support.columns import ints
from synthsieve_kernels.personal.labels import DIGIT_AFTER

STREETS = "Street|St|Avenue|Ave|Road|Rd|Boulevard|Blvd|Lane|Ln|Drive|Dr|Court|Ct|Way|Place|Square|Terrace|Parkway"
_HOUSE = r"#?\d{1,6}(?:[A-Za-z]|st|nd|rd|th)?(?:[-/]\d{1,4}[A-Z]?)?\b"
_PLACE_WORD = (
    rf"(?:(?:St|Ave|Rd|Blvd|Ln|Dr|Ct|Apt|Ste|No|[NSEW]|P\.O)\.|{CAPITAL}(?:{SMALL}|{CAPITAL}|['’-])*(?:str\.)?"
    rf"|(?i-u:{STREETS}|rue|{PARTICLES}|des|du)\b)"
)
_POSTCODE = r"[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z]{2}\b|[A-Z]\d[A-Z] ?\d[A-Z]\d\b"
_ADDRESS_PART = f"(?:{_POSTCODE}|{_HOUSE}|{_PLACE_WORD})"
_LAST_LINE = r"\n[A-Z][A-Za-z ]+,? [A-Z]{2} \d{5}(?:-\d{4})?\b"
_ADDRESS = rf"(?:\d+ [a-z]+(?: [a-z]+)? (?i-u:{STREETS})\b|{_ADDRESS_PART})(?:,? {_ADDRESS_PART})*(?:{_LAST_LINE})?:?"
_CHINESE_ADDRESS = r"[一-鿿]+[省市区區县縣路街道镇村][一-鿿A-Za-z0-9#-]+(?: \d{6}\b)?"
_ADDRESS_LABELS = (
    *phrases("address, addr, street, street address, residence, adresse, anschrift, dirección, ship to, deliver to"),
    *phrases("live, lives, living, lived, reside, resides, residing", "at"),
    *phrases("地址, 住址, 家住, 住在, 现住, 居住地, 住所"),
)
_NUMBER_AND_NAME = holds(r"\d.*[A-Za-z]{3}|[A-Za-z]{3}.*\d|[省市区區县縣路街道镇村].*[路街道巷弄号號座室栋村]")
_NEXT_LABEL = r",? (?:Date|DOB|Phone|Tel|Email|SSN|MRN|I)(?-u:\b).*|,? [^ ]+:$|:$"
_LONGEST = 150  # bytes; a longer cell under `address` is a speech
_NO_ADDRESS = equals(r"[0-9A-Fa-f:. -]*|.*(?:://|@|0x).*|[^ 一-鿿]*")


def _address(found: Candidates) -> Verdict:
    counts = found[_NUMBER_AND_NAME] & ~found[_NO_ADDRESS] & (np.diff(found.values.offsets) <= _LONGEST)
    if not counts.any():
        return Verdict()
    length = ints(found.column.str.replace(_NEXT_LABEL, "").str.len_bytes())
    return Verdict(cued=counts, length=length, routine=True)


ADDRESS = labelled_rule(
    "address",
    _address,
    Labelled(
        _ADDRESS_LABELS,
        (
            Form(CELL, "(?s:.+)", "$"),
            Form(rf"{CELL}|(?: ?(?:line)? ?[12])?{COLON}\n?| is:? |[是为在于]?", _CHINESE_ADDRESS),
            Form(rf"{CELL}|(?:[ _]?(?i-u:line)?[ _]?[12])?{COLON}\n?| is:? ", _ADDRESS),
        ),
        DIGIT_AFTER,
    ),
)
LIVES_AT = labelled_rule(
    "address",
    _address,
    Labelled(
        [label for label in _ADDRESS_LABELS if label.endswith((" at", " to"))], (Form(" ", _ADDRESS),), DIGIT_AFTER
    ),
)

ADDRESSES = (ADDRESS, LIVES_AT)
