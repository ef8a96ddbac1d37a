"""What identifiers look like, and what only resembles them. Every test is on normalised text."""

import polars as pl

LEAST_BYTES = 8

_EMAIL = r"[a-z0-9][a-z0-9._%+-]*@[a-z0-9-]+(?:\.[a-z0-9-]+)*\.[a-z]{2,}"
_DIGIT_GROUPS = r"\+?(?:\([0-9]{2,4}\) ?|[0-9]{2,6} )(?:[0-9]{2,6}[ -]){1,5}[0-9]{3,6}"
_CODE = r"[a-z0-9_-]*[0-9][a-z0-9_-]*"
_ADDRESS = r"(?:[0-9]{1,3}\.){3}[0-9]{1,3}"
_IN_PROSE = rf"{_EMAIL}|{_ADDRESS}|{_DIGIT_GROUPS}|[0-9]*\.[0-9]+|{_CODE}"

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR, _TWELVE, _THIRTY = r"(?:1[5-9]|2[01])[0-9]{2}", r"(?:0?[1-9]|1[0-2])", r"(?:0?[1-9]|[12][0-9]|3[01])"
_DAYS = (
    rf"{_YEAR} ?[-/.年] ?{_TWELVE} ?[-/.月] ?{_THIRTY} ?日?",
    rf"{_THIRTY}[-/.]{_THIRTY}[-/.](?:{_YEAR}|[0-9]{{2}})",
    rf"(?:{_THIRTY}[ -]{_MONTH}|{_MONTH}(?: {_THIRTY})?),?[ -][0-9]{{2,4}}",
    rf"{_YEAR}[-/ ](?:{_YEAR}|q[1-4]|w[0-9]{{2}})",
)
_TIME = r"[0-9]{1,2}:[0-9]{2}[0-9:.]* ?(?:[ap]m)? ?(?:z|utc|gmt|[-+][0-9:]+)?"
_DATE = rf"^(?:(?:{'|'.join(_DAYS)})(?:[t ,]+(?:{_TIME}|[0-9]+))?|{_TIME})$"
_BARE_DATE = r"^(?:19|20)[0-9]{2}(?:0[1-9]|1[0-2])(?:0[1-9]|[12][0-9]|3[01])(?:t?[0-2][0-9](?:[0-5][0-9]){2}z?)?$"
_AMOUNT = r"(?:[0-9]{1,3}(?:,[0-9]{3})+(?:\.[0-9]+)?|[0-9]*[.,][0-9]+(?:e[-+]?[0-9]+)?|[0-9]+e[-+][0-9]+)"
_UNIT = r"(?:%|[kmgt]?b|[kmc]?[gml]|usd|eur|gbp|cny|元|万元|[a-z]+/[a-z]+)"
_MEASURE = rf"^[-+(]?(?:\p{{Sc}} ?[0-9][0-9.,]*|{_AMOUNT}(?: ?{_UNIT})?|[0-9/]+ ?{_UNIT})\)?$|^-[0-9]+$"
_WELL_KNOWN = sorted(
    {str(base**power + off) for base in (2, 10) for power in range(7, 129) for off in (-1, 0, 1, 7, 9)}
    | {"998244353", "1103515245", "2654435761", "299792458", "31536000", "31557600", "16777619", "2166136261"}
)
_COUNTING = "01234567890123456789 98765432109876543210 0123456789abcdef0123456789abcdef"
_FOR_EXAMPLES = r"^(?:user|test|admin|foo|bar|info|name|e?mail|you|your.*|john|jane|j(?:ohn|ane).?doe|someone|example)@"
_NOBODY = r"^(?:no|none|n/?a|null|unknown|no.?(?:reply|e?mail)|support|help.*|sales|contact|service|billing)@"


def is_date(plain: pl.Expr) -> pl.Expr:
    return plain.str.contains(_DATE)


