"""The one step that keeps sensitive names out of a scan's results.

Checks see true names and give true names. Here, as results are written, each name that they would quote (a file's,
an id, a key, a group, a generator) is itself searched, by the run's checks and always for personal data. One that is
sensitive gives way to a position, or to `<private>`.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

import polars as pl

from synthsieve.checks.base import Check
from synthsieve.corpus.batch import Batch
from synthsieve.corpus.fields import are_phrases
from synthsieve.corpus.inputs.files import DataFile
from synthsieve.corpus.inputs.naming import are_sensitive, discreet_paths, with_discreet_names
from synthsieve.index.store import Index
from synthsieve.privacy.labels import HIDDEN_KEY, PRIVATE, sensitive_keys, spans_in_texts
from synthsieve.results.findings import INDEX_NUMBER
from synthsieve.support.columns import values_of

# What the strings of a summary are, by the nearest key above them. All others are the program's own words.
_VALUE_KEYS = re.compile(
    r"batch|group|label|seed|.*licence|generator.*|base_dataset.*|lowest|highest|under_represented"
)
_FIELD_KEYS = re.compile(r"fields?|columns?")
_SENTENCE_KEYS = re.compile(r"detail|reasons?|note|problems|unreadable|message|metric|drifted")
_PATH_KEYS = re.compile(r"file|skipped|corpus|reference|allow|terms|exclude|real|train|holdout")
_CHOSEN_BY_USER = ("batch", "group")  # these hold the values of a field that the user names

_MOST_REMEMBERED = 10_000  # answers about single names, and hidden names that are to be hidden in sentences too

Span = tuple[int, int]


class Discretion:
    """Decides what results may show. `indexes` are the run's, in the summary's order; `id_field` is the corpus's."""

    def __init__(
        self, checks: Sequence[Check] = (), indexes: Sequence[Index] = (), id_field: str | None = None
    ) -> None:
        self._finders = [check.sensitive_spans for check in checks if check.about.judges_records]
        self._against_index = [check.name for check in checks if check.about.needs_index]
        self._indexes, self._id_field = indexes, id_field or ""
        self._hidden: set[str] = set()
        remembered = lru_cache(_MOST_REMEMBERED)
        self._field = remembered(lambda path: self.fields([path]).get(path, path))
        self._reference_id = remembered(lambda id, index: self.reference_ids([id], index).get(id, id))

    def files(self, files: Sequence[DataFile]) -> list[DataFile]:
        """Return the files under the names that results may show. A listing has already hidden personal data."""
        return with_discreet_names(files, self._finders) if self._finders else list(files)

    def paths(self, names: Sequence[str], first_number: int = 0) -> list[str]:
        """Return the paths of files that are only listed, as results may show them."""
        return discreet_paths(names, self._finders, first_number=first_number)

    def paths_in(self, content: Any) -> Any:
        """Return a JSON value, such as the settings, with the paths of inputs as results may show them."""
        names = sorted({text for key, text in _strings(content) if _PATH_KEYS.fullmatch(key)})
        shown = dict(zip(names, self.paths(names), strict=True))
        return _mapped(content, lambda key, text: shown.get(text, text) if _PATH_KEYS.fullmatch(key) else text)

    def file_facts(self, files: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
        """Return the descriptions of files, such as an index's `inputs`, as results may show them."""
        described = [DataFile(file["name"], file.get("location"), 0, None, file.get("inside")) for file in files]
        shown = (file.facts() for file in with_discreet_names(described, self._finders))
        return [
            {key: new[key] if key in ("name", "location", "inside") else value for key, value in old.items()}
            for old, new in zip(files, shown, strict=True)
        ]

    def sources(self, sources: Mapping[str, Any]) -> dict[str, Any]:
        """Return the summary's `index`, `indexes`, `allowed` and `terms` as they may be written."""
        indexes = [self.index_account(account, number) for number, account in enumerate(sources["indexes"])]
        files = {key: self.file_facts(sources[key]) for key in ("allowed", "terms")}
        return {"index": next(iter(indexes), None), "indexes": indexes, **files}

    def index_account(self, account: Mapping[str, Any], number: int) -> dict[str, Any]:
        """Return what is said of one index as it may be written."""
        fields = self.fields(account["roles"])
        shown = {
            **account,
            "inputs": self.file_facts(account["inputs"]),
            **{
                key: {fields.get(name, name): of for name, of in account.get(key, {}).items()}
                for key in ("roles", "kinds")
            },
            **self.figures({key: account[key] for key in ("skipped", "not_scanned") if key in account}),
        }
        if lost := account["unmatchable"]:
            places = self.reference_ids(lost["ids"], number)
            shown["unmatchable"] = lost | {"ids": [places.get(id, id) for id in lost["ids"]]}
        return shown

    def findings(self, findings: pl.DataFrame) -> pl.DataFrame:
        """Return the findings as they may be written. Their `file` is a name that `files` gave."""
        fields = self.fields(_distinct(pl.concat((findings["field"], findings["reference_field"]))))
        return findings.with_columns(
            pl.col("field", "reference_field").replace(fields),
            pl.col("detail").replace(self.sentences(_distinct(findings["detail"]))),
            id=self._ids(findings),
            reference_id=self._source_ids(findings),
        )

    def finding(self, finding: Mapping[str, Any]) -> dict[str, Any]:
        """Return one finding against an index, or in a record alone, as it may be shown. Answers are remembered."""
        shown = {name: self._field(finding[name]) for name in ("field", "reference_field") if finding.get(name)}
        if source := finding.get("reference_id"):
            shown["reference_id"] = self._reference_id(source, finding.get("reference_index") or 0)
        return {**finding, **shown}

    def column(self, values: pl.Series) -> pl.Series:
        """Return a column of names, such as generators, as it may be written."""
        if values.null_count() == len(values):
            return values
        distinct = _distinct(values)
        hidden = {*self.sentences(distinct), *self._values(distinct, [values.name])}
        return values.replace(dict.fromkeys(hidden, PRIVATE))

    def figures(self, figures: dict[str, Any], columns: Sequence[str] = ()) -> dict[str, Any]:
        """Return JSON figures as they may be written. The names of the `columns` that their check read are cues."""
        quoted: dict[str, set[str]] = defaultdict(set)
        for key, text in _strings(figures):
            quoted[key].add(text)
        changes: dict[str, dict[str, str]] = {}
        for key, texts in quoted.items():
            if _VALUE_KEYS.fullmatch(key):
                cues = [key, *columns] if key in _CHOSEN_BY_USER else [key]
                changes[key] = dict.fromkeys(self._values(texts, cues), PRIVATE)
            elif _FIELD_KEYS.fullmatch(key):
                changes[key] = self.fields(texts)
        for key, texts in quoted.items():  # last, as a sentence may quote any of the above
            if _SENTENCE_KEYS.fullmatch(key) or _VALUE_KEYS.fullmatch(key):
                changes[key] = self.sentences(texts) | changes.get(key, {})
        shown: dict[str, Any] = _mapped(self.paths_in(figures), lambda key, text: changes.get(key, {}).get(text, text))
        return shown

    def fields(self, paths: Iterable[str]) -> dict[str, str]:
        """Return what results call each of these field paths that has a sensitive key."""
        keys = sensitive_keys(paths, self._finders)
        self._remember([path[start:end] for path, (start, end) in keys.items()])
        return {path: path[:start] + HIDDEN_KEY + path[end:] for path, (start, end) in keys.items()}

    def reference_ids(self, ids: Iterable[str], index: int, found: Sequence[str] = ()) -> dict[str, str]:
        """Return the position of the record, in that index's reference, for each of these ids that is sensitive.

        So are those that were themselves `found` in the corpus.
        """
        texts, source = pl.Series(sorted(ids), dtype=pl.String), self._indexes[index]
        is_sensitive = are_sensitive(texts, source.manifest.get("id_field") or "", self._finders)
        hidden = texts.filter(is_sensitive | texts.is_in(found)).to_list()
        if not hidden:
            return {}
        names = [file["name"] for file in self.file_facts(source.manifest["inputs"])]
        places = dict(source.places(names).filter(pl.col("id").is_in(hidden)).collect().reverse().iter_rows())
        return {id: places.get(id, PRIVATE) for id in hidden}

    def sentences(self, sentences: Iterable[str]) -> dict[str, str]:
        """Return what becomes of each sentence that holds sensitive text, or a name that was hidden elsewhere."""
        given = pl.Series(sorted(sentences), dtype=pl.String)
        longest_first = sorted(self._hidden, key=lambda name: (-len(name), name))
        texts = given.str.replace_many(longest_first, [PRIVATE], leftmost=True) if longest_first else given
        shown = texts.to_list()
        for number, spans in _by_text(spans_in_texts(texts, "", self._finders)).items():
            shown[number] = without_spans(shown[number], spans)
        return {old: new for old, new in zip(given, shown, strict=True) if old != new}

    def _values(self, values: Iterable[str], cues: Sequence[str]) -> list[str]:
        """Return those of the values that are sensitive under any of these field names."""
        texts = pl.Series(sorted(values), dtype=pl.String)
        holders = pl.concat(spans_in_texts(texts, cue, self._finders)["text"] for cue in cues)
        self._remember(hidden := texts.gather(holders.unique().sort()).to_list())
        return hidden

    def _remember(self, hidden: list[str]) -> None:
        if len(self._hidden) < _MOST_REMEMBERED:
            self._hidden = self._hidden.union(hidden)  # a new set, as a Scanner's threads share this object

    def _ids(self, findings: pl.DataFrame) -> pl.Expr:
        """Return the `id` to write: `file:row` for one that reads like text, and null for a sensitive one."""
        ids = findings["id"].drop_nulls().unique()
        hidden = ids.filter(are_sensitive(ids, self._id_field, self._finders))
        return (
            pl.when(are_phrases(findings["id"]))
            .then(pl.format("{}:{}", "file", "row"))
            .when(~pl.col("id").is_in(hidden.implode()))
            .then("id")
        )

    def _source_ids(self, findings: pl.DataFrame) -> pl.Series:
        """Return the `reference_id` to write.

        A sensitive one becomes a position if the source is in an index, and null if it is a record of the corpus or of
        training data.
        """
        ids, from_index = findings["reference_id"], findings["check"].is_in(self._against_index)
        others = ids.filter(~from_index).drop_nulls().unique()
        hidden = others.filter(are_phrases(others) | are_sensitive(others, self._id_field, self._finders))
        shown = ids.set(ids.is_in(hidden.implode()).fill_null(False), None)
        numbers = findings.select(INDEX_NUMBER).to_series()
        for number in numbers.filter(from_index).unique().sort():
            chosen = from_index & (numbers == number)
            is_id = findings["reference_field"] == (self._indexes[number].manifest.get("id_field") or "id")
            hidden_ids = self.reference_ids(
                _distinct(ids.filter(chosen)), number, _distinct(ids.filter(chosen & is_id))
            )
            shown = ids.replace(hidden_ids).zip_with(chosen, shown)
        return shown


def quoting_ids(batch: Batch, findings: pl.DataFrame) -> pl.Series:
    """Return the ids that repeat a value found in their record, as `u-4673395` repeats a phone number.

    Only the record tells that such an id is sensitive, so this one name cannot wait until results are written.
    `findings` have been located.
    """
    spans = findings.filter(pl.col("end") - pl.col("start") <= pl.col("id").str.len_chars())
    if spans.is_empty():
        return spans["id"]
    in_strings = spans.drop_nulls("string")
    values = values_of(in_strings.select("start", "end", text="string"), batch.strings["text"])
    in_numbers = spans.filter(pl.col("string").is_null()).join(batch.scalars, ["record", "field"])
    found = pl.concat(
        (
            in_strings.select("id", value=pl.Series(values, dtype=pl.String)),
            in_numbers.select("id", value=pl.col("text").str.slice("start", pl.col("end") - pl.col("start"))),
        )
    )
    return found.filter(pl.col("id").str.contains(pl.col("value"), literal=True), ~are_phrases(found["id"]))["id"]


def _distinct(texts: pl.Series) -> list[str]:
    return texts.drop_nulls().unique().to_list()


def _by_text(spans: pl.DataFrame) -> dict[int, list[Span]]:
    found: dict[int, list[Span]] = defaultdict(list)
    for text, start, end in spans.select("text", "start", "end").iter_rows():
        found[text].append((start, end))
    return found


def without_spans(text: str, spans: list[Span]) -> str:
    """Return the text with `<private>` in place of the spans; those that overlap get one."""
    kept, done = [], 0
    for start, end in sorted(spans):
        if start >= done:
            kept += [text[done:start], PRIVATE]
        done = max(done, end)
    return "".join(kept) + text[done:]


def _strings(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """Yield each string in a JSON value, with the nearest key above it."""
    if isinstance(value, str) and value:
        yield key, value
    elif isinstance(value, dict):
        for name, member in value.items():
            yield from _strings(member, str(name))
    elif isinstance(value, list | tuple):
        for member in value:
            yield from _strings(member, key)


def _mapped(value: Any, change: Callable[[str, str], str], key: str = "") -> Any:
    """Return a JSON value with `change(key, string)` in place of each string."""
    if isinstance(value, dict):
        return {name: _mapped(member, change, str(name)) for name, member in value.items()}
    if isinstance(value, list | tuple):
        return [_mapped(member, change, key) for member in value]
    return change(key, value) if isinstance(value, str) else value
