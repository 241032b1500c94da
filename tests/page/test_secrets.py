import re
import subprocess

from playwright.sync_api import expect

from tests.page.browsing import dialog, go, press, sign_in, toast
from tests.page.demo import write_card


def type_secret(daemon, word, secret):
    entry_id = daemon.write(f"{word} cache PLACEHOLDER")
    daemon.csv.write_bytes(daemon.csv.read_bytes().replace(b"PLACEHOLDER", secret))
    return entry_id


def test_a_secret_typed_by_hand_is_named_and_erased(page, workshop):
    secret = b"ghp_" + b"z9Y8x7W6v" * 4
    entry_id = type_secret(workshop, "Ravens", secret)
    page.get_by_role("region", name="Alerts").get_by_role("link", name=entry_id).click()
    press(page, "Erase it…")
    expect(dialog(page)).to_contain_text(re.compile(r"in 1 entry, \d+ files? and"))
    press(dialog(page), "Erase")
    expect(toast(page, "The secret was erased")).to_be_visible()
    assert secret not in workshop.csv.read_bytes()


def test_a_false_alarm_in_an_entry_or_a_card_is_cleared(page, workshop):
    warnings = page.locator(".notice", has_text="secret")
    entry_id = type_secret(workshop, "Jays", b"ghp_" + b"q1W2e3R4t" * 4)
    go(page, f"entries?open={entry_id}")
    press(page, "False alarm")
    expect(warnings).to_have_count(0)

    write_card(workshop.data_dir / "cards" / "aviary", "feed", body="ghp_" + "m5N6b7V8c" * 4)
    go(page, "cards?project=aviary")
    press(page, "False alarm")
    expect(warnings).to_have_count(0)


def test_a_held_push_is_released_from_its_alert(daemon, new_page, tmp_path):
    remote, secret = tmp_path / "remote.git", b"ghp_" + b"h4J5k6L7p" * 4
    subprocess.run(["git", "init", "--quiet", "--bare", remote], check=True)
    daemon.write("Rooks nest together")
    assert daemon.post("/sync/remote", {"url": str(remote), "apply": True})["ok"]
    entry_id = type_secret(daemon, "Magpies", secret)
    assert daemon.post("/sync")["code"] == "SECRET_HELD"
    page = sign_in(new_page(), daemon)
    press(page.get_by_role("region", name="Alerts"), "Not a secret: send it…")
    expect(dialog(page)).to_contain_text(entry_id)
    press(dialog(page), "Send it")
    expect(page.locator(".status-line")).to_contain_text("Synced just now")
    expect(page.get_by_text("Nothing is being sent")).to_have_count(0)
    assert secret in subprocess.check_output(["git", "-C", remote, "show", "main:store/memory.csv"])
