"""Starting, stopping and looking at the daemon."""

import logging
import os
from pathlib import Path
from typing import Any

import click

from tagmemd import paths
from tagmemd.cli import options
from tagmemd.cli.output import finish, print_json, print_table, show
from tagmemd.client import Address, Client, daemon_command, stop_daemon
from tagmemd.errors import Refusal
from tagmemd.messages import say


@click.command()
@options.data_dir
@click.option("--port", type=click.IntRange(0, 65535))
@click.option("--open", "open_page", is_flag=True)
@click.option("--login", "login_home", hidden=True)
def serve(data_dir: str | None, port: int | None, open_page: bool, login_home: str | None) -> None:
    from tagmemd.daemon.tuning import before_loading

    before_loading()
    from tagmemd.daemon import serving
    from tagmemd.install.plugin import refresh_plugin

    # A login entry on Windows cannot set variables.
    if login_home:
        os.environ["TAGMEMD_HOME"] = login_home

    def ready(address: Address, root: Path) -> None:
        nonlocal open_page
        show(say("cli.serving", url=address.url, path=root))
        refresh_plugin(paths.home())
        if open_page:
            import subprocess

            # Its own process, because it must call the daemon that this thread serves.
            subprocess.Popen([*daemon_command()[:-1], "open"], stdin=subprocess.DEVNULL)
            open_page = False

    try:
        serving.serve(paths.absolute(data_dir) if data_dir else None, port, ready)
    except Refusal as refusal:
        # A service manager would take it for a crash and keep trying.
        if not (login_home and refusal.code == "ALREADY_RUNNING"):
            raise
    # Everything is on disk. A normal exit would wait for blocked requests and free every entry one by one.
    logging.shutdown()
    os._exit(0)


@click.command()
@options.as_json
def status(as_json: bool) -> None:
    client = Client.connect(start=False)
    state: dict[str, Any] = client.get("/status") | {
        "backup": client.get("/backup"),
        "sync": client.get("/sync"),
    }
    if as_json:
        print_json(state)
        return
    rows = [
        (say("cli.daemon"), f"tagmemd {state['version']}, " + say("cli.running_at", **state)),
        (say("cli.library"), state["dataDir"]),
        (say("cli.entries"), say("cli.counts", **state)),
        (say("cli.history"), state["historyDir"]),
        (say("cli.backup"), _backup_line(state["backup"])),
        (say("cli.sync"), _sync_line(state["sync"])),
        (say("cli.log"), state["log"]),
    ]
    print_table([], rows)
    for alert in state["alerts"]:
        show(f"\n! {alert['text']} [{alert['code']}]", fg="red" if alert["urgent"] else "yellow")


def _backup_line(backup: dict[str, Any]) -> str:
    if not backup.get("dirSet"):
        return say("cli.no_backup")
    return say("cli.backup_state", dir=backup["dir"], last=backup["lastBackupAt"] or say("cli.never"))


def _sync_line(sync: dict[str, Any]) -> str:
    if not sync["configured"]:
        return say("cli.no_sync")
    state = say("cli.sync_state", **sync | {"lastRound": sync["lastRound"] or say("cli.never")})
    return f"{state}\n{sync['error']}" if sync["error"] else state


@click.command()
@options.as_json
def stop(as_json: bool) -> None:
    stopped = stop_daemon(paths.home())
    finish(
        {"ok": True, "stopped": stopped}, as_json, say("cli.stopped" if stopped else "cli.was_not_running")
    )


@click.command()
@click.argument("code")
@options.as_json
def dismiss(code: str, as_json: bool) -> None:
    finish(Client.connect().post("/alerts/dismiss", {"code": code}), as_json, say("cli.dismissed", code=code))
