"""Deal a run's inputs out to folders, each file in its own format."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from synthsieve.commands.filtering.clearance import held_headers, screen_for
from synthsieve.commands.filtering.fates import ACCEPTED, FOLDERS, REJECTED, is_accepted
from synthsieve.commands.filtering.reviewed import Stamper
from synthsieve.commands.filtering.scanned import Scanned
from synthsieve.corpus.inputs.unchanged import refuse_changed
from synthsieve.corpus.writing.rewrite import split_file
from synthsieve.corpus.writing.saved_datasets import is_map_cache, write_side_files
from synthsieve.support.folders import make_private
from synthsieve_kernels.texts import Bytes


class Dealt(NamedTuple):
    """counts: each folder's records. accepted: the input's number for each file in `accepted/` that has records.

    caches: the numbers of the inputs that were not written, as they are results of `Dataset.map`.
    """

    counts: Counter[str]
    accepted: dict[str, int]
    caches: list[int]


def deal(
    scanned: Scanned,
    names: Sequence[str],
    folders: Sequence[str],
    fates: Sequence[Bytes],
    draft: Path,
    partition: bool,
    stamper: Stamper | None,
) -> Dealt:
    """Write the records to their folders, and return the counts.

    Record i of file f goes to names[f] under folders[fates[f][i]].
    """
    for top in FOLDERS:
        (draft / top).mkdir()
    # `rejected` goes last, where `split_file` puts the records that the scan did not reach.
    unused = (REJECTED, ACCEPTED) if partition else (REJECTED,)
    order = [*(number for number in range(len(folders)) if number not in unused), REJECTED]
    places, counts = np.full(len(folders), len(order) - 1, np.uint8), np.zeros(len(order), np.int64)
    places[order] = range(len(order))
    targets = [draft / folders[number] for number in order]
    caches = [number for number, file in enumerate(scanned.files) if is_map_cache(file)]
    inputs = sorted(set(range(len(names))).difference(caches))
    leaves = np.array([is_accepted(folder) for folder in folders])
    leaving = [leaves[part] for part in fates]
    for number in caches:
        leaving[number][:] = False
    screen = screen_for(scanned, leaving)
    screens = {place: screen for place, number in enumerate(order) if leaves[number]}
    headers = held_headers(scanned, leaving)
    headerless = dict.fromkeys(screens, replace(screen, keeps_header=False))
    accepted: dict[str, int] = {}
    for number in inputs:
        file, paths = scanned.files[number], [target / names[number] for target in targets]
        change = partial(stamper.stamp, number) if stamper else None
        of_file = headerless if number in headers else screens
        try:
            written = split_file(file, scanned.options, places[fates[number]], paths, change, of_file)
        finally:
            refuse_changed(file, scanned.summary["inputs"][number]["sha256"])
        counts += written
        accepted |= {paths[place].relative_to(draft).as_posix(): number for place in screens if written[place]}
    shards = [(scanned.files[number], names[number]) for number in inputs]
    for place, target in enumerate(targets):
        write_side_files(shards, target, reshaped=stamper is not None, screens=dict.fromkeys(names, screens.get(place)))
    for folder in draft.iterdir():
        if folder.name != FOLDERS[ACCEPTED]:
            make_private(folder)
    totals = Counter({folders[number]: count for number, count in zip(order, counts.tolist(), strict=True)})
    return Dealt(totals, accepted, caches)
