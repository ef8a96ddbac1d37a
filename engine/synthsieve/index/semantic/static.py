"""Writing the reference's windows, its word table and the windows' static vectors, in bounded memory."""

from pathlib import Path

import numpy as np

from synthsieve.index.arrays import growing_arrays, release, save_arrays
from synthsieve.index.reference import some_texts, text_ranges
from synthsieve.index.semantic.neighbours import row_slices
from synthsieve.index.semantic.store import load_windows
from synthsieve.index.semantic.windows import searchable_windows
from synthsieve.index.semantic.word_table import DIMENSIONS, as_int8, derive_table, read_vocabulary
from synthsieve_kernels.semantic.lexicon import Lexicon
from synthsieve_kernels.semantic.pooling import Floats, pool, summarise
from synthsieve_kernels.semantic.windows import Bags, cut_windows, window_bags
from synthsieve_kernels.texts import PADDING, Ints, Texts

BYTES_AT_ONCE = 4 << 20


def save_static(raw: Texts, folder: Path, tokens: list[str], embeddings: Floats) -> None:
    """Write all that `SemanticIndex` opens, from the reference's texts and the model's tokens and their embeddings."""
    from threadpoolctl import threadpool_limits  # type: ignore[import-untyped]

    vocabulary = read_vocabulary(tokens)
    _save_windows(raw, vocabulary.lexicon, folder / "windows")
    windows = load_windows(folder)
    bags = window_bags(windows)
    release(*windows)
    with threadpool_limits(1, "blas"):  # rounding, and so findings, would follow the number of threads
        table = derive_table(vocabulary, embeddings, _count_rows(bags, vocabulary.lexicon.rows))
    chosen, keys = searchable_windows(windows, table)
    release(*windows)
    chosen = chosen[_firsts(keys)]
    save_arrays(folder, slots=vocabulary.lexicon.slots, searchable=chosen)
    save_arrays(folder / "words", **table._asdict())
    with growing_arrays(folder) as append:
        append(vectors=np.empty((0, DIMENSIONS), np.int8))
        for some in row_slices(len(chosen)):
            append(vectors=as_int8(pool(bags, chosen[some], table)))
            release(bags.rows)


def _save_windows(raw: Texts, lexicon: Lexicon, folder: Path) -> None:
    sentences = rows = 0
    with growing_arrays(folder) as append:
        append(firsts=np.zeros(1, np.int64), offsets=np.zeros(1, np.int64))
        for first, after in text_ranges(raw, BYTES_AT_ONCE):
            cut, shift = cut_windows(some_texts(raw, first, after), lexicon), raw.offsets[first] - PADDING
            placed = cut._replace(
                firsts=cut.firsts[1:] + sentences,
                texts=cut.texts + first,
                starts=cut.starts + shift,
                ends=cut.ends + shift,
                offsets=cut.offsets[1:] + rows,
            )
            append(**placed._asdict())
            sentences, rows = sentences + len(cut.texts), rows + len(cut.rows)
            release(*raw)


def _count_rows(bags: Bags, rows: int) -> Ints:
    """Return how many distinct windows use each row: a passage is no less particular for standing many times."""
    distinct, counts = np.zeros(len(bags.offsets) - 1, np.bool_), np.zeros(rows, np.int64)
    _, keys = summarise(bags, np.zeros(rows, np.float32))
    release(bags.rows)
    distinct[_firsts(keys)] = True
    for some in row_slices(len(distinct)):
        bounds = bags.offsets[some.start : some.stop + 1]
        used = bags.rows[bounds[0] : bounds[-1]][np.repeat(distinct[some], np.diff(bounds))]
        counts += np.bincount(used, minlength=rows)
    release(bags.rows)
    return counts


def _firsts(keys: Ints) -> Ints:
    """Return where each key stands first, in rising order."""
    return np.sort(np.unique(keys, return_index=True)[1])
