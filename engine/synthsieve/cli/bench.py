import json
from typing import Any

import click

from synthsieve.cli.shared import checks, reading, reference_encoding


def _counts(_context: click.Context, _option: click.Parameter, given: tuple[str, ...]) -> list[int]:
    counts = [count.strip() for value in given for count in value.split(",")]
    if not all(count.isdecimal() and 0 < int(count) <= 4096 for count in counts):
        raise click.BadParameter("give numbers from 1 to 4096, as in 1,8")
    return [*map(int, counts)]


@click.command("bench", short_help="Measure speed, memory and recall on this machine.")
@click.argument("corpus", nargs=-1)
@click.option("--reference", multiple=True, metavar="PATH", help="Sensitive text to index.  [default: made up]")
@click.option("--index", metavar="DIR", help="Or an index from `synthsieve index`.")
@checks("The checks to time.  [default: those of a default scan]")
@click.option("--policy", metavar="FILE", help="The policy of your scans. Its checks become the default.")
@click.option("--threads", multiple=True, metavar="N,M", callback=_counts, help="Counts.  [default: 1, and all]")
@click.option("--device", multiple=True, metavar="A,B", help="cpu, cuda, cuda:N or auto.  [default: cpu, and any GPU]")
@click.option("--megabytes", type=float, default=100, show_default=True, metavar="N", help="How much text to make up.")
@click.option("--repeats", type=int, default=2, show_default=True, metavar="N", help="Take the best of N runs.")
@click.option("--compare", metavar="OLD.json", help="Show changes since an earlier result; exit 4 on a regression.")
@click.option("--tolerance", type=float, default=0.15, show_default=True, metavar="X", help="The loss that is noise.")
@click.option("-o", "--output", metavar="FILE", help="Also write the figures there, as JSON.")
@click.option("--overwrite", is_flag=True, help="Replace an earlier result there.")
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
@reading
@reference_encoding
def command(
    corpus: tuple[str, ...], reference: tuple[str, ...], device: tuple[str, ...], as_json: bool, **options: Any
) -> None:
    """Measure speed, memory and recall on this machine, with CORPUS or with made-up text."""
    from synthsieve.commands.bench.job import run_bench
    from synthsieve.commands.bench.terminal import describe_bench
    from synthsieve.corpus import paths

    given = paths(*corpus) or None
    result = run_bench(given, reference=paths(*reference) or None, device=",".join(device) or None, **options)
    click.echo(json.dumps(result.figures, indent=2) if as_json else describe_bench(result.figures))
    raise SystemExit(result.exit_code)
