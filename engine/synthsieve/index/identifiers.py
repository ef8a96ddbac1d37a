"""The values that are found exactly, and where each is from: terms, e-mail addresses, mixed codes and short texts.

Names, numbers, dates and addresses have many spellings, and are left to `values/`.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa

from synthsieve.index.arrays import load_array, save_arrays
from synthsieve.index.kinds import KEY, NUMBER, is_number
from synthsieve.index.prose import prose_of
from synthsieve.index.readings import IS_STORED
from synthsieve.index.reference import Reference, Segment, some_texts
from synthsieve.index.roles import IDENTIFIER, PROSE
from synthsieve.index.shapes import LEAST_BYTES, SHORT, codes_within, is_email, is_nobodys, may_hold_code
from synthsieve.index.values.labels import are_labelled
from synthsieve.reading.folding import folding
from synthsieve.reading.rarity import ordinary_bits
from synthsieve.support.columns import to_column, to_texts
from synthsieve.support.times import is_date
from synthsieve.support.values import WHOLE_NUMBER, is_measure
from synthsieve_kernels.characters import token_classes
from synthsieve_kernels.copies.landmarks import Side, find_landmarks, original_spans
from synthsieve_kernels.copies.sharing import LEAST_HOLDERS
from synthsieve_kernels.records.values import HIT, Values, build_values, find_values, text_keys
from synthsieve_kernels.texts import Ints, Texts

# Why a value is listed, the gravest first: the user named it; it is the value of an identifier field; it is a short
# text that holds a code; it is a code within prose; it is any other short text.
TERM, FIELD, HOLDER, INSIDE, SHORT_TEXT = REASONS = ("term", "field", "holder", "inside", "short")
SOURCES = pl.Schema(
    {
        "reason": pl.Enum(REASONS),
        "reference_id": pl.String(),
        "reference_field": pl.String(),
        "reference_start": pl.Int32(),
        "reference_end": pl.Int32(),
        "crowded": pl.Boolean(),  # unrelated rows agree in its field
        "coded": pl.Boolean(),  # its field holds codes, not words
    }
)

_CROWDED = 3e-4  # the share of a field's values that repeat, from which unrelated rows are taken to agree in it
_USUAL_SHARE = 0.02  # of a field's codes, from which their letters are a mere prefix
_LEAST_SHORT_BITS = 30.0  # in ordinary text: once in a billion words
_MORE_THAN_DIGITS = r"[^-0-9 ()+./]|\..*\..*\."  # a letter, or the dots of an IP address
_PREFIXED = r"^\p{L}+[-_ #]?(?:[0-9][- ]?){6,}$"
_LONG_NUMBER, _LAST_NUMBER = "[0-9]{9}", r"[-+(0-9][-0-9 ().]{5,}[^0-9]*$"
NO_NUMBER = 64  # `digits` of a list that holds no number
_STOCK_REPLIES = (
    r"^\W*(?:(?:thank you|thanks)(?: (?:very|so) much| a lot)?|you.re welcome|no problem|good (?:morning|afternoon|"
    r"evening|night)|of course|continue|go ahead|not (?:applicable|available|provided)|谢谢[你您]|非常感谢|不客气|"
    r"没问题|ありがとう.*|감사합니다|고맙습니다|안녕하세요|спасибо|muchas gracias|merci beaucoup|vielen dank)\W*$"
)


@dataclass(frozen=True)
class Identifiers:
    """A list of values as it is stored.

    Row i of `sources` (SOURCES) is about values.keys[i]. `digits` is the length of the shortest value that is a number.
    """

    values: Values
    sources: pa.Table
    digits: int

    @staticmethod
    def build(listed: pl.DataFrame) -> "Identifiers":
        """Return the list of these rows of SOURCES and `plain`. Of equal values the first of the gravest is kept."""
        listed = listed.with_columns(key=text_keys(to_texts(listed["plain"])))
        listed = listed.sort("key", "reason", maintain_order=True).filter(pl.col("key").is_first_distinct())
        numbers = listed["plain"].filter(listed["plain"].str.contains(WHOLE_NUMBER))
        digits = int(np.min(numbers.str.len_bytes().to_numpy(), initial=NO_NUMBER))
        return Identifiers(
            build_values(to_texts(listed["plain"])),
            listed.select(SOURCES.names()).rechunk().to_arrow(compat_level=pl.CompatLevel.oldest()),
            digits,
        )

    def save(self, folder: Path) -> None:
        save_arrays(folder, digits=np.array([self.digits]), **self.values._asdict())
        with pa.ipc.new_file(str(folder / "sources.arrow"), self.sources.schema) as file:
            file.write_table(self.sources)

    @staticmethod
    def open(folder: Path) -> "Identifiers":
        values = Values(*(load_array(folder, name) for name in Values._fields))
        sources = pa.ipc.open_file(pa.memory_map(str(folder / "sources.arrow"))).read_all()
        return Identifiers(values, sources, int(load_array(folder, "digits")[0]))


def find_hits(texts: Texts, values: Values) -> Ints:
    """Return a row for each place where a value stands: the text, its start and end, and the number of the value."""
    return find_values(texts, values, token_classes()).reshape(-1, HIT)


def listed_terms(terms: pl.DataFrame) -> pl.DataFrame:
    """Return the user's terms in the form that `list_values` gives."""
    return _listed(terms, TERM)


