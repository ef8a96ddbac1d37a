"""The datasheet of `accepted/`, as a Hugging Face dataset card. It holds no text and no local path."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl
import yaml

from synthsieve.commands.filtering.account import digests, human_review, searched_for, who_and_when
from synthsieve.commands.filtering.markdown import UNSTATED, table, text
from synthsieve.commands.filtering.omissions import CORPUS, omissions
from synthsieve.commands.filtering.scanned import Scanned
from synthsieve.provenance.fields import BASE_DATASET, GENERATOR, LICENCES
from synthsieve.support.version import __version__

CARD_FILE = "README.md"

_MOST_FILES, _MOST_OMISSIONS = 50, 200
_SIZES = ("1K", "10K", "100K", "1M", "10M", "100M", "1B", "10B", "100B", "1T")
_TO_COMPLETE = "*Not known to synthsieve: for the provider to complete*"

Facts = Mapping[str, Any]


def datasheet(
    scanned: Scanned, filtered: Facts, names: Sequence[str], splits: Sequence[Facts], decisions: pl.DataFrame | None
) -> str:
    """Return the datasheet as Markdown.

    `filtered` is the content of `filter.json`, and `names` are the inputs' paths in the output.
    splits: the card's `data_files`. decisions: the rows of `decisions.parquet`, if any were applied.
    """
    summary = scanned.summary
    accepted, checks = filtered["records"]["accepted"], summary["checks"]
    size = sum(file["size"] for file in filtered["sealed"]["files"])
    counts = ", ".join(f"{count:,} {name}" for name, count in filtered["records"].items())
    or_released = " or that a person released" if decisions is not None else ""
    sections = [
        f"---\n{_metadata(accepted, checks, splits)}---",
        "# Datasheet",
        f"`accepted/` holds {accepted:,} records of synthetic data ({size:,} bytes as stored) that passed the checks "
        f"below{or_released}. synthsieve {__version__} wrote this card from what the records and the policy state. "
        "It is not legal advice, and it makes no claim of compliance with any law or licence.",
        "Only `accepted/` is fit for training or publication. The folders beside it may hold confidential text.",
        *who_and_when(scanned, filtered, decisions),
        *_origins(filtered, checks),
        *_licences(checks),
        "## Checks and results",
        f"The scan's verdict was **{text(summary['verdict'])}**. Records: {counts}.",
        *searched_for(summary),
        *_not_scanned(scanned),
        *human_review(filtered.get("review"), decisions),
        "## Source files",
        *_files(filtered["inputs"], names),
        "## Facts for a training-content summary",
        "For the public summary that Article 53(1)(d) of the EU AI Act asks of providers of general-purpose models, "
        "by section of the European Commission's template. They cover this dataset alone.",
        table(("Section", "Topic", "Fact"), _summary_facts(summary, filtered, size), plain=True),
        *digests(summary, filtered),
    ]
    return "\n\n".join(sections) + "\n"


def _metadata(accepted: int, checks: Facts, splits: Sequence[Facts]) -> str:
    digits = len(str(accepted))
    size = "n<1K" if digits <= 3 else f"{_SIZES[digits - 4]}<n<{_SIZES[digits - 3]}"
    release = checks.get("licence", {}).get("release_licence")
    standard = release and not release.lower().startswith("licenseref") and re.fullmatch(r"[\w.-]+", release)
    metadata = {
        "license": release.lower() if standard else "other" if release else "unknown",
        "language_creators": ["machine-generated"],
        "size_categories": [size],
        "tags": ["synthetic", "synthsieve"],
        "configs": [{"config_name": "default", "data_files": list(splits)}],
    }
    return str(yaml.safe_dump(metadata, sort_keys=False))


def _origins(filtered: Facts, checks: Facts) -> list[str]:
    standing = {tuple(row[key] for key in GENERATOR): row for row in checks.get("provenance", {}).get("generators", [])}
    generators = []
    for names, records in _totals(filtered, GENERATOR).items():
        facts = standing.get(names, {})
        status = facts.get("status") and facts["status"] + ", re-evaluated" * facts["reevaluated"]
        generators.append((*names, status, facts.get("generation"), records))
    datasets = [(*names, records) for names, records in _totals(filtered, BASE_DATASET).items()]
    more = ["There are more than are listed, so counts may be short."] if filtered["more_sources"] else []
    return [
        "## Generators",
        table(("Model", "Version", "Status", "Generations from real data", "Accepted records"), generators),
        "## Base datasets",
        table(("Dataset", "Version", "Accepted records"), datasets),
        *more,
    ]


def _totals(filtered: Facts, keys: Sequence[str]) -> dict[tuple[Any, ...], int]:
    totals: dict[tuple[Any, ...], int] = {}
    for source in filtered["sources"]:
        names = tuple(source[key] for key in keys)
        totals[names] = totals.get(names, 0) + source["records"]
    return totals or {(None,) * len(keys): filtered["records"]["accepted"]}


def _licences(checks: Facts) -> list[str]:
    if (figures := checks.get("licence")) is None:
        return ["## Licences", "The licence check was not run: nothing is known of what the licences allow."]
    passing = "may be passed on" if figures["distribute"] else "is not passed on"
    release = f" under {text(figures['release_licence'])}" if figures["release_licence"] else ""
    keys = (BASE_DATASET[0], LICENCES[0], GENERATOR[0], *LICENCES[1:], "verdict")
    rows = dict.fromkeys(tuple(source[key] for key in keys) for source in figures["sources"])
    return [
        "## Licences",
        f"Judged for {text(figures['use'])} use, where the result {passing}{release}. "
        "Duties such as attribution and keeping notices are not checked. "
        "The table has up to 100 sources of the whole input, held-back records included.",
        table(("Base dataset", "Its licence", "Generator", "Its terms", "Record's licence", "Verdict"), rows),
    ]


def _not_scanned(scanned: Scanned) -> list[str]:
    left_out = sorted(omissions(scanned), key=lambda omission: (not omission.is_field, omission.side == CORPUS))
    sections = []
    if fields := scanned.options.fields:
        sections.append(
            f"The scan was narrowed to {', '.join(map(text, fields))}. "
            "**Every other column reached `accepted/` unscanned.**"
        )
    if "metadata" not in scanned.summary:
        sections.append("The files' metadata was not scanned, so only what gives the columns their types was written.")
    if left_out:
        rows = [
            (side, name or "records", why, number or "", "yes" if is_field and side == CORPUS else "no")
            for side, is_field, name, why, number in left_out[:_MOST_OMISSIONS]
        ]
        sections.append(table(("Side", "Field or file", "Why", "Count", "Reached `accepted/` unscanned"), rows))
    if len(left_out) > _MOST_OMISSIONS:
        sections.append(f"The scan's `summary.json` lists all {len(left_out):,}.")
    return ["## What was not scanned", *(sections or ["Nothing was left out."])]


def _files(inputs: Sequence[Facts], names: Sequence[str]) -> list[str]:
    rows = [(name, file["size"], file["sha256"]) for file, name in zip(inputs[:_MOST_FILES], names, strict=False)]
    more = [f"`filter.json` lists all {len(inputs):,}."] if len(inputs) > _MOST_FILES else []
    return [table(("File that was scanned", "Bytes", "SHA-256"), rows), *more]


def _summary_facts(summary: Facts, filtered: Facts, size: int) -> list[tuple[str, str, str]]:
    unless = ", unless a person accepted them" if "review" in filtered else ""

    def listed(keys: Sequence[str]) -> str:
        return "; ".join(text(" ".join(filter(None, names)) or None) for names in _totals(filtered, keys))

    def measure(what: str, *names: str) -> str:
        ran = [name for name in names if name in summary["checks"]]
        return f"{what}: records found by {' and '.join(ran)} were held back{unless}" if ran else "No check was run"

    amount = f"{filtered['records']['accepted']:,} records, {size:,} bytes as stored. Tokens were not counted"
    return [
        ("1.1, 1.2", "Provider, and the models trained on it", _TO_COMPLETE),
        ("1.3", "Modality", "Text, or tables"),
        ("1.3", "Size", amount),
        ("1.3", "Period of generation", " to ".join(dict.fromkeys(filtered["generated"])) or UNSTATED),
        ("1.3", "Types of content, languages and other characteristics", _TO_COMPLETE),
        ("2.5", "Type of source", "Synthetic data"),
        ("2.5", "Whether the provider made it or had it made; if not, its place in section 2", _TO_COMPLETE),
        ("2.5", "Models that generated it", listed(GENERATOR)),
        ("2.5", "Which of those are general-purpose models on the market, and links to their summaries", _TO_COMPLETE),
        ("2.5", "Datasets that those drew on", listed(BASE_DATASET)),
        ("3.1", "Code of Practice signed; respect for opt-outs from text and data mining", _TO_COMPLETE),
        ("3.2", "Removal of illegal content", _TO_COMPLETE),
        ("3.3", "Confidential text", measure("Compared with a reference", "verbatim", "paraphrase")),
        ("3.3", "Personal data", measure("Searched", "pii")),
        ("3.3", "Licences", measure("Compared with the intended use", "licence")),
    ]
