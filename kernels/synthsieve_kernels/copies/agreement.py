"""How many of its source's bits a match reproduces, and how many it contradicts.

The two spans are aligned, and so is a margin on each side of them, since spans stop where the texts begin to differ.
Each word of the source then *agrees*, perhaps through a typing error, or is *lacking*. In the margins a lacking word
counts as contradicted only as far as the record goes on: an excerpt contradicts nothing by ending.
"""

from typing import Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from synthsieve_kernels.copies.columns import Region, longest_range, region_at
from synthsieve_kernels.copies.rule import LEAST_WORK, Symbols
from synthsieve_kernels.copies.seeds import first_bits
from synthsieve_kernels.copies.sharing import Sharing
from synthsieve_kernels.copies.traces import Ray, agreeing
from synthsieve_kernels.copies.weights import COMMONPLACE, COUNTING, OWN, RUN, TEMPLATE, WITHIN, bits_of, run_key
from synthsieve_kernels.jit import helper, inlined, kernel, step
from synthsieve_kernels.machine import as_int, count_ones, equal_mask, range_mask, trailing_zeros
from synthsieve_kernels.ratio.blocks import block_at, matching_blocks
from synthsieve_kernels.texts import Bytes, Ints, Texts, decode, text_at

Amount = TypeVar("Amount", float, NDArray[np.float64])  # one match's, or a whole column

NO_TEMPLATE = -1

MARGIN = 64  # bytes; about ten words
_TYPO_CREDIT = 0.6  # of its bits, for a word that agrees but for a typing error
_LEAST_LACKING = 1.5  # bits of any word that is lacking: to share a common value says little, but to differ in it does
_LONG_NUMBER = 7  # digits, from which a number with one wrong is still that number
_SHORTEST_MISTYPED = 3  # characters of a word that one error still leaves a trace of
_MOST_INSERTED = 2  # errors that one insertion counts as
_VOTERS = 16  # runs of a match that vote on its template
_ZERO, _NINE = b"09"


class Agreement(NamedTuple, Generic[Amount]):
    """What a match has of its source's words, in its span and the margins."""

    agreed: Amount  # bits
    own: Amount  # those of them that are in words which few texts have anywhere
    contradicted: Amount  # bits of the span's words that the record lacks
    contradicted_around: Amount  # the same for the margins, where the record has other text
    lacking: Amount  # bits of all the words that do not stand in the record with one error at most
    rarest_lacking: Amount  # and of the rarest of those
    altered: Amount  # words that do not stand in the record exactly
    word_bytes: Amount  # of all the span's words
    template_bytes: Amount  # of those that belong to a template
    commonplace_bytes: Amount  # to commonplace text
    counting_bytes: Amount  # and to a count


AGREEMENT_COLUMNS = len(Agreement._fields)


class _Room(NamedTuple):
    """Room for the symbols of two pieces, and for what is known of each byte of the source from its left margin on."""

    record: Symbols
    source: Symbols
    places: Ints  # of the symbols, and after the last
    is_matched: Bytes
    inserted: Bytes  # symbols that the record has before this byte, beyond those that replace the source's


@inlined
def _character_start(data: Bytes, at: int) -> int:
    while data[at] & 0xC0 == 0x80:
        at += 1
    return at


@step
def _read(data: Bytes, start: int, end: int, symbols: Symbols, places: Ints) -> int:
    """Write the characters of data[start:end] and where they stand. Return their number."""
    count = 0
    while start < end:
        if data[start] < 0x80:
            plain = data[start : min(start + trailing_zeros(range_mask(data, start, 0x80, 0x80)), end)]
            new_symbols, new_places = symbols[count:], places[count:]
            for k in range(len(plain)):
                new_symbols[k], new_places[k] = plain[k], start + k
            start, count = start + len(plain), count + len(plain)
        else:
            symbols[count], width = decode(data, start)
            places[count], start, count = start, start + width, count + 1
    places[count] = end
    return count


@inlined
def _mark(flags: Bytes, start: int, end: int) -> None:
    chosen = flags[start:end]
    for at in range(len(chosen)):
        chosen[at] = 1


