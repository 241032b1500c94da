from pathlib import Path

import click
import pytest
from click.testing import CliRunner
from rich.cells import cell_len

from tagmemd.cli.help import use_catalogues
from tagmemd.cli.root import root
from tagmemd.messages import catalogue, use_language
from tests.support.daemon import Daemon


def commands(group=root, path=()):
    yield path, group
    for name in getattr(group, "commands", ()):
        yield from commands(group.get_command(None, name), (*path, name))


@pytest.mark.parametrize("language", ["en", "zh"])
def test_every_command_and_option_has_help_that_fits_the_terminal(language, monkeypatch):
    monkeypatch.setattr(click.Command, "context_class", click.Context)
    use_catalogues()
    use_language(language)
    for path, _ in commands():
        shown = CliRunner().invoke(root, [*path, "--help"], prog_name="tagmemd", terminal_width=78)
        assert shown.exit_code == 0, path
        assert catalogue(language, "help")[" ".join(path) or "tagmemd"][:8] in shown.output
        assert max(map(cell_len, shown.output.splitlines())) <= 80 and "\0" not in shown.output


def test_no_two_options_share_a_name():
    for path, command in commands():
        assert len({option.name for option in command.params}) == len(command.params), path


def test_no_help_text_is_left_over():
    known = {"tagmemd"}
    for path, command in commands():
        names = [name for option in command.params for name in option.opts]
        known |= {" ".join(path), *names, *(" ".join([*path, name]) for name in names)}
    assert set(catalogue("en", "help")) <= known


def test_click_still_spells_its_words_as_the_catalogue_does():
    source = "".join(path.read_text("utf-8") for path in Path(click.__file__).parent.glob("*.py"))
    spelled = source.replace(r"\n\t", "\n\t")
    assert [text for text in catalogue("en", "usage").values() if f'"{text}"' not in spelled] == []


def test_help_and_usage_errors_follow_the_language_setting(tmp_path):
    cli = Daemon(tmp_path, 'language = "zh"\n').cli
    assert "用法： tagmemd card save" in cli("card", "save", "-h").stdout
    mistyped = cli("recal")
    assert mistyped.returncode == 2 and "没有 recal 这个命令。 是不是 'recall'？" in mistyped.stderr
