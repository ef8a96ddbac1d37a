"""People's names beside a title, a label or an age.

A title or a label such as `last name` vouches for any capitalised words. One such as `name` or `patient` stands before
other things too, so its words must be in the lists of names.
"""

from synthsieve.privacy.personal.banks import after, before, holds
from synthsieve.privacy.personal.name_words import PARTICLES, NameWords
from synthsieve.privacy.personal.rule import CELL, Candidates, Labelled, Verdict, labelled_rule, phrases
from synthsieve.privacy.personal.spans import Form
from synthsieve.support.columns import Flags
from synthsieve_kernels.personal.labels import CAPITAL_NEXT, DIGIT_BEFORE, TITLE_AND_CAPITAL

# Latin, Greek and Cyrillic. Latin's extensions mix the two cases, so they count as both.
CAPITAL = r"[A-ZÀ-ÖØ-Þ\x{100}-\x{17F}Α-ΩЀ-Я]"
SMALL = r"[a-zß-öø-ÿ\x{100}-\x{21F}\x{1E00}-\x{1EFF}ά-ώа-џ]"
COLON = r"(?:\(s\))?[\x22'`*\]\\]{0,3}(?: *[:=>]| - )[ \x22'`*\\]*"

NAME_WORD = rf"(?:[OD]['’]|Ma?c|De|Di|La|Le)?{CAPITAL}(?:{SMALL}+|{CAPITAL}+)(?:-{CAPITAL}?(?:{SMALL}+|{CAPITAL}+))?"
_INITIAL = rf"{CAPITAL}\.?"
NAME = rf"(?:{CAPITAL}\. ?|(?:van|von|der|den|de) )*{NAME_WORD}(?:(?: (?:{PARTICLES}|{_INITIAL}))* {NAME_WORD})*"
_NAME_IN_ANY_ORDER = rf"(?:{NAME_WORD}, )?{NAME}(?: {CAPITAL}\b)?"
_WORD_ENDS = r"[^A-Za-z0-9_(]|$"
_TITLES = "mr, mrs, ms, miss, mx, dr, prof, professor, herr, frau, mme, sra"
_TITLE = r"(?:(?:Mrs?|Ms|Miss|Mx|Dr|Prof)\.? )?"
_MEDICAL = holds(r"(?:ate|i[dn]e|ium|itis|osis|emia|oma|ol|il|in|one|mab|ta[nx])\b")


def _verdict(words: NameWords, counts: Flags | bool = True) -> Verdict:
    return Verdict(cued=(words.end > 0) & counts, skipped=words.start, length=words.end, routine=True)


def _sure_name(found: Candidates) -> Verdict:
    return _verdict(NameWords(found.values))


def _doubtful_name(found: Candidates) -> Verdict:
    words = NameWords(found.values)
    return _verdict(words, words.are_names(found[_MEDICAL]))


_AFTER_A_STREET = before(r"\b\d+ (?:[a-z]+ )?[a-z]{3,} dr\.? ")  # where it means Drive


def _titled(found: Candidates) -> Verdict:
    words = NameWords(found.values)
    return _verdict(words, ~found[_AFTER_A_STREET] | words.have_a_surname())


TITLED = labelled_rule(
    "person", _titled, Labelled(phrases(_TITLES), (Form(rf"(?:\. ?| ){_TITLE}", NAME, _WORD_ENDS),), TITLE_AND_CAPITAL)
)


def _in_one_case(found: Candidates) -> Verdict:
    words = NameWords(found.values)
    return _verdict(words, words.have_a_surname())


# `mr. smith` in a transcript and `MR. SMITH` on a form, but not `5 ms. later`
TITLED_IN_ONE_CASE = labelled_rule(
    "person", _in_one_case, Labelled(phrases("mr, mrs, ms, dr"), (Form(r"\. ", "[a-z]{2,}|[A-Z]{2,}", _WORD_ENDS),))
)

