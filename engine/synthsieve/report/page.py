"""`report.html`: one file that loads nothing and runs nothing."""

import base64
import hashlib
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

import polars as pl
from markupsafe import Markup

from synthsieve.checks import about_check
from synthsieve.checks.about import gravity
from synthsieve.corpus import Corpus
from synthsieve.index.store import Index
from synthsieve.report import findings
from synthsieve.report.evidence import gather_evidence
from synthsieve.report.figures import plot_checks, plot_scores, plot_times, tabulated
from synthsieve.report.findable import findable
from synthsieve.report.markup import Content, aside, badge, facts, folded, joined, rest, table, tag
from synthsieve.report.overview import KIND, MOST_ROWS, Overview, read_overview
from synthsieve.report.plots import shares
from synthsieve.report.words import (
    MEANINGS,
    beyond_checks,
    clipped,
    counted,
    describe_exposure,
    earlier_decisions,
    exposed_files,
    left_out_of,
    listed,
    meaning_of,
    note_on,
    review_step,
    size_of,
    unmatchable_in,
)
from synthsieve.results.findings import REPORT_FILE

Summary = Mapping[str, Any]

_PAGE = Markup("""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; style-src 'sha256-{digest}'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title><style>{style}</style></head>
<body><main>{body}</main></body></html>
""")
_MOST_PROBLEMS = 5
_MOST_REASONS = 3  # for each check
_FATES = {"accepted": "pass", "review": "review", "rejected": "reject", "unreadable": "incomplete"}


def write_report(
    draft: Path, summary: Summary, indexes: Sequence[Index], snippets: bool, corpus: Corpus | None = None
) -> None:
    """Add the page to a run folder that has its tables. With `snippets` it holds text, and only its owner can read it.

    `corpus` lets the text come from a frame or a pipe, and spares hashing the files again.
    """
    overview = read_overview(draft, [facts["name"] for facts in summary["inputs"]])
    gather = partial(gather_evidence, summary=summary, indexes=indexes, corpus=corpus) if snippets else None
    plots = [*plot_checks(summary["checks"]), *plot_scores(overview.scores)]
    sections: dict[str, Content] = {"Coverage": [*_coverage(summary)]}
    if has_findings := len(overview.kinds) > 0:
        sections["Findings"] = [_unlisted(summary), *findings.breakdowns(overview), findings.passages(overview, gather)]
    if summary.get("exposure"):
        sections["Exposure"] = [*_exposure(summary)]
    if plots:
        sections["Plots"] = tag("div", plots, kind="plots")
    if has_findings:
        sections["Evidence"] = [_about_text(snippets), *findings.examples(overview, gather)]
    if figures := [*_figures(summary)]:
        sections["Figures"] = figures
    sections["Run"] = [*_run(summary)]
    body = (
        _heading(summary, snippets),
        _verdict(summary, overview),
        tag("nav", (tag("a", title, href=f"#{title.lower()}") for title in sections)),
        (tag("section", tag("h2", title), content, id=title.lower()) for title, content in sections.items()),
    )
    style = files(__package__).joinpath("style.css").read_text("utf-8")
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    title = joined(f"{summary['verdict'].capitalize()}: {_corpus_name(summary)} · synthsieve")
    page = _PAGE.format(digest=digest, title=title, style=Markup(style), body=joined(body))
    (draft / REPORT_FILE).touch(0o600 if snippets else 0o666, exist_ok=False)
    (draft / REPORT_FILE).write_bytes(page.encode())


def _corpus_name(summary: Summary) -> str:
    return listed([facts["name"] for facts in summary["inputs"]], 1)


def _heading(summary: Summary, snippets: bool) -> Markup:
    private = tag("span", "Holds sensitive text: do not pass it on", kind="badge review") if snippets else None
    return tag("header", tag("span", tag("b", "synthsieve"), f" report on {_corpus_name(summary)}"), private)


