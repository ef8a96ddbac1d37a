"""One item for each template, however many records hold it."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from synthsieve.checks.base import Observation, State
from synthsieve.checks.overlap import overlaps_copy
from synthsieve.corpus.batch import Batch
from synthsieve.results.findings import IN_BATCH, NUMBERED, complete, locate

_FIRST = ("file", "row", "field", "start", "end", "reference_id", "reference_field", "reference_start")


def tally_templates(check: str, seen: Observation, batch: Batch) -> Observation:
    """Return the observation with its findings of kind `template` moved to the state, as one example and a count."""
    if seen.findings is None or not (is_template := seen.findings["kind"] == "template").any():
        return seen
    templates, others = seen.findings.filter(is_template), seen.findings.filter(~is_template)
    templates = templates.filter(~overlaps_copy(templates, others))  # a real letter also resembles all the others
    located = locate(complete(check, templates, IN_BATCH).hstack(templates.select("template", "holders")), batch)
    counted = located.select(
        *NUMBERED,
        "template",
        "holders",
        records=pl.col("record").n_unique().over("template"),
        least_start="reference_start",
        most_end="reference_end",
    )
    state = {**seen.state, "templates": _examples(counted)}
    return replace(seen, findings=others, tallied=templates.with_columns(item="template"), state=state)


def merge_states(states: Sequence[State]) -> State:
    """Return one state, with the sum of the `counts` and the first example of each template."""
    merged = {"counts": pl.concat(state["counts"] for state in states).sum()}
    if tables := [state["templates"] for state in states if "templates" in state]:
        merged["templates"] = _examples(pl.concat(tables).with_columns(pl.col("records").sum().over("template")))
    return merged


def template_findings(state: State) -> pl.DataFrame | None:
    if "templates" not in state:
        return None
    detail = (
        "{} records hold text that {} reference texts share; this is the first. If it is public, name it with --allow"
    )
    return state["templates"].with_columns(
        detail=pl.format(detail, "records", "holders"), item="template", template_records="records"
    )


def _examples(templates: pl.DataFrame) -> pl.DataFrame:
    """Return the first finding of each template, with the extent of all."""
    templates = templates.with_columns(
        pl.col("least_start").min().over("template"), pl.col("most_end").max().over("template")
    )
    first = templates.sort("template", *_FIRST).filter(pl.col("template").is_first_distinct())
    return first.with_columns(pl.col("records").cast(pl.Int64))
