import pytest

from tests.cards.desk import Desk
from tests.support.daemon import Daemon


@pytest.fixture
def desk(bench):
    opened = Desk(bench)
    yield opened
    opened.cards.close()


@pytest.fixture(scope="package")
def served(tmp_path_factory):
    """One daemon for all these tests; each keeps to a project of its own."""
    daemon = Daemon(tmp_path_factory.mktemp("cards"))
    yield daemon.start()
    daemon.close()
