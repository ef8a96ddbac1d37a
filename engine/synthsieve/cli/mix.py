from typing import Any

import click

from synthsieve.cli.audit import audit_log
from synthsieve.cli.shared import output, reading, threads, tokenizer
from synthsieve.cli.values import Count, share
from synthsieve.report.words import printable

_REASONS = {
    "generator_provenance": "carry generator provenance",
    "copies_synthetic": "copy synthetic records",
    "no_text": "have no text",
    "unverified": "are not verified: pass --verified-by NAME, or see `synthsieve stamp --real`",
    "repeat": "are repeats",
}


@click.command("mix", short_help="Check the share of real data in a training mix.")
@click.option("--real", multiple=True, required=True, metavar="PATH", help="Real data; may be repeated.")
@click.option("--synthetic", multiple=True, required=True, metavar="PATH", help="Synthetic data; may be repeated.")
@output("summary.json")
@click.option("--verified-by", metavar="NAME", help="Who vouches for real data that has no stamp. It is logged.")
@click.option(
    "--min-real", type=float, callback=share, metavar="X", help="The least share that is real.  [default: 0.2]"
)
@click.option("--write", is_flag=True, help="Also write a mix that complies, under mix/.")
@click.option("--scanned", multiple=True, metavar="RUN", help="A run that inputs passed as they are; may be repeated.")
@click.option("--allow-unscanned", is_flag=True, help="Let --write take data that passed no scan. It is logged.")
@click.option("--seed", type=Count(0), default=0, help="The same seed writes the same mix.  [default: 0]")
@click.option("--policy", metavar="FILE", help="A TOML file with a [mix] section.")
@reading
@tokenizer
@threads
@audit_log
def command(real: tuple[str, ...], synthetic: tuple[str, ...], **options: Any) -> None:
    """Check that enough of a training mix is verified real data, by records and by text size."""
    from synthsieve.commands.mixing.job import check_mix
    from synthsieve.corpus import paths

    result = check_mix(paths(*real), paths(*synthetic), **options)
    click.echo(_describe(result.summary, printable(options["output"])))
    raise SystemExit(result.exit_code)


def _describe(summary: dict[str, Any], folder: str) -> str:
    def amount(of: dict[str, int]) -> str:
        return f"{of['records']:,} records and {of['bytes']:,} bytes of text"

    def lack(of: dict[str, int]) -> str:
        return " and ".join(f"{count:,} {unit}" for unit, count in of.items() if count)

    def percent(of: float) -> str:
        return f"{int(of * 10_000 + 1e-9) / 100:g}%"  # rounded down, so that a share that fails never shows as enough

    advice, written, least = summary["advice"], summary["written"], percent(summary["settings"]["min_real"])
    found = percent(summary["real_fraction"])
    lines = [
        f"Verdict:   {summary['verdict'].upper()} ({found} is verified real data; {least} is needed)",
        f"Real:      {amount(summary['real'])}: {percent(summary['by_records'])} and {percent(summary['by_size'])}",
        *(f"           {n:,} more {_REASONS[reason]}" for reason, n in summary["uncounted"].items() if n),
        f"Synthetic: {amount(summary['synthetic'])}",
    ]
    for side, files in summary["files"].items():
        if doubtful := files["unscanned"] + files["broken_seal"]:
            broken = f", {files['broken_seal']:,} under a broken seal" if files["broken_seal"] else ""
            lines.append(
                f"Unscanned: {doubtful:,} of {sum(files.values()):,} {side} files{broken}; they may hold leaks"
            )
    if summary["verdict"] != "pass" and summary["real"]["records"]:  # else the advice is to drop everything
        lines += [f"Add:       at least {lack(advice['add_real'])} of real data, or"] if advice["add_real"] else []
        lines.append(f"Drop:      at least {lack(advice['drop'])} of the rest")
    if written:
        counts = f"{written['real']['records']:,} real and {written['synthetic']['records']:,} synthetic records"
        lines.append(f"Written:   {folder}/mix complies: {counts}, {percent(written['real_fraction'])} real")
    elif summary["settings"]["write"]:
        lines.append("Written:   no mix, since no real record counts")
    return "\n".join([*lines, f"Results:   {folder} (summary.json, uncounted.parquet)"])
