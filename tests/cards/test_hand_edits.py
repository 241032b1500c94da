import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from tagmemd.engine.cards import USAGE, Arrival, Card, arrival_files, merge_card, saving, shelf, usage_file
from tagmemd.engine.cards.health import mark_false_alarm
from tagmemd.engine.cards.saving import Draft
from tests.cards.desk import API, TOKEN, Desk, card_bytes, days_ago, refused


def retype(path, old, new):
    path.write_bytes(path.read_bytes().replace(old, new))


def test_an_edit_is_adopted_and_announced_once(desk):
    path = desk.put("deploy")
    retype(path, b"Do it", b"Use zebras")
    desk.changes.clear()
    desk.cards.adopt()
    desk.cards.adopt()
    assert [(change.origin, change.paths) for change in desk.changes] == [
        ("outside", ["cards/api/deploy/SKILL.md"])
    ]
    assert desk.found("zebra") == ["deploy"]


def test_a_save_merges_into_an_edit_that_no_watcher_has_seen(desk):
    retype(desk.put("deploy"), b"Do it", b"By hand")
    desk.save("deploy", body="## More\n\nBy the model")
    assert "By hand" in desk.card("deploy").body


@pytest.mark.parametrize("restart", [False, True])
def test_an_edit_by_hand_is_a_new_revision(desk, restart):
    path = desk.put("deploy", revision=4)
    retype(path, b"Do it", b"By hand")
    cards = Desk(desk.bench).cards if restart else desk.cards
    conflict = refused(
        "revision-conflict", saving.edit, cards, API, Draft("deploy", body="mine"), "update", 4
    )
    assert conflict.details == {"current": 5}
    assert saving.edit(cards, API, Draft("deploy", body="mine"), "update", 5).stored.card.revision == 6


def test_a_stale_copy_saved_by_an_editor_loses_nothing(desk):
    path = desk.put("deploy")
    opened = path.read_bytes()
    desk.save("deploy", body="## Pitfall\n\nFrom the model")
    for typed in (b"First try", b"Second try"):
        path.write_bytes(opened.replace(b"Do it.", typed))
        body = desk.card("deploy").body
        assert body.startswith(f"## Steps\n\n{typed.decode()}\n\n## Pitfall\n\nFrom the model\n\n## 变更记录")
    assert "CARD_STALE" in desk.alerts()
    retype(path, b"From the model", b"")
    assert "From the model" not in desk.card("deploy").body


@pytest.mark.parametrize("while_down", [False, True])
def test_a_stale_copy_loses_nothing_after_a_restart_either(desk, while_down):
    path = desk.put("deploy")
    opened = path.read_bytes()
    desk.save("deploy", body="## Pitfall\n\nFrom the model")
    restarted = Desk(desk.bench)
    if not while_down:
        restarted.card("deploy")
    path.write_bytes(opened.replace(b"Do it.", b"By hand"))
    assert restarted.card("deploy").body.startswith("## Steps\n\nBy hand\n\n## Pitfall\n\nFrom the model")
    assert "CARD_STALE" in restarted.alerts()


def test_neither_a_restored_version_nor_a_fresh_edit_is_a_stale_copy_after_a_restart(desk):
    restored, edited = desk.put("deploy"), desk.put("build")
    old = restored.read_bytes()
    for name in ("deploy", "build"):
        desk.save(name, body="## Pitfall\n\nFrom the model")
    desk.library.commit([], "Undo", "restore", {"cards/api/deploy/SKILL.md": old})
    retype(edited, b"From the model", b"By hand")
    restarted = Desk(desk.bench)
    assert all("From the model" not in restarted.card(name).body for name in ("deploy", "build"))
    assert not restarted.alerts()


def test_a_purge_leaves_no_earlier_version_in_the_machine_state(desk):
    desk.put("deploy", body="zebra")
    desk.save("deploy", body="horse")

    def holding():
        return [path for path in desk.library.state.rglob("*.json") if b"zebra" in path.read_bytes()]

    assert holding()
    desk.cards.rebuild_index()
    assert not holding()


def test_an_unreadable_card_can_be_deleted(desk):
    desk.put("Broken_One", b"")
    assert saving.delete(desk.cards, API, "broken-one", None) == "broken-one"
    assert (desk.files(), desk.alerts()) == ([], {})


def test_a_card_written_by_hand_is_fresh_under_any_name(desk):
    desk.put("串口 笔记", "# 串口\r\n\r\n先关掉监视器，再重新打开串口。".encode("gbk"))
    assert desk.tool("index").data["cards"][0]["tier"] == "recent"
    desk.save("串口 笔记", body="## 补充\n\n换一根线")
    assert "先关掉监视器" in desk.tool("load", name="串口 笔记").text
    refused("BAD_NAME", desk.save, "串口 笔记", publish=True)


def test_a_card_that_was_imported_without_dates_is_forgotten(desk):
    desk.put("label", created="", updated="")
    assert desk.tool("index").data["cards"][0]["tier"] == "forgotten"


