import click

from tagmemd.cli.output import show
from tagmemd.client import Client
from tagmemd.messages import say


@click.command("open")
@click.option("--print", "print_only", is_flag=True)
def open_page(print_only: bool) -> None:
    import webbrowser

    link = Client.connect().post("/signin/link")
    if print_only:
        show(link["url"])
    elif webbrowser.open(link["url"]):
        show(say("page.opened"))
    else:
        show(say("page.no_browser", minutes=link["seconds"] // 60, url=link["url"]))
