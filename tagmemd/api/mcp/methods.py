"""What an MCP client can ask for: the tools, the guide as instructions, and the briefing."""

from collections.abc import Callable
from typing import NamedTuple

from tagmemd import __version__
from tagmemd.agent.context import context
from tagmemd.agent.guide import guide
from tagmemd.agent.memory import Memory, Session
from tagmemd.agent.tool import Arguments, Result, Text, Tool, named
from tagmemd.agent.tools import call_tool, offered_tools
from tagmemd.api.mcp import protocol
from tagmemd.api.mcp.protocol import Json, Params, RpcError
from tagmemd.errors import Refusal
from tagmemd.messages import say

SERVER_INFO = {"name": "tagmemd", "version": __version__}
_CAPABILITIES: Json = {"tools": {}, "resources": {}}
_BRIEFING = {"uri": "tagmemd://briefing", "mimeType": "text/plain"}
# These clients drop the rest of a server's instructions after so many characters.
_INSTRUCTION_LIMITS = {"claude-code": 2048}


class _Task(Arguments):
    message: Text = named("message", default="")


def _instructions(memory: Memory) -> str:
    return (text := guide(memory)) and f"{say('mcp.call_briefing')}\n{text}"


def _briefing(memory: Memory, session: Session, message: str = "") -> str:
    return context(memory, memory.project_of(session), message).text or say("mcp.nothing_yet")


def _brief(memory: Memory, session: Session, arguments: _Task) -> Result:
    text, instructions = _briefing(memory, session, arguments.message), _instructions(memory)
    if len(instructions) > (limit := _INSTRUCTION_LIMITS.get(session.client, len(instructions))):
        text = f"{say('mcp.rest_of_guide')}{instructions[instructions.rindex(chr(10), 0, limit) :]}\n\n{text}"
    return Result(text, {})


# DSH sends the briefing unasked, so only MCP clients get a tool for it.
_OWN_TOOLS = [Tool("memory_briefing", "mcp", _Task, _brief, read_only=True)]


def _initialize(memory: Memory, session: Session, params: Params) -> Json:
    known = protocol.HANDSHAKE_VERSIONS
    return {
        "protocolVersion": params.version if params.version in known else known[-1],
        "capabilities": _CAPABILITIES,
        "serverInfo": SERVER_INFO,
        "instructions": _instructions(memory),
    }


def _discover(memory: Memory, session: Session, params: Params) -> Json:
    return {
        "supportedVersions": protocol.STATELESS_VERSIONS,
        "capabilities": _CAPABILITIES,
        "instructions": _instructions(memory),
    }


def _list_tools(memory: Memory, session: Session, params: Params) -> Json:
    def hints(tool: Tool) -> Json:
        return {"readOnlyHint": tool.read_only, "destructiveHint": tool.destructive, "openWorldHint": False}

    tools = offered_tools(memory, _OWN_TOOLS)
    return {"tools": [tool.definition(memory) | {"annotations": hints(tool)} for tool in tools]}


def _call_tool(memory: Memory, session: Session, params: Params) -> Json:
    try:
        text, failed = call_tool(memory, session, params.name, params.arguments or {}, _OWN_TOOLS).text, False
    except Refusal as refusal:
        if refusal.code == "UNKNOWN_TOOL":
            raise RpcError(protocol.INVALID_PARAMS, refusal.text) from refusal
        text, failed = refusal.text, True
    # No structuredContent: given both, Claude Code shows the model only that.
    return {"content": [{"type": "text", "text": text}], "isError": failed}


def _list_resources(memory: Memory, session: Session, params: Params) -> Json:
    return {"resources": [_BRIEFING | {"name": "briefing", "description": say("mcp.briefing_resource")}]}


def _read_resource(memory: Memory, session: Session, params: Params) -> Json:
    if params.uri != _BRIEFING["uri"]:
        code = protocol.INVALID_PARAMS if params.meta and params.meta.version else protocol.RESOURCE_NOT_FOUND
        raise RpcError(code, say("mcp.unknown_resource", known=_BRIEFING["uri"]))
    return {"contents": [_BRIEFING | {"text": _briefing(memory, session)}]}


class Method(NamedTuple):
    run: Callable[[Memory, Session, Params], Json]
    cacheable: bool = False
    needs_project: bool = False


METHODS = {
    "initialize": Method(_initialize),
    "server/discover": Method(_discover, cacheable=True),
    "ping": Method(lambda *_: {}),
    "tools/list": Method(_list_tools, cacheable=True),
    "tools/call": Method(_call_tool, needs_project=True),
    "resources/list": Method(_list_resources, cacheable=True),
    "resources/templates/list": Method(lambda *_: {"resourceTemplates": []}, cacheable=True),
    "resources/read": Method(_read_resource, cacheable=True, needs_project=True),
}
