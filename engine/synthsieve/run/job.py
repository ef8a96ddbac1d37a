"""A scan made ready: its policy, corpus and checks, and the keys that say whether stored work is still good."""

import hashlib
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numba
import polars as pl

import synthsieve_kernels
from synthsieve.audit import check_log
from synthsieve.audit.entries import AUDIT_FILE
from synthsieve.checks.base import Check
from synthsieve.checks.origins import Origins
from synthsieve.checks.policy import Policy, load_policy, load_section, overrides_from
from synthsieve.corpus import Corpus, ReadOptions, Source, open_corpus, paths
from synthsieve.corpus.inputs.files import DataFile
from synthsieve.corpus.inputs.sources import Inputs, added_meanwhile, settled, to_list_again
from synthsieve.corpus.reader import changed_meanwhile
from synthsieve.decisions.kept import read_kept
from synthsieve.errors import SieveError
from synthsieve.index.semantic.model import ModelSource
from synthsieve.index.store import Index
from synthsieve.results.exposure import EXPOSURE_FILE
from synthsieve.results.findings import REPORT_FILE, RESULTS
from synthsieve.results.items import OPTIONAL_TABLES
from synthsieve.run.discretion import Discretion
from synthsieve.run.prepare import Given, prepare, reading_for
from synthsieve.run.request import ScanRequest, held_in_policy
from synthsieve.run.review_options import ReviewOptions
from synthsieve.run.store import digest
from synthsieve.support.devices import Devices
from synthsieve.support.directory import located
from synthsieve.support.folders import SUMMARY_FILE, is_url
from synthsieve.support.values import several

# The first is the folder itself.
_RESULTS = ("", SUMMARY_FILE, REPORT_FILE, AUDIT_FILE, EXPOSURE_FILE, *RESULTS, *OPTIONAL_TABLES)


class Job:
    """One scan. Making it lists the inputs and reads the policy. The index and the checks wait for `prepare`."""

    checks: list[Check]  # the policy's, then the gatherer of origins
    full_policy: Policy  # with the checks that joined it for this reference
    indexes: list[Index]
    discretion: Discretion
    sources: dict[str, Any]  # the summary's account of the index, the allowed text and the terms

    def __init__(self, request: ScanRequest, output: str | Path | None, threads: int | None, device: str) -> None:
        self.started = time.perf_counter()
        self.request = request
        self.policy = _policy_of(request)
        self.review = load_section(request.policy, "review", ReviewOptions, {})  # kept for `review` and `filter`
        self.earlier = read_kept(several(request.decisions)) if request.decisions else None
        names = ("fields", "id_field", "encoding", "reference_encoding", "exclude", "format", "tokenizer")
        self._reading = ReadOptions(**{name: getattr(request, name) for name in names})
        self.output = output
        self._source = settled(request.corpus)
        self.corpus = self._listed(self._source)
        self.file_keys = [[number, *_file_key(file), file.name] for number, file in enumerate(self.corpus.files)]
        self.devices = Devices.asked(device, threads, self.corpus.size)

    def prepare(self, scratch: Path) -> None:
        """Open the indexes and make the checks ready. An index of a `reference` is built in `scratch`."""
        request = self.request
        check_log(request.audit_log, self.output)
        given = Given(
            index=request.index,
            reference=request.reference,
            allow=request.allow,
            terms=request.terms,
            reference_fields=request.reference_fields,
        )
        prepared = prepare(given, self.policy, self._reading, self.devices, scratch)
        self.indexes, self.sources, self.full_policy = prepared.indexes, prepared.sources, prepared.policy
        self.checks = [*prepared.checks, Origins.under(self.policy)]
        needs_text = self._reading.fields or self._reading.id_field or any(one.needs_text for one in self.checks)
        self.corpus.options = replace(reading_for(self.checks, self._reading), columns_only=not needs_text)
        self.discretion = Discretion(self.checks, self.indexes, request.id_field)
        self.corpus.files = self.discretion.files(self.corpus.files)
        left_out = self.discretion.paths(list(self.corpus.skipped), first_number=len(self.corpus.files))
        self.corpus.skipped = dict(zip(left_out, self.corpus.skipped.values(), strict=True))

    @cached_property
    def can_resume(self) -> bool:
        """Return whether another process could read the same input, and tell if it has changed."""
        return self.request.stored() is not None and all(file.stamp for file in self.corpus.files)

    @cached_property
    def keys(self) -> dict[str, str]:
        """Return a digest of each thing that a result depends on, but for the index."""
        names = {*self.policy.checks, *self.policy.sections}  # one check may follow another's section
        options = {name: asdict(self.policy.options(name)) for name in names}
        named = {name: [*map(_stamps, _paths_in(own)), _model_digest(own)] for name, own in options.items()}
        return {
            "version": code_digest(),
            "settings": digest([self.policy.checks, options, self.policy.actions, named, asdict(self._reading)]),
            "input": digest(self.file_keys),
        }

    @cached_property
    def all_keys(self) -> dict[str, str]:
        """Return `keys` with the index's, once prepared. It covers file names: they are documents' ids in findings."""
        indexes = [[index["sha256"], [file["name"] for file in index["inputs"]]] for index in self.sources["indexes"]]
        public = [file["sha256"] for file in self.sources["allowed"]]
        return {**self.keys, "index": digest([indexes, public, self.sources["terms"]])}

    @cached_property
    def shown_sources(self) -> dict[str, Any]:
        """Return `sources` under the names that results may show, once prepared."""
        return self.discretion.sources(self.sources)

    @property
    def output_keys(self) -> dict[str, Any]:
        """Return the options that change the run folder but no part. A run may have more, as `merge` can add some."""
        log = self.request.audit_log
        extras = {"snippets": self.request.snippets, "audit_log": log and str(Path(log).absolute())}
        output = digest([self.request.max_unreadable, vars(self.review), self.earlier and self.earlier.files])
        return {"output": output, **{name: at for name, at in extras.items() if at}}

    def refuse_changed(self) -> None:
        """Raise if a file has changed since it was listed, or if one has appeared beside them."""
        self.corpus.refuse_changed(range(len(self.corpus.files)))
        if not (names := to_list_again(self._source)):
            return
        files = zip(self.corpus.files, self.file_keys, strict=True)
        before = {file.as_named.name: (file, key[1:-1]) for file, key in files}
        now = {file.as_named.name: file for file in self._listed(names).files}
        for name in sorted(now.keys() - before.keys()):
            if _full_name(name) != _full_name(str(self.request.audit_log)):  # which this run may have started
                raise added_meanwhile(self.discretion.files([now[name]])[0].name)
        for name, (file, key) in before.items():
            if name not in now and not is_url(name):  # a missing local file is for reading to report
                continue
            if name not in now or (now[name].size, _file_key(now[name])) != (file.size, key):
                raise changed_meanwhile(file.name)

    def _listed(self, source: Source) -> Corpus:
        """Return the corpus without what this run writes, as the run folder may lie within the input."""
        corpus = open_corpus(source, self._reading)
        if self.output is None:
            return corpus
        folder = _full_name(str(self.output))

        def is_result(name: str) -> bool:
            full = f"{_full_name(name)}/"
            inside = full[len(folder) + 1 : -1]
            return full.startswith(f"{folder}/") and (inside in _RESULTS or inside.startswith(".draft-"))

        files = [file for file in corpus.files if file.inside is None or not is_result(file.as_named.name)]
        skipped = {name: why for name, why in corpus.skipped.items() if not is_result(name)}
        return Corpus(files or corpus.files, corpus.options, skipped)


