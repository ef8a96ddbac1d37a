"""Dates of birth beside their label."""

from synthsieve.privacy.personal.rule import CELL, Labelled, always_routine, labelled_rule, phrases
from synthsieve.privacy.personal.spans import Form
from synthsieve_kernels.personal.labels import DIGIT_AFTER, DIGIT_BEFORE

_MONTH = r"(?i-u:jan|feb|mar|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[A-Za-z]{0,6}\.?"
_DAY, _YEAR = r"[0-3]?\d(?:st|nd|rd|th|\.)?", r"(?:1[89]|20)\d\d"
_DATE = (
    rf"{_YEAR} ?[./年-] ?[01]?\d ?[./月-] ?[0-3]?\d(?: ?[日号])?|[0-3]?\d[./ -][0-3]?\d[./ -](?:{_YEAR}|\d\d)"
    rf"|{_YEAR}[01]\d[0-3]\d"
    rf"|{_MONTH} {_DAY},? {_YEAR}|{_DAY}(?: of |[ /-])?{_MONTH}(?:,? |[/-])?(?:{_YEAR}|\d\d)"
    rf"|{_YEAR}[ -]{_MONTH}[ -]{_DAY}"
)
_BIRTH_LABELS = phrases(
    "d o b, date of birth, birth date, birth day, birth, born, geburtsdatum, geboren, geb, date de naissance, né le, "
    "née le, nacimiento, nascimento, nascita, 出生日期, 出生年月, 出生年月日, 出生, 出生于, 生于, 生日, 生年月日, "
    "생년월일"
)
_BIRTH_LEAD = (
    rf"{CELL}|\.?(?: \([A-Za-z/. -]+\))?(?: in [A-Z][A-Za-z ,]{{1,28}}?)?(?: (?:is|was|of|am))?(?: on)?(?: the)?"
    r"(?: [A-Z][a-z]+day,)?[ \n\x22'`*:=|>)\\是为-]*"
)
BIRTH_DATE = labelled_rule(
    "birth_date",
    always_routine,
    Labelled(
        _BIRTH_LABELS, (Form(_BIRTH_LEAD, rf"(?:{_DATE})(?:[T ]00:00:00(?:\.0+)?Z?)?", r"[^0-9]|$"),), DIGIT_AFTER
    ),
)
BORN_ON = labelled_rule(
    "birth_date", always_routine, Labelled(phrases("出生, 生人"), (Form("", _DATE),), DIGIT_BEFORE, value_first=True)
)


BIRTH_DATES = (BIRTH_DATE, BORN_ON)
