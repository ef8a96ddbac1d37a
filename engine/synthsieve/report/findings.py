"""The page's sections about findings."""

import re
from collections.abc import Callable, Iterator
from itertools import zip_longest

import polars as pl
from markupsafe import Markup

from synthsieve.report.differences import Pieces, marked
from synthsieve.report.evidence import Evidence
from synthsieve.report.markup import Content, aside, badge, folded, rest, table, tag
from synthsieve.report.overview import KIND, MOST_ROWS, Overview
from synthsieve.report.words import clipped, counted, meaning_of, record_place, reference_place, side_names
from synthsieve.results.findings import FINDINGS

Gather = Callable[[pl.DataFrame], list[Evidence]]

MOST_KINDS = 40
_MOST_EXAMPLES, _LEAST_EXAMPLES = 120, 3  # in all, and of each kind
_TAGS = {"context": "i", "same": "span", "changed": "mark"}


def breakdowns(overview: Overview) -> Iterator[Content]:
    """Yield the tables of findings by check, by file and by generator."""
    kinds = overview.kinds.head(MOST_KINDS).select(*KIND, "findings", "records").rows()
    if kinds:
        rows = [(check, kind, badge(action), found, records or "–") for check, kind, action, found, records in kinds]
        yield tag("h3", "By check"), table(("Check", "Kind", "Action", "Findings", "Records"), rows, [4])
        yield rest(len(kinds), len(overview.kinds), "findings.parquet")
    for title, counts in (("File", overview.files), ("Generator", overview.generators)):
        if counts is not None and len(counts):
            yield tag("h3", f"By {title.lower()}"), _by(title, counts)


def _by(title: str, counts: pl.DataFrame) -> Content:
    rows = [
        ("(not named)" if name is None else clipped(name, 120), *numbers, ", ".join(checks or "–"))
        for *numbers, checks, name in counts.head(MOST_ROWS).iter_rows()
    ]
    heads = (title, "Records", "Rejected", "Review", "Findings", "From checks")
    return table(heads, rows), rest(len(rows), len(counts), "dispositions.parquet")


def passages(overview: Overview, gather: Gather | None) -> Content:
    """Return the table of passages that were copied more than once. With `gather` it quotes them."""
    if not (repeated := [passage for passage in overview.passages if passage["copies"] > 1]):
        return None
    texts = [evidence.reference for evidence in gather(pl.DataFrame(repeated, FINDINGS))] if gather else []
    rows: list[list[Content]] = []
    for passage, text in zip_longest(repeated, texts):
        quotation = tag("blockquote", _lines(clipped(text.match, 400))) if text else None
        rows.append([passage["copies"], (reference_place(passage), quotation)])
    advice = (
        "A passage with many copies may be boilerplate. If it is public, name it with ",
        tag("code", "--allow"),
        ".",
    )
    return tag("h3", "Most-copied reference passages"), aside(advice), table(("Matches", "Reference"), rows)


def examples(overview: Overview, gather: Gather | None) -> Iterator[Content]:
    """Yield a folded list of the first findings of each kind. With `gather` they have their text."""
    kinds = overview.kinds.head(MOST_KINDS)
    most = max(_MOST_EXAMPLES // max(len(kinds), 1), _LEAST_EXAMPLES)
    chosen = overview.examples.filter(pl.int_range(pl.len()).over(KIND) < most)
    chosen = chosen.join(kinds, on=KIND, how="semi", nulls_equal=True, maintain_order="left")
    evidence = gather(chosen) if gather else [*map(Evidence, chosen.iter_rows(named=True))]
    for at, kind in enumerate(kinds.iter_rows(named=True)):
        items = [_example(item) for item in evidence if all(item.finding[key] == kind[key] for key in KIND)]
        meaning = meaning_of(kind["check"], kind["kind"])
        about = tag("span", f" ({kind['check']} check, {counted(kind['findings'], 'finding')})", kind="aside")
        title = badge(kind["action"]), " ", tag("b", kind["kind"]), meaning and f": {meaning}", about
        shown = at == 0 or len(evidence) <= MOST_ROWS
        yield folded(title, items, rest(len(items), kind["findings"], "findings.parquet"), shown=shown)


def _example(evidence: Evidence) -> Markup:
    finding = evidence.finding
    places = record_place(finding), reference_place(finding)
    sides = [
        tag("div", tag("small", tag("b", name), " ", place), _quoted(pieces))
        for name, place, pieces in zip(side_names(finding), places, marked(evidence), strict=True)
        if place
    ]
    remarks = [] if finding["score"] is None else [f"Score {finding['score']:.3g}"]
    remarks += [] if finding["bits"] is None else [f"{finding['bits']:.0f} bits"]
    remarks += [clipped(remark, 500) for remark in (finding["detail"], *map(str, evidence.gaps)) if remark]
    quoted = [
        tag("div", tag("small", caption), _quoted([("same", passage.match + passage.after)]))
        for caption, passage in evidence.quoted
    ]
    return tag("article", sides and tag("div", sides, kind="sides"), remarks and aside(" · ".join(remarks)), quoted)


def _quoted(pieces: Pieces) -> Markup | None:
    return (
        tag("blockquote", (tag(_TAGS[style], _lines(text)) for style, text in pieces), dir="auto") if pieces else None
    )


def _lines(text: str) -> Content:
    """Return the text as markup. Line ends and tabs are layout. Every other control character is spelt out."""
    lines = re.sub(r"[\t\u00a0\u3000]", " ", text).replace("\r\n", "\n").split("\n")
    return [(Markup("\n") if at else None, line) for at, line in enumerate(lines)]
