"""Whatever becomes of the daemon, the user's turn completes."""

import os
import signal
import subprocess
import sys

import pytest

from tagmemd.install.plugin import copy_plugin, plugin_dir
from tests.dsh.impostor import impostor
from tests.support.dsh import Dsh, call
from tests.support.waiting import eventually

RECALL = call("memory_recall", query="walrus")


def test_a_killed_daemon_is_started_again(dsh, daemon):
    daemon.write("The walrus is blue", project="shop")
    first = dsh.turn("hello")
    daemon.kill()
    turn = dsh.turn("again", RECALL, "ok", session=first.session)
    assert turn.results[0][0] is False and "walrus is blue" in turn.results[0][1]
    assert turn.requests[0].extends(first.requests[0])


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGSTOP")
def test_a_hung_daemon_is_left_alone_until_it_answers_again(dsh, daemon):
    daemon.write("The heron is grey", project="shop")
    before = dsh.turn("hello").requests[0]
    pid = daemon.address.pid
    os.kill(pid, signal.SIGSTOP)
    try:
        turn = dsh.turn("hello", RECALL, "the answer")
    finally:
        os.kill(pid, signal.SIGCONT)
    assert turn.answer == "the answer" and turn.results[0][0] is True
    assert (turn.requests[0].system, turn.requests[0].tools) == (before.system, before.tools)
    assert not turn.requests[-1].memory
    eventually(lambda: "heron is grey" in dsh.turn("hello", session=turn.session).requests[0].text)


@pytest.mark.parametrize(
    "body",
    [
        b"<html>",
        b"null",
        b'{"ok": true}',
        b'{"ok": true, "text": "x", "ids": 1, "guide": 2, "tools": [null], "revision": 1}',
        b'{"ok": true, "revision": 2, "skills": [null, {"name": "No Good", "description": "x"}, {"name": "a"}]}',
    ],
)
def test_nonsense_from_the_daemons_port_changes_nothing(dsh, daemon, body):
    before = dsh.turn("hello").requests[0]
    with impostor(daemon, body):
        turn = dsh.turn("hello", RECALL, "the answer")
    assert turn.answer == "the answer"
    assert (turn.requests[-1].system, turn.requests[-1].tools) == (before.system, before.tools)


def test_a_daemon_that_cannot_start_leaves_the_tools_and_the_guide_in_place(dsh, daemon, tmp_path):
    before = dsh.turn("hello").requests[0]
    daemon.cli("stop")
    failing = [sys.executable, "-c", "import sys; sys.exit('the disk is on fire')"]
    with Dsh(tmp_path, daemon, rows=[{"id": "tagmemd", "config": {"command": failing}}]) as host:
        turn = host.turn("hello", RECALL, "the answer")
    assert turn.answer == "the answer"
    assert turn.results[0][0] is True and "the disk is on fire" in turn.results[0][1]
    assert turn.requests[0].tools["memory_write"] == before.tools["memory_write"]
    assert "# Long-term memory" in turn.requests[0].guide


def test_an_installed_copy_starts_the_daemon_without_path_or_variables(daemon, tmp_path):
    daemon.cli("write", "The otter is brown", "--project", "shop")
    daemon.cli("stop")
    (daemon.home / "dsh-tools.json").unlink(missing_ok=True)
    copy_plugin(daemon.home)
    with Dsh(tmp_path, daemon, plugin=plugin_dir(daemon.home)) as host:
        host.env |= {"TAGMEMD_HOME": "", "PATH": os.defpath}
        host.prepare("headless")
        done = subprocess.run(
            host.command("headless", "--patch", host.patch, "hello"),
            env=host.env,
            cwd=host.workspace,
            capture_output=True,
            timeout=120,
            check=True,
        )
    assert done.stdout.strip() == b"done"
    assert "memory_write" in host.model.requests[0].tools
    assert "otter is brown" in host.model.requests[0].text
    assert daemon.address, "the daemon outlives DSH"
