"""Each kind's shapes and labels, and when a candidate counts."""

from synthsieve.privacy.personal.rule import phrases
from synthsieve.privacy.personal.rules.accounts import CARD, IBAN, RESIDENT_ID, SSN
from synthsieve.privacy.personal.rules.addresses import ADDRESSES
from synthsieve.privacy.personal.rules.births import BIRTH_DATES
from synthsieve.privacy.personal.rules.chinese_names import CHINESE_NAMES
from synthsieve.privacy.personal.rules.keys import KEYS
from synthsieve.privacy.personal.rules.names import NAMES
from synthsieve.privacy.personal.rules.numbers import NUMBERS
from synthsieve.privacy.personal.rules.online import EMAIL, IP
from synthsieve.privacy.personal.rules.passwords import PASSWORDS
from synthsieve.privacy.personal.rules.phones import PHONE

_BY_SHAPE = (*KEYS, EMAIL, IBAN, RESIDENT_ID, CARD, SSN, IP, PHONE)
RULES = (*_BY_SHAPE, *PASSWORDS, *NUMBERS, *BIRTH_DATES, *ADDRESSES, *NAMES, *CHINESE_NAMES)

# Within these phrases no label counts.
NO_LABELS = (
    *phrases(
        "file, host, class, function, method, table, column, field, model, product, item, brand, company, business, "
        "project, city, state, country, place, street, school, team, font, drug, drugs, medication, medications, "
        "medicine, generic, disease, condition, conditions, diagnosis, procedure, test, tool, species, pet, dog, cat",
        "name",
    ),
    *phrases("ip, mac, e mail, web, memory, server, wallet, base, contract", "address"),
    *phrases("first, second, forward, backward, render, compiler", "pass"),
    "hello world",
    *phrases("led, gpio, button", "pin"),
)
