"""Health, identity and bank numbers that only their label tells from any other number."""

from importlib import import_module

import numpy as np

from synthsieve.privacy.personal import cues, placeholders
from synthsieve.privacy.personal.banks import after, equals, holds
from synthsieve.privacy.personal.rule import CELL, Candidates, Labelled, Rule, Verdict, labelled_rule, phrases
from synthsieve.privacy.personal.spans import Form
from synthsieve.support.columns import Flags
from synthsieve_kernels.personal.labels import DIGIT_AFTER

_NUMBER = "number, no, num, nr, nbr, id"

# The labels of numbers that python-stdnum can check, with its modules for each. One that fails is a routine value.
_CHECKED = {
    "health_id": {"nhs": "gb.nhs", "amka": "gr.amka", "phn": "ca.bc_phn", "carte vitale": "fr.nir"},
    "national_id": {
        "aadhaar, aadhar": "in_.aadhaar",
        "ahv, avs": "ch.ssn",
        "asmens kodas": "lt.asmens",
        "bsn, burgerservicenummer": "nl.bsn",
        "cédula, cedula": "do.cedula ec.ci cr.cpf uy.rut",
        "cnic": "pk.cnic",
        "cnp": "ro.cnp",
        "codice fiscale": "it.codicefiscale",
        "cpf": "br.cpf",
        "cpr": "dk.cpr",
        "cuil, cuit": "ar.cuit",
        "curp": "mx.curp",
        "dni": "es.dni ar.dni pe.cui",
        "egn, егн": "bg.egn",
        "emso, jmbg": "si.emso",
        "fødselsnummer, fodselsnummer": "no.fodselsnummer",
        "hetu, henkilötunnus": "fi.hetu",
        "inn, инн, ИНН": "ru.inn",
        "ird": "nz.ird",
        "isikukood": "ee.ik",
        "kennitala": "is_.kennitala",
        "kimlik, tckn": "tr.tckimlik",
        "mykad": "my.nric",
        "nie": "es.nie",
        "nif": "es.nif pt.nif fr.nif",
        "nik, ktp": "id.nik",
        "nir, insee, sécurité sociale": "fr.nir",
        "oib": "hr.oib",
        "pan": "in_.pan",
        "personnummer": "se.personnummer no.fodselsnummer dk.cpr",
        "pesel": "pl.pesel",
        "pps, ppsn": "ie.pps",
        "rijksregisternummer, niss": "be.nn",
        "rodné číslo, rodne cislo": "cz.rc",
        "rrn, resident registration, 주민등록번호": "kr.rrn",
        "rut": "cl.rut",
        "sin, social insurance": "ca.sin",
        "steuer id, steuerliche identifikationsnummer, steueridentifikationsnummer, idnr": "de.idnr",
        "svnr": "at.vnr",
        "teudat zehut": "il.idnr",
        "tfn, tax file": "au.tfn",
        "utr": "gb.utr",
        "マイナンバー, 個人番号": "jp.in_",
    },
    "bank_account": {"routing, aba, rtn, routing transit": "us.rtn", "cbu": "ar.cbu"},
}
CHECKS = {
    label: modules.split()
    for by_labels in _CHECKED.values()
    for labels, modules in by_labels.items()
    for label in phrases(labels)
}
_LABELS = {
    "health_id": (
        *phrases("medical record, health record, patient, chart, hospital, member, membership, subscriber", _NUMBER),
        *phrases("insurance, policy, health plan, health card, beneficiary, admission", _NUMBER),
        *phrases("mrn, medical record, medicare, medicaid, mbi, record number, record no, versichertennummer"),
        *phrases(
            "病历号, 病歷號, 病案号, 住院号, 门诊号, 就诊号, 就诊卡号, 医保号, 医保卡号, 社保号, 社保卡号, 保单号, "
            "会员号"
        ),
    ),
    "national_id": (
        *phrases("driver, drivers, driver s, driving", "license, licence"),
        *phrases(
            "license, licence, dl, identity, identification, personal id, id card, voter, tax, visa", "number, no"
        ),
        *phrases("passport, national insurance, nino, ni number, nric, hkid, national id, national identity, tax id"),
        *phrases("id number, reisepass, passnummer, ausweisnummer, pasaporte, passeport, sozialversicherungsnummer"),
        *phrases("护照, 護照, 驾驶证, 驾照, 駕照, 证件号, 身份证, 身分證, 通行证"),
    ),
    "bank_account": (
        *phrases("account, acct, bank, c", "number, no, num, nr, nbr"),  # `c` as in `A/C No`
        *phrases("bank, checking, savings, current", "account, acct"),
        *phrases(
            "sort code, bsb, clabe, kontonummer, 银行账号, 银行账户, 银行帐号, 銀行帳號, 收款账号, 账户号, 口座番号"
        ),
    ),
    "member_id": (
        *phrases("customer, client, employee, student, staff, loyalty, claim", _NUMBER),
        *phrases("account id, 学号, 工号, 客户号"),
    ),
}
# These stand before other numbers too, so they vouch only for a long one, and that is a routine value.
_WEAK_LABELS = {
    "health_id": phrases("member, policy, chart, record"),
    "national_id": phrases("license, licence, dl"),
    "bank_account": phrases("account, acct, 账号, 帐号, 账户, 帳號"),
}
_WEAK = frozenset(label for labels in _WEAK_LABELS.values() for label in labels)
_ANYONES = _WEAK.union(phrases("license, licence", "number, no"))  # firms and programs have licences too
_FEWEST_DIGITS, _FEWEST_AFTER_WEAK = 5, 7  # a year has four, and most amounts under seven

