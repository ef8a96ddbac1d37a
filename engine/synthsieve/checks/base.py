"""The check interface: prepare, observe each batch, reduce, revisit named rows if asked, conclude.

A check is a folder here, with one line in `CHECKS` (`checks/__init__.py`). The folder has three files at least:

    __init__.py   a docstring, and no imports
    about.py      `ABOUT = About(purpose=...)`: what the runner, policy and report may know of it (`checks/about.py`)
    check.py      a subclass of `Check`, with `name`, `Options`, `__init__`, `observe` and `conclude`

`tests/helpers/repeats/` is a whole small one.

A check knows nothing of the corpus's files, of threads or of schedulers: batches are brought to it, and it reads
real records to compare with through `Setup.open_real`. Its methods are called from many threads at once and must
not change it. All that it remembers is a `State`, which the runner can store, send and merge in any order.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Protocol, TypeVar

import polars as pl

from synthsieve.checks import about_check
from synthsieve.checks.about import About
from synthsieve.checks.actions import Actions
from synthsieve.corpus.batch import Batch
from synthsieve.corpus.options import ReadOptions
from synthsieve.privacy.labels import SPANS
from synthsieve.support.devices import Devices

if TYPE_CHECKING:
    from synthsieve.corpus.inputs.sources import Inputs
    from synthsieve.index.reference import Reference
    from synthsieve.index.store import Index
    from synthsieve_kernels.texts import Texts

Action = Literal["review", "reject"]
State = Mapping[str, pl.DataFrame]
Result = TypeVar("Result")

EVERY_RECORD = pl.DataFrame(schema={"file": pl.UInt32, "row": pl.Int64})  # for `rows_to_revisit`; told by identity
_NO_SPANS = pl.DataFrame(schema={"string": pl.Int64, "start": pl.Int64, "end": pl.Int64, "ordinary": pl.Boolean})


class RealRecords(Protocol):
    """Real records that the policy names, opened for reading. Any that cannot be read are an error."""

    head: Batch  # the first records, with their scalars

    def read(self, work: Callable[[Batch], Result], columns: Sequence[str] = (), scalars: int = 0) -> Iterator[Result]:
        """Yield `work(batch)` for each batch that has records, in order. The other two are as in `Check`."""

    def ids(self, batch: Batch) -> pl.Series:
        """Return the id of each of the batch's records, or its place if it has none."""


@dataclass(frozen=True)
class Setup:
    """What a check may prepare itself from, besides its options."""

    index: "Index | None"
    devices: Devices
    checks: tuple[str, ...] = ()  # all that the run has
    sections: Mapping[str, Any] = field(default_factory=dict)  # as in `Policy`
    terms: pl.DataFrame | None = None  # from `read_terms`
    allowed: "Texts | None" = None  # the public text, normalised
    reading: ReadOptions = field(default_factory=ReadOptions)  # how the corpus is read
    # Takes what errors are to call the records, such as "[drift] real", and the value of that option.
    open_real: "Callable[[str, Sequence[Path | Inputs]], RealRecords] | None" = None
    indexes: "Sequence[Index]" = ()  # all of the run's, as they are stored
    _derived: dict[Callable[..., Any], Any] = field(default_factory=dict, init=False, repr=False)

    def derived(self, make: "Callable[[Setup], Result]") -> Result:
        """Return `make(setup)`, which is made only once however many checks ask for it."""
        if make not in self._derived:
            self._derived[make] = make(self)
        made: Result = self._derived[make]
        return made


@dataclass(frozen=True)
class Observation:
    """What a check makes of one batch, or of one partition of its spilled rows.

    findings: columns of `findings.parquet`; any left out are null. In place of `file`, `row`, `id` and `field`
        a finding gives `string` (a row of `batch.strings`) or `record` (a row of `batch.records`); one from
        `reduce` or `settle` gives `file` and `row` as the batch had them, and the runner adds the `id`.
        Each needs a `kind` and an `action`. `start` and `end` count code points of the stored string, end exclusive.
        `score` is a number of the check's choosing, and `detail` a remark that quotes no text of the record.
        `value` is the same in findings about the same thing, for a `Question` about a value. It is never written.
        `reference_record` is the source's number among the index's records. Without it, its id must tell which it is.
    groups: a UInt64 key per record, if the conclusion may judge whole groups of records.
    spill: rows too many to keep in a state. Those of equal `key` (UInt64) reach one call of `reduce` together.
        The runner empties a column `id` wherever results may not show the record's id.
    tallied: findings that count for their records, and that later checks see, but that are not written: the
        conclusion reports them together. Each gives `item`, a whole number that names its review item.
    cells: how many values were compared as cells of a table, which may be all that a corpus has.
    generators: the generator of each record, for `dispositions.parquet`. One check of a run gives them.
    """

    findings: pl.DataFrame | None = None
    state: State = field(default_factory=dict)
    groups: pl.Series | None = None
    spill: pl.DataFrame | None = None
    tallied: pl.DataFrame | None = None
    cells: int = 0
    generators: pl.Series | None = None

    def found(self) -> list[pl.DataFrame]:
        """Return those of the two tables `findings` and `tallied` that have any rows."""
        return [frame for frame in (self.findings, self.tallied) if frame is not None and len(frame)]

    def spans(self) -> pl.DataFrame | None:
        """Return the findings, written or tallied, that mark a span of a string; None if there are none.

        They have the column `ordinary`, which a check sets where the span is no secret by itself.
        """
        frames = [frame for frame in self.found() if "string" in frame.columns]
        found = pl.concat((_NO_SPANS, *frames), how="diagonal_relaxed").drop_nulls(["string", "start", "end"])
        return found.with_columns(pl.col("ordinary").fill_null(False)) if len(found) else None


