import json
import os

from tagmemd.client import API
from tests.importing.support import Site, card_database, json_lines, note, put, row, table

NINE_COLUMNS = """编号,主要内容,形态,项目,智能体,自由标签,稳定性,时距,状态
M-20261112-001,先给例子,偏好,通用,通用,沟通,稳定,1,生效
"""


def found(site):
    return {item["kind"]: item["count"] for item in site.call("/import/found", method="GET")["found"]}


def test_the_rules_for_a_path(site, tmp_path):
    outside = put(tmp_path / "outside", {"a.csv": table(row(1, "a"))}) / "a.csv"
    inside = put(site.library.layout.root, {"a.csv": table(row(1, "a"))}) / "a.csv"
    (link := inside.with_name("link.csv")).symlink_to(outside)
    os.mkfifo(tmp_path / "pipe")
    with (tmp_path / "huge.csv").open("wb") as sparse:
        sparse.truncate(600 * 2**20)
    for path, code in {
        "a.csv": "SOURCE_NOT_ABSOLUTE",
        "": "SOURCE_MISSING",
        tmp_path / "absent.csv": "SOURCE_MISSING",
        outside.parent: "SOURCE_IS_DIR",
        tmp_path / "pipe": "SOURCE_NOT_FILE",
        tmp_path / "huge.csv": "SOURCE_TOO_LARGE",
        outside: "SOURCE_OUTSIDE",
        link: "SOURCE_OUTSIDE",
    }.items():
        assert site.call("/merge", path=str(path))["code"] == code
    assert site.call("/merge", path=f'"{inside}"', text="ignored")["sourceInfo"]["inLibDir"]
    assert site.plan(outside)["sourceInfo"]["confirmedOutside"]
    site.call("/backup/dir", dir=str(outside.parent))
    assert site.call("/merge", path=str(outside))["sourceInfo"]["inBackupDir"]


def test_old_data_is_offered_until_it_is_imported(tmp_path, home):
    shop = put(
        tmp_path / "shop", {".dsh/task-memory/notes/old/SKILL.md": "---\ndescription: Old\n---\nSteps"}
    )
    put(tmp_path / "here", {"data/store/memory.csv": NINE_COLUMNS})
    notes = json_lines(note("a", "one", scope=str(shop)), note("b", "two"))
    put(home / ".dsh", {"local-memory/entries.jsonl": notes, "tag-memory-location.json": "broken"})
    card_database(
        home / ".dsh/task-memory/memory.db", {"workspace": str(shop), "name": "deploy", "body": "x"}
    )
    with Site(tmp_path / "here") as site:
        assert found(site) == {"nine-columns": 1, "notes": 2, "card-database": 1, "card-folders": 1}
        assert "task-memory" in site.plan(home / ".dsh")["error"]
        for item in site.call("/import/found", method="GET")["found"]:
            site.take(tmp_path / item["path"])
        site.call("/delete", ids=["a"])
        assert found(site) == {}
        site.call("/delete", ids=["b"])
        assert found(site) == {"notes": 2}
        site.take(home / ".dsh/local-memory")
        put(home / ".dsh", {"local-memory/entries.jsonl": json_lines(note("b", "two"), note("c", "three"))})
        assert found(site) == {"notes": 1}


def test_a_dropped_table_brings_its_ledger(site):
    ledger = b"M-20260301-001,2026-03-02,,reinforce\n"
    files = {"memory.csv": table(row(1, "a")).encode(), "reinforce.log": ledger}
    for dropped in (files, {f"old/store/{name}": data for name, data in files.items()}):
        assert site.plan(dropped)["counts"]["uses"] == 1


def test_a_row_without_content_is_named(site):
    [left_out] = site.plan("内容,项目\na,shop\n,total\n")["invalidList"]
    assert left_out["line"] == 3


def test_the_command_and_a_large_chinese_body(daemon):
    put(
        daemon.user_home,
        {".dsh/local-memory/entries.jsonl": json_lines(note("a1", "发布前先跑测试"), "{broken")},
    )
    assert "1 not imported yet" in daemon.cli("import").stdout
    plan = daemon.cli("import", ".dsh/local-memory").stdout
    assert "发布前先跑测试" in plan and "Line 2" in plan and "--apply" in plan
    assert daemon.recall("跑测试") == []
    applied = json.loads(daemon.cli("import", ".dsh/local-memory", "--apply", "--json").stdout)
    assert applied["appended"] == [{"id": "a1", "from": "a1"}]
    assert daemon.recall("跑测试") == ["a1"]
    assert daemon.cli("import", "absent.csv").returncode == 1
    assert daemon.cli("undo").returncode == 0
    assert daemon.recall("跑测试") == []

    rows = [row(number, f"{number}" + "汉字" * 15_000) for number in range(100)]
    body = json.dumps({"text": table(*rows)}, ensure_ascii=False).encode()
    assert len(body) > 8 * 2**20
    assert json.loads(daemon.request("POST", f"{API}/merge", body)[2])["counts"]["new"] == 100
    assert daemon.request("POST", f"{API}/merge", {"files": [{"name": "a.csv", "base64": "a"}]})[0] == 400


def test_no_copy_of_a_source_stays_even_from_a_killed_import(site):
    scratch = put(site.library.state / "importing", {"earlier/memory.db": "left by a crash"})
    site.take({"a.csv": table(row(1, "a")).encode()})
    assert not list(scratch.iterdir())
