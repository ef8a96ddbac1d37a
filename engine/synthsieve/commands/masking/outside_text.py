"""What masking cannot mend in place: values whose text it cannot see, and a file's metadata.

The first are refused. Metadata is written without the smallest part that holds personal data, as `filter` does.
"""

from collections.abc import Iterable

import polars as pl

from synthsieve.commands.masking.columns import ColumnRules
from synthsieve.commands.masking.values import ValueMasker
from synthsieve.corpus.chunks import Chunk, Damaged
from synthsieve.corpus.content.assemble import assemble
from synthsieve.corpus.content.convert import PlacedChunk
from synthsieve.corpus.content.embedded import unescaped
from synthsieve.corpus.content.unscanned import UNKNOWN_BYTES
from synthsieve.corpus.inputs.files import DataFile
from synthsieve.corpus.metadata import PLACE, metadata_of
from synthsieve.corpus.options import ReadOptions
from synthsieve.corpus.writing.screening import Screen
from synthsieve.errors import SieveError
from synthsieve.privacy.labels import discreet_fields

_ACCOUNT_ONLY = ReadOptions(usual_ids=(), columns_only=True)


def refuse_unseen(file: DataFile, chunk: Chunk, rules: ColumnRules) -> None:
    """Raise if a field that is not dropped holds what would make a scan incomplete: token ids or unknown bytes."""
    batch = assemble([PlacedChunk(chunk, file)], _ACCOUNT_ONLY)
    for lost in batch.unreadable:
        if lost.row is None:  # nothing of the chunk was seen; the faults of single records are the writer's to count
            raise SieveError(lost.refusal)
    for entry in sorted(batch.unscanned):
        if entry.blocks and not rules.drops_all_of(entry.field):
            (field,) = discreet_fields([entry.field])
            what = "bytes that are neither UTF-8 text nor known media" if entry.why == UNKNOWN_BYTES else "token ids"
            raise SieveError(
                f"{file.name}: {field} holds {what}, which cannot be masked; "
                "store it as text, or leave it out with --drop"
            )


class _MaskedScreen(Screen):
    """The names and categories that reach it are masked already, so only what is flagged is held back."""

    def passes(self, texts: Iterable[str]) -> bool:
        return self.flagged.isdisjoint(texts)

    def keeps_category(self, category: str) -> bool:
        return True


def screen_of(file: DataFile, masker: ValueMasker) -> Screen:
    """Return the screen for the metadata of this file and of its dataset's side files."""
    try:
        return screen_of_texts([text for _, text in metadata_of(file)], masker)
    except Damaged as damage:
        raise damage.in_file(file.name) from None


def screen_of_texts(texts: Iterable[str], masker: ValueMasker) -> Screen:
    """Return a screen that holds back those of the texts that have personal data, or bytes that were no text."""
    stored = pl.Series(list(texts), dtype=pl.String)
    hits = masker.find(unescaped(stored), pl.repeat(f"{PLACE}>", len(stored), eager=True))
    unseen = stored.filter(stored.str.contains("[\ufffd\\x00]"))
    return _MaskedScreen(scanned=True, cleared=frozenset(), flagged=frozenset([*stored.gather(hits["text"]), *unseen]))
