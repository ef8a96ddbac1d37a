"""Ways to make a synthetic table from real rows: honest, useless and leaking ones.

Each takes the train rows, as many fresh real rows, and a random generator.
"""

from collections.abc import Callable

import numpy as np
import polars as pl
import polars.selectors as cs
from scipy import stats
from sklearn.neighbors import NearestNeighbors

Imitation = Callable[[pl.DataFrame, pl.DataFrame, np.random.Generator], pl.DataFrame]

_FEW_VALUES = 20  # a number with no more is a code, and gets no noise
_SMOTE_NEIGHBOURS = 5


def _measures(rows: pl.DataFrame) -> list[str]:
    return [column.name for column in rows.select(cs.numeric()) if column.n_unique() > _FEW_VALUES]


def _with_measures(rows: pl.DataFrame, values: np.ndarray, names: list[str]) -> pl.DataFrame:
    """Return the rows with these values in the named columns, rounded where those hold whole numbers."""
    given = pl.DataFrame(values, names, orient="row")
    return rows.with_columns(
        (given[name].round() if rows[name].dtype.is_integer() else given[name]).cast(rows[name].dtype) for name in names
    )


def shuffled(*names: str) -> Imitation:
    """Fresh rows with each of these columns, or of all, shuffled on its own."""
    return lambda train, fresh, rng: fresh.with_columns(
        fresh[name].gather(rng.permutation(len(fresh))) for name in names or fresh.columns
    )


def smote(train: pl.DataFrame, fresh: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    """Each train row, with its measures moved some way towards a near one's."""
    values = train.select(names := _measures(train)).to_numpy().astype(float)
    near = NearestNeighbors(n_neighbors=_SMOTE_NEIGHBOURS).fit(values / values.std(axis=0)).kneighbors()[1]
    others = values[near[np.arange(len(near)), rng.integers(_SMOTE_NEIGHBOURS, size=len(near))]]
    return _with_measures(train, values + rng.random((len(values), 1)) * (others - values), names)


def noisy(share: float) -> Imitation:
    """That share of a bootstrap with noise of 5% of each measure's deviation, among fresh rows."""

    def imitate(train: pl.DataFrame, fresh: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
        names, drawn = _measures(train), train[rng.integers(len(train), size=round(share * len(train)))]
        noise = rng.normal(0, 0.05 * train.select(names).std().to_numpy(), (len(drawn), len(names)))
        return pl.concat((_with_measures(drawn, drawn.select(names).to_numpy() + noise, names), fresh[len(drawn) :]))

    return imitate


def keeping(names: list[str], share: float) -> Imitation:
    """Fresh rows, of which that share has a train row's values in these columns."""

    def imitate(train: pl.DataFrame, fresh: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
        count = round(share * len(fresh))
        return pl.concat((fresh[:count].with_columns(train[:count].select(names)), fresh[count:]))

    return imitate


def copula(train: pl.DataFrame, fresh: pl.DataFrame, rng: np.random.Generator) -> pl.DataFrame:
    """A Gaussian copula. Each column has the train rows' quantiles, and measures lie between them."""
    ranks = train.select(pl.all().rank().fill_null(1))
    scores = stats.norm.ppf(ranks.to_numpy() / (len(train) + 1))
    drawn = stats.norm.cdf(rng.multivariate_normal(np.zeros(train.width), np.corrcoef(scores.T), len(train)))
    shares = dict(zip(train.columns, drawn.T, strict=True))
    rows = train.select(column.sort().gather((shares[column.name] * len(train)).astype(int)) for column in train)
    names = _measures(train)
    return _with_measures(rows, np.column_stack([np.quantile(train[name], shares[name]) for name in names]), names)
