"""The daemon's API and page, reached through DSH's web profile."""

import json
import re

import pytest

from tagmemd.client import API
from tests.dsh.impostor import impostor
from tests.support.library import FIELDS


@pytest.fixture(scope="module")
def web(dsh):
    return dsh.web()


def test_only_a_browser_signed_in_to_dsh_gets_through(web, daemon):
    daemon.write("private thought")
    for path in ("/entries", "/page/", "/events"):
        assert web.request("GET", API + path, cookie=False)[0] == 401
    assert web.request("GET", f"{API}/entries", headers={"Origin": "http://127.0.0.1:1"})[0] == 403
    status, headers, body = web.request("GET", f"{API}/entries", headers={"Authorization": "Bearer stale"})
    assert status == 200 and b"private thought" in body
    assert daemon.address.token not in str(headers)


def test_a_write_from_the_page_passes_the_daemons_guard(web, daemon):
    call = {"arguments": {"content": "来自页面", **FIELDS}}
    reply = json.loads(web.request("POST", f"{API}/tools/memory_write", call, {"Origin": web.url})[2])
    assert daemon.recall("来自页面") == [reply["data"]["id"]]
    assert web.request("GET", f"{API}/nothing")[0] == 404


def test_the_daemon_gets_the_pages_headers_but_not_dshs_cookie(web, daemon):
    with impostor(daemon, b"{}") as received:
        web.request("POST", f"{API}/backup", {}, {"X-Progress": "job-1"})
    (headers,) = (headers for headers in received if headers["X-Progress"] == "job-1")
    assert "Cookie" not in headers


def test_the_pages_files_keep_their_headers(web, daemon):
    direct = daemon.request("GET", f"{API}/page/")
    status, headers, body = web.request("GET", f"{API}/page/")
    assert (status, body) == (200, direct[2])
    assert headers["Content-Security-Policy"] == direct[1]["Content-Security-Policy"]
    script = f"{API}/page/" + re.search(r'src="(.+?)"', body.decode())[1]
    status, headers, _ = web.request("GET", script)
    assert (status, headers["Cache-Control"]) == (200, daemon.request("GET", script)[1]["Cache-Control"])
    assert web.request("GET", f"{API}/page")[1]["Location"] == "page/"


def test_a_download_keeps_its_name_and_bytes(web, daemon):
    daemon.write("导出的条目")
    _, headers, body = web.request("POST", f"{API}/export", {})
    assert headers["Content-Disposition"].startswith("attachment")
    assert body == daemon.request("POST", f"{API}/export", {})[2]


def test_large_uploads_arrive_whole_and_oversized_ones_get_the_daemons_refusal(web, daemon):
    entry = daemon.write("The pelican deploys on Tuesdays")
    body = json.dumps(
        {"padding": "汉" * 2_000_000, "message": "pelican", "seen": []}, ensure_ascii=False
    ).encode()
    pieces = (body[start : start + 50_000] for start in range(0, len(body), 50_000))
    for sent in (body, pieces):
        assert entry in json.loads(web.request("POST", f"{API}/context", sent)[2])["ids"]
    status, _, refusal = web.request("POST", f"{API}/context", body * 3)
    assert (status, json.loads(refusal)["code"]) == (413, "TOO_LARGE")


def test_events_stream_as_they_happen_and_do_not_restart_a_stopped_daemon(web, daemon):
    with web.open("GET", f"{API}/events", headers={"Accept-Encoding": "gzip"}) as stream:
        assert stream.headers["Content-Type"].startswith("text/event-stream")
        daemon.write("an event")
        assert any(b"library" in stream.readline() for _ in range(10))
        daemon.stop()
    status, _, body = web.request("GET", f"{API}/events")
    assert (status, json.loads(body)["code"]) == (502, "UNREACHABLE")
    assert web.request("GET", f"{API}/overview")[0] == 200
