"""Input past a stated limit, sent to a daemon that has too little memory to take it in."""

import json
import os
import sys

import pytest

from tagmemd.client import API
from tests.support.daemon import Daemon

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux can cap a running process")
HUGE = 2**31


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    import resource

    daemon = Daemon(tmp_path_factory.mktemp("limits")).start()
    resource.prlimit(daemon.process.pid, resource.RLIMIT_DATA, (500 * 2**20,) * 2)
    daemon.write("Still here")
    yield daemon
    daemon.close()


@pytest.fixture(autouse=True)
def _it_lives_on(capped):
    yield
    assert capped.recall("still here")
    assert "MemoryError" not in (capped.home / "logs" / "tagmemd.log").read_text("utf-8")


def put_huge(path, start):
    """Sparse, so it costs no disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name("draft.tmp")
    draft.write_bytes(start)
    os.truncate(draft, HUGE)
    draft.replace(path)


@pytest.mark.parametrize("path", [f"{API}/entries", f"{API}/merge", "/mcp"])
def test_a_body_that_announces_too_much_is_refused_unread(capped, path):
    status, _, reply = capped.request("POST", path, b"", {"Content-Length": str(HUGE)})
    assert status == 413 and json.loads(reply)


def test_a_field_and_a_filter_that_fill_a_whole_request(capped):
    assert "entryMaxChars" in capped.post("/entries", {"content": "x y" * 2_500_000})["error"]
    assert capped.tool("memory_recall", filter=[{"kind": "fixed"}] * 300_000)["code"] == "BAD_FILTER"
    deep = b'{"arguments": {"filter": %b{}%b}}' % (b'{"not":' * 500_000, b"}" * 500_000)
    assert capped.request("POST", f"{API}/tools/memory_recall", deep)[0] == 400


def test_a_huge_file_to_import(capped):
    put_huge(source := capped.user_home / "huge.csv", b"id,content\n")
    assert capped.post("/merge", {"path": str(source), "confirmOutside": True})["code"] == "SOURCE_TOO_LARGE"


@pytest.mark.parametrize(
    ("start", "repeated", "limit"),
    [(b"id,content\n", b"1,x\n", "1,000,000 rows"), (b"id,content", b",c", "500 columns")],
)
def test_a_table_with_too_many_rows_or_columns(capped, start, repeated, limit):
    (source := capped.user_home / "table.csv").write_bytes(start + repeated * 2_000_000)
    assert limit in capped.post("/merge", {"path": str(source), "confirmOutside": True})["error"]


def test_a_huge_dictionary_leaves_the_last_good_one_in_force(capped):
    path = capped.data_dir / "references" / "tags.schema.json"
    good = path.read_bytes()
    put_huge(path, good)
    assert capped.post("/entries", {"content": "Checked as before"})["ok"]
    assert "DICTIONARY_BROKEN" in capped.alert_codes()
    assert capped.post("/history")["ok"]
    path.write_bytes(good)


def test_a_huge_memory_md_gets_no_notice(capped):
    put_huge(notes := capped.user_home / ".agents" / "a" / "MEMORY.md", b"# Mine\n")
    assert "8 MB" in str(capped.post("/heal"))
    assert notes.stat().st_size == HUGE
    notes.unlink()


def test_a_huge_library_pauses_writes_until_it_is_put_right(capped):
    good = capped.csv.read_bytes()
    put_huge(capped.csv, good)
    assert capped.post("/entries", {"content": "Refused"})["code"] == "TOO_LARGE"
    (draft := capped.user_home / "good.csv").write_bytes(good)
    draft.replace(capped.csv)
    assert capped.post("/entries", {"content": "Accepted"})["ok"]
