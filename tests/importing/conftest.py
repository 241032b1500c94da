import pytest

from tests.importing.support import Site


@pytest.fixture
def site(tmp_path):
    with Site(tmp_path / "here") as opened:
        yield opened


@pytest.fixture
def other(tmp_path):
    with Site(tmp_path / "there") as opened:
        yield opened
