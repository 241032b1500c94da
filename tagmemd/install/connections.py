"""The doctor's checks of what `install` sets up: the login entry, DSH profiles and MCP clients."""

import json
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

from tagmemd import paths
from tagmemd.errors import Refusal
from tagmemd.install import clients, login, old_plugins, patches, profiles
from tagmemd.install.finding import Finding
from tagmemd.install.plan import read_file
from tagmemd.install.plugin import PACKAGE, stale_files
from tagmemd.install.receipt import read_receipt
from tagmemd.messages import say

_MCP_SECONDS = 30


def check_login(home: Path) -> Iterator[Finding]:
    receipt, fix = read_receipt(home), "tagmemd install service"
    if (entry := login.installed_entry(receipt)) is None:
        yield Finding("warn", say("doctor.no_login"), fix)
    elif (state := entry.state(login.login_command(home))) == "ok":
        yield Finding("ok", receipt.login_place)
    else:
        yield Finding("fail", say(f"doctor.login_{state}", place=receipt.login_place), fix)


def check_dsh(home: Path) -> Iterator[Finding]:
    connected = [Path(folder) for folder in read_receipt(home).profiles if Path(folder).is_dir()]
    found = dict.fromkeys([*profiles.find_profiles(paths.dsh_home()), *connected])
    if not found:
        yield Finding("skip", say("doctor.no_dsh", home=paths.dsh_home()))
    for profile in found:
        try:
            yield _profile(home, profile, was_connected=profile in connected)
        except Refusal as refusal:
            yield Finding("fail", refusal.text)


def _profile(home: Path, profile: Path, *, was_connected: bool) -> Finding:
    fix, name = f'tagmemd install dsh --profile "{profile.name}"', profile.name
    if profile.parents[1] != paths.dsh_home():
        fix += f' --dsh-home "{profile.parents[1]}"'
    if PACKAGE not in profiles.bundles_of(profile):
        return Finding("fail" if was_connected else "warn", say("doctor.not_connected", name=name), fix)
    # DSH only prints a warning for this, and carries on without memory.
    if not (profile / "node_modules" / PACKAGE / "index.js").is_file():
        return Finding("fail", say("doctor.broken_link", name=name), fix)
    if profiles.is_linked(profile, home) and stale_files(home):
        return Finding("fail", say("doctor.stale_plugin", name=name), fix)
    if old := old_plugins.running_in(profile):
        text = say("doctor.clash", name=name, plugins=", ".join(plugin.package for plugin in old))
        return Finding("fail", text, f"{fix} --replace-old")
    if any(row.id == "tagmemd" and row.disabled for row in patches.compose([], patches.own_patches(profile))):
        return Finding(
            "warn", say("doctor.row_disabled", name=name), say("doctor.fix_row", path=profile / patches.PATCH)
        )
    return Finding("ok", say("doctor.connected", name=name))


def check_mcp(home: Path, *, is_up: bool) -> Iterator[Finding]:
    recorded = {Path(path): record.name for path, record in read_receipt(home).clients.items()}
    usual = {client.config(): name for name, client in clients.CLIENTS.items() if client.is_present()}
    for path, name in (usual | recorded).items():
        client, fix = clients.CLIENTS[name], f"tagmemd install mcp {name}"
        try:
            entry = read_file(path, client.entry_in)
        except Refusal as refusal:
            yield Finding("fail" if path in recorded else "warn", refusal.text)
            continue
        if entry is None:
            yield Finding(
                "fail" if path in recorded else "skip", say("doctor.not_connected", name=client.title), fix
            )
        elif "command" not in entry:
            yield Finding("skip", say("doctor.over_http", name=client.title))
        else:
            yield _try_server(client.title, entry, fix, is_up=is_up)
    if not usual and not recorded:
        yield _try_server("tagmemd mcp", clients.bridge_entry(home), "tagmemd install", is_up=is_up)


def _try_server(name: str, entry: clients.Entry, fix: str, *, is_up: bool) -> Finding:
    """Runs the command as the client would."""
    if not is_up:
        return Finding("skip", f"{name}: {say('doctor.needs_daemon')}")
    hello = {
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "doctor", "version": "1"},
    }
    messages: list[dict[str, object]] = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/list"},
    ]
    try:
        done = subprocess.run(
            [entry["command"], *entry.get("args", [])],
            input="".join(json.dumps({"jsonrpc": "2.0", **message}) + "\n" for message in messages),
            env={**os.environ, **entry.get("env", {})},
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_MCP_SECONDS,
            check=False,
        )
        reply = json.loads(done.stdout.strip().rpartition("\n")[2] or "{}")
        if "result" in reply:
            return Finding("ok", say("doctor.mcp_answers", name=name, count=len(reply["result"]["tools"])))
        cause = reply["error"]["message"] if reply else done.stderr.strip()[-300:]
    except (OSError, subprocess.TimeoutExpired, ValueError, TypeError, KeyError) as error:
        cause = str(error)
    return Finding("fail", say("doctor.mcp_fails", name=name, cause=cause), fix)