def _verdict(summary: Summary, overview: Overview) -> Markup:
    verdict, records, step = summary["verdict"], summary["records"], review_step(summary, "RUN")
    counts = [tag("div", tag("b", records["read"]), "records read")]
    counts += [
        tag("div", tag("b", records[name]), name, kind=kind if records[name] else None) for name, kind in _FATES.items()
    ]
    return tag(
        "section",
        tag("h1", verdict.capitalize()),
        tag("p", f"{MEANINGS[verdict].capitalize()}.", kind="meaning"),
        tag("ul", (tag("li", badge(action), tag("span", why)) for action, why in _reasons(summary, overview))),
        shares({kind: records[name] for name, kind in _FATES.items()}),
        tag("div", counts, kind="counts"),
        aside(earlier_decisions(summary), ".") if summary.get("decisions") else None,
        aside("To decide on the records in review, run ", tag("code", step), ".") if step else None,
        aside(f"Not run: {', '.join(summary['checks_not_run'])}.") if summary["checks_not_run"] else None,
        id="verdict",
        kind=verdict,
    )


def _reasons(summary: Summary, overview: Overview) -> Iterator[tuple[str, Content]]:
    """Yield the action and the sentence of each reason for the verdict."""
    problems = summary["problems"]
    for problem in problems[:_MOST_PROBLEMS]:
        yield "incomplete", clipped(problem, 400)
    if len(problems) > _MOST_PROBLEMS:
        yield "incomplete", f"summary.json lists {len(problems) - _MOST_PROBLEMS:,} more problems"
    for name, entry in sorted(summary["checks"].items(), key=lambda item: gravity(item[1])):
        if entry["verdict"] == "pass":
            continue
        reasons = _reasons_of_check(name, entry, overview)
        for count, (action, why) in enumerate(reasons[:_MOST_REASONS], 1):
            more_follow = count == _MOST_REASONS and len(reasons) > _MOST_REASONS
            link = (", ", tag("a", "and more", href="#findings")) if more_follow else None
            yield action, (tag("b", name), ": ", clipped(why, 400), link)


def _reasons_of_check(name: str, entry: Mapping[str, Any], overview: Overview) -> list[tuple[str, str]]:
    """Return the action and the sentence of each reason why a check did not pass. There is at least one."""
    # A check that has `causes` counts every record there, and lists only the first ones as findings.
    if causes := entry.get("causes"):
        return [(cause["action"], f"{counted(cause['records'], 'record')}: {cause['detail']}") for cause in causes]
    if kinds := overview.kinds.filter(check=name).to_dicts():
        return [reason for kind in kinds for reason in _why(kind, overview)]
    return [(entry["verdict"], note_on(name, entry) or "see its figures")]


def _why(kind: Mapping[str, Any], overview: Overview) -> list[tuple[str, str]]:
    """Return the reasons of one kind: a count of its records, and the details of findings about more than one."""
    examples = overview.examples.filter(pl.col(key) == kind[key] for key in KIND)
    reasons = examples.filter(pl.col("row").is_null())["detail"].drop_nulls().to_list()
    if kind["records"] or not reasons:
        count = counted(kind["records"], "record") if kind["records"] else counted(kind["findings"], "finding")
        reasons.insert(0, f"{count} with {meaning_of(kind['check'], kind['kind']) or 'a fault'} ({kind['kind']})")
    return [(kind["action"], reason) for reason in reasons]


def _coverage(summary: Summary) -> Iterator[Content]:
    """Yield the list of checks, and the account of what was read and what was not."""

    def line(name: str, verdict: str, note: str | None = None) -> Markup:
        about = tag("span", about_check(name).purpose, note and tag("small", clipped(note, 300)))
        return tag("li", tag("b", name), badge(verdict), about, kind="skipped" if verdict == "not run" else None)

    ran = (line(name, entry["verdict"], note_on(name, entry)) for name, entry in summary["checks"].items())
    yield tag("ul", ran, (line(name, "not run") for name in summary["checks_not_run"]), kind="checks")
    corpus = counted(len(summary["inputs"]), "file"), counted(summary["strings"], "string")
    pairs: list[tuple[Content, Content]] = [
        ("Corpus", f"{', '.join(corpus)}, {size_of(summary['text_bytes'])} of text"),
        ("Fields", listed(summary["fields"], 30)),
    ]
    for index in summary["indexes"]:
        names = listed([facts["name"] for facts in index["inputs"]], 3)
        pairs.append(("Reference", f"{names}: {counted(index['records'], 'record')}, {size_of(index['text_bytes'])}"))
    for title, key in (("Allowed text", "allowed"), ("Terms", "terms")):
        if summary[key]:
            pairs.append((title, listed([facts["name"] for facts in summary[key]])))
    yield facts([*pairs, ("Not checked", tag("ul", (tag("li", gap) for gap in _gaps(summary)), kind="points"))])
    for index in summary["indexes"]:
        if rows := [(listed(fields, 30), *fates) for fields, *fates in findable(index.get("kinds", {}))]:
            yield folded("What can be found of the reference", table(("Fields", "Alone", "In company"), rows))


