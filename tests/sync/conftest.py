import json

import pytest

from tagmemd.backup.compaction.children import Children
from tagmemd.backup.purge import rewrite
from tagmemd.backup.sync import exchange
from tagmemd.engine import secrets
from tests.sync.machines import Machine


@pytest.fixture
def remote(tmp_path):
    return tmp_path / "remote.git"


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """Makes machines in this process. Their rounds start no child, which would be most of a test's time."""
    handlers = {exchange.__name__: exchange.exchange, rewrite.__name__: rewrite.handle}
    in_child, made = Children.run, []

    def run(children, request, deadline=None):
        if handler := handlers.get(children.module):
            return handler(json.loads(json.dumps(request)))
        return in_child(children, request, deadline)

    def make(name):
        made.append(Machine(tmp_path / name))
        return made[-1]

    monkeypatch.setattr(Children, "run", run)
    yield make
    for each in made:
        each.finder.close()
    secrets.accept_false_alarms([])


@pytest.fixture
def pair(machine, remote):
    """Two machines in sync, with six entries."""
    a, b = machine("a"), machine("b")
    for number in range(6):
        a.write(f"Shared fact number {number}")
    a.join(remote)
    b.join(remote)
    a.sync.run()
    return a, b
