"""Opening and copying what `build_semantic` has stored."""

import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from synthsieve.index.arrays import load_array, save_arrays
from synthsieve.index.reference import Reference
from synthsieve_kernels.semantic.lexicon import Lexicon
from synthsieve_kernels.semantic.pooling import WordTable
from synthsieve_kernels.semantic.windows import Windows
from synthsieve_kernels.texts import Ints


def load_windows(folder: Path) -> Windows:
    return Windows(*(load_array(folder / "windows", name) for name in Windows._fields))


@dataclass(frozen=True)
class SemanticIndex:
    """Row i of `vectors`, whose length is UNIT, stands for window searchable[i] and any with the same words."""

    lexicon: Lexicon
    table: WordTable
    windows: Windows
    searchable: Ints
    vectors: NDArray[np.int8]

    @classmethod
    def open(cls, folder: Path) -> "SemanticIndex":
        table = WordTable(*(load_array(folder / "words", name) for name in WordTable._fields))
        lexicon = Lexicon(load_array(folder, "slots"), len(table.weights))
        return cls(
            lexicon=lexicon,
            table=table,
            windows=load_windows(folder),
            searchable=load_array(folder, "searchable"),
            vectors=load_array(folder, "vectors"),
        )


def copy_semantic(old_folder: Path, old: Reference, folder: Path, new: Reference) -> None:
    """Copy the files for a reference that has the old one's texts, and perhaps readings between them."""
    shutil.copytree(old_folder, folder, copy_function=shutil.copyfile, dirs_exist_ok=True)
    if len(new.sizes) > len(old.sizes):
        windows = load_windows(old_folder)
        texts = np.flatnonzero(new.is_stored)[windows.texts]
        shift = new.raw.offsets[texts] - old.raw.offsets[windows.texts]
        save_arrays(folder / "windows", texts=texts, starts=windows.starts + shift, ends=windows.ends + shift)
