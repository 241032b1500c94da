import pytest

from tests.support.daemon import Daemon


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """One daemon for a whole module, so each test uses words of its own."""
    daemon = Daemon(tmp_path_factory.mktemp("api")).start()
    yield daemon
    daemon.close()
