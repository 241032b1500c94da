"""The page's own files. They hold no memories, so they need no token."""

from functools import cache
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from tagmemd import paths
from tagmemd.api.guard import public
from tagmemd.api.parts import Parts
from tagmemd.client import API

PAGE = f"{API}/page/"

# Not `mimetypes`: on Windows it reads the registry, where .js is often text/plain, and browsers then run no module.
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; "
    # DSH frames the page through a proxy on its own origin.
    "frame-ancestors 'self'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


def attach(app: web.Application, parts: Parts) -> None:
    app.router.add_get("/", _redirect(PAGE.removeprefix("/")))
    app.router.add_get(PAGE.removesuffix("/"), _redirect("page/"))
    app.router.add_get(PAGE + "{name:.*}", public(_send_file))


def _redirect(relative: str) -> Handler:
    async def redirect(request: web.Request) -> web.Response:
        raise web.HTTPFound(relative)

    return public(redirect)


@cache
def _files() -> dict[str, Path]:
    root = paths.bundled("web")
    return {path.relative_to(root).as_posix(): path for path in root.rglob("*") if path.suffix in _TYPES}


async def _send_file(request: web.Request) -> web.StreamResponse:
    path = _files().get(request.match_info["name"] or "index.html")
    if path is None:
        raise web.HTTPNotFound
    return web.FileResponse(
        path, headers=_HEADERS | {"Content-Type": f"{_TYPES[path.suffix]}; charset=utf-8"}
    )
