import click

from tagmemd.cli import options
from tagmemd.cli.output import finish
from tagmemd.client import Client
from tagmemd.messages import say


@click.command()
@click.option("--print", "print_only", is_flag=True)
@options.as_json
def edit(print_only: bool, as_json: bool) -> None:
    copy = Client.connect().post("/edit")
    finish(copy, as_json, copy["path"] if print_only else say("cli.editing", path=copy["path"]))
    if not print_only and not as_json:
        click.launch(copy["path"])