def test_an_unreadable_card_is_named_and_never_overwritten(desk):
    path = desk.put("Broken_One", b"\0\x01\xff\0\xfe")
    assert "cards/api/Broken_One" in desk.alerts()["CARD_UNREADABLE"]
    refused("UNREADABLE", desk.save, "broken-one")
    assert path.read_bytes() == b"\0\x01\xff\0\xfe"
    desk.put("Broken_One")
    assert not desk.alerts()


def test_a_misplaced_card_and_a_namesake_are_named(desk):
    first = desk.put("a-b")
    desk.put("a_b", body="the twin")
    (first.parents[1] / "loose.md").write_bytes(card_bytes("loose"))
    desk.cards.adopt()
    assert all(name in desk.alerts()["CARD_UNREADABLE"] for name in ("api/a_b", "api/loose.md"))
    shutil.rmtree(first.parent)
    desk.cards.adopt()
    assert desk.card("a-b").body == "the twin"


def test_a_deletion_is_told_but_a_move_is_not(desk):
    project = desk.put("deploy").parents[1]
    project.rename(project.with_name("web"))
    desk.cards.adopt(["cards/api", "cards/web"])
    assert (desk.found("deploy"), desk.found("deploy", cwd="/web"), desk.alerts()) == ([], ["deploy"], {})
    shutil.rmtree(project.with_name("web"))
    desk.cards.adopt()
    assert "cards/web/deploy" in desk.alerts()["CARD_DELETED"]


def test_an_unplugged_drive_deletes_nothing(desk):
    desk.put("deploy")
    desk.root.rename(desk.root.with_name("away"))
    desk.cards.adopt()
    assert "Do it." in desk.tool("load", name="deploy").text
    refused("DATA_DIR_GONE", desk.save, "deploy")
    refused("DATA_DIR_GONE", Desk(desk.bench).tool, "index")
    assert not desk.root.exists()


def test_a_false_alarm_is_shown_again(desk):
    desk.put("deploy", body=TOKEN)
    assert "CARD_SECRET" in desk.alerts()
    mark_false_alarm(desk.cards, desk.cards.get(API, "deploy"))
    assert not desk.alerts()
    assert TOKEN in desk.tool("load", name="deploy").text
    desk.bench.config.update({"falseAlarms": None})
    assert "CARD_SECRET" in desk.alerts()


def test_a_usage_log_saved_by_a_spreadsheet_still_counts(desk):
    desk.put("deploy", days=500)
    day = days_ago(10).replace("-", "/")
    (desk.root / USAGE).write_bytes(f"\ufeffAPI,deploy,{day},2\r\n\r\nnonsense\r\napi,deploy,,1".encode())
    desk.cards.adopt()
    assert desk.tool("index").data["cards"] == [{"name": "deploy", "tier": "past", "hits": 3}]


def test_imported_cards_keep_their_counts_and_add_nothing_twice(desk):
    card = Card("pool", "连接池", "body", revision=3, created=days_ago(500), updated=days_ago(400))
    arrival = Arrival("API", card, {"dump.bin": b"\0\1"}, 9, days_ago(20))
    assert not desk.tool("index").data["cards"]
    files = arrival_files(desk.cards, arrival) | usage_file(desk.cards, [arrival])
    desk.library.commit([], "Import", "import", files)
    assert desk.card("pool") == card
    assert desk.tool("index").data["cards"] == [{"name": "pool", "tier": "past", "hits": 9}]
    assert usage_file(desk.cards, [arrival]) == {}
    refused("SECRET", arrival_files, desk.cards, Arrival("api", card, {"env": TOKEN.encode()}))


def is_free(library):
    """Whether another thread could write now."""

    def write():
        with library.writing():
            return True

    return ThreadPoolExecutor(1).submit(write).result(20)


def test_writes_go_on_while_edited_cards_are_read(desk, monkeypatch):
    retype(desk.put("deploy"), b"Do it", b"By hand")
    library, read, free = desk.cards.library, shelf.read, []
    monkeypatch.setattr(shelf, "read", lambda *given: (free.append(is_free(library)), read(*given))[1])
    desk.cards.adopt()
    assert free == [True]


def test_a_card_edited_during_the_snapshot_before_its_deletion_gets_another(desk):
    path, library, kept = desk.put("deploy"), desk.cards.library, []

    def snapshot(_):
        kept.append((b"By hand" in path.read_bytes(), is_free(library)))
        if len(kept) == 1:
            retype(path, b"Do it", b"By hand")

    library.checkpoint = snapshot
    assert saving.delete(desk.cards, API, "deploy", None) == "deploy"
    assert (kept, desk.files()) == ([(False, True), (True, True)], [])


