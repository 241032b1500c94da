"""Starting, stopping and looking at the daemon."""

import logging
import os
from pathlib import Path

import click

from tagmemd import paths
from tagmemd.cli.output import finish, json_option, print_json, print_table, show
from tagmemd.client import Address, Client, Unreachable, daemon_command, running
from tagmemd.messages import say


@click.command()
@click.option(
    "--data-dir", type=click.Path(file_okay=False), help="The library's folder; created if it is new."
)
@click.option("--port", type=click.IntRange(0, 65535), help="The port on 127.0.0.1; 0 picks a free one.")
@click.option("--open", "open_page", is_flag=True, help="Open the page in a browser once ready.")
def serve(data_dir: str | None, port: int | None, open_page: bool) -> None:
    """Run the daemon in the foreground."""
    from tagmemd import daemon

    def ready(address: Address, root: Path) -> None:
        nonlocal open_page
        show(say("cli.serving", url=address.url, path=root))
        if open_page:
            import subprocess

            # Its own process, because it must call the daemon that this thread serves.
            subprocess.Popen([*daemon_command()[:-1], "open"], stdin=subprocess.DEVNULL)
            open_page = False

    daemon.serve(paths.absolute(data_dir) if data_dir else None, port, ready)
    # Everything is on disk. A normal exit would wait for blocked requests and free every entry one by one.
    logging.shutdown()
    os._exit(0)


@click.command()
@json_option
def status(as_json: bool) -> None:
    """Show the daemon, the library, its protection and any alerts."""
    state = Client.connect(start=False).get("/status")
    if as_json:
        print_json(state)
        return
    rows = [
        (say("cli.daemon"), f"tagmemd {state['version']}, " + say("cli.running_at", **state)),
        (say("cli.library"), state["dataDir"]),
        (say("cli.entries"), say("cli.counts", **state)),
        (say("cli.history"), state["historyDir"]),
        (say("cli.log"), state["log"]),
    ]
    print_table([], rows)
    for alert in state["alerts"]:
        show(f"\n! {alert['text']} [{alert['code']}]", fg="red" if alert["urgent"] else "yellow")


@click.command()
@json_option
def stop(as_json: bool) -> None:
    """Stop the daemon."""
    address = running(paths.home())
    if address is None:
        finish({"ok": True, "stopped": False}, as_json, say("cli.was_not_running"))
        return
    Client(address).post("/stop")
    _wait_for_exit()
    finish({"ok": True, "stopped": True}, as_json, say("cli.stopped"))


def _wait_for_exit() -> None:
    from filelock import FileLock, Timeout

    try:
        with FileLock(paths.home() / "daemon.lock", timeout=30, mode=0o600):
            pass
    except Timeout as error:
        # A client may have started the next daemon already.
        if not running(paths.home()):
            raise Unreachable(say("cli.stop_timeout")) from error


@click.command()
@click.argument("code")
@json_option
def dismiss(code: str, as_json: bool) -> None:
    """Hide an alert until its cause comes back."""
    finish(Client.connect().post("/alerts/dismiss", {"code": code}), as_json, say("cli.dismissed", code=code))