@helper
def _align(records: Bytes, reference: Bytes, piece: Region[int], low: int, room: _Room, work_limit: int) -> None:
    """Note how the record has each byte of a piece of the source. The notes count from the byte `low`."""
    size = piece.end - piece.start
    if (
        size
        == piece.reference_end - piece.reference_start
        == agreeing(Ray(records, piece.start, size, as_int(1)), Ray(reference, piece.reference_start, size, as_int(1)))
    ):
        _mark(room.is_matched, piece.reference_start - low, piece.reference_end - low)
        return
    record = room.record[: _read(records, piece.start, piece.end, room.record, room.places)]
    source = room.source[: _read(reference, piece.reference_start, piece.reference_end, room.source, room.places)]
    if not len(record) or not len(source):
        return
    limit = work_limit * max(len(record) + len(source), LEAST_WORK)
    blocks, finished = matching_blocks(record, source, limit, as_int(1))
    if not finished:  # what is too costly to weigh must not pass as stock
        _mark(room.is_matched, piece.reference_start - low, piece.reference_end - low)
    i = j = 0
    for number in range(len(blocks)):
        block = block_at(blocks, number)
        surplus = (block.i - i) - (block.j - j)
        room.inserted[room.places[j + (block.j > j)] - low - (block.j > j)] = min(max(surplus, 0), _MOST_INSERTED)
        i, j = block.i + block.length, block.j + block.length
        _mark(room.is_matched, room.places[block.j] - low, room.places[j] - low)


@inlined
def _errors(data: Bytes, start: int, end: int, low: int, room: _Room) -> tuple[int, int]:
    """Return how many characters of a word the record gets wrong, and how many it has."""
    errors = letters = 0
    for at in range(start, end, 64):
        inside = first_bits(end - at)
        characters, later = inside & ~range_mask(data, at, 0x80, 0x40), inside & ~np.uint64(at == start)
        errors += count_ones(characters & equal_mask(room.is_matched, at - low, 0))
        for least in range(1, _MOST_INSERTED + 1):
            errors += count_ones(later & range_mask(room.inserted, at - low, least, _MOST_INSERTED))
        letters += count_ones(characters)
    return errors, letters


@step
def _weigh(data: Bytes, weights: Bytes, span: Region[int], around: Region[int], room: _Room) -> Agreement[float]:
    """Return the agreement over the words that lie within `around`, which is `span` with its margins."""
    agreed = own = contradicted = contradicted_around = lacking = rarest_lacking = altered = 0.0
    word_bytes = template_bytes = commonplace_bytes = counting_bytes = 0.0
    low = around.reference_start
    faced_from = span.reference_start - (span.start - around.start)
    faced_to = span.reference_end + (around.end - span.end)
    end = low
    while end < around.reference_end:
        start = end + trailing_zeros(~range_mask(weights, end, 0, WITHIN + 1))
        if start >= around.reference_end:
            break
        weight, end = as_int(weights[start]), start
        if weight <= WITHIN:
            continue
        end += 1 + trailing_zeros(~equal_mask(weights, start + 1, WITHIN))
        while weights[end] == WITHIN:
            end += 1
        if end > around.reference_end:
            break
        bits, in_span = bits_of(weight), end > span.reference_start and start < span.reference_end
        errors, letters = _errors(data, start, end, low, room)
        is_exact_only = letters == 1 or (_ZERO <= data[start] <= _NINE and letters < _LONG_NUMBER)
        has_typo = 4 * errors <= letters and not is_exact_only
        is_like = errors == 0 or (not is_exact_only and (errors == 1 or 3 * errors <= letters))

        credit = bits if errors == 0 else _TYPO_CREDIT * bits * has_typo
        agreed, own = agreed + credit, own + credit * (weight >= OWN)
        altered += errors > 0
        bits = max(bits, _LEAST_LACKING)
        if errors > 1 or (errors and letters < _SHORTEST_MISTYPED):
            lacking, rarest_lacking = lacking + bits, max(rarest_lacking, bits)
        if in_span:
            contradicted += bits * (not is_like)
            word_bytes += end - start
            template_bytes += (end - start) * (weight == TEMPLATE)
            commonplace_bytes += (end - start) * (weight == COMMONPLACE)
            counting_bytes += (end - start) * (weight == COUNTING)
        elif faced_from <= start and end <= faced_to:
            contradicted_around += bits * (not is_like)
    return Agreement(
        agreed,
        own,
        contradicted,
        contradicted_around,
        lacking,
        rarest_lacking,
        altered,
        word_bytes,
        template_bytes,
        commonplace_bytes,
        counting_bytes,
    )


