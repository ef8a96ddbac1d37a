"""What each field of the reference holds, told from its values.

The kind decides how a value is cut into atoms, and what it means alone. A field's name never takes protection away.
"""

import polars as pl

from synthsieve.index.shapes import LEAST_BYTES, LONG, is_code, is_email, is_particular_code
from synthsieve.index.values.atoms import TITLES, whole_dates
from synthsieve.privacy.people import known_names
from synthsieve.reading.rarity import ordinary_bits
from synthsieve.support.times import is_bare_date, is_date
from synthsieve.support.values import WHOLE_NUMBER, is_measure
from synthsieve_kernels.copies.sharing import LEAST_HOLDERS

# A `number` is a code that is mostly digits, and a `key` any other, such as an e-mail address.
NAME, NAME_PART, NUMBER, KEY, ADDRESS, DATE, AMOUNT, LABEL, TEXT = KINDS = (
    *("name", "name part", "number", "key", "address"),
    *("date", "amount", "label", "text"),
)
KIND = pl.Enum(KINDS)
SHORT_NUMBER, LONG_NUMBER = 6, 9  # digits from which a number counts beside its label, and without one
LEAST_DIGITS = 5  # of a number that may stand for someone, as a postcode does

_SAMPLE = 2000  # values of a field whose shapes are looked at

# Set by trial on made-up people in several locales and on public tables.
_MOSTLY = 0.5  # the share of a field's values that gives it their shape
_NEARLY_ALL = 0.9
_NEAR_UNIQUE = 0.8  # distinct values for each value
_KNOWN_NAMES = 0.7  # the share of a field's words that are on lists of names
_RARE_WORD = 19.0  # bits from which an unlisted word may be a name
_MOST_REPEATS = 50  # rows for each key, as for each account in a table of payments
_LONGEST_PART = 6  # bytes of a Chinese given name or surname
_ANY_LENGTH = 7  # digits from which whole numbers of several lengths are codes, unless they are round

_UNSPACED = r"[\p{Han}\p{Hangul}]"
_WORD = r"[\p{L}\p{M}]{2,}"
_EPOCH = r"^1[2-9][0-9]{8}(?:[0-9]{3}){0,3}$"  # seconds since 1970, from 2008 to 2033, or their fractions
_STREET = (
    r"^(?:(?:flat|apt|unit|studio)\.? \w+,? )?[0-9]+\w?(?:[-/][0-9]+)?,? \p{L}{2}"
    r"|^[^0-9]{4,},? [0-9]+\w?(?:[-/]\w+)?(?:,|$| [0-9]{4}| \p{L})"
    r"|[省市县区都府].*(?:[路街道巷号座室村栋楼]|丁目)"
)
_PEOPLE = r"(?i)(?:^|(?:full|patient|customer|client|employee|member|student|person|holder).?)name$|姓名|氏名"
_SECRETS = r"(?i)(?:secret|pass(?:word|phrase)|api.?key|密码|密钥)[\W_0-9]*$"
_TEXTS = r"(?i)(?:^|[\W_])(?:text|content|body|document|notes?|comments?|message|value)[\W_0-9]*$"


def field_kinds(cells: pl.DataFrame) -> pl.DataFrame:
    """Return each `field` with its `kind`, its number of `values` in distinct records, and whether they are `coded`.

    `digits` is how many a value has on average.
    """
    coded = _mostly("codes") & (pl.col("size") >= LEAST_BYTES)
    return _describe(cells).select("field", "values", "digits", kind=_kind(), coded=coded)


def digits_of(plain: pl.Expr) -> pl.Expr:
    return plain.str.count_matches("[0-9]")


def is_number(plain: pl.Expr) -> pl.Expr:
    """Return whether a code is mostly digits, and enough of them stand together. An IP address is no one number."""
    together = plain.str.contains(rf"[0-9]{{{LEAST_DIGITS}}}|(?:[0-9][ ()./-]{{0,2}}){{{_ANY_LENGTH}}}")
    mostly_digits = digits_of(plain) >= plain.str.count_matches(r"\p{L}")
    return together & mostly_digits & ~plain.str.contains(r"@|^(?:[0-9]{1,3}\.){3}[0-9]{1,3}$|[0-9][a-f]+[0-9]+[a-f]")


