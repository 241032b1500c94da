import socket
import stat
import subprocess
import sys

import pytest

from tests.support.daemon import Daemon
from tests.support.library import FIELDS
from tests.support.waiting import eventually


def test_a_clean_stop_commits_what_is_pending_and_logs_no_text(daemon):
    key, token, history = daemon.write("capybara"), daemon.address.token, daemon.get("/status")["historyDir"]
    if sys.platform != "win32":
        assert [stat.S_IMODE(path.stat().st_mode) for path in (daemon.home, daemon.home / "daemon.json")] == [
            0o700,
            0o600,
        ]
    assert daemon.stop() == 0
    assert not (daemon.home / "daemon.json").exists()
    assert key in subprocess.check_output(["git", "log", "--oneline"], cwd=history, encoding="utf-8")
    for name in ("store/memory.csv", "references/tags.schema.json"):
        assert (
            subprocess.check_output(["git", "show", f"main:{name}"], cwd=history)
            == (daemon.data_dir / name).read_bytes()
        )
    log = (daemon.home / "logs" / "tagmemd.log").read_text("utf-8")
    assert "serving" in log
    assert "capybara" not in log
    assert token not in log


def test_a_second_start_says_where_the_first_is(daemon, tmp_path):
    for starter in (daemon, Daemon(tmp_path / "another home")):
        second = starter.cli("serve", "--data-dir", daemon.data_dir)
        assert second.returncode == 4
        assert daemon.address.url in second.stderr


def test_a_command_starts_a_stopped_daemon_whatever_the_proxy_or_port(stopped_daemon):
    daemon = stopped_daemon
    daemon.data_dir.mkdir()
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        daemon.env["http_proxy"] = f"http://127.0.0.1:{port}"
        daemon.cli("config", "set", "port", port)
        assert daemon.cli("status").returncode == 3
        assert daemon.cli("write", "hello").returncode == 0
        assert daemon.address.port != port
    assert daemon.cli("stop").returncode == 0
    assert daemon.address is None


def test_a_library_opened_by_its_path_is_the_one_that_a_command_starts_again(daemon):
    key = daemon.write("capybara")
    daemon.stop()
    del daemon.env["DSH_TAG_MEMORY_DATA_DIR"]
    assert key in daemon.cli("recall", "capybara").stdout


def test_a_configured_directory_that_is_missing_is_not_created_and_another_applies_at_once(
    stopped_daemon, tmp_path
):
    daemon = stopped_daemon.start("--port", "0")
    assert daemon.tool("memory_recall")["code"] == "TAG_MEMORY_DATA_DIR_MISSING"
    assert (daemon.get("/overview")["ready"], daemon.data_dir.exists()) == (False, False)
    (tmp_path / "other").mkdir()
    daemon.post("/settings", {"settings": {"dataDir": str(tmp_path / "other")}})
    eventually(lambda: (tmp_path / "other" / "store" / "memory.csv").exists() and daemon.address)
    assert daemon.get("/overview")["ready"]


@pytest.mark.parametrize(
    ("folder", "header"), [("tag-memory", "编号,主要内容,形态"), ("skills/marsma101-tag-memory", "id,内容")]
)
def test_a_library_of_another_generation_is_reported_and_never_touched(stopped_daemon, folder, header):
    daemon = stopped_daemon
    path = daemon.user_home / ".dsh" / folder / "store" / "memory.csv"
    path.parent.mkdir(parents=True)
    path.write_text(f"{header}\n", "utf-8")
    del daemon.env["DSH_TAG_MEMORY_DATA_DIR"]
    daemon.start("--port", "0")
    assert daemon.tool("memory_write", content="x", **FIELDS)["ok"] == (folder == "tag-memory")
    assert any(str(path.parents[1]) in alert["text"] for alert in daemon.get("/alerts")["alerts"])
    assert [found for found in path.parents[1].rglob("*") if found.is_file()] == [path]
    assert path.read_text("utf-8") == f"{header}\n"
