import click

from tagmemd.cli.output import finish, json_option
from tagmemd.client import Client
from tagmemd.messages import say


@click.command()
@click.option("--print", "print_only", is_flag=True, help="Print the copy's path instead of opening it.")
@json_option
def edit(print_only: bool, as_json: bool) -> None:
    """Open a copy in your spreadsheet; each save is merged back."""
    copy = Client.connect().post("/edit")
    finish(copy, as_json, copy["path"] if print_only else say("cli.editing", path=copy["path"]))
    if not print_only and not as_json:
        click.launch(copy["path"])