_PEOPLE = (
    "patient, pt, customer, client, employee, student, applicant, candidate, member, guest, passenger, tenant, owner, "
    "contact, recipient, sender, spouse, mother, father, parent, guardian, child, doctor, physician, nurse, insured, "
    "subscriber, beneficiary, holder, card holder, person"
)
_SURE_LABELS = (
    *phrases("first, last, middle, given, family, maiden, legal, sur, fore", "name"),
    *phrases(_PEOPLE.replace(" parent,", "").replace(" child,", ""), "s name"),
    *phrases("patient, pt, customer, employee, student, applicant, guest, passenger, holder, card holder", "name"),
    *phrases("name", "first, last, given, family, of patient, on card"),
    *phrases("vorname, nachname, familienname, prénom, prenom, apellido, apellidos, cognome, sobrenome"),
)
# A row of a table with two columns, but not its heading
_IN_A_ROW = Form(rf"\** *\| *{_TITLE}", _NAME_IN_ANY_ORDER, r" *\|(?:\n?$|\n[^|]|\n\| ?[^-: ])")
_SURE_FORMS = (
    _IN_A_ROW,
    Form(f"{CELL} *{_TITLE}", r"[^\x00- -@\[-`{-\x7f][^\x00-\x1f!-&(-+/-@\[-`{-\x7f]*", "$"),
    Form(rf"(?:{COLON}| is:? | was ){_TITLE}", f"{_NAME_IN_ANY_ORDER}:?", _WORD_ENDS),
)
SURE_NAME = labelled_rule("person", _sure_name, Labelled(_SURE_LABELS, _SURE_FORMS))
IN_LOWER_CASE = labelled_rule(
    "person",
    _doubtful_name,
    Labelled(("full name", *_SURE_LABELS), (Form(r"\x22?: \x22?", "[a-z]{2,}(?: [a-z]{2,})?", r"[\n,;.\x22]|$"),)),
)
INTRODUCED = labelled_rule(
    "person",
    _sure_name,
    Labelled(phrases("my, his, her", "name is, name s"), (Form(f" {_TITLE}", NAME, _WORD_ENDS),), CAPITAL_NEXT),
)

_DOUBTFUL_LABELS = phrases(
    f"{_PEOPLE}, name, name is, names, full name, fname, lname, named, nombre, nom, nome, attending, provider, "
    "surgeon, next of kin, attn, signed, signed by, signature, dictated by, seen by, referred by, dear, hi, hello, "
    "sincerely, regards"
)
DOUBTFUL_NAME = labelled_rule(
    "person",
    _doubtful_name,
    Labelled(
        _DOUBTFUL_LABELS,
        (
            _IN_A_ROW,
            Form(f"{CELL} *{_TITLE}", _NAME_IN_ANY_ORDER, r"(?:,? [A-Za-z]{2,3}\.?)? *$"),
            Form(rf"(?:{COLON}|,? |,\n+){_TITLE}", f"{_NAME_IN_ANY_ORDER}:?", _WORD_ENDS),
        ),
        CAPITAL_NEXT,
    ),
)


def _described(found: Candidates) -> Verdict:
    """Return the verdict on names that may start with another capitalised word, as in `Patient Ann Lee is 40`."""
    words = NameWords(found.values, from_end=True)
    return _verdict(words, words.are_names(found[_MEDICAL]) | (found[_IS_A] & words.have_a_rare_word()))


_IS_A = after(r" is an? [a-z ,-]*\d")
_AGES = phrases("year old, years old, yr old, month old, y o")
_AN_AGE = r"(?:,? (?:who )?(?:is|was)|,| \()(?: ?an?)?(?: [a-z-]+,?){0,3}? ?\d{1,3}[ -]?"
_STARTS_WORD = r"(?:^|[^A-Za-z0-9_])"
AGED = labelled_rule(
    "person", _described, Labelled(_AGES, (Form(_STARTS_WORD, NAME, _AN_AGE),), DIGIT_BEFORE, value_first=True)
)
_CLINICAL = phrases(
    "presents today, presents to, presents for, presented to the, returns today, denies, complains of, here today, "
    "seen today, seen in, seen for, admitted, discharged, treated for, diagnosed"
)
IN_A_CLINIC = labelled_rule(
    "person",
    _described,
    Labelled(_CLINICAL, (Form(_STARTS_WORD, NAME, " (?:(?:is|was) (?:being )?)?"),), value_first=True),
)

NAMES = (TITLED, TITLED_IN_ONE_CASE, SURE_NAME, IN_LOWER_CASE, INTRODUCED, DOUBTFUL_NAME, AGED, IN_A_CLINIC)
