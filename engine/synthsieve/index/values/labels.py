"""The words that say what a number or a name beside them is.

These patterns are Python's, and are tried on the few places that an anchor found. Polars keeps only some of its
compiled patterns, and compiling one again takes longer than a batch.
"""

import re
from functools import lru_cache

import polars as pl

CONTEXT = 48  # bytes before a value in which its label may stand

_OF_PEOPLE = (
    "mrn ssn nhs nino iban npi dni cpf bsn pesel acct tel fax cell mobile records? charts? files? cases? cards? calls? "
    "reach contact security identity account.* patient.* member.* customer.* employee.* student.* client.* medical "
    "dob birth.* born geb geburts.* geboren "
    "hospital policy claim passport licen[cs]e insurance badge .*phone.* .*akte.* fall(?:nr|nummer) konto.* kunde.* "
    "telefon.* versich.* mitglied.* dossier compte cuenta historia expediente paciente conta prontuario cartella "
    "счет.* карт.* .*(?:病历|病案|住院|门诊|就诊|档案|账号|帐号|账户|卡号|证件|身份证).* "
    ".*(?:电话|手机|号码|编号|工号|学号|会员|保单|患者|番号).*"
)
_USUAL_LABEL = re.compile("|".join(_OF_PEOPLE.split()))
_ANY_NUMBER = ("no", "nr", "num", "number", "nummer", "code")
_WORD = re.compile(r"[a-z]+|[^\W\d_a-z]+")
_UP_TO_LONG_NUMBER = re.compile(r".*\d{5}", re.DOTALL)
_REACH = 5  # words

# These are for stored text, in Polars, which is slow with Unicode's word boundaries.
BEFORE_NAME = (
    r"(?:(?-u:\b)(?i:patient(?:in)?|pt|name|client|customer|member|employee|student|dear|paciente|nombre|nom)"
    r"[ :*\"'=|]+(?:(?:is|was) )?|(?-u:\b)(?:Mrs?|Ms|Miss|Mx|Herrn?|Frau|Mme|Sra?)\.? )"
)
AFTER_NAME = r"(?:,| is)? (?:an? )?(?:[a-z]+ )?[0-9]{1,3}[- ](?:year.old|y/?o(?-u:\b))"
AFTER_NAME += r"|,? \(?(?i:dob|born|geb|née?)(?-u:\b)[^0-9\n]{0,16}[0-9]"
BEFORE_HAN_NAME = r"(?:患者|姓名|病人|尊敬的|氏名)[ :：*\"'=|]*|(?:客户|用户|会员|学生|员工) ?[:：] ?"
AFTER_HAN_NAME = r"先生|女士|様|[，, （(]+[男女]"
_ENDS_WITH_HAN_LABEL = re.compile(f"(?:{BEFORE_HAN_NAME})$")


def last_words(before: str) -> list[str]:
    """Return the last few words of some folded text, back to any long number, which would take a label for itself."""
    number = _UP_TO_LONG_NUMBER.match(before)
    words: list[str] = _WORD.findall(before, number.end() if number else 0)
    return words[-_REACH:]


@lru_cache(maxsize=4096)
def _is_usual_label(word: str) -> bool:
    return _USUAL_LABEL.fullmatch(word) is not None


def has_usual_label(words: list[str]) -> bool:
    """Return whether one of the words is used for people's numbers."""
    return any(map(_is_usual_label, words))


def has_own_label(words: list[str], labels: list[str]) -> bool:
    """Return whether one of the words is one of a column's labels or, in a script without spaces, holds one."""
    own = [label for label in labels if label not in _ANY_NUMBER]
    return any(word == label or (label[0] >= "\u2e80" and label in word) for word in words for label in own)


def labels_han_name(before: str) -> bool:
    return _ENDS_WITH_HAN_LABEL.search(before) is not None


def are_labelled(before: pl.Series) -> pl.Series:
    """Return whether a usual label stands at the end of each of these folded texts."""
    return pl.Series([has_usual_label(last_words(text)) for text in before], dtype=pl.Boolean)
