"""The pass that writes each word in one script, where letters of another were put in for those that they resemble."""

from synthsieve_kernels.disguises.draft import Draft, is_letter, point_at, replace
from synthsieve_kernels.disguises.lexicon import TABLED_POINTS, Lexicon
from synthsieve_kernels.jit import inlined, step
from synthsieve_kernels.machine import as_int

_LATIN, _CYRILLIC, _OTHER, _UNDECIDED = range(4)


@inlined
def _latin_twin(lexicon: Lexicon, point: int) -> int:
    return as_int(lexicon.latin[point]) if point < TABLED_POINTS else 0


@inlined
def _script_of(lexicon: Lexicon, point: int) -> int:
    """Return the script that a letter can only be of, or _UNDECIDED if it has a twin. -1 if it is no letter."""
    if is_letter(point):
        return _UNDECIDED if lexicon.cyrillic[point] else _LATIN
    if _latin_twin(lexicon, point):
        return _UNDECIDED
    if 0xC0 <= point < 0x250 or 0x1E00 <= point < 0x1F00:
        return _LATIN
    return _CYRILLIC if 0x400 <= point < 0x530 else _OTHER if 0x370 <= point < 0x590 else -1


@step
def unmix_scripts(draft: Draft, length: int, lexicon: Lexicon) -> int:
    """A word takes the script of its letters that have no twin. If it has none, it follows the word before."""
    start, script = as_int(0), _UNDECIDED
    while start < length:
        end, own, has_ascii = start, _UNDECIDED, False
        while _script_of(lexicon, point_at(draft, end)) >= 0:
            of_letter = _script_of(lexicon, point_at(draft, end))
            own = own if of_letter == _UNDECIDED else of_letter
            end, has_ascii = end + 1, has_ascii or point_at(draft, end) < 0x80
        script = own if own != _UNDECIDED else _LATIN if script == _UNDECIDED and has_ascii else script
        for at in range(start, end):
            point, twin = point_at(draft, at), 0
            if script == _LATIN:
                twin = _latin_twin(lexicon, point)
            elif script == _CYRILLIC and point < 0x80:
                twin = as_int(lexicon.cyrillic[point])
            if twin:
                replace(draft, at, at, at + 1, twin)
        start = end + 1
    return length
