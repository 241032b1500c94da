import os
import stat

import pytest

from tagmemd.backup.sync.server import Server, ssh_words
from tagmemd.errors import Refusal
from tests.compaction.repos import Story, git
from tests.sync.machines import converge
from tests.sync.servers import TOKEN


def refused(action, *arguments, **options):
    with pytest.raises(Refusal) as refusal:
        action(*arguments, **options)
    return refusal.value


def test_a_token_in_the_address_ends_up_only_in_a_private_file(machine, web):
    a = machine("a")
    reply = a.join(web.remote.replace("://", f"://git:{TOKEN}@"))
    assert (reply["remote"], reply["pushed"]) == (web.remote, True) and TOKEN not in str(reply)
    [holder] = [path for path in a.home.rglob("*") if path.is_file() and TOKEN.encode() in path.read_bytes()]
    assert stat.S_IMODE(holder.stat().st_mode) == 0o600
    a.sync.turn_off()
    assert TOKEN not in holder.read_text("utf-8")


def test_credentials_come_from_gits_helper_and_nothing_prompts(machine, web, home, monkeypatch):
    a = machine("a")
    asker = home / "ask"
    asker.write_text(f"#!/bin/sh\ntouch {home}/asked\n", "utf-8")
    asker.chmod(0o755)
    monkeypatch.setenv("GIT_ASKPASS", str(asker))
    assert refused(a.join, web.remote).code == "AUTH" and not (home / "asked").exists()
    wrong = refused(a.join, web.remote, token="wrong-token")
    assert wrong.code == "AUTH" and "wrong-token" not in wrong.text
    (home / ".gitconfig").write_text("[credential]\nhelper = store\n", "utf-8")
    (home / ".git-credentials").write_text(web.url.replace("://", f"://git:{TOKEN}@") + "\n", "utf-8")
    assert a.join(web.remote)["pushed"] and not a.sync.state.current.token


def test_a_missing_repository_and_an_unknown_certificate_are_named(machine, web, monkeypatch):
    a = machine("a")
    assert refused(a.join, f"{web.url}/absent.git", token=TOKEN).code == "NO_REMOTE_REPOSITORY"
    monkeypatch.delenv("GIT_SSL_CAINFO")
    assert "CERTIFICATE_VERIFY_FAILED" in refused(a.join, web.remote, token=TOKEN).text


def test_only_a_remote_that_is_set_is_promised_another_try(machine, ssh_url, monkeypatch):
    a = machine("a")
    assert refused(a.join, f"{ssh_url}-typo").code == "NO_REMOTE_REPOSITORY"
    a.join(ssh_url)
    monkeypatch.setenv("GIT_SSH_COMMAND", "false")
    assert "will try again" in refused(a.sync.run).text
    a.sync.turn_off()
    assert refused(a.join, ssh_url).text.endswith("Check the address and the connection.")


def test_ssh_asks_for_neither_a_host_key_nor_a_password(machine, ssh_url, tmp_path):
    a = machine("a")
    (tmp_path / "user.pub").write_bytes(b"")
    assert "Permission denied" in refused(a.join, ssh_url).text
    (tmp_path / "known").write_bytes(b"")
    unknown = refused(a.join, ssh_url)
    assert unknown.code == "AUTH" and "Host key" in unknown.text


def test_a_push_that_a_hook_refuses_is_an_error_and_then_an_alert(machine, web, remote):
    a = machine("a")
    a.join(web.remote, token=TOKEN)
    hook = remote / "hooks" / "pre-receive"
    hook.write_text("#!/bin/sh\nexit 1\n", "utf-8")
    os.chmod(hook, 0o755)
    a.write("Use pnpm")
    for alerts in ([], ["SYNC_FAILING"]):
        assert "hook declined" in refused(a.sync.run).text
        assert (a.alert_codes(), a.sync.status()["ahead"]) == (alerts, 1)
    hook.unlink()
    assert a.sync.run()["pushed"] and a.alert_codes() == []


def test_a_push_never_overwrites_one_that_came_between(machine, web, monkeypatch):
    a, b = machine("a"), machine("b")
    for each in (a, b):
        each.join(web.remote, token=TOKEN)
    a.write("From the desktop")
    b.write("From the laptop")
    push = Server.push

    def overtaken(*arguments):
        monkeypatch.setattr(Server, "push", push)
        a.sync.run()
        push(*arguments)

    monkeypatch.setattr(Server, "push", overtaken)
    b.sync.run()
    assert b.contents == ["From the desktop", "From the laptop"]
    converge(a, b)


def test_one_new_entry_is_pushed_as_a_delta(machine, web, remote, tmp_path):
    a, sizes = machine("a"), []
    rows = Story(tmp_path / "story", rows=1000).rows
    table = "id,内容,时间,环境,状态,依据,类型\n".encode() + b"".join(
        b",".join(row.split(b",")[:7]) + b"\n" for row in rows
    )
    a.library.replace({"store/memory.csv": table}, "Fill")
    a.write("Widens the header")
    web.before_reply = lambda method, path, size: path.endswith("receive-pack") and sizes.append(size)
    a.join(web.remote, token=TOKEN)
    a.write("One more")
    a.sync.run()
    assert sizes[0] > 100_000 and sizes[1] < 2000
    git(remote, "fsck", "--strict")
    assert git(remote, "show", "main:store/memory.csv") == a.files["store/memory.csv"]


def test_gits_ssh_command_may_quote_paths_and_name_variables(machine, ssh_url, home, monkeypatch):
    program = home / "my tools" / "ssh"
    program.parent.mkdir()
    program.write_text(f'#!/bin/sh\nexec {os.environ["GIT_SSH_COMMAND"]} "$@"\n', "utf-8")
    program.chmod(0o755)
    monkeypatch.delenv("GIT_SSH_COMMAND")
    git(
        home,
        "config",
        "--file",
        home / ".gitconfig",
        "core.sshCommand",
        '"$HOME/my tools/ssh" -o "LogLevel ERROR"',
    )
    assert machine("a").join(ssh_url)["pushed"]


@pytest.mark.parametrize(
    ("configured", "words"),
    [
        ('"C:/Program Files/Git/usr/bin/ssh.exe"', ["C:/Program Files/Git/usr/bin/ssh.exe"]),
        (r"ssh -i 'C:\Users\张 三\id#1'", ["ssh", "-i", r"C:\Users\张 三\id#1"]),
        (r"C:\Windows\ssh.exe -oUser='a b'", [r"C:\Windows\ssh.exe", "-oUser=a b"]),
    ],
)
def test_on_windows_the_ssh_command_loses_its_quotes_and_keeps_its_backslashes(configured, words):
    assert ssh_words(configured, is_windows=True) == words