@inlined
def _piece(of: Region[int], start: int, end: int, reference_start: int, reference_end: int) -> Region[int]:
    return Region(of.string, start, end, of.source, reference_start, reference_end, of.attempt, of.estimate)


@inlined
def _widened(texts: Texts, text: int, start: int, end: int) -> tuple[int, int]:
    """Return a span with its margins, as far as its text goes."""
    low, high = max(start - MARGIN, texts.offsets[text]), min(end + MARGIN, texts.offsets[text + 1])
    return _character_start(texts.data, low), _character_start(texts.data, high)


@kernel
def weigh_matches(
    records: Texts, reference: Texts, weights: Bytes, spans: Ints, work_limit: int
) -> NDArray[np.float64]:
    """Return a row of `Agreement` for each match. `spans` is a table of regions, with each match's spans."""
    size = longest_range(spans) + 2 * MARGIN + 4  # a margin grows by 3 bytes at most, to a character's end
    record, source, places = np.empty(size, np.int32), np.empty(size, np.int32), np.empty(size, np.int64)
    room = _Room(record, source, places, np.empty(size + 64, np.uint8), np.empty(size + 64, np.uint8))
    table = np.empty((len(spans), AGREEMENT_COLUMNS))
    for match in range(len(spans)):
        span = region_at(spans, match)
        start, end = _widened(records, span.string, span.start, span.end)
        low, high = _widened(reference, span.source, span.reference_start, span.reference_end)
        for at in range(high - low):
            room.is_matched[at] = room.inserted[at] = 0
        before = _piece(span, start, span.start, low, span.reference_start)
        after = _piece(span, span.end, end, span.reference_end, high)
        for piece in (before, span, after):
            _align(records.data, reference.data, piece, low, room, work_limit)
        agreement = _weigh(reference.data, weights, span, _piece(span, start, end, low, high), room)
        for column, amount in enumerate(agreement):
            table[match, column] = amount
    return table


@step
def _list_voters(reference: Texts, sharing: Sharing, span: Region[int], voters: Ints) -> int:
    """Write the rows of some template runs, taken evenly along a span, and return their number."""
    last = min(span.reference_end, reference.offsets[span.source + 1] - RUN + 1)
    stride, at, count = (last - span.reference_start) // _VOTERS + 1, span.reference_start, 0
    while at < last and count < _VOTERS:
        if sharing.weights[at] == TEMPLATE:
            key = as_int(run_key(reference.data, sharing.weights, at))
            row = text_at(sharing.run_keys, key)
            if sharing.run_keys[row] == key:
                voters[count], count, at = row, count + 1, at + stride - 1
        at += 1
    return count


@kernel
def name_templates(reference: Texts, sharing: Sharing, spans: Ints) -> tuple[Ints, Ints]:
    """Return for each span the first text that holds its template, or NO_TEMPLATE, and how many texts do."""
    firsts, holders = np.empty(len(spans), np.int64), np.zeros(len(spans), np.int64)
    voters = np.empty(_VOTERS, np.int64)
    for match in range(len(spans)):
        count = _list_voters(reference, sharing, region_at(spans, match), voters)
        firsts[match], most_votes = NO_TEMPLATE, 0
        for voter in voters[:count]:
            # A run that few texts hold is a form with one of its values, so each votes with its holders.
            votes = 0
            for other in voters[:count]:
                votes += sharing.run_holders[other] * (sharing.run_firsts[other] == sharing.run_firsts[voter])
            if votes > most_votes:
                firsts[match], holders[match], most_votes = sharing.run_firsts[voter], sharing.run_holders[voter], votes
    return firsts, holders
