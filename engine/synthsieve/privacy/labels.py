"""Where a label holds sensitive text. A label is a name that results quote: a file's, a field's, an id, a group.

Personal data and credentials are always looked for, whatever checks a job runs. A scan adds the finders of its own
checks, which know the reference's values and the policy's patterns.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache

import polars as pl

from synthsieve.privacy.people import name_people

HIDDEN_KEY = "<key>"  # stands in a field path for a key that is sensitive
PRIVATE = "<private>"  # stands in results for any other name that is sensitive

# Takes texts and the name of each one's field, and gives SPANS.
SpanFinder = Callable[[pl.Series, pl.Series], pl.DataFrame]

# `text` is a row of the texts. An `ordinary` span is the whole of a short reference text, such as "Internal medicine".
SPANS = pl.Schema({"text": pl.Int64, "start": pl.Int64, "end": pl.Int64, "ordinary": pl.Boolean})

# Every kind of personal data has one of these, and most labels have none.
_MAY_BE_PERSONAL = r"@|(?:\d.*){6}|[^\s.]{20}|(?::[0-9a-fA-F]*){3}|(?:\d\.){3}"
# Hiding costs little, so the shape of an e-mail address or an SSN is enough, even where `pii` sees a placeholder.
_LOOKS_PERSONAL = r"[\w.%+-]+@\p{L}[\w-]*(?:\.[\w-]+)*\.\p{L}{2,}\b|\b\d{3}-\d{2}-\d{4}\b"
_STEP = r"[^.\[\]]+"  # of a field path
_CAPITALISED_PAIR = r"\p{Lu}\p{Ll}+\PL{0,4}(?:\p{Lu}\PL{1,2})?\p{Lu}\p{Ll}|[\p{Han}\p{Hangul}]{2}"
_DOT_BESIDE_NUMBER = re.compile(r"(?<=[A-Za-z\]])\.(?=[\d+(])|(?<=\d)\.(?=[A-Za-z<])")


def sensitive_spans(labels: pl.Series, field: str = "", finders: Sequence[SpanFinder] = ()) -> pl.DataFrame:
    """Give the SPANS of the labels, in no order. `field` says what they are, which may be a cue, as `ssn` is."""
    readings = pl.concat(reading.alias("reading").to_frame().with_row_index("label") for reading in _readings(labels))
    readings = readings.unique(maintain_order=True)
    spans = spans_in_texts(readings["reading"], field, finders)
    return spans.with_columns(text=readings["label"].gather(spans["text"]).cast(pl.Int64))


def sensitive_keys(paths: Iterable[str], finders: Sequence[SpanFinder] = ()) -> dict[str, tuple[int, int]]:
    """Give the span to hide in each field path that has a sensitive key."""
    texts = pl.Series(sorted(paths), dtype=pl.String)
    spans = sensitive_spans(texts, "", finders).filter(~pl.col("ordinary")).select("text", "start", "end").rows()
    steps = texts.str.extract_all(_STEP).explode().drop_nulls().unique()
    capitalised = steps.filter(steps.str.contains(_CAPITALISED_PAIR))  # `max_price` is no person
    addresses = steps.filter(steps.str.contains(r"\w@\p{L}"))  # a path may have been cut at an address's dot
    if people := {*capitalised.filter(name_people(capitalised)), *addresses}:
        for number in texts.str.contains_any(list(people)).arg_true():
            spans += [(number, *step.span()) for step in re.finditer(_STEP, texts[number]) if step[0] in people]
    keys: dict[str, tuple[int, int]] = {}
    for number, start, end in spans:
        first, last = keys.get(texts[number], (start, end))
        keys[texts[number]] = min(first, start), max(last, end)
    return keys


def discreet_fields(paths: Sequence[str], finders: Sequence[SpanFinder] = ()) -> list[str]:
    """Give field paths up to any key that is personal data, or that the `finders` know."""
    keys = sensitive_keys(paths, finders) if paths else {}
    return [path[: keys[path][0]] + HIDDEN_KEY if path in keys else path for path in paths]


def spans_in_texts(texts: pl.Series, field: str = "", finders: Sequence[SpanFinder] = ()) -> pl.DataFrame:
    """Give the SPANS of texts that are read as they stand, such as sentences."""
    if texts.is_empty():
        return SPANS.to_frame()
    fields = pl.repeat(field, len(texts), eager=True)
    return pl.concat(find(texts, fields) for find in (_personal_spans, *finders))


def spans_of_hits(hits: pl.DataFrame) -> pl.DataFrame:
    """Give the SPANS of what the finder of personal data found."""
    return hits.select("text", "start", "end", ordinary=pl.lit(False))


def path_readings(paths: pl.Series) -> list[pl.Series]:
    """Give the ways to read field paths, all of the same length.

    A dot may join two keys or belong to one, so it is read as it stands, as a joint beside a number, and as a joint.
    """
    dotted = paths.str.contains(r"\.[\d+(]|\d\.").arg_true()
    joined = [_DOT_BESIDE_NUMBER.sub(" ", path) for path in paths.gather(dotted)]
    beside_numbers = paths.clone().scatter(dotted, joined) if joined else paths
    return [paths, beside_numbers, paths.str.replace_all(".", "~", literal=True)]


def _readings(labels: pl.Series) -> list[pl.Series]:
    """A label has no spaces to spare, so `project_falcon` and `project-falcon` are also read as two words."""
    as_words = labels.str.replace_all("_", " ", literal=True)
    for _ in range(2):  # matches don't overlap, so `a-b-c` takes two passes
        as_words = as_words.str.replace_all(r"(\p{L})[-.+](\p{L})", "${1} ${2}")
    return [*path_readings(labels), as_words]


def _personal_spans(texts: pl.Series, fields: pl.Series) -> pl.DataFrame:
    suspects = texts.str.contains(_MAY_BE_PERSONAL).arg_true()
    if suspects.is_empty():
        return SPANS.to_frame()
    from synthsieve.privacy.personal.spans import pattern_hits

    texts, fields = texts.gather(suspects), fields.gather(suspects)
    spans = spans_of_hits(pl.concat((_default_finder()(texts, fields), pattern_hits(texts, "", _LOOKS_PERSONAL))))
    return spans.with_columns(text=suspects.gather(spans["text"]).cast(pl.Int64))


@cache
def _default_finder() -> SpanFinder:
    from synthsieve.privacy.personal.finder import Finder
    from synthsieve.privacy.personal.options import PiiOptions
    from synthsieve.support.devices import Devices

    return Finder(PiiOptions(), Devices("cpu")).find
