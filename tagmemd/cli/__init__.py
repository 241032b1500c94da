"""The `tagmemd` command: a thin client of the daemon's API."""

import sys


def main() -> None:
    # Every MCP client starts this and keeps it running, so it does not pay for loading click.
    if sys.argv[1:] == ["mcp"]:
        from tagmemd.cli.bridge import run_bridge

        run_bridge()
    else:
        from tagmemd.cli.root import run

        run()
