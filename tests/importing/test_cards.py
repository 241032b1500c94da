import json
import sqlite3
from contextlib import closing

import pytest

from tests.importing.support import add_cards, card_database, files_in, put

PICTURE = b"\x89PNG\r\n\x1a\n\0\xff"


def card(name, workspace="D:\\Code\\shop", **columns):
    return {
        "workspace": workspace,
        "name": name,
        "description": f"About {name}",
        "body": "## Steps\n\nDo it.",
    } | columns


def skill(description, body="Steps"):
    return f"---\ndescription: {description}\nrevision: 2\ncreated: 2026-06-02\nupdated: 2026-07-15\n---\n\n{body}\n"


@pytest.fixture
def workspace(tmp_path):
    put(tmp_path / "shop/.dsh/task-memory", {
        "notes/flicker/SKILL.md": skill("Flicker"),
        "notes/flicker/assets/img/a.png": PICTURE,
        "notes/port/SKILL.md": skill("Port"),
        "stats.json": json.dumps({"hits": {"flicker": 7}, "lastUsed": {"flicker": "2026-12-12"}}),
        "other.txt": "another plugin's",
    })  # fmt: skip
    return tmp_path / "shop"


def legacy(site, step, workspace, **body):
    method = "GET" if step == "preview" else "POST"
    return site.call(f"/cards/legacy/{step}", method=method, workspace=str(workspace), **body)


def test_a_database_comes_with_revisions_uses_assets_and_its_log(site, tmp_path):
    deploy = card("deploy", revision=3, hits=9, last_used="2026-12-30", published=1, triggers='["发版"]')
    path = card_database(
        tmp_path / "old/memory.db", deploy, assets=[("D:\\Code\\shop", "deploy", "a.png", PICTURE)]
    )
    with closing(sqlite3.connect(path)) as running_plugin:
        add_cards(running_plugin, card("only-in-the-log"))
        untouched = files_in(path.parent)
        assert site.take(path)["counts"]["cards"] == 2
        assert files_in(path.parent) == untouched
    stored = site.card("shop", "deploy")
    assert (stored.card.revision, stored.card.published, stored.card.triggers) == (3, True, ("发版",))
    assert (stored.card.created, site.cards.usage.of(stored.key)) == ("2026-05-01", (9, "2026-12-30"))
    assert site.files()["cards/shop/deploy/assets/a.png"] == PICTURE
    assert not site.take(untouched)["changes"]


def test_a_card_that_was_changed_here_is_kept(site, tmp_path):
    path = card_database(tmp_path / "memory.db", card("deploy", hits=2))
    site.take(path)
    (site.library.layout.cards / "shop/deploy/SKILL.md").write_text(skill("Mine now"), "utf-8")
    before = site.files()
    assert [item["outcome"] for item in site.take(path)["cardList"]] == ["kept"]
    assert site.files() == before


def test_one_folder_in_two_spellings_is_one_project_and_loses_no_card(site, tmp_path):
    cards = card("deploy", "D:\\AI"), card("deploy", "d:\\ai", body="Other"), card("deploy", "E:\\x\\ai")
    path = card_database(tmp_path / "memory.db", *cards)
    site.take(path)
    assert sorted(stored.key for stored in site.cards.everything()) == [
        ("ai", "deploy"), ("ai", "deploy-2"), ("ai (x)", "deploy"),
    ]  # fmt: skip
    assert not site.take(path)["changes"]


def test_secrets_and_stray_paths_stay_out_and_the_rest_comes_in(site, tmp_path):
    cards = card("login", body="password: hunter2example9"), card("deploy"), card("")
    path = card_database(
        tmp_path / "memory.db", *cards, assets=[("D:\\Code\\shop", "deploy", "../../x", b"x")]
    )
    report = site.take(path)
    assert [report["counts"][key] for key in ("cards", "secret", "invalid")] == [1, 1, 2]
    assert [name for name in site.files() if name.startswith("cards")] == ["cards/shop/deploy/SKILL.md"]
    assert "hunter2" not in json.dumps(report)


def test_another_data_directory_brings_its_cards(site, other, workspace):
    other.take(workspace)
    site.take(other.library.layout.root)
    assert site.files() == other.files()


def test_legacy_cards_are_previewed_imported_and_only_then_removed(site, workspace):
    untouched = files_in(workspace)
    totals = legacy(site, "preview", workspace)["totals"]
    assert totals == {"cards": 2, "create": 2, "conflict": 0, "assets": 1, "unreadable": 0}
    assert legacy(site, "remove", workspace, confirm=True)["removed"] == []
    assert legacy(site, "import", workspace)["imported"] == ["flicker", "port"]
    assert site.cards.usage.of(site.card("shop", "flicker").key) == (7, "2026-12-12")
    assert legacy(site, "remove", workspace)["removable"] == ["flicker", "port"]
    assert files_in(workspace) == untouched
    assert legacy(site, "remove", workspace, confirm=True)["removed"] == ["flicker", "port"]
    assert list(files_in(workspace)) == [".dsh/task-memory/other.txt"]
    assert not legacy(site, "preview", workspace)["found"]


