"""What is searched."""

from typing import NamedTuple


class Document(NamedTuple):
    body: str
    # Words chosen to name the document, such as a title or keywords. They count more than the body.
    title: str = ""
    # Circumstances and remarks. They count less.
    aside: str = ""
    # Found only by a search that asks for retired documents too.
    retired: bool = False
