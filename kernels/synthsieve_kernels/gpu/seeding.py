"""Triton forms of `copies.seeds` and `copies.votes`, with a lane for each byte of the skeleton or each hit."""

import triton
import triton.language as tl

from synthsieve_kernels.copies import seeds, table, votes
from synthsieve_kernels.gpu.lanes import BLOCK, Value, lanes, load8

_GRAM, _KEY_FACTOR = tl.constexpr(seeds.GRAM), tl.constexpr(seeds.KEY_FACTOR)
_A, _B, _C, _D = map(tl.constexpr, seeds.WINDOW_FACTORS)
_LINE, _HEADER, _MOST_POSTINGS = map(tl.constexpr, (table.LINE, table.HEADER, table.MOST_POSTINGS))
_POSITION = tl.constexpr(table.SUFFICIENT - 1)
_APART, _REACH, _BAND_BITS = map(tl.constexpr, (votes.APART, votes.REACH, votes.BAND_BITS))


@triton.jit
def _gram_hash(word: Value, place: Value) -> Value:
    gram = (word >> 8 * place).to(tl.uint32)
    return (gram & 255) * _A + (gram >> 8 & 255) * _B + (gram >> 16 & 255) * _C + (gram >> 24) * _D & 0xFFFF


@triton.jit
def _lengthen(key: Value, word: Value) -> Value:
    mixed = (key ^ word << 8) * _KEY_FACTOR
    return mixed ^ mixed >> 32


@triton.jit(do_not_specialize=["size", "filter_words", "buckets"])
def find_codes(
    words: Value,
    texts: Value,
    offsets: Value,
    size: Value,
    ladder: Value,
    common: Value,
    filter_words: Value,
    buckets: Value,
    codes: Value,
    RUNGS: tl.constexpr,
) -> None:
    """Write to codes[i] the code of the seed at byte i, or 0 if that is no anchor. That byte is in text texts[i]."""
    at = lanes()
    room = tl.load(offsets + tl.load(texts + at, at < size, 0) + 1) - at
    inside = (at < size) & (room >= _GRAM)
    word = load8(words, at, inside)
    first, last = _gram_hash(word, 0), _gram_hash(word, 3)
    middle = tl.minimum(_gram_hash(word, 1), _gram_hash(word, 2))
    anchor = inside & (tl.minimum(first, last) < middle) & (first != last)
    key, climbing = _lengthen(tl.zeros_like(word), word), anchor
    for rung in range(1, RUNGS):
        length = tl.load(ladder + rung)
        one = tl.full([BLOCK], 1, tl.uint64)
        bits = one << (key & 63) | one << (key >> 6 & 63)
        place = ((key >> 32) * filter_words.to(tl.uint64) >> 32).to(tl.int32)
        climbing &= room >= length
        climbing &= tl.load(common + place, climbing, 0).to(tl.uint64, bitcast=True) & bits == bits
        key = tl.where(climbing, _lengthen(key, load8(words, at + length - _GRAM, climbing)), key)
    code = ((key >> 32) * buckets.to(tl.uint64) >> 24).to(tl.int64)
    tl.store(codes + at, tl.where(anchor, code + (code & 255 == 0).to(tl.int64), 0), at < size)


@triton.jit
def _tags_below(lines: Value, line: Value, tag: Value, mask: Value) -> Value:
    """Return where a bucket's tags reach `tag`. The zeros at its end count as the highest."""
    place = tl.zeros([BLOCK], tl.int32)
    for step in tl.static_range(6):
        probe = place + (32 >> step)
        found = tl.load(lines + line + _HEADER + probe - 1, mask & (probe <= _LINE - _HEADER), 0).to(tl.int32)
        place = tl.where((found != 0) & (found < tag), probe, place)
    return place


@triton.jit(do_not_specialize=["size", "first_bucket", "end_bucket"])
def look_up(
    codes: Value,
    size: Value,
    lines: Value,
    headers: Value,
    first_bucket: Value,
    end_bucket: Value,
    firsts: Value,
    counts: Value,
) -> None:
    """Write the number of each seed's first posting, and how many it has, among these buckets."""
    at = lanes()
    code = tl.load(codes + at, at < size, 0)
    bucket, tag = code >> 8, (code & 255).to(tl.int32)
    here = (code != 0) & (bucket >= first_bucket) & (bucket < end_bucket)
    line = (bucket - first_bucket) * _LINE
    before = _tags_below(lines, line, tag, here)
    tl.store(firsts + at, tl.load(headers + line // 4, here, 0) + before, at < size)
    tl.store(counts + at, _tags_below(lines, line, tag + 1, here) - before, at < size)


@triton.jit(do_not_specialize=["size", "first_posting"])
def list_hits(
    firsts: Value,
    counts: Value,
    ends: Value,
    size: Value,
    postings: Value,
    first_posting: Value,
    hit_at: Value,
    hit_posting: Value,
) -> None:
    """Write the position and the posting of each hit. `ends` is the running sum of `counts`."""
    at = lanes()
    count, first = tl.load(counts + at, at < size, 0), tl.load(firsts + at, at < size, 0) - first_posting
    hit = tl.load(ends + at, at < size, 0) - count
    for k in tl.static_range(_MOST_POSTINGS):
        tl.store(hit_at + hit + k, at, k < count)
        tl.store(hit_posting + hit + k, tl.load(postings + first + k, k < count, 0), k < count)


@triton.jit(do_not_specialize=["total"])
def find_bands(hit_at: Value, hit_posting: Value, total: Value, intos: Value, bands: Value) -> None:
    hit = lanes()
    into = tl.load(intos + tl.load(hit_at + hit, hit < total, 0), hit < total, 0)
    tl.store(bands + hit, (tl.load(hit_posting + hit, hit < total, 0) & _POSITION) - into >> _BAND_BITS, hit < total)


@triton.jit(do_not_specialize=["total", "start"])
def vote(
    bands: Value,
    order: Value,
    hit_at: Value,
    hit_posting: Value,
    total: Value,
    places: Value,
    intos: Value,
    start: Value,
    chosen: Value,
) -> None:
    """Mark the candidates from place `start` on. `bands` is sorted, stably, and `order` gives each one's hit."""
    rank = lanes()
    valid = rank < total
    hit, band = tl.load(order + rank, valid, 0), tl.load(bands + rank, valid, 0)
    at = tl.load(hit_at + hit, valid, 0)
    place, reach = tl.load(places + at, valid, 0), tl.minimum(tl.load(intos + at, valid, 0), _REACH)
    found, looking, other = tl.load(hit_posting + hit, valid, 0) < 0, valid, rank
    while tl.max(looking.to(tl.int32)) > 0:
        other -= 1
        looking &= other >= 0
        looking &= tl.load(bands + other, looking, 0) == band
        back = place - tl.load(places + tl.load(hit_at + tl.load(order + other, looking, 0), looking, 0), looking, 0)
        found |= looking & (back >= _APART) & (back <= reach)
        looking &= back < _APART
    tl.store(chosen + hit, found & (place >= start), valid)
