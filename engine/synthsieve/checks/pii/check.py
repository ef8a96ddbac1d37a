"""The `pii` check."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from operator import add
from typing import Any

import polars as pl

from synthsieve.checks.base import Check, Conclusion, Observation, Setup, State
from synthsieve.checks.overlap import overlap
from synthsieve.corpus.batch import Batch
from synthsieve.privacy.labels import spans_of_hits
from synthsieve.privacy.personal.finder import Finder
from synthsieve.privacy.personal.options import NAME_KINDS, PiiOptions
from synthsieve.privacy.personal.places import KeyFinder, whole_numbers
from synthsieve.support.columns import values_of
from synthsieve.support.devices import Devices
from synthsieve_kernels.personal.stretches import LEAST_DIGITS

_NO_NAMES = "unlabelled names and addresses were not looked for; set names = true under [pii] in the policy"


class PiiCheck(Check):
    name = "pii"
    Options = PiiOptions
    scalars = LEAST_DIGITS

    @classmethod
    def spelling(cls, settings: Mapping[str, Any]) -> Callable[[str, str], str]:
        return Finder(PiiOptions(regions=tuple(settings["regions"])), Devices.asked("cpu", 1)).canonical

    def __init__(self, options: PiiOptions, setup: Setup) -> None:
        self._options, self._finder = options, Finder(options, setup.devices)
        self._keys = KeyFinder(self._finder)
        self._details = {
            (kind, valid): _detail(kind, valid, options) for kind in options.sought for valid in (False, True)
        }
        if names := self._finder.names:
            self.stages = {"names": names.device}

    def observe(self, batch: Batch, earlier: pl.DataFrame) -> Observation:
        strings, numbers = batch.strings, whole_numbers(batch.scalars, self._finder)
        routine: Counter[str] = Counter()
        in_strings = self._held(self._finder.find(strings["text"], strings["field"], batch.disguises), routine)
        in_strings = _without_known(in_strings, earlier)
        in_numbers = self._held(self._finder.find(numbers["text"], numbers["field"]), routine)
        in_keys = self._keys.find(batch.all_paths)
        found = []
        if len(in_strings):
            found.append(pl.DataFrame({"string": in_strings["text"], **self._findings(in_strings, strings["text"])}))
        if len(in_numbers):
            places = numbers[in_numbers["text"]].select("record", "field")
            found.append(pl.DataFrame(self._findings(in_numbers, numbers["text"])).hstack(places))
        if len(in_keys):
            holders = pl.concat((strings, batch.scalars)).select("record", path="field").join(in_keys, on="path")
            keys = (
                holders.group_by("record", "field", "kind")
                .agg(value=pl.col("path").sort().str.join("\n"))
                .sort(pl.all())
            )
            found.append(keys.with_columns(action=pl.lit(self._options.action), detail=pl.lit("in an object key")))
        if not found:
            return Observation(state=self._state(Counter(), routine) if routine else {})
        findings = pl.concat(found, how="diagonal_relaxed") if len(found) > 1 else found[0]
        return Observation(findings, self._state(Counter(findings["kind"].to_list()), routine))

    def _held(self, hits: pl.DataFrame, routine: Counter[str]) -> pl.DataFrame:
        """Return the hits that are findings, and add the kinds of the others to `routine`."""
        if hits.is_empty():
            return hits
        are_findings = self._finder.are_findings(hits)
        routine.update(hits["kind"].filter(~are_findings).to_list())
        return hits.filter(are_findings)

    def _state(self, found: Counter[str], routine: Counter[str]) -> State:
        """Return one table with a row for each kind that is sought."""
        tables = {"found": found, "routine": routine}
        return {
            "kinds": pl.DataFrame({name: [of[kind] for kind in self._options.sought] for name, of in tables.items()})
        }

    def merge(self, states: Sequence[State]) -> State:
        return {"kinds": reduce(add, (state["kinds"] for state in states))}

    def _by_kind(self, state: State, column: str) -> dict[str, int]:
        counts = zip(self._options.sought, state["kinds"][column], strict=True) if state else ()
        return {kind: count for kind, count in counts if count}

    def _findings(self, hits: pl.DataFrame, texts: pl.Series) -> dict[str, pl.Series]:
        kinds, valid = hits["kind"].to_list(), hits["valid"].to_list()
        spelt = list(zip(kinds, values_of(hits, texts), strict=True))
        canonical = {pair: self._finder.canonical(*pair) for pair in set(spelt)}
        return {
            **{name: hits[name] for name in ("kind", "start", "end")},
            "action": pl.Series([self._options.action]).new_from_index(0, len(hits)),
            "detail": pl.Series([*map(self._details.get, zip(kinds, valid, strict=True))]),
            "value": pl.Series([*map(canonical.get, spelt)], dtype=pl.String),
        }

    def sensitive_spans(self, texts: pl.Series, fields: pl.Series) -> pl.DataFrame:
        return spans_of_hits(self._finder.find(texts, fields))

    def conclude(self, state: State) -> Conclusion:
        model = self._options.name_model
        return Conclusion(
            {
                "found": self._by_kind(state, "found"),
                "counted": self._by_kind(state, "routine"),
                "looked_for": list(self._options.sought),
                "names_looked_for": model is not None,
                "name_model": model,
                "note": None if model else _NO_NAMES,
            }
        )


def _without_known(hits: pl.DataFrame, earlier: pl.DataFrame) -> pl.DataFrame:
    """Return the hits that no earlier check has rejected as a value of the reference, with its source."""
    if hits.is_empty() or (known := earlier.filter(kind="identifier", action="reject").drop_nulls("string")).is_empty():
        return hits
    spans = hits.select("start", "end", string="text")
    return hits.filter(2 * overlap(spans, known) <= (hits["end"] - hits["start"]).to_numpy())


def _detail(kind: str, valid: bool, options: PiiOptions) -> str:
    if kind in options.patterns:
        return "matches a pattern of the policy"
    if kind in NAME_KINDS:
        by_model = " or labelled by the name model" if options.name_model else ""
        return "has the form of an address" if valid else f"beside a title or label{by_model}"
    return "a well-formed value of this kind" if valid else "the right shape beside a cue word"