def _describe(cells: pl.DataFrame) -> pl.DataFrame:
    """Return a row of figures for each field.

    `values` counts its values in distinct records, `distinct` the different ones, and `once` those of one record only.
    `size` is the median, and `spoken` says that it is a side of a chat. Each shape is the share of a sample of its
    distinct values that have it.
    """
    size, plain = pl.col("size"), pl.col("plain")
    counts = (
        cells.select("field", "first", "new", "holders", "size", "typed", "role")
        .with_row_index()
        .group_by("field")
        .agg(
            values=pl.col("first").sum().clip(1),
            distinct=pl.col("new").sum(),
            once=(pl.col("first") & (pl.col("holders") == 1)).sum(),
            size=size.median(),
            typed=pl.col("typed").all(),
            spoken=pl.col("role").is_in(["input", "output"]).any(),
            sample=pl.col("index").filter(pl.int_range(pl.len()) % (pl.len() // _SAMPLE + 1) == 0),
        )
    )
    sample = cells[counts["sample"].explode()].unique(("field", "key"), maintain_order=True)
    sample = sample.select("field", "size", pl.when(size < LONG).then(pl.col("plain", "text")).fill_null(""))
    whole_number, digits = plain.str.contains(WHOLE_NUMBER), digits_of(plain)
    dates = (pl.lit(whole_dates(sample["plain"])) & ~whole_number) | is_date(plain)
    grouped = plain.str.contains(r"^[-+(]*[0-9]+(?:[ ()./-]+[0-9]+){2,}(?: ?(?:x|ext\.?) ?[0-9]+)?$")
    codes = (is_code(plain) | grouped) & ~dates
    shapes = {
        "dates": dates,
        "bare_dates": is_bare_date(plain),
        "times": plain.str.contains(_EPOCH),
        "measures": is_measure(plain) | whole_number,
        "digits": digits,
        "whole": whole_number,
        "usual_length": digits == digits.median().over("field").cast(pl.UInt32),
        "padded": whole_number & plain.str.starts_with("0") & (size > 1),
        "long": digits >= _ANY_LENGTH,
        "round": whole_number & plain.str.ends_with("00"),
        "numbers": codes & is_number(plain),
        "codes": codes & (size >= LEAST_BYTES),
        "particular": is_particular_code(plain),
        "emails": is_email(plain),
        "tokens": (size >= LEAST_BYTES) & plain.str.contains(r"^[\w.-]+$") & plain.str.contains("^[!-~]+$"),
        "streets": plain.str.contains(_STREET) & ~plain.str.contains(r"\?"),
        "few_words": plain.str.contains(r"^[\p{L}\p{M}'.,-]+(?: [\p{L}\p{M}'.,-]+){0,5}$"),
        "unspaced": plain.str.contains(r"^\p{Han}+$"),
        "capitals": _capitalised_share(),
    }
    shares = sample.select("field", **shapes).group_by("field").mean()
    return counts.join(shares, on="field").join(_word_shares(sample), on="field", how="left").fill_null(0)


def _capitalised_share() -> pl.Expr:
    """Return the share of a value's words that do not start in lower case."""
    text = pl.col("text")
    return 1 - text.str.count_matches(r"\b\p{Ll}") / text.str.count_matches(r"\b\p{L}").clip(1)


def _word_shares(sample: pl.DataFrame) -> pl.DataFrame:
    """Return for each field with short wording the shares of its values that are, or might be, names."""
    plain, word = pl.col("plain"), pl.col("word")
    sample = sample.filter(plain.str.contains(r"^[^0-9]+$"), plain.str.count_matches(" ") <= 5)
    words = sample.with_row_index("value").with_columns(word=plain.str.extract_all(rf"{_UNSPACED}+|{_WORD}"))
    words = words.explode("word").drop_nulls("word").filter(~word.is_in(TITLES))
    given, family = known_names() if len(words) else ([], [])
    is_unspaced, is_family = word.str.contains(_UNSPACED), word.is_in(family)
    # Korean is folded to two or three letters a syllable.
    surname_first = pl.any_horizontal(
        word.str.head(length).is_in(family) & (word.str.len_chars() > length) for length in (1, 2, 3)
    )
    is_full = is_unspaced & surname_first & (word.str.normalize("NFC").str.len_chars() <= 4)
    words = words.with_columns(
        known=word.is_in(given) | is_family | is_full,
        rare=pl.lit(pl.Series(ordinary_bits(words["word"]) >= _RARE_WORD)) & ~is_unspaced,
        full=is_full,
    )
    values = words.group_by("field", "value").agg(
        pl.col("known").mean(),
        unusual=(pl.col("known") | pl.col("rare")).all(),
        full=(pl.len() > 1) | pl.col("full").any(),
    )
    return values.drop("value").group_by("field").mean()


def _mostly(shape: str, share: float = _MOSTLY) -> pl.Expr:
    """Return whether that share of the field's values have one of the shapes that `_describe` counts."""
    return pl.col(shape) >= share


def _kind() -> pl.Expr:
    """Return the kind of each field that `_describe` describes."""
    values, distinct, size = pl.col("values"), pl.col("distinct"), pl.col("size")
    unique, many = distinct >= _NEAR_UNIQUE * values, distinct >= LEAST_HOLDERS
    varied = unique | (pl.col("once") >= _NEAR_UNIQUE * distinct) | (many & (distinct * _MOST_REPEATS >= values))

    # A code has a fixed length, where a quantity grows. How often it repeats says nothing: a patient has many readings.
    fixed = _mostly("usual_length", _NEARLY_ALL) | (pl.col("padded") > 0) | _mostly("long")
    quantity = _mostly("whole") & (~fixed | _mostly("round") | _mostly("times", _NEARLY_ALL))
    numbers = _mostly("numbers") & ~quantity
    handles = _mostly("tokens") & _mostly("unusual") & unique & many & ~_mostly("capitals") & ~_mostly("known")
    secrets = pl.col("field").str.contains(_SECRETS) & unique & (size >= LEAST_BYTES) & (size < LONG)
    codes = _mostly("codes") & ~_mostly("measures") & varied & (many | _mostly("particular"))
    keys = _mostly("emails") | codes | handles | secrets

    may_be_names = _mostly("unusual", _NEARLY_ALL) | pl.col("field").str.contains(_PEOPLE)
    unlisted_names = may_be_names & _mostly("capitals", _NEARLY_ALL) & (many | pl.col("field").str.contains(_PEOPLE))
    names = _mostly("few_words") & (_mostly("known", _KNOWN_NAMES) | unlisted_names)
    addresses = _mostly("streets") & _mostly("capitals", 0.4) & varied

    texts = (pl.col("field").str.contains(_TEXTS) | pl.col("spoken")) & (size >= LEAST_BYTES * 2)
    labels = pl.col("typed") | (((2 * distinct <= values) | (size < LEAST_BYTES)) & (size < LONG) & ~texts)
    in_order = {
        DATE: _mostly("dates") | _mostly("bare_dates", _NEARLY_ALL),
        NUMBER: numbers,
        KEY: keys,
        AMOUNT: _mostly("measures"),
        NAME: names & (_mostly("full") | (_mostly("unspaced") & (size > _LONGEST_PART))),
        NAME_PART: names & (varied | many),
        ADDRESS: addresses,
        LABEL: labels,
    }
    chosen = (pl.when(test).then(pl.lit(kind, KIND)) for kind, test in in_order.items())
    return pl.coalesce(*chosen, pl.lit(TEXT, KIND))
