"""The splits of `accepted/`, such as train and test, as the `data_files` of its dataset card."""

import glob
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from synthsieve.commands.filtering.fates import ACCEPTED, FOLDERS
from synthsieve.corpus.inputs.files import DataFile
from synthsieve.corpus.writing.saved_datasets import saved_split

TRAIN = "train"

# The words by which Hugging Face knows a split.
_WORDS = {
    **dict.fromkeys(("train", "training"), TRAIN),
    **dict.fromkeys(("validation", "valid", "dev", "val"), "validation"),
    **dict.fromkeys(("test", "testing", "eval", "evaluation"), "test"),
}
_SHARD = re.compile(r"(\w+)-\d{5}-of-\d{5}.*")


def splits_of(files: Sequence[DataFile], names: Sequence[str]) -> list[str]:
    """Return the split of each input, given its path in the output. What nothing marks is for training."""
    paths = list(map(PurePosixPath, names))
    stated = [saved_split(file) or _stated_split(path) for file, path in zip(files, paths, strict=True)]
    splits = [split or next(filter(None, stated), TRAIN) for split in stated]
    # A word within a step is a hint, which counts if it tells files apart: `unit_test_answers.csv` alone is no split.
    for steps in ([(*reversed(path.parent.parts), path.name) for path in paths], [path.parts[::-1] for path in paths]):
        hinted = [split or _hinted_split(of_file) for split, of_file in zip(stated, steps, strict=True)]
        if len(set(hinted)) > 1:
            splits = hinted
            break
    return [re.sub(r"\W|(?<=^all)$", "_", split) for split in splits]  # as `datasets` allows them


def data_files(draft: Path, written: Mapping[str, str]) -> list[dict[str, Any]]:
    """Return each split that has records, with the fewest patterns that give its files.

    written: the split of each file in `accepted/` that has records, by its path under the draft.
    """
    top = FOLDERS[ACCEPTED]
    present = [path.relative_to(draft).as_posix() for path in (draft / top).rglob("*") if path.is_file()]
    if not written or (len(present) == len(written) and len(set(written.values())) == 1):
        return [{"split": next(iter(written.values()), TRAIN), "path": f"{top}/**"}]
    matched: dict[str, set[str | None]] = defaultdict(set)
    for path in present:
        for pattern in _patterns(path):
            matched[pattern].add(written.get(path))
    chosen: dict[str, dict[str, None]] = defaultdict(dict)
    for path, split in written.items():
        chosen[split][next(pattern for pattern in _patterns(path) if matched[pattern] == {split})] = None
    order = sorted(chosen, key=lambda split: split != TRAIN)
    return [{"split": split, "path": list(chosen[split])} for split in order]


def _stated_split(path: PurePosixPath) -> str | None:
    """Return the split that a whole step of the path names: `split=test/`, `test/`, `test.csv` or a shard's name."""
    for folder in reversed(path.parent.parts):
        if re.match(r"(?i)split=.", folder):
            return folder.partition("=")[2]
    if (shard := _SHARD.fullmatch(path.name)) and (path.parent.name == "data" != shard[1] or _words(shard[1])):
        return shard[1]
    steps = (path.name.partition(".")[0], *reversed(path.parent.parts))
    return next((_WORDS[step.lower()] for step in steps if step.lower() in _WORDS), None)


def _hinted_split(steps: Sequence[str]) -> str:
    return next((split for step in steps for split in _words(step)), TRAIN)


def _words(step: str) -> list[str]:
    """Return a name's words, the last first: `unit_test_train.jsonl` is for training."""
    return [_WORDS[word] for word in reversed(re.split(r"[^a-z=]+", step.lower())) if word in _WORDS]


def _patterns(name: str) -> Iterator[str]:
    """Yield patterns that match this file, the widest first. Every file that one matches yields it too."""
    path = PurePosixPath(name)
    suffix = glob.escape(path.suffix)
    if suffix:
        yield from (f"{glob.escape(str(folder))}/**/*{suffix}" for folder in reversed(path.parents[:-1]))
        if numbered := re.match(r"([^0-9]*)[0-9]", path.stem):
            yield f"{glob.escape(str(path.parent / (numbered[1] + '0')))[:-1]}[0-9]*{suffix}"
    yield glob.escape(name)