@dataclass(frozen=True)
class Conclusion:
    """What a check makes of the whole corpus.

    figures: JSON for `checks.<name>` in the summary.
    findings: those about more than one record, with no `file` or `row`, or with those of an example.
        `item` names the review item that one describes: a group, or the `item` of tallied findings.
    group_actions: what becomes of every record in these groups. Each such group is a review item.
    items: the review items that stand instead of a group or a tallied item; none, if each record has a finding.
    """

    figures: dict[str, Any] = field(default_factory=dict)
    findings: pl.DataFrame | None = None
    group_actions: Mapping[int, Action] = field(default_factory=dict)
    items: Mapping[int, Sequence[int]] = field(default_factory=dict)


class Spill(Protocol):
    """All the rows that a check spilled. `scratch` is a private, local folder that lasts as long as `settle` runs."""

    scratch: Path

    def read(self) -> Iterator[pl.DataFrame]:
        """Yield the rows in the corpus's order, a batch's worth at a time."""

    def reduced(self, reduce: Callable[[pl.DataFrame], Observation]) -> Iterator[Observation]:
        """Yield `reduce` of each hash partition, on several threads. All the rows of one key must fit in memory."""


class Check(ABC):
    """One check. `Options` is a frozen dataclass: its fields are the keys of the check's policy section.

    A field is a bool, int, float, str, Path or Literal, or a `tuple[X, ...]`, `Mapping[str, X]` or `X | None` of those.
    The policy checks the types. To refuse a value, raise SieveError or ValueError in `Options.__post_init__`.
    """

    name: ClassVar[str]
    Options: ClassVar[type]
    needs_text: ClassVar[bool] = True  # else it reads only its `columns`
    gives_verdict: ClassVar[bool] = True  # else it only gathers facts, and its figures are `<name>` in the summary

    columns: tuple[str, ...] = ()  # typed columns wanted in each batch
    scalars: int = 0  # as in `ReadOptions`, if `batch.scalars` is wanted
    opaque: bool = False  # whether `batch.opaque` is wanted
    stages: Mapping[str, str] = {}  # where each of its stages runs, for the summary: "cpu" or "cuda"
    actions = Actions()  # the policy's; the runner sets and applies them

    @property
    def about(self) -> About:
        return about_check(self.name)

    @classmethod
    def build_index(cls, reference: "Reference", folder: Path, options: Any, devices: Devices) -> dict[str, Any]:
        """Fill the check's own folder in an index. `Index.part` gives back what this returns.

        The runner reads two of its keys, if they are there: `unmatchable`, the reference's records in which nothing
        can be found, and `model.weights`, the digest of a model that the index depends on.
        """
        raise NotImplementedError(f"{cls.name} needs an index but does not build one")

    @classmethod
    def upgrade_index(cls, old: "Index", reference: "Reference", folder: Path) -> dict[str, Any]:
        """Do what `build_index` does, from an older index. `reference` has all its texts, and readings between them."""
        raise NotImplementedError(f"{cls.name} cannot upgrade its part of an index")

    @classmethod
    def spelling(cls, settings: Mapping[str, Any]) -> Callable[[str, str], str]:
        """Return a function of a finding's kind and text that gives one form for all the spellings of a value.

        A decision on a value is kept under that form. `settings` are the check's in a run's summary.
        """
        return lambda _kind, value: " ".join(value.casefold().split())

    @abstractmethod
    def __init__(self, options: Any, setup: Setup) -> None:
        """Prepare. Raise SieveError, saying what to supply, if the check cannot run."""

    @abstractmethod
    def observe(self, batch: Batch, earlier: pl.DataFrame) -> Observation:
        """Return what the check makes of one batch. `earlier` has the findings of the checks before it there."""

    def sensitive_spans(self, texts: pl.Series, fields: pl.Series) -> pl.DataFrame:
        """Return the SPANS of what must not be quoted, in names that results would show. Asked if `judges_records`."""
        return SPANS.to_frame()

    def merge(self, states: Sequence[State]) -> State:
        """Join states, none of them empty. The result must not depend on their order or grouping.

        By default each table is one row of counts, and they are summed.
        """
        return {name: pl.concat(state[name] for state in states).sum() for name in states[0]}

    def reduce(self, rows: pl.DataFrame) -> Observation:
        """Judge one partition of the spilled rows."""
        raise NotImplementedError(f"{self.name} spills rows but does not reduce them")

    def settle(self, state: State, spill: Spill) -> Iterator[Observation]:
        """Work on all that was observed, once. Findings may be any number, in any order; states are merged in.

        Override it where one key may have any number of rows, or where one pass by key is not enough.
        """
        return spill.reduced(self.reduce)

    def rows_to_revisit(self, state: State) -> pl.DataFrame | None:
        """Return `file` and `row` of the records that the check wants to see again, or EVERY_RECORD."""
        return None

    def revisit(self, batch: Batch, state: State) -> Observation:
        """Look again at a batch that holds some of those records, and no others. The runner adds their ids."""
        raise NotImplementedError(f"{self.name} names rows to revisit but does not revisit them")

    @abstractmethod
    def conclude(self, state: State) -> Conclusion:
        """Return the check's figures and last findings. `state` is empty if no batch gave one."""


def counts_state(names: Sequence[str], **counts: int) -> dict[str, pl.DataFrame]:
    """Return a state of one row, as the default `merge` sums it. A count that is not given is 0."""
    return {"counts": pl.DataFrame({name: [counts.get(name, 0)] for name in names})}
