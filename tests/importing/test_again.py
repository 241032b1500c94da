"""A source is imported again, after it or the library has changed."""

import pytest

from tests.importing.support import json_lines, note, row, table

OURS = "M-20260301-001"


def retype(site, old, new):
    path = site.library.layout.csv
    path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))
    with site.library.writing():
        assert new in site.live()


@pytest.mark.parametrize("route", ["/supersede", "/archive"])
def test_a_row_that_we_had_from_another_day_stays_retired(site, route):
    site.take(table(row(1, "port 80", date="2026-02-01")))
    source = table(row(2, "port 80"))
    assert not site.take(source)["changes"]
    changed = {"content": "port 81"} if route == "/supersede" else {"force": True}
    assert site.call(route, targetId=OURS, **changed)["ok"]
    assert not site.take(source)["changes"]
    assert "port 80" not in site.live()


@pytest.mark.parametrize(
    "source", [table(row(1, "port 80")), json_lines(note("a", "port 80")), "- port 80\n"]
)
def test_a_row_that_was_edited_here_does_not_come_back(site, source):
    site.take(source)
    retype(site, "port 80", "port 81")
    assert not site.take(source)["changes"]
    assert site.live() == ["port 81"]


def test_another_row_under_an_id_that_was_freed_stands_for_nothing(site):
    first = site.take(table(row(1, "first")))
    site.call("/restore", stamp=first["preSnapshot"])
    site.take(table(row(1, "second")))
    site.take(table(row(1, "first")))
    assert site.live() == ["second", "first"]


def test_the_later_text_of_a_note_stands_whichever_comes_first(site):
    site.take(json_lines(note("a", "second", updatedAt="2026-09-20T12:00:00.000Z")))
    site.take(json_lines(note("a", "first")))
    assert site.live() == ["second"]
    site.take(json_lines(note("a", "third", updatedAt="2026-09-20T12:01:00.000Z")))
    assert site.live() == ["third"]


def test_two_files_that_number_their_notes_alike_retire_nothing(site):
    for text in ("one", "two"):
        site.take(json_lines({"id": "1", "text": text}))
    assert site.live() == ["one", "two"]
