"""The runs of equal bytes that a trace passed through, and the stretches in which they lie dense.

difflib takes the longest match first, wherever it lies. In text that resembles itself that may be a repeat off the
path, which hides a copy on the path. A dense stretch, taken alone, leaves the repeat out.

A path is a flat array that grows both ways from its middle, so its runs lie in order of place. A run is known by its
index there. path[FIRST_RUN] and path[LAST_RUN] hold the indexes of the outermost two.
"""

from typing import NamedTuple

from synthsieve_kernels.copies.rule import Rule
from synthsieve_kernels.jit import inlined, step
from synthsieve_kernels.machine import as_int
from synthsieve_kernels.texts import Ints

FIRST_RUN, LAST_RUN = range(2)
_START, _REFERENCE_START, _LENGTH, _RUN_COLUMNS = range(4)

_MOST_RUNS = 1024  # that are noted to each side of the candidate
_MIDDLE = _RUN_COLUMNS * (_MOST_RUNS + 1)
PATH_SIZE = 2 * _MIDDLE

# Tuning values, with no derivation. They decide which further tries are made, and never whether spans are a copy.
_LENIENCE = 2.0  # times the unmatched symbols that the threshold allows
_DEEPEST_FALL = 0.4  # of the needed size: a stretch ends where it has lost this much since its best


class Dense(NamedTuple):
    """A dense stretch, in bytes of normalised data, and about how many of them match."""

    start: int
    end: int
    reference_start: int
    reference_end: int
    matched: int


@inlined
def note_run(path: Ints, number: int, sign: int, at: int, reference_at: int, length: int) -> None:
    """Note the `number`th run in the direction `sign`. The two positions are its ends nearer to the candidate."""
    if number < _MOST_RUNS:
        run = _MIDDLE + _RUN_COLUMNS * (number if sign > 0 else -1 - number)
        back = 0 if sign > 0 else length
        path[run + _START], path[run + _REFERENCE_START], path[run + _LENGTH] = at - back, reference_at - back, length
        path[LAST_RUN if sign > 0 else FIRST_RUN] = run


@step
def dense_stretch(path: Ints, run: int, needed: float, rule: Rule) -> tuple[Dense, int]:
    """Return the dense stretch that starts at a run, and the run at which the next stretch starts."""
    rate = _LENIENCE * 2 * (1 - rule.threshold) / rule.threshold  # skipped bytes that a matched one pays for
    start, reference_start = end, reference_end = path[run + _START], path[run + _REFERENCE_START]
    level = peak = 0.0
    matched = 0
    best = Dense(start, end, reference_start, reference_end, as_int(0))
    while run <= path[LAST_RUN]:
        at, reference_at, length = path[run + _START], path[run + _REFERENCE_START], path[run + _LENGTH]
        level -= max(at - end, reference_at - reference_end)
        if level < max(peak - _DEEPEST_FALL * needed, 0.0):
            break
        matched += length + min(at - end, reference_at - reference_end) // 2
        level += rate * length
        end, reference_end = at + length, reference_at + length
        run += _RUN_COLUMNS
        if level > peak:
            peak, best = level, Dense(start, end, reference_start, reference_end, matched)
    return best, run
