import pytest

import reviewing


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    return reviewing.scan(tmp_path_factory.mktemp("review"))


@pytest.fixture
def rows(run, tmp_path):
    return reviewing.export(run, tmp_path / "queue.csv")