def test_removing_spares_all_that_was_not_imported(site, workspace):
    notes = put(workspace / ".dsh/task-memory/notes", {
        "empty/SKILL.md": "",
        "login/SKILL.md": skill("Login", "password: hunter2example9"),
        "hidden/SKILL.md": skill("Hidden"),
        "hidden/assets/.env.example": "PORT=1",
        "loose.md": "a stray page",
    })  # fmt: skip
    assert len(legacy(site, "import", workspace)["failed"]) == 3
    put(notes, {"port/SKILL.md": skill("Port", "Edited after the import")})
    spared = {name: data for name, data in files_in(workspace).items() if "/flicker/" not in name}
    reply = legacy(site, "remove", workspace, confirm=True)
    assert [kept["name"] for kept in reply["kept"]] == ["empty", "hidden", "login", "loose.md", "port"]
    assert files_in(workspace) == spared


def test_overwrite_replaces_a_card_of_the_same_name(site, workspace):
    site.take(workspace)
    put(workspace / ".dsh/task-memory/notes", {"port/SKILL.md": skill("Port", "Newer")})
    assert legacy(site, "import", workspace)["skipped"] == ["flicker", "port"]
    assert "port" in legacy(site, "import", workspace, overwrite=True)["imported"]
    assert site.card("shop", "port").card.body == "Newer"
    assert site.cards.usage.of(site.card("shop", "flicker").key).hits == 7


def test_a_card_that_the_plugin_could_not_read_comes_in_when_named(site, workspace):
    notes = put(workspace / ".dsh/task-memory/notes", {"signing/SKILL.md": skill("|\n  Sign it\n  twice")})
    [left_out] = site.take(workspace)["invalidList"]
    assert str(notes / "signing") in left_out["why"]
    site.take(notes / "signing")
    assert site.card("shop", "signing").card.description == "Sign it\ntwice"


def test_a_link_among_the_assets_is_not_followed(site, workspace, tmp_path):
    put(tmp_path, {"private.txt": "not for the library"})
    (workspace / ".dsh/task-memory/notes/flicker/assets/link.txt").symlink_to(tmp_path / "private.txt")
    assert site.take(workspace)["invalidList"][0]["id"] == "flicker/assets/link.txt"
    assert b"not for the library" not in b"".join(site.files().values())


def test_the_plugins_settings_come_along_where_none_was_chosen_here(site, tmp_path):
    database = card_database(tmp_path / "old/memory.db", {"workspace": "/shop", "name": "a", "body": "x"})
    theirs = (
        '{"autoCapture": false, "tierDays": {"past": 14}, "maxBodyChars": 9, "maxCatalogCards": 0, "x": 1}'
    )
    put(database.parent, {"settings.json": theirs})
    config = site.library.config
    config.update({"cards": {"maxBodyChars": 500}})
    assert site.plan(database)["settings"]["cards"].keys() == {"autoCapture", "tierDays"}
    assert config.current.cards.auto_capture
    site.take(database)
    cards = config.current.cards
    assert (cards.auto_capture, cards.tier_days.past, cards.max_body_chars) == (False, 14, 500)
    assert site.plan(database)["settings"] == {}


def test_a_card_written_by_hand_arrives_fresh_and_what_stays_behind_is_named(site, tmp_path):
    files = {
        "store/memory.csv": "id,内容\n",
        "cards/shop/pdf/skill.md": "Run it",
        "cards/shop/pdf/bin/fill.py": "x",
    }
    report = site.take(put(tmp_path / "old", files))
    assert [item["id"] for item in report["invalidList"]] == ["pdf/bin"]
    assert site.tool("task_memory_index", cwd="/code/shop")["data"]["cards"][0]["tier"] == "recent"


@pytest.mark.parametrize(("has_own_card", "name"), [(True, "shop"), (False, "shop (here)")])
def test_a_folder_with_cards_of_its_own_keeps_its_name_beside_a_namesake(site, tmp_path, has_own_card, name):
    folder = put(tmp_path / "here/shop", {"a.txt": ""})
    site.take(card_database(tmp_path / "one/memory.db", card("theirs")))
    if has_own_card:
        site.tool("task_memory_save", cwd=folder, name="mine", description="Written here", body="x")
    site.take(card_database(tmp_path / "two/memory.db", card("older", str(folder))))
    assert site.parts.projects.of_directory(str(folder)).name == name
