"""Opening what `build_semantic` has stored."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from synthsieve.index.arrays import load_array
from synthsieve.index.semantic.word_table import telling, weights
from synthsieve.support.columns import Flags
from synthsieve_kernels.semantic.gate import Signatures
from synthsieve_kernels.semantic.lexicon import Lexicon
from synthsieve_kernels.semantic.pairs import PairTable
from synthsieve_kernels.semantic.passages import WordMeanings
from synthsieve_kernels.semantic.pooling import WordTable
from synthsieve_kernels.semantic.windows import Windows, cut_windows
from synthsieve_kernels.texts import Texts


def load_texts(folder: Path) -> Texts:
    return Texts(*(load_array(folder / "texts", name) for name in Texts._fields))


@dataclass(frozen=True)
class SemanticIndex:
    """The windows were cut from `texts`, which are numbered as the reference's and have the same code points."""

    texts: Texts
    lexicon: Lexicon
    meanings: WordMeanings
    word_table: WordTable
    telling: Flags
    windows: Windows
    signatures: Signatures
    pairs: PairTable

    @classmethod
    def open(cls, folder: Path, part: dict[str, Any]) -> "SemanticIndex":
        """Return the index in the folder. `part` is what its manifest records."""
        meanings = WordMeanings(*(load_array(folder / "words", name) for name in WordMeanings._fields))
        return cls(
            texts=load_texts(folder),
            lexicon=Lexicon(load_array(folder, "slots"), len(meanings.bits)),
            meanings=meanings,
            word_table=WordTable(meanings.vectors, weights(meanings.bits)),
            telling=telling(meanings.bits),
            windows=Windows(*(load_array(folder / "windows", name) for name in Windows._fields)),
            signatures=load_array(folder / "windows", "signatures"),
            pairs=PairTable(
                slots=load_array(folder, "pairs"),
                window_bits=part["windows"].bit_length(),
                rare=meanings.bits >= part["rare_bits"],
            ),
        )

    def cut(self, texts: Texts) -> Windows:
        """Return the windows of other texts, cut as the reference's were."""
        return cut_windows(texts, self.lexicon, self.telling)
