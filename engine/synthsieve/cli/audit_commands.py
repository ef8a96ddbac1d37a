from typing import Any

import click

from synthsieve.cli.shared import finish, hardware
from synthsieve.cli.values import Count
from synthsieve.report.words import printable


@click.group("audit")
def command() -> None:
    """Check an audit log, or run a logged scan again."""


@command.command(short_help="Find a changed entry in a log, or a changed file in sealed data.")
@click.argument("log")
@click.option("--head", metavar="HASH", help="The log must still hold the entry with this hash.")
@click.option("--summary", metavar="PATH", help="Take that hash from this summary.json, or from its folder.")
def verify(log: str, head: str | None, summary: str | None) -> None:
    """Find an edited, removed or reordered entry in LOG (a log, or an output folder). Exits 3 if there is one.

    In the folder of `filter` or `mix` it also finds a data file that was changed, added, removed or renamed.
    """
    from synthsieve.audit.verify import verify_log

    result = verify_log(log, head=head, summary=summary)
    if result.problems:
        click.echo(f"Verdict: REJECT ({printable(log)} is not as it was written)")
    else:
        click.echo(f"Verdict: PASS (the chain holds to its last entry, number {result.entries:,})")
        click.echo(f"Head:    {result.head}")
        if result.sealed is not None:
            click.echo(f"Seal:    intact ({result.sealed:,} {'file' if result.sealed == 1 else 'files'})")
        if result.unsealed:
            click.echo(f"Not checked: {result.unsealed}/ has no seal, as an earlier release wrote it; write it again")
        if not result.anchored:
            click.echo("Not checked: whether the end was cut or the whole log rewritten; pass --head or --summary")
    if result.unfinished:
        click.echo(f"The last {result.unfinished:,} bytes are an entry that was never finished, and do not count")
    finish(result.problems[:10], result.exit_code)


@command.command(short_help="Run a logged scan again, and compare the results.")
@click.argument("run")
@click.option("--entry", type=Count(1), help="Which scan of a shared log.  [default: the last]")
@hardware
def replay(run: str, **options: Any) -> None:
    """Run the scan of RUN (a run folder, or a log) again and compare. Exits 3 if the results differ."""
    from synthsieve.run.replay import replay_scan

    result = replay_scan(run, **options)
    outcome = "other results" if result.differences else f"the same results, with the verdict {result.decision}"
    click.echo(f"Verdict: {result.verdict.upper()} (entry {result.entry}, run again, gives {outcome})")
    finish(result.differences, result.exit_code)
