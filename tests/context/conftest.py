import pytest

from tests.context.talk import Talk


@pytest.fixture
def talk(bench):
    return Talk(bench)
