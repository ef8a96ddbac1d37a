import shlex
import shutil
import sys
import tempfile
from pathlib import Path

import click

from synthsieve.cli.show import echo_evidence
from synthsieve.report.terminal import describe_scan

_SLOW_SECONDS = 10


@click.command("demo")
@click.option("-o", "--output", metavar="DIR", help="Where to write the sample.  [default: a new temporary folder]")
@click.option("--overwrite", is_flag=True, help="Replace an earlier demo there.")
def command(output: str | None, overwrite: bool) -> None:
    """Make a small sample, scan it, and show what was found."""
    from synthsieve.commands.demo import REFERENCE, run_demo, sample_records
    from synthsieve.report.show import show_run

    result = run_demo(output or tempfile.mkdtemp(prefix="synthsieve-demo-"), overwrite=overwrite)
    records = len(sample_records())
    click.echo(f"\nThe sample has {records} synthetic records and {len(REFERENCE)} confidential documents.\n")
    echo_evidence(show_run(str(result.path)))
    click.echo(describe_scan(result.summary, str(result.path)))
    if result.summary["seconds"]["total"] > _SLOW_SECONDS:
        click.echo(
            "\nThat time is start-up. A first run compiles kernels and may fetch a model; later ones are quicker."
        )
    if not shutil.which("synthsieve") and (activate := Path(sys.prefix, "bin", "activate")).exists():
        click.echo(f"\nTo run these commands, first: source {shlex.quote(str(activate))}")
    click.echo("\nOn your own data: synthsieve scan CORPUS --reference SENSITIVE -o RUN")
