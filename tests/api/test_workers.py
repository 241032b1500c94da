import asyncio
import threading

import pytest

from tagmemd.api.workers import Workers


def test_blocked_work_holds_up_no_other_and_may_be_given_up():
    release, replies, errors = threading.Event(), [], []

    async def requests():
        asyncio.get_running_loop().set_exception_handler(lambda _, context: errors.append(context))
        workers = Workers(after_reply=lambda: replies.append(1))
        abandoned, blocked = (asyncio.create_task(workers.run(release.wait)) for _ in range(2))
        assert await asyncio.gather(*(workers.run(lambda n=n: n) for n in range(200))) == list(range(200))
        with pytest.raises(ZeroDivisionError):
            await workers.run(lambda: 1 / 0)
        abandoned.cancel()
        release.set()
        assert await blocked
        await asyncio.sleep(0.05)

    asyncio.run(requests())
    assert (len(replies), errors) == (201, [])