def _policy_of(request: ScanRequest) -> Policy:
    """Return the policy. Real records that it holds itself stand in their options where the paths would."""
    held, source = held_in_policy(request.policy), request.policy
    if held and isinstance(source, Mapping):
        source = dict(source)
        for name, key in held:
            source[name] = {**source[name], key: "<held>"}
    overrides = overrides_from(model=request.model, thorough=request.thorough or None, batch_field=request.batch_field)
    policy = load_policy(source, request.checks, overrides)
    sections = dict(policy.sections)
    for (name, key), records in held.items():
        found = settled(records)
        sections[name] = replace(sections[name], **{key: (found,) if isinstance(found, Inputs) else found})
    return replace(policy, sections=sections)


@cache
def code_digest() -> str:
    """Return a digest of the source itself, as two checkouts can differ under one version number.

    It covers the version of Polars too, since states hold its hashes.
    """
    code = hashlib.sha256(f"{pl.__version__} {numba.__version__}".encode())
    for package in (Path(__file__).parents[1], Path(synthsieve_kernels.__path__[0])):
        for path in sorted(package.rglob("*.py"), key=str):
            code.update(path.read_bytes())
    return code.hexdigest()[:32]


def _paths_in(value: Any) -> Iterator[Path]:
    if isinstance(value, Path):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _paths_in(item)


def _full_name(name: str) -> str:
    return name.rstrip("/") if is_url(name) else os.path.abspath(located(name))  # noqa: PTH100 (resolving asks the disk)


def _file_key(file: DataFile) -> list[Any]:
    """Return what tells whether a file is still the same.

    That includes where a link leads, since files that are written together can have the same size and times.
    """
    file = file.as_named
    target = os.path.realpath(located(file.name)) if file.location and not is_url(file.name) else None
    return [file.name, file.format, file.stamp, None if target == _full_name(file.name) else target]


def _stamps(path: Path) -> list[list[Any]]:
    """Return the keys of the files that an option names, be it a file, a folder or a glob."""
    with suppress(SieveError):  # the check that reads it says what is wrong
        return list(map(_file_key, open_corpus(paths(path), ReadOptions(reference=True)).files))
    return []


def _model_digest(options: dict[str, Any]) -> str | None:
    """Return the digest of a model in a folder, if the options name one. Each node may have its own copy."""
    source = ModelSource.named(options["model"]) if options.get("model") else None
    return source.files_digest() if source and Path(source.name).is_absolute() else None
