"""The strings that set a conversation up, and are often the same in every record: system prompts and lists of tools."""

import re

import numpy as np
import polars as pl
from numpy.typing import NDArray

from synthsieve.corpus.batch import Batch

_PREAMBLE = re.compile(r"(^|\.)(system(_?(prompt|message|instruction))?|tools|functions)($|[.\[])", re.IGNORECASE)
_TURN = re.compile(
    r".*?(?:messages|conversations?|chosen|rejected|prompt|input|turns)\[\d+\]|.*?\[\d+\]", re.IGNORECASE
)
_SPEAKER = re.compile(r"\]\.(role|from|speaker)$", re.IGNORECASE)


def preambles(batch: Batch) -> NDArray[np.bool_]:
    """Which of the batch's strings these are."""
    path, paths = batch.paths
    found: NDArray[np.bool_] = np.array([bool(_PREAMBLE.search(name)) for name in paths], bool)[path]
    found &= (batch.strings["role"] == "input").to_numpy()
    speakers = np.flatnonzero(np.array([bool(_SPEAKER.search(name)) for name in paths], bool)[path])
    if not len(speakers):
        return found
    names = batch.strings["text"].gather(speakers).str.to_lowercase()
    systems = speakers[names.is_in(["system", "developer"]).to_numpy()]
    turns = pl.Series([match[0] if (match := _TURN.match(name)) else "" for name in paths]).rank("dense").to_numpy()
    spoken = batch.strings["record"].to_numpy().astype(np.int64) << 32 | turns[path]
    return found | np.isin(spoken, spoken[systems])
