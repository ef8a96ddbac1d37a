"""What must be the same however a scan was run."""

import synthsieve

_OF_THE_ATTEMPT = ("seconds", "tasks", "keys", "audit", "settings", "format", "entries")


def outcome(result):
    summary = {key: value for key, value in result.summary.items() if key not in _OF_THE_ATTEMPT}
    return summary, result.findings.rows(), result.dispositions.rows()


def scan_as_tasks(corpus, run, tasks, **options):
    for task in reversed(range(tasks)):
        synthsieve.scan(corpus, run, task=(task, tasks), **options)
    return synthsieve.merge_run(run)
