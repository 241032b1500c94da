import pytest

from tests.history.rig import Rig


@pytest.fixture
def rig(tmp_path):
    made = Rig(tmp_path)
    made.history.snapshot()
    return made
