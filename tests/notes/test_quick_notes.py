import pytest

from tests.importing.support import Site, row, table

SHOP = "/work-of-someone/shop"


@pytest.fixture
def site(tmp_path):
    with Site(tmp_path) as opened:
        opened.parts.config.update({"quickNotes": True})
        yield opened


def remember(site, action, cwd=SHOP, **arguments):
    return site.tool("local_memory_remember", cwd=cwd, action=action, **arguments)


def add(site, text, **arguments):
    reply = remember(site, "add", text=text, **arguments)
    assert reply["data"]["completion"] == "committed", reply
    return site.library.table.get(reply["data"]["id"])


def search(site, cwd=SHOP, **arguments):
    return site.tool("local_memory_search", cwd=cwd, **arguments)["data"]


def texts(site, **arguments):
    return [item["text"] for item in search(site, **arguments)["items"]]


def test_the_tools_are_off_by_default_and_described_in_ascii_names(site):
    def offered():
        return {
            t["name"]: t for t in site.call("/tools", method="GET")["tools"] if t["name"].startswith("local_")
        }

    schema = offered()["local_memory_remember"]["inputSchema"]
    assert list(schema["properties"]) == ["action", "text", "old_text", "id", "scope", "importance", "tags"]
    assert (schema["required"], schema["properties"]["tags"]["type"]) == (["action"], "array")
    site.parts.config.update({"quickNotes": None})
    assert offered() == {}


def test_a_note_is_an_entry_with_stated_defaults(site):
    everywhere = add(site, "Ask first", importance="critical", tags=["规矩", "ci"])
    here = add(site, "Port 5433", scope="workspace", importance="critical")
    assert (everywhere.project, everywhere.distance, everywhere.keywords) == (
        "通用",
        "常驻",
        "规矩,ci,critical",
    )
    assert (here.project, here.distance, here.keywords) == ("shop", "按需", "critical")
    assert (here.kind, here.source, here.stability, here.context) == ("记忆", "推断", "稳定", "Not stated")
    assert add(site, "Nowhere", scope="workspace", cwd="").project == "通用"
    assert site.tool("memory_recall", query="port")["data"]["hits"][0]["id"] == here.id


def test_searching_by_scope_importance_words_and_ids(site):
    low = add(site, "Storybook runs on 6006", importance="low")
    add(site, "本地数据库端口是 5433", scope="workspace")
    add(site, "Blog only", scope="workspace", cwd="/elsewhere/blog")
    critical = add(site, "Ask first", importance="critical")
    assert texts(site) == ["Ask first", "Blog only", "本地数据库端口是 5433", low.content]
    assert texts(site, scope="global") == ["Ask first", low.content]
    assert texts(site, scope="workspace") == texts(site, query="数据库端口") == ["本地数据库端口是 5433"]
    assert texts(site, query="ORYBOO") == [low.content]
    assert texts(site, query="storybook", scope="workspace") == []
    assert "scopeNote" in search(site, scope="workspace", cwd="")
    by_ids = search(site, ids=[low.id, "absent", critical.id], query="ignored")
    assert ([item["id"] for item in by_ids["items"]], by_ids["missing"]) == (
        [low.id, critical.id],
        ["absent"],
    )


def test_limits(site):
    site.take(table(*(row(number, f"note {number} " + "x" * 2000) for number in range(40))))
    assert [search(site, **given)["count"] for given in ({}, {"limit": 2}, {"limit": 99})] == [8, 2, 32]
    assert sum(map(len, texts(site, limit=32))) < 31_000
    site.parts.config.update({"searchLimit": 3})
    assert search(site, query="note")["count"] == 3


def test_replace_supersedes_and_the_old_id_still_leads_to_the_note(site):
    old = add(site, "Use Port 80, not port 80", tags=["net"], importance="critical")
    remember(site, "replace", old_text="PORT 80", text="port \\1 81")
    assert site.live() == ["Use port \\1 81, not port 80"]
    remember(site, "replace", id=old.id, text="Use port 82", importance="low")
    [item] = search(site, ids=[old.id])["items"]
    assert (item["text"], item["importance"], item["tags"]) == ("Use port 82", "low", ["net"])
    assert (len(site.entries), site.entries[-1].distance) == (3, "按需")
    remember(site, "replace", id=old.id, importance="critical")
    assert site.entries[-1].distance == "常驻"


def test_remove_archives_a_fresh_note_and_revives_nothing(site):
    old = add(site, "Port 80", importance="critical")
    remember(site, "replace", id=old.id, text="Port 81")
    assert remember(site, "remove", old_text="port")["ok"]
    assert (site.live(), [entry.status for entry in site.entries]) == ([], ["被取代", "已归档"])
    assert search(site, ids=[old.id])["missing"] == [old.id]


@pytest.mark.parametrize(
    ("action", "arguments", "code"),
    [
        ("add", {"text": " "}, "INVALID"),
        ("add", {"text": "x" * 51}, "INVALID"),
        ("add", {"text": "password: hunter2example9"}, "SECRET"),
        ("add", {"text": "Port 80"}, "DUPLICATE"),
        ("replace", {"old_text": "port", "text": "x"}, "AMBIGUOUS"),
        ("replace", {"old_text": "80"}, "INVALID"),
        ("replace", {"old_text": "80", "text": "x" * 51}, "INVALID"),
        ("remove", {"old_text": "absent"}, "NOT_FOUND"),
        ("remove", {}, "NO_TARGET"),
    ],
)
def test_a_failure_says_so_and_changes_nothing(site, action, arguments, code):
    site.parts.config.update({"entryMaxChars": 50})
    add(site, "Port 80")
    add(site, "Port 81", scope="workspace")
    before = site.files()
    reply = remember(site, action, **arguments)
    assert (reply["ok"], reply["code"], reply["data"]["completion"]) == (False, code, "failed")
    assert site.files() == before and "hunter2" not in reply["text"]


def test_a_secret_typed_by_hand_can_be_neither_read_nor_guessed(site):
    site.library.replace({"store/memory.csv": table(row(1, "password: hunter2example9")).encode()}, "typed")
    assert texts(site) == ["password: <已脱敏>"]
    assert texts(site, query="hunter2ex") == []


def test_the_switches(site):
    site.parts.config.update({"allowAgentWrite": False})
    assert remember(site, "add", text="a")["code"] == "DISABLED"
    assert search(site)["count"] == 0
    assert site.call("/entries", content="A person may still write")["ok"]
    site.parts.config.update({"enabled": False})
    assert site.tool("local_memory_search")["code"] == "DISABLED"


def test_a_persons_add_edit_and_delete_check_the_revision(site):
    entry, stale = add(site, "Port 80"), search(site)["revision"]
    add(site, "Written meanwhile")
    calls = [
        ("/entries", lambda: {"content": "Typed"}),
        ("/supersede", lambda: {"id": entry.id, "content": "Port 81"}),
        ("/delete", lambda: {"id": site.entries[-1].id}),
    ]
    for path, body in calls:
        before = site.files()
        refused = site.call(path, **body(), expectedRevision=stale)
        assert (refused["code"], site.files()) == ("revision-conflict", before)
        assert site.call(path, **body(), expectedRevision=refused["current"])["ok"]
    assert site.live() == ["Written meanwhile", "Typed"]
