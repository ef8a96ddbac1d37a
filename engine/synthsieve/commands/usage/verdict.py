"""From each client's totals to its row of `sessions.parquet`."""

import polars as pl
from polars import col

from synthsieve.commands.usage.clients import spellings
from synthsieve.commands.usage.options import UsageOptions
from synthsieve.commands.usage.scorer import RATE_MINUTES, SECOND
from synthsieve.metrics.intervals import wilson, z_score
from synthsieve.support.times import UTC_TIME

# What summaries and audit entries say of a client.
BRIEF = (
    *("client", "verdict", "reason", "score", "score_low", "score_high", "unique_term", "repetition_term"),
    *("rate_term", "requests", "requests_per_minute", "distinct_prompts_per_day"),
)

_UNIQUE_WEIGHT, _REPETITION_WEIGHT, _RATE_WEIGHT = 0.4, 0.3, 0.3
_FULL_RATE = 100  # requests a minute
_ENOUGH_OUTPUTS = 50
_DIGITS = 12  # sums differ beyond this with the order of the log
_COLUMNS = (
    *("client", "verdict", "reason", "score", "score_low", "score_high"),
    *("unique_term", "repetition_term", "rate_term", "unique_prompt_share", "output_diversity"),
    *("requests_per_minute", "requests", "with_prompt", "outputs_scored", "distinct_prompts"),
    *("distinct_prompts_per_day", "estimated", "latency_cv", "gap_cv", "first", "last", "authorised"),
)


class Judge:
    def __init__(self, options: UsageOptions) -> None:
        self._options = options
        self._authorised, self._blocked = (
            pl.Series(list(spellings(clients)), dtype=pl.String).implode()
            for clients in (options.authorised, options.blocked)
        )

    def sessions(self, figures: pl.DataFrame, *, log_has_text: bool = True) -> pl.DataFrame:
        rows = _scores(_measures(figures)).with_columns(authorised=col("client").is_in(self._authorised))
        rules = self._rules(log_has_text)
        verdict, reason = (
            pl.coalesce(pl.when(rule[0]).then(pl.lit(rule[part], pl.String)) for rule in rules) for part in (1, 2)
        )
        return rows.with_columns(verdict=verdict.fill_null("pass"), reason=reason).select(_COLUMNS)

    def _rules(self, log_has_text: bool) -> list[tuple[pl.Expr, str, str]]:
        """Return the rules, of which the first that holds gives the verdict and the reason."""
        options, score, daily = self._options, col("score"), col("distinct_prompts_per_day")
        busy = col("requests") >= options.min_requests

        def limits(verdict: str, most: float | None, prompts: int | None) -> list[tuple[pl.Expr, str, str]]:
            return [
                *([] if most is None else [(busy & (score > most), verdict, f"the score is above {most}")]),
                *([(daily >= prompts, verdict, f"{prompts:,} distinct prompts or more in a day")] if prompts else []),
            ]

        unknown = (col("at_worst") > options.review_score) | (col("with_prompt") == 0)
        return [
            (col("client").is_in(self._blocked), "reject", "blocked by a reviewer's decision"),
            (col("authorised"), "pass", "authorised by the policy"),
            *limits("reject", options.block_score, options.block_prompts_per_day),
            *limits("review", options.review_score, options.review_prompts_per_day),
            (pl.lit(not log_has_text), "review", "not judged: the log has no prompts or no outputs"),
            (busy & unknown, "review", "not judged: too many of its prompts or outputs are missing"),
            (~busy, "pass", f"under {options.min_requests:,} requests"),
        ]


def _variation(count: pl.Expr, total: pl.Expr, squares: pl.Expr) -> pl.Expr:
    """Return the standard deviation over the mean: 0 for clockwork, 1 for the gaps between random arrivals."""
    return pl.when(count > 1, total > 0).then((count * squares / total**2 - 1).clip(0).sqrt().round(5))


def _measures(figures: pl.DataFrame) -> pl.DataFrame:
    prompts = col("with_prompt")
    distinct = pl.when(prompts > 0).then(pl.min_horizontal("distinct", prompts))
    return figures.with_columns(
        col("first", "last").cast(UTC_TIME),
        col("outputs_scored").fill_null(0),
        distinct_prompts=distinct,
        distinct_prompts_per_day=pl.when(prompts > 0).then(pl.min_horizontal("busiest_day", distinct)),
        estimated=col("level") > 0,
        unique_prompt_share=distinct / prompts,
        output_diversity=(1 - col("self_bleu")).round(_DIGITS),
        requests_per_minute=col("busiest_window") / RATE_MINUTES,
        latency_cv=_variation(col("timed"), col("latency_sum"), col("latency_squares")),
        gap_cv=_variation(col("requests") - 1, (col("last") - col("first")) / SECOND, col("gap_squares")),
    ).with_columns(col("requests_per_minute").round(_DIGITS))


def _scores(rows: pl.DataFrame) -> pl.DataFrame:
    """Return the clients' scores.

    `at_worst` is the score if every missing prompt were new and, with few outputs, the missing ones all alike.
    """
    rate = _RATE_WEIGHT * (col("requests_per_minute") / _FULL_RATE).clip(0, 1)

    def score(unique: pl.Expr, self_bleu: pl.Expr) -> pl.Expr:
        return (_UNIQUE_WEIGHT * unique + _REPETITION_WEIGHT * self_bleu.clip(0, 1) + rate).round(_DIGITS)

    unique, bleu, scored = col("unique_prompt_share"), 1 - col("output_diversity"), col("outputs_scored")
    low, high = (
        pl.lit(pl.Series(bound)) for bound in wilson(rows["distinct_prompts"].fill_null(0), rows["with_prompt"])
    )
    error = z_score() * col("self_bleu_spread") / scored.sqrt()
    most_unique = (col("distinct_prompts").fill_null(0) + col("requests") - col("with_prompt")) / col("requests")
    most_bleu = pl.when((scored >= _ENOUGH_OUTPUTS) | (2 * scored > col("requests"))).then(bleu).otherwise(1.0)
    scored_at_all = unique.is_not_null()
    return rows.with_columns(
        unique_term=(_UNIQUE_WEIGHT * unique).round(_DIGITS),
        repetition_term=(_REPETITION_WEIGHT * bleu).round(_DIGITS),
        rate_term=rate.round(_DIGITS),
        score=score(unique, bleu),
        score_low=pl.when(scored_at_all).then(score(low, bleu - error)),
        score_high=pl.when(scored_at_all).then(score(high, bleu + error)),
        at_worst=score(most_unique, most_bleu),
    )
