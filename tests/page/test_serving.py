import http.client
import json
import re
from contextlib import closing

import pytest

from tagmemd.api.routes.signin import LINK_SECONDS, Codes
from tagmemd.client import API

ANONYMOUS = {"Authorization": None}


def test_the_files_need_no_token_and_carry_a_strict_policy(exhibit):
    status, headers, index = exhibit.request("GET", f"{API}/page/", headers=ANONYMOUS)
    policy = headers["Content-Security-Policy"]
    assert status == 200
    assert "default-src 'none'" in policy and "frame-ancestors 'self'" in policy and "unsafe" not in policy
    assert headers["Cache-Control"] == "no-store"
    name = re.search(r'src="(.+?)"', index.decode())[1]
    script = exhibit.request("GET", f"{API}/page/{name}", headers=ANONYMOUS)[1]
    assert script["Content-Type"].startswith("text/javascript") and "immutable" in script["Cache-Control"]
    assert exhibit.request("GET", f"{API}/page/older/main.js")[1]["Cache-Control"] == "no-store"


@pytest.mark.parametrize(
    "name", ["../pyproject.toml", "..%2Fcontrib%2Fdsh%2Fclient.js", "lib", "lib/types.d.ts"]
)
def test_nothing_else_is_served(exhibit, name):
    assert exhibit.request("GET", f"{API}/page/any/{name}")[0] == 404


@pytest.mark.parametrize(("path", "target"), [("/", "tag-memory-api/page/"), (f"{API}/page", "page/")])
def test_redirects_are_relative(exhibit, path, target):
    status, headers, _ = exhibit.request("GET", path, headers=ANONYMOUS)
    assert (status, headers["Location"]) == (302, target)


def test_a_printed_link_gives_the_token_once_and_no_cookie(exhibit):
    link = exhibit.cli("open", "--print").stdout.strip()
    assert exhibit.address.token not in link
    code = ANONYMOUS | {"X-Signin-Code": link.partition("#signin=")[2]}
    assert exhibit.request("POST", f"{API}/signin", headers=code | {"Origin": "http://example.com"})[0] == 403
    _, headers, first = exhibit.request("POST", f"{API}/signin", headers=code)
    assert json.loads(first)["token"] == exhibit.address.token
    assert "Set-Cookie" not in headers
    assert json.loads(exhibit.request("POST", f"{API}/signin", headers=code)[2])["code"] == "LINK_EXPIRED"


@pytest.mark.parametrize(("method", "path"), [("POST", "/signin/link"), ("GET", "/events")])
def test_links_and_events_need_the_token(exhibit, method, path):
    assert exhibit.request(method, API + path, headers=ANONYMOUS)[0] == 401


def test_a_code_expires():
    now = 0
    codes = Codes(lambda: now)
    early, late = codes.issue(), codes.issue()
    now = LINK_SECONDS - 1
    assert codes.redeem(early)
    now = LINK_SECONDS
    assert not codes.redeem(late)
    assert not codes.redeem("")


def test_events_name_topics_and_hold_no_text(workshop):
    address = workshop.address
    with closing(http.client.HTTPConnection("127.0.0.1", address.port, timeout=60)) as connection:
        connection.request("GET", f"{API}/events", headers={"Authorization": f"Bearer {address.token}"})
        stream = connection.getresponse()
        assert stream.readline() == b"data: []\n"
        workshop.write("Streams carry no walrus")
        workshop.post(
            "/cards/save", {"project": "streams", "name": "walrus", "description": "d", "body": "b"}
        )
        workshop.post("/settings", {"settings": {"sync": {"deadlineSeconds": 121}}})
        workshop.post("/history")
        topics = set()
        while not topics >= {"library", "cards", "settings", "history"}:
            line = stream.readline()
            assert line and b"walrus" not in line
            topics.update(json.loads(line.removeprefix(b"data: ").strip() or "[]"))
