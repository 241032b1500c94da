import json
import sys
import tomllib

import pytest

from tagmemd.install import json_text

FILES = {"claude-code": ".claude.json", "codex": ".codex/config.toml", "cursor": ".cursor/mcp.json"}


def entry(path):
    text = path.read_text("utf-8-sig")
    servers = (
        tomllib.loads(text)["mcp_servers"] if path.suffix == ".toml" else json_text.loads(text)["mcpServers"]
    )
    return servers["tagmemd"]


@pytest.mark.parametrize(
    ("client", "content"),
    [
        *((client, None) for client in FILES),
        (
            "claude-code",
            '{\n  "numStartups": 3,\n  "projects": {"D:\\\\码": {"mcpServers": {}}, "n": 1.50e3}\n}',
        ),
        ("claude-code", '{"mcpServers":{}}'),
        (
            "cursor",
            '\ufeff{\r\n\t// mine\r\n\t"mcpServers": {\r\n\t\t"git": {"args": ["a", "b"]},\r\n\t}\r\n}\r\n',
        ),
        ("codex", ""),
        ("codex", '# 我的设置\r\nmodel = "o3"\r\n'),
        ("codex", 'model = "o3"'),
        ("codex", '[mcp_servers.git]\ncommand = "git"  # mine\n\n# trust\n[projects."/a"]\ntrust = 1\n'),
        ("codex", '[mcp_servers.a]\ncommand = "a"\n\n[tui]\nx = 1\n\n[mcp_servers.b]\ncommand = "b"\n'),
        ("codex", '[mcp_servers]\ngit = { command = "git" }\n'),
        ("codex", 'mcp_servers = { git = { command = "git" } }\n'),
        ("codex", 'mcp_servers.git.command = "git"\nmodel = "o3"\n'),
    ],
)
def test_connecting_keeps_the_rest_and_uninstall_gives_the_bytes_back(machine, client, content):
    path = machine.user / FILES[client] if content is None else machine.put(FILES[client], content)
    before, untouched = machine.files(), machine.files(everything=True)
    assert str(path) in machine.run("install", "--dry-run", "mcp", client)
    assert machine.files(everything=True) == untouched

    machine.run("install", "mcp", client)
    assert entry(path)["command"] == sys.executable
    assert entry(path)["env"] == {"TAGMEMD_HOME": str(machine.home)}
    copies = [copy.read_bytes() for copy in path.parent.glob(f"{path.name}.bak-*")]
    assert copies == ([] if content is None else [content.encode()])

    installed = machine.files(everything=True)
    assert "nothing to change" in machine.run("install", "mcp", client)
    assert machine.files(everything=True) == installed
    machine.run("uninstall")
    assert machine.files() == before


def test_what_the_client_saves_in_between_stays(machine):
    machine.run("install", "mcp", "claude-code")
    path = machine.user / ".claude.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | {"theme": "dark"}), "utf-8")
    machine.run("uninstall")
    assert json.loads(path.read_bytes()) == {"theme": "dark"}


def test_the_users_own_entry_keeps_its_options_and_comes_back(machine):
    own = {"command": "tagmemd", "args": ["mcp", "--agent", "Ada"], "env": {"A": "1"}, "timeout": 5}
    path = machine.put(".cursor/mcp.json", json.dumps({"mcpServers": {"tagmemd": own}}))
    machine.run("install", "mcp", "cursor")
    assert (entry(path)["args"][-3:], entry(path)["env"]["A"], entry(path)["timeout"]) == (
        own["args"],
        "1",
        5,
    )
    machine.run("uninstall")
    assert entry(path) == own


def test_codex_after_python_has_moved_and_codex_has_added_to_our_table(machine, monkeypatch):
    path = machine.put(".codex/config.toml", 'model = "o3"\n')
    machine.run("install", "mcp", "codex")
    added = '\n[mcp_servers.tagmemd.tools.memory_write]\napproval_mode = "approve"\n\n# mine\n[tui]\nx = 1\n'
    path.write_text(path.read_text("utf-8") + added, "utf-8")
    monkeypatch.setattr(sys, "executable", str(machine.user / "python"))
    machine.run("install", "mcp", "codex")
    assert (entry(path)["command"], list(entry(path)["tools"])) == (sys.executable, ["memory_write"])
    machine.run("uninstall")
    assert tomllib.loads(path.read_text("utf-8")) == {"model": "o3", "tui": {"x": 1}}
    assert "# mine" in path.read_text("utf-8")


def test_the_clients_variables_move_their_files(machine, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(machine.user / "c"))
    monkeypatch.setenv("CODEX_HOME", str(machine.user / "x"))
    machine.run("install", "mcp", "claude-code", "codex")
    assert entry(machine.user / "c/.claude.json")["args"] == entry(machine.user / "x/config.toml")["args"]
    monkeypatch.delenv("CODEX_HOME")
    machine.run("uninstall")
    assert not (machine.user / "x").exists()


@pytest.mark.parametrize(
    ("client", "content", "cause"),
    [
        ("cursor", '{"mcpServers": {', "line 1"),
        ("cursor", '{"mcpServers": []}', "mcpServers"),
        ("cursor", "{}".encode("utf-16"), "UTF-16"),
        ("codex", "model = \n", "line 1"),
        ("codex", "a = 1\n[a]\n", "a"),
    ],
)
def test_a_broken_config_is_named_and_nothing_changes(machine, client, content, cause):
    path = machine.put(FILES[client], content)
    before = machine.files(everything=True)
    output = machine.run("install", "mcp", "claude-code", client, code=1)
    assert str(path) in output and cause in output
    assert machine.files(everything=True) == before
