"""The `tagmemd` command: a thin client of the daemon's API."""


def main() -> None:
    from tagmemd.cli.root import run

    run()
