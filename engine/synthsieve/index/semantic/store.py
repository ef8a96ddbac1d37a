"""The stored form of the paraphrase part."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from synthsieve.index.store import load_array, save_arrays
from synthsieve_kernels.semantic.lexicon import Lexicon
from synthsieve_kernels.semantic.pooling import WordTable
from synthsieve_kernels.semantic.windows import Windows
from synthsieve_kernels.texts import Ints


@dataclass(frozen=True)
class SemanticIndex:
    """Row i of `vectors`, whose length is UNIT, stands for window searchable[i] and any with the same words."""

    lexicon: Lexicon
    table: WordTable
    windows: Windows
    searchable: Ints
    vectors: NDArray[np.int8]

    def save(self, folder: Path) -> None:
        save_arrays(folder, slots=self.lexicon.slots, searchable=self.searchable, vectors=self.vectors)
        save_arrays(folder / "words", **self.table._asdict())
        save_arrays(folder / "windows", **self.windows._asdict())

    @classmethod
    def open(cls, folder: Path) -> "SemanticIndex":
        table = WordTable(*(load_array(folder / "words", name) for name in WordTable._fields))
        windows = Windows(*(load_array(folder / "windows", name) for name in Windows._fields))
        lexicon = Lexicon(load_array(folder, "slots"), len(table.weights))
        return cls(lexicon, table, windows, load_array(folder, "searchable"), load_array(folder, "vectors"))
