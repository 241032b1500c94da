from playwright.sync_api import expect

from tests.page.browsing import dialog, go, press, toast
from tests.page.demo import day, write_card


def names(page):
    return page.locator("a.card strong")


def test_tiers_days_and_search_narrow_the_list(reader):
    go(reader, "cards")
    expect(names(reader)).to_have_text(["rotate-keys"])
    expect(reader.locator(".markdown").get_by_role("heading")).to_have_text("Steps")
    press(reader, "Show all")
    expect(names(reader)).to_have_count(2)
    reader.get_by_title(str(day(20))).click()
    expect(names(reader)).to_have_text(["reindex-harbours"])
    reader.get_by_label("Search cards").fill("rotate")
    expect(names(reader)).to_have_text(["rotate-keys"])


def test_a_card_is_written_published_given_an_asset_and_deleted(page, workshop):
    def stored():
        return workshop.get("/cards/card", project="kiln", name="fire-glaze")

    go(page, "cards?project=kiln")
    press(page, "New card")
    page.get_by_label("Name").fill("Fire Glaze")
    page.get_by_label("Description").fill("Firing a glaze")
    page.get_by_role("textbox", name="Body").fill("Heat **slowly**.")
    press(dialog(page), "Preview")
    expect(dialog(page).locator("strong")).to_have_text("slowly")
    press(dialog(page), "Save")
    expect(names(page)).to_have_text(["fire-glaze"])
    page.get_by_role("switch", name="Publish as a skill").click()
    expect(page.locator("a.card")).to_contain_text("Published")
    page.get_by_label("Add a file").set_input_files({"name": "曲线.bin", "mimeType": "", "buffer": b"\0\xff"})
    with page.expect_download() as download:
        press(page, "曲线.bin 2 B")
    assert download.value.path().read_bytes() == b"\0\xff"

    press(page, "Edit")
    page.get_by_role("textbox", name="Body").fill("Heat very slowly.")
    workshop.post("/cards/save", {"project": "kiln", "name": "fire-glaze", "description": "From an agent"})
    press(dialog(page), "Save")
    press(dialog(page), "Save my version")
    expect(page.get_by_role("main").locator(".markdown")).to_have_text("Heat very slowly.")
    assert stored()["card"]["description"] == "From an agent"

    press(page, "Delete fire-glaze")
    press(dialog(page), "Delete")
    expect(names(page)).to_have_count(0)
    assert stored()["code"] == "NOT_FOUND"
    workshop.write("Kilns cool overnight")
    press(toast(page, "Deleted 1 card"), "Undo")
    press(dialog(page), "Take it back")
    expect(names(page)).to_have_text(["fire-glaze"])
    assert stored()["assets"] == [{"path": "曲线.bin", "bytes": 2}]
    assert workshop.recall("Kilns")


def test_legacy_cards_are_imported_and_forgotten_ones_cleared_each_after_asking(page, workshop, tmp_path):
    notes = tmp_path / "attic" / ".dsh" / "task-memory" / "notes"
    for name in ("keep-me", "drop-me"):
        write_card(notes, name, age=500)
    go(page, "cards?project=attic&tiers=all")
    press(page, "More actions")
    page.get_by_role("menuitem", name="Import legacy cards").click()
    page.get_by_label("Workspace folder").fill(str(tmp_path / "attic"))
    press(dialog(page), "Preview")
    expect(dialog(page).locator("dd").first).to_have_text("2")
    expect(names(page)).to_have_count(0)
    press(dialog(page), "Import")
    expect(names(page)).to_have_count(2)
    assert (notes / "keep-me").exists()
    press(page, "Delete the old files")
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert not (notes / "keep-me").exists()

    press(page, "More actions")
    page.get_by_role("menuitem", name="Clear forgotten cards").click()
    page.get_by_label("Select keep-me").uncheck()
    press(dialog(page), "Delete 1 card")
    expect(toast(page, "Deleted 1 card")).to_be_visible()
    expect(names(page)).to_have_text(["keep-me"])
