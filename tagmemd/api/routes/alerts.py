from tagmemd.api.parts import Parts
from tagmemd.api.routing import Reply, Request, route
from tagmemd.errors import Refusal
from tagmemd.messages import say


class Dismissal(Request):
    code: str


@route("GET", "/alerts")
def list_alerts(parts: Parts, request: Request) -> Reply:
    """What needs attention."""
    return {"alerts": [alert.model_dump() for alert in parts.alerts.active()]}


@route("POST", "/alerts/dismiss")
def dismiss_alert(parts: Parts, request: Dismissal) -> Reply:
    """Hide an alert until its cause has gone and come back."""
    if not parts.alerts.dismiss(request.code):
        raise Refusal("NOT_FOUND", say("api.no_alert", code=request.code[:60]))
    return {}
