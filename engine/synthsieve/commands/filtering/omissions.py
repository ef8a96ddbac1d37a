"""What a run left out, of the corpus and of its references, as the datasheet names it: with no local path."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from synthsieve.commands.filtering.scanned import Scanned
from synthsieve.corpus import Corpus, covers
from synthsieve.corpus.fields import generic
from synthsieve.privacy.labels import discreet_fields

CORPUS = "corpus"

_BY_FIELD = "left out by --field"
_SAMPLED_FILES, _SAMPLE_BYTES = 50, 1 << 20


class Omission(NamedTuple):
    """side: `corpus`, or a reference. name: a field's, or the last step of a file's. number: how many, or 0."""

    side: str
    is_field: bool
    name: str | None
    why: str
    number: int


def omissions(scanned: Scanned) -> list[Omission]:
    summary = scanned.summary
    found = list(_listed(CORPUS, summary))
    if "not_scanned" not in summary:
        found += [Omission(CORPUS, True, name, _BY_FIELD, 0) for name in _other_fields(scanned)]
        if unreadable := summary.get("records", {}).get("unreadable"):
            found.append(Omission(CORPUS, False, None, "unreadable record", unreadable))
    indexes = summary["indexes"]
    for number, index in enumerate(indexes, 1):
        found += _listed(f"reference {number}" if len(indexes) > 1 else "reference", index)
    totals: Counter[Omission] = Counter()  # files in several folders may have one name
    for omission in found:
        totals[omission._replace(number=0)] += omission.number
    return [omission._replace(number=number) for omission, number in totals.items()]


def _listed(side: str, account: Mapping[str, Any]) -> Iterator[Omission]:
    named = set()
    for entry in account.get("not_scanned") or ():
        named.add(file := entry.get("file"))
        field = entry.get("field")
        yield Omission(side, bool(field), field or (file and last_step(file)), entry["why"], entry["count"])
    for file in account.get("skipped") or ():
        if file not in named:
            yield Omission(side, False, last_step(file), "side file, or left out by --exclude", 1)


def _other_fields(scanned: Scanned) -> list[str]:
    """Return the fields beside `--field` in the first records of the first files, for a run that lists none."""
    if not (chosen := scanned.options.fields):
        return []
    options = replace(scanned.options, fields=(), columns=(), scalars=1)
    paths: set[str] = set()
    for file in scanned.files[:_SAMPLED_FILES]:
        corpus = Corpus([file], options)
        paths.update(next(corpus.read(corpus.units[0], _SAMPLE_BYTES)).all_paths)
    others = [generic(path) for path in paths if not any(covers(name, path) for name in chosen)]
    return sorted(set(discreet_fields(others)))


def last_step(name: str) -> str:
    """Return a file's or a folder's own name, without the path to it."""
    return name.rstrip("/").rpartition("/")[2].partition("?")[0] + "/" * name.endswith("/")
