"""Whether a generator version's data may still be used."""

from functools import lru_cache
from typing import Any, NamedTuple

import polars as pl

from synthsieve.checks.provenance.ledger import Cause
from synthsieve.provenance.registry import Registry
from synthsieve.support.values import parse_numbers


class Standing(NamedTuple):
    """field: the column that findings name."""

    registry: Registry | None
    max_generation: int
    field: str

    def causes(self, model: str | None, version: str | None, number: str | None) -> list[Cause]:
        """Return what is wrong with a record of this generator.

        `number` is the generation that the record states. The registry's count stands if it is higher.
        """
        found, generation, most = [], _as_number(number), self.max_generation
        generator = self.registry and self.registry.find(model, version)
        if self.registry and generator:
            generation, most = max(generation, self.registry.generation(generator)), max(most, generator.max_generation)
            if generator.retired:
                detail = (
                    f"{generator.name} is {generator.status}; record a reevaluation in the registry, or generate again"
                )
                found.append(Cause(generator.status, "reject", self.field, detail))
        elif self.registry and model and version:
            detail = "the generator version is not in the registry; evaluate it and add it"
            found.append(Cause("unknown_generator", "reject", self.field, detail))
        if generation > most:
            detail = f"more than {most} generations from real data; generate again with an earlier model"
            found.append(Cause("generation", "reject", self.field, detail))
        return found

    def facts(self, model: str, version: str) -> dict[str, Any]:
        generator = self.registry and self.registry.find(model, version)
        if not self.registry or not generator:
            return {"status": "unknown", "reevaluated": False, "generation": None}
        generation = self.registry.generation(generator)
        return {"status": generator.status, "reevaluated": generator.reevaluated, "generation": generation}


@lru_cache(maxsize=256)
def _as_number(text: str | None) -> float:
    return float((text and parse_numbers(pl.Series([text])).item()) or 0)
