"""What a check says about itself, so that the runner, the policy and the report need not know it by name.

Each check's folder has an `about.py` that sets `ABOUT`. Every scan reads all of them, also of the checks that do not
run. So that file and the folder's `__init__.py` import nothing slow: no kernel, no Polars and not the check itself.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from synthsieve.support.wording import number

Figures = Mapping[str, Any]  # a check's entry in the summary: `verdict`, `findings` and its `Conclusion.figures`

MOST_BARS = 15  # in one plot, so that it fits a screen


class Bar(NamedTuple):
    """One line of a plot: its label, a bar that ends at `value` on a scale from 0 to `top`, and `text` beside it."""

    label: str
    value: float | None
    text: str
    kind: str = "plain"  # or a verdict, which gives the colour
    span: Sequence[float] | None = None  # the two ends of an interval
    limit: float | None = None  # where the verdict changes
    top: float = 1.0


class Plot(NamedTuple):
    """A bar chart for the report. One with no bars is left out."""

    title: str
    caption: str
    bars: Sequence[Bar]


class Question(NamedTuple):
    """Which findings of one kind a person decides on together.

    about: what they have in common.
        `record`: nothing; each is a question of its own.
        `value`: the column `value` that the check gives them, such as a phone number, or the number of a cluster.
        `source`: their place in the reference, which names a value there.
        `passage`: a stretch of a reference text, in which their spans overlap.
        `detail`: their remark.
        A finding that lacks the column is a question of its own.
    pooled: all the kind's questions are one item, which a person can open.
    """

    about: Literal["record", "value", "source", "passage", "detail"] = "record"
    pooled: bool = False


class Quotation(NamedTuple):
    """A record of the corpus that is shown under a finding. `input` is the number of its file.

    With `phrase`, only those bytes of its normalised generated text are shown, or with `of_input` of what that labels.
    """

    label: str
    input: int
    row: int
    phrase: tuple[int, int] | None = None
    of_input: bool = False


def stated_note(figures: Figures) -> str | None:
    """Return the figure `note`, or else the first of `reasons`, if the check gave either."""
    return figures.get("note") or next(iter(figures.get("reasons") or ()), None)


def _nothing(*_: Figures) -> tuple[()]:
    return ()


@dataclass(frozen=True, kw_only=True)
class About:
    """Only `purpose` is required."""

    # For the report and the terminal.
    purpose: str  # what the check looks for, as a heading
    meanings: Mapping[str, str] = field(default_factory=dict)  # by kind of finding; ends "3 records with ..."
    meaning: str | None = None  # the same, for every kind that `meanings` leaves out
    note: Callable[[Figures], str | None] = stated_note  # the figures in one sentence
    plots: Callable[[Figures], Iterable[Plot]] = _nothing
    quotations: Callable[[Mapping[str, Any], Figures], Iterable[Quotation]] = _nothing  # to show under a finding
    not_checked: Callable[[Figures], Iterable[str]] = _nothing  # sentences on what this run of it left out
    index_lines: Callable[[Figures], Iterable[str]] = _nothing  # what `index` prints of the result of `build_index`

    # For review.
    questions: Mapping[str, Question] = field(default_factory=dict)  # by kind of finding
    question: Question = field(default_factory=Question)  # for every kind that `questions` leaves out

    # For the runner.
    needs_index: bool = False
    finds_terms: bool = False  # so that it can run on `--terms` alone, with an empty index
    judges_records: bool = False  # each by its own text alone, so it can serve a Scanner and search metadata
    finds_leaks: bool = False  # so that the audit log lists its findings as security events
    shares_items_with: str | None = None  # a check whose review items are the same things, under the same numbers

    # For the policy. Each option that is named here is a field of the check's `Options`.
    spellings: tuple[str, ...] = ()  # other names by which users may call the check
    acceptable_kinds: tuple[str, ...] = ()  # kinds of finding with a section of their own, whose `action` may accept
    overridden_by: tuple[str, ...] = ()  # arguments of `scan` that set the option of the same name
    follows: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # by section: options taken from it if not set
    real_data_options: tuple[str, ...] = ()  # those that name real records, which a program may give in memory
    # One of those that the reference's tables replace where it is not set. The check then runs by default against a
    # reference with a table, with its option `required` false, and `build_index` is called for such a reference alone.
    reference_stands_in_for: str | None = None
    allow_option: str | None = None  # one that names files of public text, as `--allow` does
    # Gives, from a scan's entry in the audit log, options that a replay of it needs unless its settings have them.
    replay_options: Callable[[Mapping[str, Any]], Mapping[str, Any]] | None = None


def bar_with_interval(label: str, figures: Figures, key: str, kind: str = "plain", limit: float | None = None) -> Bar:
    """Return a bar for `figures[key]`, with whiskers for the figure `<key>_interval`."""
    value = figures[key]
    return Bar(label, value, number(value), kind=kind, span=figures[f"{key}_interval"], limit=limit)


def gravity(figures: Figures) -> int:
    """Return a key to sort by that puts a `verdict` of reject first, then review, then all others."""
    return {"reject": 0, "review": 1}.get(str(figures.get("verdict")), 2)
