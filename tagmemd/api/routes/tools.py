from typing import Any

from tagmemd.agent.memory import Session
from tagmemd.agent.tools import call_tool, offered_tools
from tagmemd.api.parts import Parts
from tagmemd.api.routing import Reply, Request, route
from tagmemd.errors import Refusal


class ToolCall(Request):
    name: str
    arguments: dict[str, Any] | None = None
    session: Session | None = None


@route("GET", "/tools")
def list_tools(parts: Parts, request: Request) -> Reply:
    """The tools that a model is offered, with their JSON schemas."""
    return {"tools": [tool.definition(parts) for tool in offered_tools(parts)]}


@route("POST", "/tools/{name}")
def run_tool(parts: Parts, request: ToolCall) -> Reply:
    """Call a tool. `text` is for the model, and `data` for programs."""
    try:
        result = call_tool(parts, request.session or Session(), request.name, request.arguments or {})
    except Refusal as refusal:
        return refusal.reply() | {"text": refusal.text, "data": refusal.details}
    return {"text": result.text, "data": result.data}
