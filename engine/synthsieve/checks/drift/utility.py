"""How well a model that learns one column from the corpus predicts it in real rows, beside one that learns from those.

A third of the real sample is kept for the test. Both models are scikit-learn's histogram gradient boosting with its
default settings, on one thread, so that the scores are the same on any machine.
"""

from typing import Any

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.metrics import r2_score, recall_score, roc_auc_score
from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

from synthsieve.checks.real import LEAST_RECORDS
from synthsieve.checks.tables import WORDS, Cells, ranked
from synthsieve.support.columns import Flags
from synthsieve_kernels.texts import Ints

_MOST_CATEGORIES = 255  # that the model takes in a column; the rarest are one
_MOST_CLASSES = 20  # of a target; the rarest are one, as each takes trees of its own
_MOST_CODES = 10  # a target of numbers with no more values than this is one of classes


def utility(real: Cells, corpus: Cells, numeric: Flags, target: int) -> dict[str, Any]:
    """Return the figure `target` but for its column. The rows are in random order. `reason` explains null scores."""
    cells = np.concatenate((real, corpus))
    codes = ranked(cells, np.zeros_like(numeric)).codes  # from the commonest value
    features = np.where(numeric, np.where(cells < WORDS, cells, np.nan), codes.clip(max=_MOST_CATEGORIES - 1))
    features, is_category = np.delete(features, target, axis=1), np.delete(~numeric, target)

    values = cells[:, target]
    distinct = len(np.unique(real[~np.isnan(real[:, target]), target]))
    is_measure = numeric[target] and distinct > _MOST_CODES
    labelled = np.flatnonzero(values < WORDS if is_measure else ~np.isnan(values))
    of_real, of_corpus = labelled[labelled < len(real)], labelled[labelled >= len(real)]
    test, of_real = np.split(of_real, [len(of_real) // 3])
    answers = values if is_measure else codes[:, target].clip(max=_MOST_CLASSES - 1)
    answers_tested = len(np.unique(answers[test]))
    metric = "r2" if is_measure else "auc" if answers_tested == distinct == 2 else "balanced_accuracy"

    def score(train: Ints) -> float:
        # The model cannot bin a column that has no value.
        columns = ~np.isnan(features[train]).all(axis=0)
        if len(np.unique(answers[train])) < 2 or not columns.any():
            return _score_of_one_answer(metric, answers[train[0]], answers[test])
        kind = HistGradientBoostingRegressor if is_measure else HistGradientBoostingClassifier
        model = kind(categorical_features=is_category[columns], early_stopping=False, random_state=0)
        with threadpool_limits(1):
            model.fit(features[train][:, columns], answers[train])
            return _score(metric, model, features[test][:, columns], answers[test])

    figures = {"metric": metric, "corpus_rows": len(of_corpus), "real_rows": len(of_real), "test_rows": len(test)}
    if min(len(of_corpus), len(test)) < LEAST_RECORDS or answers_tested < 2:
        return figures | {"corpus": None, "real": None, "reason": "too few rows have a target, or it has one value"}
    return figures | {"corpus": score(of_corpus), "real": score(of_real), "reason": None}


def _score(metric: str, model: Any, features: Cells, answers: Any) -> float:
    if metric == "auc":
        positive = answers.max()
        chances = model.predict_proba(features)[:, model.classes_ == positive].sum(axis=1)
        return float(roc_auc_score(answers == positive, chances))
    return _score_of_guesses(metric, model.predict(features), answers)


def _score_of_one_answer(metric: str, answer: float, answers: Any) -> float:
    return 0.5 if metric == "auc" else _score_of_guesses(metric, np.full(len(answers), answer), answers)


def _score_of_guesses(metric: str, guesses: Any, answers: Any) -> float:
    if metric == "r2":
        return float(r2_score(answers, guesses))
    return float(recall_score(answers, guesses, labels=np.unique(answers), average="macro"))
