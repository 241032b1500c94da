"""Reads a file from a pack without building each version between it and the whole one that it rests on.

dulwich copies the entire file once for every delta, and other threads wait during each copy.
"""

from collections.abc import Iterator

from dulwich.objects import ObjectID, RawObjectID
from dulwich.pack import Pack, UnpackedObject, apply_delta

from tagmemd.backup.content import Runs

# Far deeper than git or compaction goes. A damaged pack could otherwise send us round in a circle.
_DEEPEST = 10_000


def read_through_deltas(pack: Pack, name: str) -> Runs:
    *deltas, whole = _chain(pack, name)
    return _applied(deltas, whole)


def read_raw(pack: Pack, name: str) -> tuple[int, bytes]:
    """As `Pack.get_raw`. dulwich applies at least the object's own delta, so this can check one that we wrote."""
    chain = _chain(pack, name)
    own = next(chain)
    data = b"".join(own.decomp_chunks)
    if own.delta_base is None:
        return own.pack_type_num, data
    # A delta opens with its base's size, seven bits to a byte. Below 2 MB, dulwich's cache is quicker.
    if not all(byte & 0x80 for byte in data[:3]):
        return pack.get_raw(ObjectID(name.encode()))
    *deltas, whole = chain
    return whole.pack_type_num, b"".join(apply_delta(_applied(deltas, whole)[:], data))


def _chain(pack: Pack, name: str) -> Iterator[UnpackedObject]:
    """The object's record, then that of its base, and so on to a whole one."""
    offset = pack.index.object_offset(ObjectID(name.encode()))
    for _ in range(_DEEPEST):
        yield (item := pack.data.get_unpacked_object_at(offset))
        if item.delta_base is None:
            return
        if isinstance(item.delta_base, int):
            offset -= item.delta_base
        else:
            offset = pack.index.object_offset(RawObjectID(item.delta_base))


def _applied(deltas: list[UnpackedObject], whole: UnpackedObject) -> Runs:
    version = Runs(whole.decomp_chunks)
    for delta in reversed(deltas):
        version = Runs(_apply(version, b"".join(delta.decomp_chunks)))
    return version


def _apply(base: Runs, delta: bytes) -> Iterator[memoryview]:
    """The next version, as views into the same bytes."""
    for instruction in _instructions(delta):
        yield from [instruction] if isinstance(instruction, memoryview) else base.views(*instruction)


def _instructions(delta: bytes) -> Iterator[memoryview | tuple[int, int]]:
    """New bytes, or the start and end of a run to copy, as gitformat-pack(5) defines them."""
    at = 0
    for _ in ("base size", "result size"):
        while delta[at] & 0x80:
            at += 1
        at += 1
    while at < len(delta):
        code, at = delta[at], at + 1
        if code < 0x80:
            yield memoryview(delta)[at : at + code]
            at += code
            continue
        # Four bytes of offset and three of size, of which only those that are not zero are stored.
        fields = 0
        for place in range(7):
            if code >> place & 1:
                fields, at = fields | delta[at] << 8 * place, at + 1
        start = fields & 0xFFFFFFFF
        yield start, start + (fields >> 32 or 0x10000)
