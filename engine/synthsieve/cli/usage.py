from typing import Any

import click

from synthsieve.cli.audit import audit_log
from synthsieve.cli.shared import files, finish, output, threads, tokenizer, tolerance


def _mapping(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    pairs = [pair.partition("=") for value in given for pair in value.split(",")]
    if not all(equals for _, equals, _ in pairs):
        raise click.BadParameter("write ROLE=FIELD, as in client=request_user_id")
    return {role.strip(): field.strip() for role, _, field in pairs}


@click.command("usage")
@click.argument("log", nargs=-1, required=True)
@output("sessions.parquet and the blocklist")
@click.option("--policy", metavar="FILE", help="A TOML file with a [usage] section.")
@click.option(
    "--column",
    "--map",
    "columns",
    multiple=True,
    metavar="ROLE=FIELD",
    callback=_mapping,
    help="The log's field for client, timestamp, prompt, output, latency or end; may be repeated.",
)
@click.option("--block", multiple=True, metavar="CLIENT", help="A reviewer's decision to block; may be repeated.")
@files
@tokenizer
@tolerance
@threads
@audit_log
def command(log: tuple[str, ...], **options: Any) -> None:
    """Score each client in an API's LOG for signs of distillation."""
    from synthsieve.commands.usage.job import score_usage
    from synthsieve.commands.usage.terminal import describe_usage
    from synthsieve.corpus import paths

    result = score_usage(paths(*log), **options)
    click.echo(describe_usage(result.summary, options["output"]))
    finish(result.summary["problems"], result.exit_code)
