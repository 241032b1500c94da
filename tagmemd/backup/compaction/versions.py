"""Walks history oldest first, pairing each new file or folder with the version that it replaced."""

from collections.abc import Callable, Container, Iterable, Iterator
from typing import NamedTuple

from dulwich.objects import S_ISGITLINK, parse_tree

from tagmemd.backup.compaction.objects import COMMIT, TREE, Stored, Unreadable, links

Read = Callable[[bytes], Stored]
_FOLDER = 0o040000


class Version(NamedTuple):
    id: bytes
    previous: bytes | None = None
    path: bytes = b""


class Walk:
    """Yields each object once, and none that is `known` or lies only behind a known one."""

    def __init__(self, read: Read, known: Container[bytes]) -> None:
        self._read = read
        self._known = known
        self.seen: set[bytes] = set()
        self.unreadable: set[bytes] = set()

    def versions(self, tips: Iterable[bytes]) -> Iterator[Version]:
        stack = [(tip, False) for tip in tips]
        while stack:
            id, parents_done = stack.pop()
            if parents_done:
                tree, *parents = self._links(id)
                earlier = [link for parent in parents for link in self._links(parent)[:1]]
                yield from self._folder(tree, earlier, b"")
                yield Version(id)
            elif not self._is_new(id) or not (stored := self._try(id)):
                continue
            elif stored.kind == TREE:
                yield from self._folder(id, [], b"")
            elif stored.kind == COMMIT:
                self.seen.add(id)
                stack += [(id, True), *((parent, False) for parent in reversed(links(stored)[1:]))]
            else:
                self.seen.add(id)
                stack += [(target, False) for target in links(stored)]
                yield Version(id)

    def _folder(self, id: bytes, earlier: list[bytes], path: bytes) -> Iterator[Version]:
        if not self._is_new(id):
            return
        self.seen.add(id)
        before = [self._names(tree) for tree in earlier]
        for name, (mode, child) in self._names(id).items():
            if S_ISGITLINK(mode) or not self._is_new(child):
                continue
            was = [names[name] for names in before if name in names]
            previous = [old for old_mode, old in was if (old_mode == _FOLDER) == (mode == _FOLDER)]
            if mode == _FOLDER:
                yield from self._folder(child, previous, path + name + b"/")
            else:
                self.seen.add(child)
                yield Version(child, next(iter(previous), None), path + name)
        yield Version(id, next(iter(earlier), None), path)

    def _is_new(self, id: bytes) -> bool:
        return id not in self.seen and id not in self._known

    def _links(self, id: bytes) -> list[bytes]:
        return links(stored) if (stored := self._try(id)) else []

    def _names(self, id: bytes) -> dict[bytes, tuple[int, bytes]]:
        stored = self._try(id)
        return {name: (mode, child) for name, mode, child in parse_tree(stored.data, 20)} if stored else {}

    def _try(self, id: bytes) -> Stored | None:
        try:
            return self._read(id)
        except Unreadable:
            self.unreadable.add(id)
            return None
