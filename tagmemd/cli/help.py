"""Help and usage errors in the user's language, from `help.toml` and `usage.toml`.

A command's key is its path, such as "card save". An option's is "card save --file", or "--file" if shared.
"""

import re
from functools import cache

import click
from click import core, decorators, exceptions, formatting, parser, termui, types

from tagmemd.messages import catalogue, language, say

_WIDE = "[\u3000-\u9fff\uff00-\uff60]"
_SECOND_COLUMN = "\0"


def summary(path: str) -> str:
    return _text(path).partition("\n")[0]


def _text(*keys: str) -> str:
    """click wraps lines by counting characters, so one that fills two columns is given a second."""
    key = next(key for key in keys if key in catalogue(language(), "help"))
    return re.sub(_WIDE, rf"\g<0>{_SECOND_COLUMN}", say(f"help.{key}"))


class _Context(click.Context):
    """Reads the catalogue only when help is asked for."""

    def get_help(self) -> str:
        path = self.command_path.partition(" ")[2]
        self.command.help = _text(path or "tagmemd")
        for option in self.command.params:
            if isinstance(option, click.Option) and not option.hidden:
                name = next(name for name in option.opts if name.startswith("--"))
                option.help = _text(f"{path} {name}", name)
        if isinstance(self.command, click.Group):
            for name, command in self.command.commands.items():
                command.short_help = summary(f"{path} {name}".strip())
        return super().get_help().replace(_SECOND_COLUMN, "")


@cache
def _usage_keys() -> dict[str, str]:
    return {text: key for key, text in catalogue("en", "usage").items()}


def _translate(text: str) -> str:
    return catalogue(language(), "usage").get(_usage_keys().get(text, ""), text)


def _translate_counted(one: str, many: str, count: int) -> str:
    return _translate(one if count == 1 else many)


def use_catalogues() -> None:
    """click's own words go through gettext, which would need compiled files and ignores our `language`."""
    click.Command.context_class = _Context
    if language() != "en":
        for module in (core, decorators, exceptions, formatting, parser, termui, types):
            vars(module).update(_=_translate, ngettext=_translate_counted)
