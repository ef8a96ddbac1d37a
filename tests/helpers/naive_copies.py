"""The seeds, the votes and the rule for a copy, as their descriptions read."""

import naive
from synthsieve_kernels.copies import seeds, skeleton, table, votes

WORD = (1 << 64) - 1


def is_anchor(gram):
    hashes = [sum(map(int.__mul__, seeds.WINDOW_FACTORS, gram[k : k + 4])) % 65536 for k in range(4)]
    return hashes.count(min(hashes)) == 1 and min(hashes) in (hashes[0], hashes[3])


def key_at(text, at, common):
    key = 0
    for length in seeds.LADDER:
        if length > seeds.GRAM:
            bits = 1 << key % 64 | 1 << (key >> 6) % 64
            if at + length > len(text) or int(common[(key >> 32) * len(common) >> 32]) & bits != bits:
                break
        key = (key ^ int.from_bytes(text[at + length - 7 : at + length], "little") << 8) * seeds.KEY_FACTOR & WORD
        key ^= key >> 32
    return key


def postings_of(key, seed_table):
    bucket, tag = divmod((key >> 32) * (len(seed_table.buckets) // table.LINE) >> 24, 256)
    line = bytes(seed_table.buckets[bucket * table.LINE :][: table.LINE])
    first = int.from_bytes(line[:4], "little")
    return [int(seed_table.postings[first + k]) for k, other in enumerate(line[4:]) if other == max(tag, 1)]


def candidates(text, seed_table):
    """(offset in the text, position in the reference) of each candidate."""
    places = [at for at, byte in enumerate(text) if byte not in skeleton.SEPARATORS]
    bare = bytes(text[at] for at in places)
    hits = [
        (places[at], posting % table.SUFFICIENT, posting >= table.SUFFICIENT)
        for at in range(len(bare) - 6)
        if is_anchor(bare[at : at + 7])
        for posting in postings_of(key_at(bare, at, seed_table.common), seed_table)
    ]

    def band(at, position):
        return position - (at - places[0]) >> votes.BAND_BITS

    voters = {(at, band(at, position)) for at, position, _ in hits}
    return [
        (at, position)
        for at, position, sufficient in hits
        if sufficient or any((at - back, band(at, position)) in voters for back in range(votes.APART, votes.REACH + 1))
    ]


def is_copy(span, source_span, source, min_match=100):
    score = naive.ratio(naive.fold(span), naive.fold(source_span))
    matched = score * (naive.size(span) + naive.size(source_span)) / 2 + 1e-9
    return score > 0.85 and (matched >= min_match or (naive.size(source) >= 32 and matched >= 0.7 * naive.size(source)))


def holds_copy(record, source, ratio, min_match):
    """Brute force over every pair of spans of two normalised ASCII texts. `ratio` equals difflib's."""

    def spans(text):
        cuts = range(len(text) + 1)
        return [text[i:j] for i in cuts for j in cuts[i + int(needed) :] if text[i] != " " != text[j - 1]]

    needed = min(min_match, 0.7 * len(source)) - 1e-9
    theirs = spans(source)
    return any(
        (score := ratio(a, b)) > 0.85 and score * (len(a) + len(b)) / 2 >= needed
        for a in spans(record)
        for b in theirs
        if 2 * min(len(a), len(b)) > 0.85 * (len(a) + len(b))
    )


def local_alignment(a, b, cost):
    """The most matches, less `cost` for each unmatched symbol, in any pair of spans."""
    best, row = 0, [0] * (len(b) + 1)
    for symbol in a:
        above, row = row, [0]
        for j, other in enumerate(b):
            row.append(max(above[j] + 1 if symbol == other else 0, above[j + 1] - cost, row[j] - cost))
        best = max(best, *row)
    return best


def size_without_filler(text):
    def is_filler(end):
        ruled = end >= 3 and all(char in " #*+-.:=_|~" for char in text[end - 3 : end])
        return ruled or any(text[end - 6 : end] == text[at - 6 : at] for at in range(max(end - 16, 6), end))

    return sum(len(char.encode()) for end, char in enumerate(text, 1) if not is_filler(end))