_LEAD = (
    rf"{CELL}|(?:[ _.-]?(?:(?i-u:number|num|nr|no|id|card|code)|号码|號碼|编号|[号號码]))*(?: \([A-Za-z ]+\))?"
    r"[ \x22'`*.:=#|>\\]{0,8}(?:(?:is|was|[是为為]):? *[\x22'`*]*)?\n?"
)
_PART = r"[A-Za-z0-9]*\d[A-Za-z0-9]*"
_CODE = (
    rf"(?:[A-Z]{{1,5}}[ -]){{0,2}}{_PART}(?:[-./+](?:{_PART}|[A-Z]{{1,4}}\b)| \d{{2,8}}\b| \d[A-Z]+\b)*(?: [A-D0-9]\b)?"
)
_NO_CODE = equals(
    r"(?:19|20)\d\d[./-]\d\d?[./-]\d\d?(?:[ T].*)?|\d\d?[./]\d\d?[./]\d{4}|(?:19|20)\d\d-(?:19|20)\d\d|\d+\.(?:\d\d?"
    r"|\d{4,})"
    r"|\d{1,2}0{4,}|0x.*|.*[a-z]{4}.*|[0-9A-Za-z]*[a-z][0-9A-Za-z]{12,}|[0-9A-Za-z]{12,}[a-z][0-9A-Za-z]*|\d+(?:\.\d{1,2})+"
)
_GOES_ON = after(r",\d{3}\b|\(")
_LETTERS_AND_DIGITS = holds(r"[A-Z][A-Z0-9-]{6}|[A-Z0-9-]{6}[A-Z]")


def _passes_check(label_and_value: str) -> bool:
    label, _, value = label_and_value.partition(CELL)
    return any(import_module(f"stdnum.{module}").is_valid(value) for module in CHECKS[label])


def _is_a_code(found: Candidates) -> Flags:
    fewest = np.where(found.beside(_WEAK), _FEWEST_AFTER_WEAK, _FEWEST_DIGITS)
    long_enough = found.digit_count + 2 * found[_LETTERS_AND_DIGITS] >= fewest
    return long_enough & ~found[_NO_CODE] & ~found[_GOES_ON] & ~cues.has_a_unit(found)


def _number(found: Candidates) -> Verdict:
    is_a_code, has_check = _is_a_code(found), found.beside(CHECKS)
    asked = is_a_code & has_check
    valid = found.with_labels().ask(asked, _passes_check) > 0 if asked.any() else asked
    routine = found[placeholders.COUNTS_OR_REPEATS] | (has_check & ~valid) | found.beside(_ANYONES)
    return Verdict(valid, is_a_code, routine=routine)


def _member_id(found: Candidates) -> Verdict:
    """Every made-up table has such keys."""
    return Verdict(cued=_is_a_code(found), routine=True)


def _rule(kind: str) -> Rule:
    checked = (label for labels in _CHECKED.get(kind, ()) for label in phrases(labels))
    labels = (*_LABELS[kind], *_WEAK_LABELS.get(kind, ()), *checked)
    judge = _member_id if kind == "member_id" else _number
    return labelled_rule(kind, judge, Labelled(labels, (Form(_LEAD, _CODE),), DIGIT_AFTER))


NUMBERS = tuple(map(_rule, _LABELS))
