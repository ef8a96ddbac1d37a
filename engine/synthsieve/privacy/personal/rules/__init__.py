"""Each kind's shapes, and when a candidate of that shape counts."""

from synthsieve.privacy.personal.rules.accounts import CARD, IBAN, RESIDENT_ID, SSN
from synthsieve.privacy.personal.rules.online import API_KEY, EMAIL, IP, PRIVATE_KEY
from synthsieve.privacy.personal.rules.phones import PHONE

RULES = (PRIVATE_KEY, API_KEY, EMAIL, IBAN, RESIDENT_ID, CARD, SSN, IP, PHONE)
