"""What the processes that are killed run."""

IMPORTS = ["killed", "synthsieve.run.scan", "synthsieve.checks.verbatim.check", "synthsieve.checks.diversity.check"]
UNIT_BYTES = 25_000


def scan_in_small_units(corpus, run, **options):
    import synthsieve.run.task

    synthsieve.corpus.reader.UNIT_BYTES = synthsieve.run.task.BATCH_BYTES = UNIT_BYTES
    synthsieve.scan(corpus, run, **options)
