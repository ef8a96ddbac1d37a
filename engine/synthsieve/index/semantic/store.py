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
from synthsieve_kernels.texts import Ints, Texts


def load_texts(folder: Path) -> Texts:
    return Texts(*(load_array(folder / "texts", name) for name in Texts._fields))


def load_windows(folder: Path) -> Windows:
    return Windows(*(load_array(folder / "windows", name) for name in Windows._fields))


@dataclass(frozen=True)
class SemanticIndex:
    """Row i of `vectors`, whose length is UNIT, stands for window searchable[i] and any with the same words.

    The windows were cut from `texts`, which are numbered as the reference's and have the same code points.
    """

    texts: Texts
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
            texts=load_texts(folder),
            lexicon=lexicon,
            table=table,
            windows=load_windows(folder),
            searchable=load_array(folder, "searchable"),
            vectors=load_array(folder, "vectors"),
        )


def copy_semantic(old_folder: Path, old: Reference, folder: Path, new: Reference) -> None:
    """Copy the files for a reference that has the old one's texts, and perhaps readings between them."""
    shutil.copytree(old_folder, folder, copy_function=shutil.copyfile, dirs_exist_ok=True)
    if not old.has_readings:  # format 2 cut its windows from the stored texts
        numbers, sizes = np.flatnonzero(new.is_stored), np.zeros(len(new.sizes), np.int64)
        sizes[numbers] = np.diff(old.raw.offsets)
        save_arrays(folder / "texts", data=old.raw.data, offsets=np.append(0, sizes.cumsum()) + old.raw.offsets[0])
        save_arrays(folder / "windows", texts=numbers[load_windows(old_folder).texts])
