"""Input that changes during a scan. What it now holds was not scanned, so the run is incomplete.

A task looks at each unit's files before it stores the part. The whole input is listed again before the verdict.
"""

from collections.abc import Sequence

from synthsieve.corpus import Corpus, Unit
from synthsieve.corpus.coverage import NotScanned
from synthsieve.corpus.reader import changed_meanwhile
from synthsieve.corpus.tally import Tally
from synthsieve.errors import SieveError
from synthsieve.run.job import Job

_WHOLE_FILE = -1  # in place of a row, in a tally's messages


class ChangedFiles:
    """The files that a task has seen to change since they were listed."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._named: set[int] = set()

    def tally_for(self, unit: Unit) -> Tally:
        """Return a tally in which the unit's changed files are broken, so that its part never passes or is reused."""
        files = self._corpus.files
        changed = {number for number in unit.files if files[number].has_changed()}
        new = sorted(changed - self._named)  # a large file has many units, and is named once
        self._named |= changed
        messages = [(number, _WHOLE_FILE, str(changed_meanwhile(files[number].name))) for number in new]
        return Tally(broken=len(changed), unreadable=len(new), messages=messages)


def changed_since_listed(job: Job, known: Sequence[NotScanned]) -> list[NotScanned]:
    """Return an entry for the first file that was added, replaced or removed during the job, unless it is `known`."""
    try:
        job.refuse_changed()
    except SieveError as change:
        if all(entry.message != str(change) for entry in known):
            return [NotScanned(why="changed during the scan", count=1, blocks=True, message=str(change))]
    return []
