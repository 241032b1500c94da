from pydantic import Field

from tagmemd.api.parts import Parts
from tagmemd.api.routing import Reply, Request, route


class PurgeTarget(Request):
    id: str = Field("", max_length=200)
    # The entry's whole text, and not only its secrets.
    whole: bool = False
    text: str = Field("", max_length=100_000)
    apply: bool = False


@route("POST", "/purge")
def purge(parts: Parts, request: PurgeTarget) -> Reply:
    """Where an entry's secrets, a text, or any secret stands. With `apply`, replace it there for good."""
    return parts.purge.run(
        request.id, request.text, whole=request.whole, apply=request.apply, report=parts.progress.report
    )
