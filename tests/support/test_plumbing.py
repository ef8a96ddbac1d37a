"""The one atomic write and the one ordered thread map."""

import stat
import time

import pytest

from synthsieve.support.folders import new_file
from synthsieve.support.threads import map_ahead, map_all


def test_a_file_is_replaced_whole_or_not_at_all(tmp_path):
    path = tmp_path / "file"
    with new_file(path, private=True) as file:
        file.write(b"first")
        assert not path.exists()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600

    def interrupted():
        with new_file(path) as file:
            file.write(b"second")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert [entry.read_bytes() for entry in tmp_path.iterdir()] == [b"first"]


def test_a_map_keeps_its_order_and_its_distance():
    begun = []
    results = map_ahead(lambda item: begun.append(item) or item, range(100), 3)
    assert next(results) == 0
    time.sleep(0.02)
    assert len(begun) <= 3
    assert list(results) == list(range(1, 100))


def test_an_error_drops_the_items_that_have_not_begun():
    begun = []

    def work(item):
        begun.append(item)
        time.sleep(0.01)
        return 1 / item

    with pytest.raises(ZeroDivisionError):
        map_all(work, range(500), 2)
    assert len(begun) < 500
