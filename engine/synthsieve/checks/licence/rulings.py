"""The three questions: may the base data train a generator; may its output be trained on; may the result be so used."""

import re
from typing import NamedTuple

from synthsieve.checks.licence.catalogue import Catalogue, Choice, Licence
from synthsieve.checks.licence.options import LicenceOptions
from synthsieve.errors import SieveError
from synthsieve.provenance.terms import Terms, read_terms

ALLOWED, UNKNOWN, FORBIDDEN = range(3)


class Ruling(NamedTuple):
    """Rulings sort by level. `layer` is `base_data`, `generator` or `use`."""

    level: int = ALLOWED
    layer: str = ""
    detail: str = ""


class Source(NamedTuple):
    """What a licence covers: what to call it, its layer, and the right to train that it must give."""

    called: str
    layer: str
    training: str


BASE_DATA = Source("the base data", "base_data", "train")
GENERATOR = Source("the generator", "generator", "train_on_output")
ANCESTOR = Source("an ancestor of the generator", "generator", "train_on_output")
RESULT = Source("the record", "use", "train")

_RIGHTS = {
    "train": "training",
    "train_on_output": "training on its output",
    "commercial": "commercial use",
    "distribute": "passing on the result",
}
# Share-alike licences, and the others under which their own text lets an adaptation be released.
_RELICENSING = {
    r"CC-BY-SA-[23]\.\d.*": r"CC-BY-SA-(3|4)\.0",
    r"CC-BY-SA-4\.0": r"GPL-3\.0-only|LAL-1\.3",
    r"CC-BY-NC-SA-[23]\.\d.*": r"CC-BY-NC-SA-(3|4)\.0",
    r"GPL-[12]\.0-or-later": r"GPL-[23]\.0-.*",
    r"GPL-3\.0-or-later": r"GPL-3\.0-only",
}


class Judge:
    def __init__(self, options: LicenceOptions) -> None:
        self._catalogue = Catalogue({name: read_terms(table, name) for name, table in options.terms.items()})
        self._commercial = options.use == "commercial"
        self._distribute = options.distribute or options.release_licence is not None
        self._release: Licence | None = None
        if options.release_licence is not None:
            release = self._catalogue.read(options.release_licence)
            if not isinstance(release, Licence) or release.name is None:
                raise SieveError("[licence] release_licence must be one SPDX id, or a name declared under terms")
            self._release = release
            self._commercial |= release.terms.commercial is not False  # it would let others do so

    def rule(self, source: Source, expression: str | None, declared: Terms | None = None) -> Ruling:
        """Return the ruling on a source with this licence. `declared` terms stand above those of the licence."""
        if expression is None and not (declared and any(term is not None for term in declared)):
            where = "datasets or base_licence" if source is BASE_DATA else "generators, or in the registry"
            return Ruling(
                UNKNOWN, source.layer, f"no licence is stated for {source.called}; give it in [licence] {where}"
            )
        read = Licence("declared in the registry") if expression is None else self._catalogue.read(expression)
        return self._best(source, read, declared or Terms())

    def _best(self, source: Source, read: Licence | Choice, declared: Terms) -> Ruling:
        if isinstance(read, Choice):
            best: Ruling = read.pick(self._best(source, part, declared) for part in read.parts)
            return best
        terms, whose = declared.over(read.terms), f"the terms of {source.called} ({read.name or 'not a known licence'})"
        needed = {source.training: source.layer}
        needed |= {"commercial": "use"} if self._commercial else {}
        needed |= {"distribute": "use"} if self._distribute and source is not ANCESTOR else {}
        rulings = [Ruling()]
        for right, layer in needed.items():
            if (granted := getattr(terms, right)) is None:
                detail = f"{whose} do not say whether {_RIGHTS[right]} is allowed; declare `{right}` in its terms"
                rulings.append(Ruling(UNKNOWN, layer, detail))
            elif not granted:
                rulings.append(Ruling(FORBIDDEN, layer, f"{whose} do not allow {_RIGHTS[right]}"))
        # A model's copyleft binds the model, not what it writes, unless its terms are declared so.
        share_alike = declared.share_alike if source is GENERATOR else source is not ANCESTOR and terms.share_alike
        if self._distribute and share_alike:
            rulings.append(self._shared_alike(read.name or "", whose))
        return max(rulings, key=lambda ruling: ruling.level)

    def _shared_alike(self, name: str, whose: str) -> Ruling:
        if self._release is None:
            return Ruling(UNKNOWN, "use", f"{whose} are share-alike; say in release_licence how it is passed on")
        release = str(self._release.name)
        if name == release or any(re.fullmatch(a, name) and re.fullmatch(b, release) for a, b in _RELICENSING.items()):
            return Ruling()
        return Ruling(FORBIDDEN, "use", f"{whose} are share-alike, and do not allow a release under {release}")
