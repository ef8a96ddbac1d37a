from typing import Any

import click

from synthsieve.cli.shared import finish, hardware, output, reading, tokenizer, tolerance
from synthsieve.report.terminal import describe_diversity


@click.command("diversity", short_help="Score each record's self-BLEU.")
@click.argument("corpus", nargs=-1, required=True)
@output("scores.parquet")
@click.option(
    "--batch-size", type=int, metavar="N", help="Compare within runs of N records.  [default: the whole input]"
)
@reading
@tokenizer
@tolerance
@hardware
def command(corpus: tuple[str, ...], **options: Any) -> None:
    """Give the self-BLEU of every record of CORPUS."""
    from synthsieve import score_diversity
    from synthsieve.corpus import paths

    result = score_diversity(paths(*corpus), **options)
    click.echo(describe_diversity(result.summary, options["output"]))
    finish(result.summary["problems"], result.exit_code)
