import os
import shutil

import pytest


def needs(program):
    """Skips where the program is absent, except in CI, which installs it."""
    return pytest.mark.skipif(
        not shutil.which(program) and not os.environ.get("CI"), reason=f"{program} is not installed"
    )
