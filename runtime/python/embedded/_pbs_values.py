"""The value types of the pbs module that are a str or an int, and the chunks of a select."""

from __future__ import annotations

import _pbs
import pbs

TYPE_CHECKING = False  # Importing typing would slow every worker's start.
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any, Self

__all__ = [
    "chunk",
    "chunks",
    "duration",
    "pbs_bool",
    "pbs_float",
    "pbs_int",
    "pbs_str",
    "priority",
    "vchunk",
    "vnode_ntype",
    "vnode_sharing",
    "vnode_state",
]

pbs_int = priority = vnode_ntype = vnode_sharing = int
pbs_float = float
pbs_str = str


class Text(str):
    """Text that is checked when it is made, and whose repr has no quotes."""

    __slots__ = ()

    def __new__(cls, value: object) -> Self:
        return str.__new__(cls, _pbs.read_text(cls.__name__, value))

    def __repr__(self) -> str:
        return str(self)


class select(Text):
    __slots__ = ()

    def __new__(cls, value: object) -> Self:
        if isinstance(value, (list, tuple)):
            value = _pbs.join_select([fields_of(part) for part in value])
        return str.__new__(cls, _pbs.read_text("select", value))

    def increment_chunks(self, increment_spec: int | str | dict[int, int | str]) -> select:
        return select(_pbs.increment_select(self, increment_spec))


class hold_types(Text):
    __slots__ = ()

    def __add__(self, other: object) -> hold_types:
        return hold_types("".join(dict.fromkeys(f"{self}{other}".replace("n", ""))) or "n")

    def __sub__(self, other: object) -> hold_types:
        return hold_types("".join(letter for letter in self if letter not in str(other)) or "n")


class vchunk:
    """What one vnode gives to a job."""

    __slots__ = ("chunk_resources", "vnode_name")

    def __init__(self, text: str) -> None:
        [(self.vnode_name, self.chunk_resources)] = _pbs.split_exec_vnode(text)


class exec_vnode(Text):
    _chunks: list[vchunk] | None = None

    @property
    def chunks(self) -> list[vchunk]:
        if self._chunks is None:
            self._chunks = []
            for share in _pbs.split_exec_vnode(self):
                part = object.__new__(vchunk)
                part.vnode_name, part.chunk_resources = share
                self._chunks.append(part)
        return self._chunks


def text_classes() -> dict[str, type]:
    others = "args job_sort_formula license_count name node_group_key path pbs_list project route_destinations"
    names = [*_pbs.CHECKED_CLASSES, *others.split(), "sandbox", "state_count", "version"]
    return {name: globals().get(name) or type(name, (Text,), {"__slots__": ()}) for name in names}


TEXT_CLASSES = text_classes()
globals().update(TEXT_CLASSES)
__all__ += list(TEXT_CLASSES)


def comparison(compare: Callable[[int, Any], bool]) -> Callable[[int, object], bool]:
    """One of int's comparisons that also takes text such as "01:00:00"."""

    def method(self: int, other: object) -> bool:
        if isinstance(other, str):
            try:
                other = _pbs.read_seconds(other)
            except pbs.BadResourceValueError:
                return NotImplemented  # type: ignore[no-any-return]
        return compare(self, other)

    return method


class duration(int):
    """Seconds that print as they were typed."""

    duration_str: str

    def __new__(cls, value: object) -> Self:
        text = str(value)
        self = int.__new__(cls, _pbs.read_seconds(text))
        self.duration_str = text
        return self

    def __str__(self) -> str:
        return self.duration_str

    def __getattr__(self, name: str) -> Any:
        """PBS gives a queue's durations as plain text, so hooks use the methods of str on them."""
        if name.startswith("_") or not hasattr(str, name):
            raise AttributeError(f"a duration has no attribute {name}")
        return getattr(self.duration_str, name)

    __hash__ = int.__hash__
    __eq__, __ne__ = comparison(int.__eq__), comparison(int.__ne__)
    __lt__, __le__ = comparison(int.__lt__), comparison(int.__le__)
    __gt__, __ge__ = comparison(int.__gt__), comparison(int.__ge__)


class pbs_bool(int):
    """A boolean that prints as 0 or 1."""

    __slots__ = ()

    def __new__(cls, value: object) -> Self:
        return int.__new__(cls, _pbs.read_flag(str(value)))


class vnode_state(int):
    """Bits, which + sets and - clears."""

    __slots__ = ()

    def __add__(self, bits: int) -> vnode_state:
        return vnode_state(self | bits)

    def __sub__(self, bits: int) -> vnode_state:
        return vnode_state(self & ~bits)


class ChunkResources(dict[str, "Any"]):
    """As in a Resource_List, a resource is an item and an attribute, and None if it is not set."""

    __slots__ = ()

    def __missing__(self, name: str) -> Any:
        return next((value for known, value in self.items() if known.lower() == name.lower()), None)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self[name]

    def __setattr__(self, name: str, value: object) -> None:
        self[name] = value


class chunk:
    """So many of one kind of chunk. It can be unpacked as a pair, and indexed by the names of its fields."""

    __slots__ = ("count", "resources", "text")

    def __init__(self, count: int = 1, resources: dict[str, Any] | None = None, text: str = "1") -> None:
        self.count = count
        self.text = text
        self.resources = ChunkResources(resources or ())

    def __iter__(self) -> Iterator[Any]:
        return iter((self.count, self.resources))

    def __getitem__(self, field: str) -> Any:
        return getattr(self, field)

    def __setitem__(self, field: str, value: object) -> None:
        setattr(self, field, value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, chunk) and tuple(self) == tuple(other)

    def __repr__(self) -> str:
        return f"chunk({self.count}, {self.resources})"


def chunks(spec: object) -> list[chunk]:
    return [] if spec is None else [chunk(*part) for part in _pbs.split_select(str(spec))]


def fields_of(part: Any) -> tuple[int, dict[str, Any], str]:
    if not isinstance(part, chunk):
        part = chunk(**part) if isinstance(part, dict) else chunk(*part)
    return part.count, part.resources, part.text
