"""Fits Python's library to a process that is confined and serves many calls."""

from __future__ import annotations

import _frozen_importlib_external as importing
import io
import os
import sys

import _pbs

TYPE_CHECKING = False  # Importing typing would slow every worker's start.
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

OWN_FOLDERS = frozenset(sys.path)

# Called when the present call ends, the last first.
undo: list[Callable[[], object]] = []


class LogStream(io.RawIOBase):
    """Stands behind sys.stdout and sys.stderr, and outlives a hook's close()."""

    def __init__(self, descriptor: int) -> None:
        self.descriptor = descriptor

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        _pbs.write_output(bytes(data))
        return len(data)

    def fileno(self) -> int:
        return self.descriptor

    def close(self) -> None:
        pass


def scope_handlers(logging: Any) -> None:
    """Keeps handlers from piling up, which would make the thousandth call log each line a thousand times.

    One that the hook adds lasts for its call. One that a module adds lasts until a later call adds one at that line.
    """
    add = logging.Logger.addHandler
    earlier: dict[object, list[object]] = {}

    def add_in_scope(logger: Any, hdlr: Any) -> None:
        caller: Any = sys._getframe(1)
        while caller.f_back and caller.f_globals.get("__package__") == "logging":
            caller = caller.f_back
        if caller.f_globals.get("__name__") == "builtins":
            undo.extend((hdlr.flush, lambda: logger.removeHandler(hdlr)))
        else:
            place = (logger, caller.f_code, caller.f_lineno)
            for old in earlier.pop(place, ()):
                logger.removeHandler(old)
            undo.append(lambda: earlier.setdefault(place, []).append(hdlr))
        add(logger, hdlr)

    logging.Logger.addHandler = add_in_scope


class LoggingFinder:
    """Adapts the logging module if a hook imports it. It is too slow to import for all."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None = None, target: object = None) -> Any:
        spec: Any = importing.PathFinder.find_spec(name, path) if name == "logging" else None
        if spec:
            execute = spec.loader.exec_module

            def execute_and_adapt(module: Any) -> None:
                execute(module)
                scope_handlers(module)

            spec.loader.exec_module = execute_and_adapt
        return spec


class MissingModule:
    """The last finder. A module that exists in a folder which the hook may not read is a denial."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None = None, target: object = None) -> None:
        for folder in sys.path if path is None else ():
            if isinstance(folder, str) and folder not in OWN_FOLDERS:
                folder = os.path.abspath(folder)
                for suffix in ("", ".py", ".pyc", *importing.EXTENSION_SUFFIXES):
                    _pbs.require_read(os.path.join(folder, name + suffix), folder)


class ExplainedLook:
    """A file outside the sandbox must not pass for one that does not exist, as it would in os.path.exists().

    This wraps os.stat and its like. It is no function, since classes that keep those would then make it a method.
    """

    def __init__(self, look: Callable[..., Any]) -> None:
        self.__wrapped__, self.__name__ = look, look.__name__
        for supporting in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks, os.supports_effective_ids):
            if look in supporting:
                supporting.add(self)

    def __call__(self, path: Any, *args: Any, **options: Any) -> Any:
        found = None
        try:
            found = self.__wrapped__(path, *args, **options)
            return found
        finally:
            if not found and options.get("dir_fd") is None:
                _pbs.require_read(path)


class CheckedLook(ExplainedLook):
    """For os.statvfs, which on a folder that only leads to a granted one would measure the sandbox, not the disk."""

    def __call__(self, path: Any, *args: Any, **options: Any) -> Any:
        _pbs.require_read(path)
        return self.__wrapped__(path, *args, **options)


def install(confined: bool) -> None:
    sys.stdout, sys.stderr = (
        io.TextIOWrapper(LogStream(descriptor), "utf-8", "backslashreplace", write_through=True)  # type: ignore[type-var]
        for descriptor in (1, 2)
    )
    if "logging" in sys.modules:
        scope_handlers(sys.modules["logging"])
    else:
        sys.meta_path.insert(0, LoggingFinder)
    if confined:
        sys.meta_path.append(MissingModule)
        vars(os).update({look.__name__: ExplainedLook(look) for look in (os.stat, os.lstat, os.access, os.readlink)})
        vars(os).update(statvfs=CheckedLook(os.statvfs))