def list_values(reference: Reference, segment: Segment) -> pl.DataFrame:
    """Return SOURCES, `plain` and `record` of everything in the segment that is to be found exactly."""
    size, plain, use = pl.col("size"), pl.col("plain"), pl.col("use")
    whole = _whole_values(segment)
    identifiers = whole.filter(use == IDENTIFIER)
    # Stored as a number, an identifier has lost its leading zeros.
    padded = identifiers.filter(plain.str.contains(rf"^0+[1-9][0-9]{{{LEAST_BYTES - 1},}}$"))
    short = whole.filter(use == PROSE, size >= LEAST_BYTES, pl.col("holders") < LEAST_HOLDERS)
    holds_mixed_code = pl.int_range(pl.len()).is_in(codes_within(short["plain"])["text"].implode())
    with_number = short.with_row_index().filter(may_hold_code(plain))
    labelled = with_number.filter(are_labelled(with_number["plain"].str.replace(_LAST_NUMBER, "")))
    holds_code = holds_mixed_code | pl.int_range(pl.len()).is_in(labelled["index"].cast(pl.Int64).implode())
    inside = _inside_prose(reference, segment)
    is_personal = is_email(plain) & ~is_nobodys(plain)
    lists = [
        _listed(identifiers, FIELD),
        _listed(padded.with_columns(plain.str.strip_chars_start("0")), FIELD),
        _listed(short.filter(holds_code), HOLDER),
        _listed(inside.filter(is_personal), FIELD),
        _listed(inside.filter(~is_personal), INSIDE),
        _listed(_without_labels(short.filter(~holds_code, ~_is_trite())), SHORT_TEXT),
    ]
    listed = pl.concat(lists)
    # Lists outlast their segment, and a view of one string would keep all its cells in memory.
    return listed.with_columns(to_column(to_texts(listed[name])).alias(name) for name in ("plain", "reference_field"))


def _whole_values(segment: Segment) -> pl.DataFrame:
    """Return the cells that are exact identifiers or short prose, with their source and their field's `crowded`."""
    use, kind, first = pl.col("use"), pl.col("kind"), pl.col("first") & IS_STORED
    is_short = (use == PROSE) & (pl.col("size") < SHORT)
    is_key = (use == IDENTIFIER) & (pl.col("named") | kind.is_in([KEY, NUMBER]))
    may_be_exact = is_short | (is_key & (pl.col("named") | pl.col("plain").str.contains(_MORE_THAN_DIGITS)))
    whole = segment.cells.lazy().filter("is_whole", may_be_exact).collect()
    has_letters = whole.filter(~is_short, ~pl.col("named"))
    whole = pl.concat(
        (whole.filter(is_short | pl.col("named")), has_letters.lazy().filter(_needs_its_letters()).collect())
    )
    repeats = (first & (pl.col("holders") > 1)).sum().over("field")
    crowded = (repeats >= 2 * LEAST_HOLDERS) & (repeats > _CROWDED * first.sum().over("field"))
    return whole.with_columns(
        crowded=crowded,
        reference_id=segment.ids.gather(whole["record"]),
        reference_field="path",
        reference_start=0,
        reference_end=pl.col("text").str.len_chars(),
    )


