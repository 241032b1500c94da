from tagmemd.api.parts import Parts
from tagmemd.api.routing import Reply, Request, route


@route("POST", "/heal")
def heal_notices(parts: Parts, request: Request) -> Reply:
    """Check the notice block in every agent's MEMORY.md now."""
    return {"summary": parts.notices.heal(), "notice": parts.notices.status()}
