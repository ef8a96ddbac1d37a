"""What identifiers look like, and what only resembles them. Every test is on normalised text."""

import polars as pl

from synthsieve.support.times import is_bare_date, is_date
from synthsieve.support.values import is_measure

# No calibration is on record for these thresholds. tests/checks/test_identifiers.py holds the cases they must meet.
LEAST_BYTES = 8  # a shorter value stands in other text by chance
_LONGEST_CODE = 256  # bytes
_LEAST_DIGITS = 6  # in a code within prose
_LEAST_CHANGES = 3  # between letters and digits, in such a code that has fewer digits
_LEAST_KINDS = 4  # distinct characters; `999-99-9999` and `11112222` have fewer

_EMAIL = r"[a-z0-9][a-z0-9._%+-]*@[a-z0-9-]+(?:\.[a-z0-9-]+)*\.[a-z]{2,}"
_DIGIT_GROUPS = r"\+?(?:\([0-9]{2,4}\) ?|[0-9]{2,6} )(?:[0-9]{2,6}[ -]){1,5}[0-9]{3,6}"
_CODE = r"[a-z0-9_-]*[0-9][a-z0-9_-]*"
_ADDRESS = r"(?:[0-9]{1,3}\.){3}[0-9]{1,3}"
_IN_PROSE = rf"{_EMAIL}|{_ADDRESS}|{_DIGIT_GROUPS}|[0-9]*\.[0-9]+|{_CODE}"

_WELL_KNOWN = sorted(
    {str(base**power + off) for base in (2, 10) for power in range(7, 129) for off in (-1, 0, 1, 7, 9)}
    | {"998244353", "1103515245", "2654435761", "299792458", "31536000", "31557600", "16777619", "2166136261"}
)
_COUNTING = "01234567890123456789 98765432109876543210 0123456789abcdef0123456789abcdef"
_FOR_EXAMPLES = r"^(?:user|test|admin|foo|bar|info|name|e?mail|you|your.*|john|jane|j(?:ohn|ane).?doe|someone|example)@"
_NOBODY = r"^(?:no|none|n/?a|null|unknown|no.?(?:reply|e?mail)|support|help.*|sales|contact|service|billing)@"


def is_code(plain: pl.Expr) -> pl.Expr:
    """Return whether a whole value is an e-mail address, a long key, or groups of characters that hold digits."""
    groups = r"^(?:[^\x00-\x7f]{0,2}[!-~]+|(?:(?:[!-~]*[0-9][!-~]*|[a-z]{1,4}\.?|-)(?: |$))+)$"
    digits = plain.str.count_matches("[0-9]")
    grouped = plain.str.contains(groups) & (digits >= plain.str.count_matches(" ") * 2 + 1)
    shaped = plain.str.contains(r"^\S+@\S+\.\S+$|^[a-z+/=_-]*[a-z+/]{24}[a-z+/=_-]*$") | grouped
    other = plain.str.contains(r'://|[,;|"{]|^[a-z]+-[0-9]{1,2}[a-z]?$')  # the last is a word, such as covid-19
    return shaped & ~other & ~is_date(plain) & ~is_measure(plain)


def is_personal(plain: pl.Expr) -> pl.Expr:
    """Return whether a value is an e-mail address, or an American or Chinese identity number.

    These need no field name to tell them.
    """
    return plain.str.contains(rf"^(?:{_EMAIL}|[0-9]{{3}}-[0-9]{{2}}-[0-9]{{4}}|[0-9]{{6}}(?:19|20)[0-9]{{9}}[0-9x])$")


def is_made_up(plain: pl.Expr) -> pl.Expr:
    """Return whether a value is what is typed for an unknown code: a word, `123-45-6789` or `noreply@shop.com`."""
    digits = plain.str.replace_all("[^0-9]", "")
    dull = (digits.str.split("").list.n_unique() < _LEAST_KINDS) | pl.lit(_COUNTING).str.contains(digits, literal=True)
    nobody = plain.str.contains(f"{_FOR_EXAMPLES}|{_NOBODY}")
    return pl.when(plain.str.contains("@", literal=True)).then(nobody).otherwise(dull)


def may_hold_code(plain: pl.Expr) -> pl.Expr:
    """Return whether a value has an `@` or six digits, and is no mere number, date or measure."""
    marked = plain.str.contains("@|(?:[0-9].*){6}") & plain.str.contains("[^0-9]")
    return marked & ~is_date(plain) & ~is_measure(plain)


def codes_within(plain: pl.Series) -> pl.DataFrame:
    """Return what is too particular to stand in other text by chance, as `plain` and the `text` that holds it.

    `text` is a row of the given column.
    """
    found = pl.DataFrame({"plain": plain.str.extract_all(_IN_PROSE)}).with_row_index("text").explode("plain")
    value = pl.col("plain")
    found = found.with_columns(value.str.strip_chars("_-")).filter(
        value.str.len_bytes().is_between(LEAST_BYTES, _LONGEST_CODE)
    )
    digits = value.str.count_matches("[0-9]")
    changes = value.str.count_matches("[0-9][a-z]|[a-z][0-9]")
    trite = value.is_in(_WELL_KNOWN) | pl.lit(_COUNTING).str.contains(value, literal=True)
    dull = value.str.contains(r"^[0-9]{1,4}0{4,}$|^[01]+$|^0x|^(?:127|0|255|192\.168|10\.0)\.")
    few_kinds = value.str.split("").list.n_unique() < _LEAST_KINDS
    number = (digits >= _LEAST_DIGITS) | (changes >= _LEAST_CHANGES)
    number &= ~(is_date(value) | is_bare_date(value) | is_measure(value) | trite | dull | few_kinds)
    email = value.str.contains("@", literal=True)
    found = found.filter(value.str.contains("^.{0,32}[0-9@]"))  # one late mark would slow the search for all
    return found.filter(pl.when(email).then(~value.str.contains(_FOR_EXAMPLES)).otherwise(number)).unique()
