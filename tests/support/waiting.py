import time


def eventually(check, seconds=30):
    """The first true result of `check`. The deadline is generous, because test machines are busy."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return result