def is_bare_date(plain: pl.Expr) -> pl.Expr:
    """Digits alone that could be a date. So could one account number in a thousand, so only a column of them is."""
    return plain.str.contains(_BARE_DATE)


def is_measure(plain: pl.Expr) -> pl.Expr:
    """The last letter of `12345678m` is a check character, not a unit."""
    return plain.str.contains(_MEASURE) & ~plain.str.contains("^[0-9]{7,}[a-z]$")


def is_code(plain: pl.Expr) -> pl.Expr:
    """Whether a whole value is an e-mail address, a long key, or groups of characters that hold digits."""
    groups = r"^(?:[^\x00-\x7f]{0,2}[!-~]+|(?:(?:[!-~]*[0-9][!-~]*|[a-z]{1,4}\.?|-)(?: |$))+)$"
    digits = plain.str.count_matches("[0-9]")
    grouped = plain.str.contains(groups) & (digits >= plain.str.count_matches(" ") * 2 + 1)
    shaped = plain.str.contains(r"^\S+@\S+\.\S+$|^[a-z+/=_-]*[a-z+/]{24}[a-z+/=_-]*$") | grouped
    other = plain.str.contains(r'://|[,;|"{]|^[a-z]+-[0-9]{1,2}[a-z]?$')  # the last is a word, such as covid-19
    return shaped & ~other & ~is_date(plain) & ~is_measure(plain)


def is_personal(plain: pl.Expr) -> pl.Expr:
    """An e-mail address, or an American or Chinese identity number: these need no field name to tell them."""
    return plain.str.contains(rf"^(?:{_EMAIL}|[0-9]{{3}}-[0-9]{{2}}-[0-9]{{4}}|[0-9]{{6}}(?:19|20)[0-9]{{9}}[0-9x])$")


def is_made_up(plain: pl.Expr) -> pl.Expr:
    """What is typed where a code is not known: a word, `999-99-9999`, `123-45-6789` or `noreply@shop.com`."""
    digits = plain.str.replace_all("[^0-9]", "")
    dull = (digits.str.split("").list.n_unique() < 4) | pl.lit(_COUNTING).str.contains(digits, literal=True)
    nobody = plain.str.contains(f"{_FOR_EXAMPLES}|{_NOBODY}")
    return pl.when(plain.str.contains("@", literal=True)).then(nobody).otherwise(dull)


def may_hold_code(plain: pl.Expr) -> pl.Expr:
    marked = plain.str.contains("@|(?:[0-9].*){6}") & plain.str.contains("[^0-9]")
    return marked & ~is_date(plain) & ~is_measure(plain)


def codes_within(plain: pl.Series) -> pl.DataFrame:
    """`text` (a row of `plain`) and `plain` of what is too particular to stand in other text by chance."""
    found = pl.DataFrame({"plain": plain.str.extract_all(_IN_PROSE)}).with_row_index("text").explode("plain")
    value = pl.col("plain")
    found = found.with_columns(value.str.strip_chars("_-")).filter(value.str.len_bytes().is_between(LEAST_BYTES, 256))
    digits = value.str.count_matches("[0-9]")
    changes = value.str.count_matches("[0-9][a-z]|[a-z][0-9]")
    trite = value.is_in(_WELL_KNOWN) | pl.lit(_COUNTING).str.contains(value, literal=True)
    dull = value.str.contains(r"^[0-9]{1,4}0{4,}$|^[01]+$|^0x|^(?:127|0|255|192\.168|10\.0)\.")
    few_kinds = value.str.split("").list.n_unique() < 4
    number = (digits >= 6) | (changes >= 3)
    number &= ~(is_date(value) | is_bare_date(value) | is_measure(value) | trite | dull | few_kinds)
    email = value.str.contains("@", literal=True)
    found = found.filter(value.str.contains("^.{0,32}[0-9@]"))  # one late mark would slow the search for all
    return found.filter(pl.when(email).then(~value.str.contains(_FOR_EXAMPLES)).otherwise(number)).unique()
