import numpy as np

from synthsieve.checks.verbatim.crowds import closest_first
from synthsieve_kernels.copies.columns import FIRST_TRY, MATCH_COLUMNS, TIGHT_TRY, Match, Region
from synthsieve_kernels.texts import PADDING, pack

RECORDS, SIZE, FORMS = pack(["x" * 1000] * 2), 128, 10


def verified(places, matching, size=SIZE, only_at=None):
    """The (text, start, source) verified, of regions at these (text, start, source). A higher source is closer."""
    is_form = np.arange(2 * FORMS) < FORMS
    rows = [
        Region(
            string=text,
            start=RECORDS.offsets[text] + start,
            end=RECORDS.offsets[text] + start + SIZE,
            source=source,
            reference_start=source * SIZE,
            reference_end=(source + 1) * SIZE,
            attempt=attempt,
            estimate=source,
        )
        for text, start, source in places
        for attempt in (FIRST_TRY, TIGHT_TRY)
    ]
    seen = []

    def verify(regions):
        region = Region(*regions.T)
        assert region.attempt.tolist() == [FIRST_TRY, TIGHT_TRY] * (len(regions) // 2)
        for first in map(Region._make, regions[::2].tolist()):
            seen.append((first.string, (first.start - PADDING) % 1000, first.source))
        here = (region.start == PADDING + only_at) if only_at is not None else True
        fruitful = np.isin(region.source, matching) & (region.attempt == FIRST_TRY) & here
        matches = np.zeros((fruitful.sum(), MATCH_COLUMNS), np.int64)
        Match(*matches.T).source[:] = region.source[fruitful]
        return matches, fruitful.astype(np.uint8)

    matches = closest_first(
        np.array(rows), RECORDS, np.full(2 * FORMS, size), np.full(2 * FORMS, True), is_form, 3, verify
    )
    expected = (source for _, start, source in seen if source in matching and only_at in (None, start))
    assert sorted(Match(*matches.T).source) == sorted(expected)
    return sorted(seen)


def test_the_closest_forms_of_each_passage_are_enough_if_one_matches():
    passages = [(0, 0), (0, 500), (1, 0)]
    places = [(*passage, source) for passage in passages for source in range(FORMS)]
    assert verified(places, [8]) == [(*passage, source) for passage in passages for source in (7, 8, 9)]


def test_every_form_is_verified_before_a_passage_passes():
    places = [(0, 0, source) for source in range(FORMS)]
    assert verified(places, [1]) == places


def test_a_text_that_is_no_form_is_always_verified():
    others = [(0, 0, source) for source in range(FORMS, FORMS + 5)]
    assert verified([*((0, 0, source) for source in range(FORMS)), *others], [9])[3:] == others


def test_a_match_elsewhere_in_the_text_settles_nothing():
    places = [(0, start, source) for start in (0, 500) for source in range(FORMS)]
    assert verified(places, [8], only_at=0) == places[7:]


def test_passages_of_longer_texts_are_all_verified():
    places = [(0, 0, source) for source in range(FORMS)]
    assert verified(places, [8], size=3 * SIZE) == places
