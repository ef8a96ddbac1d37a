"""The check itself. Its state is the ledger's, and `sources`: each dataset and generator with its licences."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import polars as pl

from synthsieve.checks.base import Check, Conclusion, Observation, Setup, State
from synthsieve.checks.licence import rulings
from synthsieve.checks.licence.options import LicenceOptions
from synthsieve.checks.licence.rulings import FORBIDDEN, Judge, Ruling, Source
from synthsieve.checks.provenance.ledger import Cause, Ledger, records_by_cause
from synthsieve.corpus.batch import Batch
from synthsieve.provenance.fields import BASE_DATASET, GENERATOR, LICENCES, columns_for
from synthsieve.provenance.kinds import MOST_LISTED, Names, counted, first_kinds, kinds_of
from synthsieve.provenance.registry import Registry, versioned_names
from synthsieve.provenance.terms import Terms

_FIELDS = (*BASE_DATASET, *GENERATOR, *LICENCES)
_SOURCES = (*_FIELDS, "verdict")
_VERDICTS = ("pass", "review", "reject")


class LicenceCheck(Check):
    name = "licence"
    Options = LicenceOptions

    def __init__(self, options: LicenceOptions, setup: Setup) -> None:
        self._options, self._ledger = options, Ledger(options.max_listed)
        self._registry = None if options.registry is None else Registry(options.registry)
        self._rule = lru_cache(maxsize=4096)(Judge(options).rule)
        self._judged = lru_cache(maxsize=4096)(self._judge)
        self._columns = [*columns_for(_FIELDS, options.columns).values()]
        self._columns += [name.replace("licence", "license") for name in LICENCES]
        self.columns = tuple(self._columns)

    def observe(self, batch: Batch, earlier: pl.DataFrame) -> Observation:
        if batch.records.is_empty():
            return Observation()
        kinds = kinds_of(batch, self._columns)
        sources, causes = zip(*map(self._judged, kinds.names), strict=True)
        state = {"sources": counted(_SOURCES, sources, kinds.records)}
        return self._ledger.observe(batch, records_by_cause(kinds, causes), state)

    def merge(self, states: Sequence[State]) -> State:
        return {**self._ledger.merge(states), "sources": first_kinds([state["sources"] for state in states])}

    def conclude(self, state: State) -> Conclusion:
        sources = first_kinds([state["sources"]]).head(MOST_LISTED).to_dicts() if state else []
        intent: dict[str, Any] = {
            name: getattr(self._options, name) for name in ("use", "distribute", "release_licence")
        }
        intent["distribute"] |= intent["release_licence"] is not None
        registry = self._registry and self._registry.sha256
        return self._ledger.conclude(state, {**intent, "registry_sha256": registry, "sources": sources})

    def _judge(self, names: Names) -> tuple[Names, list[Cause]]:
        """Return the entry in `sources` and the causes for records with these names.

        Where the policy, the registry and the record each state a licence, all of them must allow the use.
        """
        dataset, dataset_version, model, version = names[:4]
        of_base, of_generator, own = ([name for name in names[at::3] if name] for at in (4, 5, 6))
        of_base = _listed(self._options.datasets, dataset, dataset_version) + of_base
        of_base = of_base or ([self._options.base_licence] if self._options.base_licence else [])
        of_generator = _listed(self._options.generators, model, version) + of_generator
        found = [
            self._strictest(rulings.BASE_DATA, of_base),
            *self._generator_rulings(model, version, of_generator),
            *(self._rule(rulings.RESULT, licence) for licence in own),
        ]
        if self._registry and (generator := self._registry.find(model, version)):
            declared = ["declared terms"] if any(term is not None for term in generator.terms) else []
            of_generator += [*filter(None, [generator.licence]), *declared]
        licences = ("; ".join(dict.fromkeys(stated)) or None for stated in (of_base, of_generator, own))
        causes = [
            Cause(ruling.layer, "reject" if ruling.level == FORBIDDEN else "review", None, ruling.detail)
            for ruling in dict.fromkeys(found)
            if ruling.level
        ]
        return (*names[:4], *licences, _VERDICTS[max(found).level]), causes

    def _generator_rulings(self, model: str | None, version: str | None, stated: list[str]) -> list[Ruling]:
        generator = self._registry and self._registry.find(model, version)
        if not self._registry or not generator:
            return [self._strictest(rulings.GENERATOR, stated)]
        found = []
        for one in (generator, *self._registry.ancestors(generator)):
            source = rulings.GENERATOR if one is generator else rulings.ANCESTOR
            licences = stated if one is generator else _listed(self._options.generators, one.id, one.version)
            licences = [*licences, *filter(None, [one.licence])]
            found.append(self._strictest(source, licences, one.terms))
        return found

    def _strictest(self, source: Source, licences: Sequence[str | None], terms: Terms | None = None) -> Ruling:
        return max(self._rule(source, licence, terms) for licence in licences or [None])


def _listed(licences: Mapping[str, str], name: str | None, version: str | None) -> list[str]:
    """Return the licences that the policy lists for a source, whatever the letter case.

    An entry for `name@version` stands above one for `name`.
    """
    for key in (*versioned_names(name, version), name) if name else ():
        if found := [licence for listed, licence in licences.items() if listed.casefold() == key.casefold()]:
            return found
    return []
