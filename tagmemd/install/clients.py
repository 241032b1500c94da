"""Our entry in the user-wide config of Claude Code, Codex and Cursor."""

import tomllib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit

from tagmemd import paths
from tagmemd.client import own_command
from tagmemd.install import json_text
from tagmemd.install.plan import Plan, as_text, read_file
from tagmemd.install.receipt import ClientRecord
from tagmemd.messages import say

SERVER = "tagmemd"
Entry = dict[str, Any]


class _Json:
    section = "mcpServers"
    empty = "{}\n"

    def load(self, text: str) -> dict[str, Any]:
        return json_text.loads(text if text.strip() else self.empty)

    def put(self, text: str, entry: Entry) -> str:
        return json_text.put(text if text.strip() else self.empty, [self.section, SERVER], entry)

    def remove(self, text: str, *, with_section: bool) -> str:
        return json_text.remove(text, [self.section] if with_section else [self.section, SERVER])


class _Toml:
    """Our table goes at the end, as text. tomlkit would move the comments around it."""

    section = "mcp_servers"
    empty = ""

    def load(self, text: str) -> dict[str, Any]:
        return tomllib.loads(text)

    def put(self, text: str, entry: Entry) -> str:
        if SERVER in self.load(text).get(self.section, {}):
            text = self.remove(text, with_section=False)
        with suppress(ValueError):
            self.load(appended := text + self._table(entry, text))
            return appended
        # The servers are an inline table, which no later table may add to.
        document: Any = tomlkit.parse(text)
        document[self.section][SERVER] = entry
        return tomlkit.dumps(document)

    def remove(self, text: str, *, with_section: bool) -> str:
        table = self._table(self.load(text)[self.section][SERVER], "")
        for form in (f"\n{table}", table):
            if form in text:
                return text.replace(form, "")
        document: Any = tomlkit.parse(text)
        del document[self.section][SERVER]
        return tomlkit.dumps(document)

    def _table(self, entry: Entry, after: str) -> str:
        return ("\n" if after else "") + tomlkit.dumps({self.section: {SERVER: entry}})


class McpClient(NamedTuple):
    title: str
    config: Callable[[], Path]
    format: _Json | _Toml
    fixed: Entry

    def entry_in(self, text: str) -> Entry | None:
        servers = self.format.load(text).get(self.format.section, {})
        entry = servers.get(SERVER) if isinstance(servers, dict) else servers
        if not isinstance(servers, dict) or not isinstance(entry, dict | None):
            raise ValueError(say("install.not_a_table", key=self.format.section))
        return entry

    def checked(self, change: Callable[[str], str]) -> Callable[[str], str]:
        """The file is another program's, so an edit that would touch anything but our entry is refused."""

        def the_rest(text: str) -> dict[str, Any]:
            document = self.format.load(text)
            servers = document.get(self.format.section, {})
            return document | {self.format.section: {key: servers[key] for key in servers if key != SERVER}}

        def careful(text: str) -> str:
            if the_rest(changed := change(text)) != the_rest(text):
                raise ValueError(say("install.edit_by_hand"))
            return changed

        return careful

    def is_present(self) -> bool:
        path = self.config()
        return path.exists() or (path.parent != paths.user_home() and path.parent.is_dir())


def _in(variable: str, usual: str, name: str) -> Callable[[], Path]:
    return lambda: (paths.from_environment(variable) or paths.user_home() / usual) / name


CLIENTS = {
    "claude-code": McpClient(
        "Claude Code", _in("CLAUDE_CONFIG_DIR", "", ".claude.json"), _Json(), {"type": "stdio"}
    ),
    "codex": McpClient("Codex", _in("CODEX_HOME", ".codex", "config.toml"), _Toml(), {}),
    "cursor": McpClient(
        "Cursor", lambda: paths.user_home() / ".cursor" / "mcp.json", _Json(), {"type": "stdio"}
    ),
}


def bridge_entry(home: Path) -> Entry:
    """A client started from the desktop has neither the shell's PATH nor its variables."""
    command, *arguments = own_command("mcp", console=True)
    return {"command": command, "args": arguments, "env": {"TAGMEMD_HOME": str(home)}}


def connect(plan: Plan, name: str) -> None:
    client = CLIENTS[name]
    path, ours = client.config(), client.fixed | bridge_entry(plan.home)

    def add(text: str) -> str:
        present = client.entry_in(text)
        entry = _over(present or {}, ours)
        return text if entry == present else client.format.put(text, entry)

    before = read_file(path, client.entry_in)
    if client.format.section not in read_file(path, client.format.load):
        plan.receipt.note_created(f"{path}#{client.format.section}")
    is_changed = plan.edit(
        path, as_text(client.checked(add)), say("install.connect_client", client=client.title, path=path)
    )
    plan.receipt.clients.setdefault(str(path), ClientRecord(name=name, before=before if is_changed else None))
    if is_changed:
        plan.notes.append(say("install.restart", program=client.title))


def _over(present: Entry, ours: Entry) -> Entry:
    """The user's own options stay, except those of another transport."""
    kept = {key: value for key, value in present.items() if key not in ("url", "headers", "http_headers")}
    arguments, variables = present.get("args"), present.get("env")
    options = (
        arguments[arguments.index("mcp") + 1 :] if isinstance(arguments, list) and "mcp" in arguments else []
    )
    return (
        kept
        | ours
        | {
            "args": ours["args"] + options,
            "env": (variables if isinstance(variables, dict) else {}) | ours["env"],
        }
    )


def disconnect(plan: Plan, path: Path, record: ClientRecord) -> None:
    client, created = CLIENTS[record.name], plan.receipt.created
    form = client.format

    def take_out(text: str) -> str:
        if client.entry_in(text) in (None, record.before):
            return text
        if record.before is not None:
            return form.put(text, record.before)
        is_alone = len(form.load(text)[form.section]) == 1
        text = form.remove(text, with_section=is_alone and f"{path}#{form.section}" in created)
        return "" if text == form.empty and str(path) in created else text

    plan.edit(
        path,
        as_text(client.checked(take_out), keep_empty=str(path) not in created),
        say("install.disconnect_client", client=client.title, path=path),
        copy=str(path) not in created or len(read_file(path, form.load)) > 1,
    )
