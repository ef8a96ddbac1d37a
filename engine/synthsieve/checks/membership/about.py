"""What the runner, the policy and the report know of the `membership` check."""

from collections.abc import Iterator

from synthsieve.checks.about import About, Bar, Figures, Plot, bar_with_interval
from synthsieve.support.wording import counted, number


def _plots(figures: Figures) -> Iterator[Plot]:
    if figures.get("auc") is None:
        return
    closer = figures["closer_to_train"]
    bars = [
        Bar("closer to train", closer, number(closer), limit=figures["expected_closer_to_train"]),
        bar_with_interval("attack's AUC", figures, "auc", limit=0.5),
    ]
    yield Plot("Membership", "The dashed line is what data that gives nothing away would score.", bars)


def _not_checked(figures: Figures) -> Iterator[str]:
    if why := figures.get("not_made"):
        yield f"The test for real rows with noise was not made: {why}."


def _index_lines(built: Figures) -> Iterator[str]:
    if tables := built["tables"]:
        rows = sum(table["rows"] for table in tables)
        yield f"Tables:  {counted(rows, 'row')} in {counted(len(tables), 'table')}, to find copies with noise"


ABOUT = About(
    purpose="Records that give away what the generator was trained on",
    meaning="a sign of the generator's training data",
    plots=_plots,
    not_checked=_not_checked,
    index_lines=_index_lines,
    finds_leaks=True,
    overridden_by=("batch_field",),
    real_data_options=("train", "holdout"),
    reference_stands_in_for="train",
)
