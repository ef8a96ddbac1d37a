"""The words that say what a number or a name beside them is. Patterns are for folded text, but for the names'."""

import polars as pl

CONTEXT = 48  # bytes before a value in which its label may stand

_OF_PEOPLE = (
    *("mrn", "ssn", "nhs", "nino", "iban", "npi", "dni", "cpf", "bsn", "pesel", "acct", "tel", "fax", "cell", "mobile"),
    *("records?", "charts?", "files?", "cases?", "cards?", "calls?", "reach", "contact", "security", "identity"),
    *(r"account\w*", r"patient\w*", r"member\w*", r"customer\w*", r"employee\w*", r"student\w*", r"client\w*"),
    *("medical", "hospital", "policy", "claim", "passport", "licen[cs]e", "insurance", "badge", r"\w*phone\w*"),
    *(r"\w*akte\w*", r"fall\w*", r"konto\w*", r"kunde\w*", r"telefon\w*", r"versich\w*", r"mitglied\w*", "dossier"),
    *(
        "compte",
        "cuenta",
        "historia",
        "expediente",
        "paciente",
        "conta",
        "prontuario",
        "cartella",
        r"счет\w*",
        r"карт\w*",
    ),
)
_UNSPACED = (
    "病历|病案|住院|门诊|就诊|档案|账号|帐号|账户|卡号|证件|身份证|电话|手机|号码|编号|工号|学号|会员|保单|患者|番号"
)
_ANY_NUMBER = ("no", "nr", "num", "number", "nummer", "code")

# Case counts in these two.
BEFORE_NAME = (
    r"(?:\b(?i:patient(?:in)?|pt|name|client|customer|member|employee|student|dear|re|paciente|nombre|nom)\b[\s:*\"'=|]+"
    r"(?:(?:is|was) )?|\b(?:Mrs?|Ms|Miss|Mx|Herrn?|Frau|Mme|Sra?)\.? )"
)
AFTER_NAME = r"(?:,| is)? (?:an? )?(?:\w+ )?[0-9]{1,3}[- ](?:year|y/?o\b)|,? \(?(?i:dob|born|geb|née?)\b"
BEFORE_HAN_NAME = r"(?:患者|姓名|病人|客户|用户|会员|学生|员工|尊敬的|氏名)[\s:：*\"'=|]*"
AFTER_HAN_NAME = r"先生|女士|様|[，,\s（(]+[男女]"


def ends_with_label(before: pl.Expr, own_words: list[str] | None = None) -> pl.Expr:
    """Return whether a label is among the last few words of the text, with no other long number after it.

    A label is one of `own_words`, or else a word that is used for people's numbers.
    """
    if own_words is None:
        label = rf"(?:^|[^\p{{L}}]|\p{{Han}})(?:{'|'.join(_OF_PEOPLE)})(?:\P{{L}}|$)|{_UNSPACED}"
    else:
        words = [pl.escape_regex(word) for word in own_words if word not in _ANY_NUMBER]
        label = "|".join(word if word[0] >= "⺀" else rf"(?:^|[^a-z]){word}(?:[^a-z]|$)" for word in words)
    few_words = r"[^\p{L}0-9]*(?:[\p{L}\p{M}]+[^\p{L}0-9]*){0,4}(?:[0-9]{1,4}\P{L}?)?$"
    return before.str.contains(rf"(?:{label}){few_words}") if label else pl.lit(False)
