"""Signs in a record that a generator made it."""

from collections.abc import Callable, Mapping

import numpy as np
import polars as pl

from synthsieve.corpus.batch import Batch
from synthsieve.provenance.fields import MODEL, REQUIRED, columns_for
from synthsieve.support.values import parse_numbers, parse_truths, stated

_FIELDS = (*REQUIRED, "generation_top_p")
_FLAGS = ("synthetic", "is_synthetic")
_MAKERS = ("generated_by", "generator", "generator_model", "generator_name")
_PEOPLE = r"(?i)^(humans?|real|person|people|manual)\b"  # where real and generated records share a schema
_NESTED = tuple(f".{name}" for name in _FIELDS)
_IN_JSON = rf'(?i)^\s*\{{(?s:.*)["\']{MODEL}["\']\s*:\s*["\']([^"\']*)'  # as a table stores an object


class Signs:
    def __init__(self, mapped: Mapping[str, str]) -> None:
        names = (*_FIELDS, *_MAKERS)
        self._naming = list(dict.fromkeys((*names, *columns_for(names, mapped).values())))
        self._origin, self._number = columns_for(("data_origin", "generation_number"), mapped).values()
        self.columns = (*self._naming, *_FLAGS, self._origin, self._number)

    def generated(self, batch: Batch) -> np.ndarray:
        columns, found = batch.columns, np.zeros(len(batch.records), bool)
        tests: dict[str, Callable[[pl.Series], pl.Series]] = {
            **dict.fromkeys(self._naming, _names_a_generator),
            **dict.fromkeys(_FLAGS, parse_truths),
            self._origin: lambda column: stated(column).str.to_lowercase().is_in(["synthetic", "generated"]),
            self._number: lambda column: parse_numbers(column) > 0,
        }
        for name, test in tests.items():
            if columns[name].null_count() < len(columns):
                found |= test(columns[name]).fill_null(False).to_numpy()
        for values in (batch.strings, batch.scalars):
            if nested := [path for path in values["field"].unique() if path.lower().endswith(_NESTED)]:
                named = values.filter(pl.col("field").is_in(nested))
                found[named["record"].filter(_names_a_generator(named["text"])).to_numpy()] = True
        tags = batch.strings.filter(pl.col("role") == "metadata")
        found[tags["record"].filter(_names_a_generator(tags["text"].str.extract(_IN_JSON))).to_numpy()] = True
        return found


def _names_a_generator(column: pl.Series) -> pl.Series:
    return ~stated(column).str.contains(_PEOPLE).fill_null(True)
