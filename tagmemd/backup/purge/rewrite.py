"""The part of a purge that reads and rewrites the history. It runs in a child process."""

import io
import re
from collections.abc import Container
from contextlib import closing, suppress
from pathlib import Path

from dulwich.objects import parse_tree

from tagmemd.backup.compaction.children import Message, serve
from tagmemd.backup.compaction.objects import BLOB, COMMIT, TREE, Objects, Stored, Unreadable, links
from tagmemd.backup.compaction.repack import add_history, damaged
from tagmemd.backup.compaction.versions import Version, Walk
from tagmemd.backup.purge.redaction import Redaction, records_holding, split_header
from tagmemd.backup.sync.graph import ancestry
from tagmemd.backup.sync.leaks import as_text, find_leaks
from tagmemd.backup.sync.outgoing import Commits
from tagmemd.engine import cells, secrets
from tagmemd.engine.layout import CSV
from tagmemd.engine.records import read_records
from tagmemd.errors import Refusal

# An entry's text that is shorter than this, in bytes, also occurs in other entries by chance.
_DISTINCTIVE_ENTRY = 12
_FOLDER = 0o040000


class _Rewrite:
    """Redacts every commit but those in `published`. A new file is worked out again each time it is read."""

    def __init__(self, objects: Objects, redaction: Redaction, published: Container[bytes]) -> None:
        self._objects = objects
        self._redaction = redaction
        self._published = published
        self._cleaned: dict[bytes, bytes] = {}
        self._made: dict[bytes, Stored] = {}
        self._sources: dict[bytes, Version] = {}
        self.commits: dict[bytes, bytes] = {}
        # The commits that hold the text, by whether they are published.
        self.holding = {False: 0, True: 0}

    def take(self, version: Version) -> None:
        """Versions come oldest first, and a folder after its files."""
        kind, data = self._objects.read(version.id)
        if kind == COMMIT:
            self._take_commit(version.id, data)
        elif (cleaned := self._clean(version)).data != data:
            self._cleaned[version.id] = new = cleaned.id()
            if kind == TREE:
                self._made[new] = cleaned
            else:
                self._sources[new] = version

    def read(self, id: bytes) -> Stored:
        if id in self._sources:
            return self._clean(self._sources[id])
        return self._made.get(id) or self._objects.read(id)

    def _clean(self, version: Version) -> Stored:
        kind, data = self._objects.read(version.id)
        if kind == BLOB:
            return Stored(kind, self._redaction.file(version.path.decode(errors="replace"), data))
        for _, _, child in parse_tree(data, 20):
            if child in self._cleaned:
                data = data.replace(
                    bytes.fromhex(child.decode()), bytes.fromhex(self._cleaned[child].decode())
                )
        return Stored(kind, data)

    def _take_commit(self, id: bytes, data: bytes) -> None:
        head, _, message = data.partition(b"\n\n")
        tree, *parents = links(Stored(COMMIT, data))
        told = self._redaction.message(message.decode(errors="surrogateescape")).encode(
            errors="surrogateescape"
        )
        holds = tree in self._cleaned or told != message
        self.holding[id in self._published] += holds
        if id in self._published or not (holds or self.commits.keys() & parents):
            return
        for old, new in [
            (tree, self._cleaned.get(tree, tree)),
            *((p, self.commits.get(p, p)) for p in parents),
        ]:
            head = head.replace(old, new)
        # Another machine that still has the old commits must not take these for new work.
        head = head.replace(b"\ncommitter tagmemd <", b"\ncommitter tagmemd purge <")
        head = re.sub(rb"\ngpgsig .*(\n .*)*", b"", head)
        told = re.sub(
            rb"(?m)(?<=^Undoes: )\w{40}", lambda undone: self.commits.get(undone[0], undone[0]), told
        )
        made = Stored(COMMIT, head + b"\n\n" + told)
        self._made[made.id()], self.commits[id] = made, made.id()


def _survey(objects: Objects, versions: list[Version], request: Message) -> Message:
    """The texts to look for: every secret, or what one entry has ever held."""
    if not request["id"]:
        return {"texts": [leak.value for leak in find_leaks(objects, versions)], "known": True}
    tables = (as_text(objects.read(version.id).data) for version in versions if version.path == CSV.encode())
    rows = {tuple(row.items()) for text in tables for row in _rows(text, request["id"])}
    prose = {cell for row in rows for _, cell in row}
    texts = [cell[secret.start : secret.end] for cell in prose for secret in secrets.find(cell)]
    if request["whole"]:
        contents = (dict(row).get("内容", "").strip() for row in rows)
        texts += [
            text for text in contents if len(text.encode()) >= _DISTINCTIVE_ENTRY and text != secrets.MASK
        ]
    return {"texts": texts, "known": bool(rows)}


def _rows(text: str, entry_id: str) -> list[dict[str, str]]:
    rows = []
    with suppress(Refusal):
        header, body = split_header(text)
        for start, end in records_holding(text, body, [entry_id]):
            for record in read_records(io.StringIO(text[start:end], newline=""), header.delimiter):
                rows.append(dict(zip(header.names, map(cells.unguard, record.cells or ()), strict=False)))
    return [row for row in rows if row.get("id", "").strip() == entry_id]


def handle(request: Message) -> Message:
    repo_dir, tip = Path(request["repo"]), request["tip"].encode()
    secrets.accept_false_alarms(request["falseAlarms"])
    try:
        with closing(Objects(repo_dir)) as objects:
            walk = Walk(objects.read, ())
            versions = list(walk.versions([tip]))
            if walk.unreadable:
                raise Unreadable
            if request["step"] == "survey":
                return _survey(objects, versions, request)
            sent = [commit for name in request["published"] if (commit := name.encode()) in objects]
            published = set(ancestry(sent, Commits(objects).parents))
            rewrite = _Rewrite(objects, Redaction(request["texts"], request["wholeId"]), published)
            for version in versions:
                rewrite.take(version)
            tip = rewrite.commits.get(tip, tip)
            if request["step"] == "write":
                add_history(rewrite.read, tip, repo_dir)
    except Unreadable:
        raise damaged(repo_dir) from None
    return {"tip": tip.decode(), "snapshots": rewrite.holding[False], "published": rewrite.holding[True]}


if __name__ == "__main__":
    serve(handle)