def test_a_status_in_a_persons_own_words_is_doubted_and_kept(desk):
    path = desk.put("deploy", b"---\nstatus: Deprecated since v2\n---\n\nOld way")
    desk.tool("save", name="deploy", tags=["ops"])
    assert desk.card("deploy").status == "stale"
    assert path.read_bytes().count(b"status") == path.read_bytes().count(b"status: Deprecated since v2") == 1
    desk.tool("save", name="deploy", status="verified")
    assert (desk.card("deploy").status, path.read_bytes().count(b"status")) == ("verified", 1)


def test_the_first_line_stands_in_for_a_description_and_is_not_stored(desk):
    path = desk.put("login", f"{'x' * 107} {TOKEN}".encode())
    assert "ghp_" not in desk.tool("index").text
    desk.tool("save", name="login", body="## More\n\nx")
    assert b"description" not in path.read_bytes()
    assert b"description" not in merge_card(b"old", b"mine", b"yours")
    desk.tool("save", name="login", description="Log in")
    assert b"description: Log in" in path.read_bytes()


def started_again(desk):
    desk.cards.close()
    again = Desk(desk.bench)
    again.cards.adopt()
    return again


def test_a_deletion_while_down_is_told_once_and_until_the_card_is_back(desk):
    paths = [desk.put(name) for name in ("one", "two", "ours")]
    saving.delete(desk.cards, API, "ours", None)
    desk.cards.close()
    for path in paths[:2]:
        shutil.rmtree(path.parent)
    desk = started_again(desk)
    assert [name in desk.alerts()["CARD_DELETED"] for name in ("/one", "/two", "/ours")] == [
        True,
        True,
        False,
    ]
    desk.bench.alerts.dismiss("CARD_DELETED")
    desk = started_again(desk)
    assert not desk.alerts()
    for name, stands in (("one", True), ("two", False)):
        desk.library.commit([], "Undo", "restore", {f"cards/api/{name}/SKILL.md": card_bytes(name)})
        desk.cards.adopt()
        assert ("CARD_DELETED" in desk.bench.alerts) == stands


@pytest.mark.parametrize("seen", ["at once", "in two steps", "after a restart"])
def test_a_card_that_moves_keeps_its_uses(desk, seen):
    folder = desk.put("old", days=500).parent
    for _ in range(3):
        desk.tool("load", name="old")
    for name in ("new", "old"):
        before, folder = folder, folder.rename(folder.with_name(name))
        if seen == "in two steps":
            desk.cards.adopt([f"cards/api/{before.name}"])
        desk = started_again(desk) if seen == "after a restart" else desk
        desk.cards.adopt()
        assert desk.tool("index").data["cards"] == [{"name": name, "tier": "recent", "hits": 3}]
        assert not desk.alerts()


def test_an_edit_by_hand_revives_a_forgotten_card(desk):
    retype(desk.put("deploy", days=500), b"Do it", b"By hand")
    desk.cards.adopt()
    log = (desk.root / USAGE).read_bytes()
    assert started_again(desk).tool("index").data["cards"] == [
        {"name": "deploy", "tier": "recent", "hits": 0}
    ]
    assert (desk.root / USAGE).read_bytes() == log


def test_a_stale_copy_saved_twice_in_quick_succession_loses_nothing(desk):
    opened = desk.put("deploy").read_bytes()
    desk.save("deploy", body="## Pitfall\n\nFrom the model")
    for typed in (b"First try", b"Second try"):
        desk.put("deploy", opened.replace(b"Do it.", typed))
    assert "Second try\n\n## Pitfall\n\nFrom the model" in desk.card("deploy").body


def test_a_clash_on_one_machine_is_not_blamed_on_two(desk):
    opened = desk.put("deploy").read_bytes()
    desk.save("deploy", body="## Steps\n\nFrom the model")
    desk.put("deploy", opened.replace(b"Do it.", b"By hand"))
    assert "an editor" in desk.alerts()["CARD_CLASH"]


def test_a_note_above_the_projects_is_named(desk):
    path = desk.put("deploy").parents[2] / "tips.md"
    path.write_bytes(b"Hold BOOT")
    desk.cards.adopt(["cards/tips.md"])
    assert "cards/tips.md" in desk.alerts()["CARD_UNREADABLE"]
    assert desk.save("flash").data["outcome"] == "created"
    path.unlink()
    desk.cards.adopt(["cards/tips.md"])
    assert not desk.alerts()


def test_a_version_that_was_put_back_is_no_edit_at_the_next_start(desk):
    old = desk.put("deploy", days=500).read_bytes()
    desk.save("deploy", body="## More\n\nx")
    desk.library.commit([], "Undo", "restore", {"cards/api/deploy/SKILL.md": old})
    assert started_again(desk).tool("index").data["cards"][0]["tier"] == "forgotten"


def test_an_edit_that_an_earlier_release_saw_is_not_made_anew(desk):
    retype(desk.put("deploy", days=500), b"Do it", b"By hand")
    desk.cards.adopt()
    (desk.root / USAGE).unlink()
    log = desk.library.state / "card-revisions.log"
    log.write_text(log.read_text("ascii").replace(", true]", "]"), "ascii")
    started_again(desk)
    assert not (desk.root / USAGE).exists()
