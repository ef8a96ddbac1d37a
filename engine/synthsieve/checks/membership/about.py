"""What the runner, the policy and the report know of the `membership` check."""

from collections.abc import Iterator

from synthsieve.checks.about import About, Bar, Figures, Plot, bar_with_interval
from synthsieve.support.wording import number


def _plots(figures: Figures) -> Iterator[Plot]:
    if figures.get("auc") is None:
        return
    closer = figures["closer_to_train"]
    bars = [
        Bar("closer to train", closer, number(closer), limit=figures["expected_closer_to_train"]),
        bar_with_interval("attack's AUC", figures, "auc", limit=0.5),
    ]
    yield Plot("Membership", "The dashed line is what data that gives nothing away would score.", bars)


ABOUT = About(
    purpose="Records that give away what the generator was trained on",
    meaning="a sign of the generator's training data",
    plots=_plots,
    finds_leaks=True,
    overridden_by=("batch_field",),
    real_data_options=("train", "holdout"),
)
