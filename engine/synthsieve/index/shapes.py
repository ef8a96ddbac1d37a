"""What identifiers look like, and what only resembles them. Every test is on normalised text."""

import polars as pl

from synthsieve.support.times import is_date
from synthsieve.support.values import is_measure

# No calibration is on record for these thresholds. tests/checks/test_identifiers.py holds the cases they must meet.
LEAST_BYTES = 8  # a shorter value stands in other text by chance
SHORT, LONG = 32, 100  # bytes from which a text can be copied as a whole, and in part
_LONGEST_CODE = 256  # bytes
_LEAST_DIGITS = 6  # in a code within prose
_LEAST_CHANGES = 3  # between letters and digits, in such a code that has fewer digits
_LEAST_KINDS = 4  # distinct characters; `999-99-9999` and `11112222` have fewer
_LEAST_DIGIT_KINDS = 3  # the same for a number; one real one of seven digits in 40 has only three

_EMAIL = r"[a-z0-9][a-z0-9._%+-]*@[a-z0-9-]+(?:\.[a-z0-9-]+)*\.[a-z]{2,}"
_CODE = r"[a-z0-9_-]*[0-9][a-z0-9_-]*"
_ADDRESS = r"(?:[0-9]{1,3}\.){3}[0-9]{1,3}"
_IN_PROSE = rf"{_EMAIL}|{_ADDRESS}|[0-9]*\.[0-9]+|{_CODE}"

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


def is_email(plain: pl.Expr) -> pl.Expr:
    return plain.str.contains(rf"^{_EMAIL}$")


def is_particular_code(plain: pl.Expr) -> pl.Expr:
    """Return whether a code has too many digits, or mixes them with letters too much, to be a model's name."""
    changes = plain.str.count_matches("[0-9][a-z]|[a-z][0-9]")
    is_dated = plain.str.contains(r"[a-z]-(?:19|20)[0-9]{2}-?[01][0-9]-?[0-3][0-9]$")
    return (plain.str.contains(rf"[0-9]{{{_LEAST_DIGITS}}}|^{_ADDRESS}$") | (changes >= _LEAST_CHANGES)) & ~is_dated


def is_trite_number(plain: pl.Expr) -> pl.Expr:
    """Return whether a number is one that anybody might write: round, well known, counting, a sum or some years."""
    digits = plain.str.replace_all("[^0-9]", "")
    listed = digits.is_in(_WELL_KNOWN) | pl.lit(_COUNTING).str.contains(digits, literal=True)
    few_kinds = digits.str.split("").list.n_unique() < _LEAST_DIGIT_KINDS
    is_round = digits.str.contains("^[0-9]{1,4}0{3,}$")
    return (
        listed
        | few_kinds
        | is_round
        | is_date(plain)
        | plain.str.contains(rf",|^{_ADDRESS}$|^(?:19|20)[0-9]{{2}}[-/ ][0-9]{{2,4}}$")
    )


def is_nobodys(plain: pl.Expr) -> pl.Expr:
    """Return whether an e-mail address is an example, or that of an office."""
    return plain.str.contains(f"{_FOR_EXAMPLES}|{_NOBODY}|@example\\.")


def is_made_up(plain: pl.Expr) -> pl.Expr:
    """Return whether a value is what is typed for an unknown code: a word, `123-45-6789` or `noreply@shop.com`."""
    digits = plain.str.replace_all("[^0-9]", "")
    dull = (digits.str.split("").list.n_unique() < _LEAST_KINDS) | pl.lit(_COUNTING).str.contains(digits, literal=True)
    return pl.when(plain.str.contains("@", literal=True)).then(is_nobodys(plain)).otherwise(dull)


def may_hold_code(plain: pl.Expr) -> pl.Expr:
    """Return whether a value has an `@` or six digits, and is no mere number, date or measure."""
    marked = plain.str.contains("@|(?:[0-9].*){6}") & plain.str.contains("[^0-9]")
    return marked & ~is_date(plain) & ~is_measure(plain)


def codes_within(plain: pl.Series) -> pl.DataFrame:
    """Return the e-mail addresses and mixed codes that are too particular to stand in other text by chance.

    Each has its `plain`, and the row of the `text` that holds it.
    """
    found = pl.DataFrame({"plain": plain.str.extract_all(_IN_PROSE)}).with_row_index("text").explode("plain")
    value = pl.col("plain")
    found = found.with_columns(value.str.strip_chars("_-")).filter(
        value.str.len_bytes().is_between(LEAST_BYTES, _LONGEST_CODE)
    )
    dull = value.str.contains(r"^0x|^(?:127|0|255|192\.168|10\.0)\.") | is_date(value) | is_measure(value)
    is_mixed = value.str.contains(rf"[a-z]|^{_ADDRESS}$")  # digits alone are found as numbers, in any spelling
    counting = pl.lit(_COUNTING).str.contains(value, literal=True)
    few_kinds = value.str.split("").list.n_unique() < _LEAST_KINDS
    number = is_particular_code(value) & is_mixed & ~(dull | counting | few_kinds)
    email = value.str.contains("@", literal=True)
    found = found.filter(value.str.contains("^.{0,32}[0-9@]"))  # one late mark would slow the search for all
    return found.filter(pl.when(email).then(~value.str.contains(_FOR_EXAMPLES)).otherwise(number)).unique()
