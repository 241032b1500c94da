"""Options that name an entry's fields, shared by the commands that write and those that filter."""

from collections.abc import Callable
from typing import Any

import click

from tagmemd.cli.output import Command

_TAGS = {
    "project": "A project's name, or 通用 (universal).",
    "kind": "memory, fixed or verbatim.",
    "depth": "episode, rule or procedure.",
    "stability": "stable, observing or volatile.",
    "distance": "pinned, on-demand or buried.",
    "source": "user, inferred or external.",
}
_TEXTS = {
    "context": "When and where it holds.",
    "reason": "Why it is worth keeping.",
    "keywords": "Words to find it by, separated by commas.",
    "note": "A note.",
    "date": "Its date, if not today.",
}


def _options(described: dict[str, str], **settings: Any) -> Callable[[Command], Command]:
    def add(command: Command) -> Command:
        for name, text in reversed(described.items()):
            command = click.option(f"--{name}", help=text, **settings)(command)
        return command

    return add


def _pairs(ctx: click.Context, parameter: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    if any("=" not in pair for pair in given):
        raise click.BadParameter("write it as FIELD=VALUE")
    return dict(pair.split("=", 1) for pair in given)


def field_options(command: Command) -> Command:
    """Each is passed under its own name, and `--set` as the dictionary `others`."""
    other = click.option(
        "--set", "others", multiple=True, callback=_pairs, metavar="FIELD=VALUE", help="Any other field."
    )
    return _options(_TAGS | _TEXTS)(other(command))


def filter_options(command: Command) -> Command:
    """Pass what they collect to `condition`."""
    command = click.option("--all", "retired", is_flag=True, help="Include superseded and archived entries.")(
        command
    )
    command = click.option(
        "--filter", "--cond", "cond", metavar="JSON", help="A condition; see docs/api.md."
    )(command)
    return _options(_TAGS, multiple=True)(command)


def condition(cond: str | None, retired: bool, **tags: tuple[str, ...]) -> str | None:
    import json

    tests: list[object] = [{name: list(values)} for name, values in tags.items() if values]
    if retired:
        # True of every row, and naming the status is what brings retired rows in.
        tests.append({"非": {"状态": []}})
    if not tests:
        return cond
    try:
        return json.dumps({"与": [*tests, json.loads(cond or "{}")]}, ensure_ascii=False)
    except ValueError as error:
        raise click.BadParameter(f"not JSON: {error}", param_hint="--filter") from error