def _gaps(summary: Summary) -> list[str]:
    """Return a sentence for each thing that the scan did not look at."""
    indexes, narrowed = summary["indexes"], summary["settings"]["read"]["fields"]
    gaps = [f"Fields other than {listed(narrowed)}, as --field narrowed the scan."] if narrowed else []
    gaps += [f"In the corpus: {line}." for line in left_out_of(summary)]
    gaps += [f"In the reference: {line}." for index in indexes for line in left_out_of(index)]
    gaps += [f"Unreadable: {clipped(message, 400)}." for message in summary["unreadable"][:3]]
    gaps += [f"{gap[0].upper()}{gap[1:]}." for index in indexes for gap in unmatchable_in(index)]
    return [*gaps, *beyond_checks(summary)]


def _exposure(summary: Summary) -> Iterator[Content]:
    """Yield how many of each reference file's records were found in the corpus."""
    files = exposed_files(summary)
    command = tag("code", "synthsieve show RUN --by-reference")
    yield aside(f"Of the reference, the scan matched {describe_exposure(files)}. To list them, run ", command, ".")
    rows = [
        (
            clipped(file["file"] or "(all)", 120),
            f"{file['matched']:,} of {counted(file['records'], 'record')}",
            file["rejected"],
        )
        for file in files[:MOST_ROWS]
    ]
    yield table(("Reference file", "Matched", "With a rejection"), rows), rest(len(rows), len(files), "summary.json")


def _unlisted(summary: Summary) -> Markup | None:
    """Return a remark on the checks that counted more records than they listed, if there are any."""
    partly = [
        name
        for name, entry in summary["checks"].items()
        if sum(cause["records"] for cause in entry.get("causes", ())) > sum(entry["findings"].values())
    ]
    return (
        aside(f"{listed(partly)}: only the first records of each cause are findings; see Figures.") if partly else None
    )


def _about_text(snippets: bool) -> Markup:
    if snippets:
        return aside("Matched text is shaded, and ", tag("mark", "words that differ"), " are marked.")
    command, option = tag("code", "synthsieve show RUN"), tag("code", "--snippets")
    return aside(
        "This page holds positions and no text. To read the text, run ", command, " or scan with ", option, "."
    )


def _figures(summary: Summary) -> Iterator[Content]:
    for name, entry in summary["checks"].items():
        if figures := {key: value for key, value in entry.items() if key not in ("verdict", "findings")}:
            yield folded((tag("b", name), " ", badge(entry["verdict"])), tabulated(figures))


def _run(summary: Summary) -> Iterator[Content]:
    yield plot_times(summary["seconds"])
    read = [("corpus", facts) for facts in summary["inputs"][:MOST_ROWS]]
    references = [facts for index in summary["indexes"] for facts in index["inputs"]]
    read += [("reference", facts) for facts in references[:MOST_ROWS]]
    rows = [(use, clipped(file["name"], 120), file["size"], tag("code", file["sha256"] or "–")) for use, file in read]
    total = len(summary["inputs"]) + len(references)
    inputs = table(("Use", "File", "Bytes", "SHA-256"), rows), rest(len(rows), total, "summary.json")
    yield folded(tag("b", "Inputs and their digests"), inputs)
    for key, title in (("origins", "Origins that the records declare"), ("audit", "Audit log")):
        if summary.get(key):
            yield folded(tag("b", title), tabulated(summary[key]))
    yield folded(tag("b", "Settings"), tabulated(summary["settings"] | {"devices": summary["devices"]}))
    yield aside(f"Written by synthsieve {summary['synthsieve_version']}. summary.json has every figure in full.")
