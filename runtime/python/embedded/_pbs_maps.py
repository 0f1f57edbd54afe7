"""The dictionaries of the pbs module. Each hands a change to the session first, which may refuse it."""

from __future__ import annotations

import os

import pbs

TYPE_CHECKING = False  # Importing typing would slow every worker's start.
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, Self

__all__ = ["env", "pbs_env"]


class Checked(dict[str, "Any"]):
    """A dict whose every change goes through __setitem__ or __delitem__."""

    __slots__ = ()

    def update(self, *sources: Any, **entries: Any) -> None:
        for name, value in dict(*sources, **entries).items():
            self[name] = value

    def __ior__(self, entries: Any) -> Self:  # type: ignore[override, misc]
        self.update(entries)
        return self

    def setdefault(self, name: str, default: Any = None, /) -> Any:
        if name not in self:
            self[name] = default
        return self.get(name)

    def pop(self, name: str, /, *default: Any) -> Any:
        if default and name not in self:
            return default[0]
        value = self[name]
        del self[name]
        return value

    def popitem(self) -> tuple[str, Any]:
        name, _ = dict(self).popitem()
        return name, self.pop(name)

    def clear(self) -> None:
        for name in list(self):
            del self[name]


class pbs_env(Checked):
    """Environment variables. Assigning None removes one."""

    _write: Callable[[str, str | None], None] | None = None

    def __init__(self, entries: Any = ()) -> None:
        if isinstance(entries, str):
            entries = (entry.split("=", 1) for entry in entries.split(",") if "=" in entry)
        self.update(entries)

    def __setitem__(self, name: str, value: object) -> None:
        text = None if value is None else os.fsdecode(value) if isinstance(value, bytes) else str(value)
        if self._write:
            self._write(name, text)
        if text is None:
            dict.pop(self, name, None)
        else:
            dict.__setitem__(self, name, text)

    def __delitem__(self, name: str) -> None:
        if name not in self:
            raise KeyError(name)
        self[name] = None

    def __str__(self) -> str:
        return ",".join(f"{name}={value}" for name, value in self.items())

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy belongs to no job."""
        return pbs_env, (dict(self),)


env = pbs_env


def variables_of(write: Callable[[str, str | None], None]) -> pbs_env:
    variables = dict.__new__(pbs_env)
    variables._write = write
    return variables


class Members(Checked):
    """The event's vnodes or jobs, by name."""

    __slots__ = ("_add",)

    def __init__(self, members: dict[str, Any], add: Callable[[str, Any], None]) -> None:
        dict.__init__(self, members)
        self._add = add

    def __setitem__(self, name: str, member: Any) -> None:
        self._add(name, member)
        dict.__setitem__(self, name, member)

    def __delitem__(self, name: str) -> None:
        raise pbs.BadAttributeValueError(f"{name} cannot be taken out of the event")

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)
