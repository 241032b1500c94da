import json

import pytest

from tagmemd.client import API


@pytest.mark.parametrize(
    ("method", "path", "body", "headers", "status", "code"),
    [
        ("GET", "/entries", None, {"Authorization": None}, 401, "UNAUTHORIZED"),
        ("GET", "/entries", None, {"Authorization": "Bearer é"}, 401, "UNAUTHORIZED"),
        ("GET", "/nowhere", None, {"Authorization": None}, 401, "UNAUTHORIZED"),
        ("GET", "/entries", None, {"Host": "rebound.example"}, 403, "FOREIGN_HOST"),
        ("GET", "/entries", None, {"Host": "127.0.0.1.example:80"}, 403, "FOREIGN_HOST"),
        ("POST", "/heal", None, {"Origin": "https://other.example"}, 403, "FOREIGN_ORIGIN"),
        ("POST", "/heal", None, {"Origin": "http://127.0.0.1:1"}, 403, "FOREIGN_ORIGIN"),
        ("POST", "/heal", None, {"Origin": "null"}, 403, "FOREIGN_ORIGIN"),
        ("GET", "/nowhere", None, {}, 404, "NOT_FOUND"),
        ("GET", "/heal", None, {}, 404, "NOT_FOUND"),
        ("POST", "/entries", b"{oops", {}, 400, "BAD_JSON"),
        ("POST", "/entries", b"[]", {}, 400, "BAD_JSON"),
        ("POST", "/entries", '{"content": "中文"}'.encode("gbk"), {}, 400, "BAD_JSON"),
        ("POST", "/entries", b'{"content": "\\ud800"}', {}, 400, "BAD_JSON"),
        ("POST", "/entries", b'{"a":' * 5000, {}, 400, "BAD_JSON"),
        ("POST", "/entries", b'{"content": {}}', {}, 400, "BAD_REQUEST"),
        ("POST", "/entries", b"{}", {"Content-Length": str(2**30)}, 413, "TOO_LARGE"),
        ("POST", "/entries", b"{}", {}, 200, "INVALID"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_every_refusal_has_one_shape(served, method, path, body, headers, status, code):
    found, _, data = served.request(method, API + path, body, headers)
    reply = json.loads(data)
    assert (found, reply["ok"], reply["code"], bool(reply["error"])) == (status, False, code, True)


def test_our_own_page_is_let_in(served):
    status, headers, _ = served.request("GET", f"{API}/entries", headers={"Origin": served.address.url})
    assert (status, headers["Cache-Control"], headers["Content-Type"]) == (
        200,
        "no-store",
        "application/json; charset=utf-8",
    )