def _needs_its_letters() -> pl.Expr:
    """Return whether a code is more than its number. It is not if that is long, or after a usual prefix."""
    plain = pl.col("plain")
    letters = pl.when(plain.str.contains(_PREFIXED)).then(plain).str.strip_chars_end("0123456789 -")
    is_usual = letters.is_not_null() & (pl.len().over("field", letters) >= _USUAL_SHARE * pl.len().over("field"))
    is_long = is_number(pl.when(plain.str.contains(_LONG_NUMBER)).then(plain)).fill_null(False)
    return ~is_usual & ~is_long & (pl.col("size") >= LEAST_BYTES)


def _without_labels(short: pl.DataFrame) -> pl.DataFrame:
    """Return the short texts that are a sentence or are rare, and so no mere label such as `Negative`."""
    words = short.select(word=pl.col("plain").str.extract_all(r"\p{Han}|[\p{L}\p{N}&&\P{Han}]+")).with_row_index()
    words = words.explode("word").fill_null("")
    words = words.with_columns(bits=ordinary_bits(words["word"]))
    texts = words.group_by("index", maintain_order=True).agg(pl.len(), pl.col("bits").sum())
    is_sentence = short["plain"].str.contains(r"[.?!。]$") & (texts["len"] > 1)
    return short.filter(is_sentence | (texts["bits"] >= _LEAST_SHORT_BITS))


def _is_trite() -> pl.Expr:
    """Return whether a short text is one that anybody might write, or is metadata."""
    plain = pl.col("plain")
    stock_reply = plain.str.contains(_nfkd(_STOCK_REPLIES))
    wordless = ~plain.str.contains(r"[\p{L}\p{N}]")
    return is_date(plain) | is_measure(plain) | stock_reply | wordless | (pl.col("role") == "metadata")


def _nfkd(pattern: str) -> str:
    """Return the pattern decomposed, as normalised text is. It has no optional marks, which would be dropped."""
    return str(pl.Series([pattern]).str.normalize("NFKD").item())


def _listed(values: pl.DataFrame, reason: str) -> pl.DataFrame:
    """Return SOURCES, `plain` and `record` of the values, with null in the columns that they lack."""
    given = values.with_columns(reason=pl.lit(reason))
    return given.select(
        (pl.col(name) if name in given.columns else pl.lit(None)).cast(kind).alias(name)
        for name, kind in {**SOURCES, "plain": pl.String(), "record": pl.UInt32()}.items()
    )


def _inside_prose(reference: Reference, segment: Segment) -> pl.DataFrame:
    """Return the first place of each code that few distinct texts hold."""
    prose = prose_of(segment)
    codes = codes_within(prose["plain"])["plain"].unique()
    if codes.is_empty():
        return prose.clear()
    codes = codes.gather(np.argsort(text_keys(to_texts(codes))))
    first, after = segment.first_text, segment.first_text + len(prose)
    raw, normalised = (some_texts(texts, first, after) for texts in (reference.raw, reference.normalised))
    hits = find_hits(normalised, build_values(to_texts(codes)))
    places = pl.DataFrame(hits, ("text", "start", "end", "code"), orient="row")
    places = places.with_columns(key=prose["key"].gather(places["text"]))
    places = places.filter(pl.col("code").is_first_distinct(), pl.col("key").n_unique().over("code") < LEAST_HOLDERS)
    text, start, end = (np.array(places[name], np.int64) for name in ("text", "start", "end"))
    marks = find_landmarks(raw, normalised, np.unique(text), folding())
    start, end = original_spans(Side(raw, normalised, marks), folding(), start, end)
    read_from = reference.read_from[first + text]
    return prose.select("reference_id", "reference_field")[text].with_columns(
        plain=codes.gather(places["code"]),
        record=prose["record"].gather(text),
        reference_start=start + read_from,
        reference_end=end + read_from,
    )
