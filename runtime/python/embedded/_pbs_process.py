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


def is_importing() -> bool:
    frame: Any = sys._getframe()
    while frame and not frame.f_code.co_filename.startswith("<frozen importlib"):
        frame = frame.f_back
    return frame is not None


def scope_handlers(logging: Any) -> None:
    """A handler that a hook adds lasts for its call. Else the thousandth call would log each line a thousand times."""
    add = logging.Logger.addHandler

    def add_for_call(logger: Any, hdlr: Any) -> None:
        if hdlr not in logger.handlers and not is_importing():
            undo.append(hdlr.flush)
            undo.append(lambda: logger.removeHandler(hdlr))
        add(logger, hdlr)

    logging.Logger.addHandler = add_for_call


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
        for folder in sys.path if path is None else path:
            if isinstance(folder, str):
                folder = os.path.abspath(folder)
                stem = os.path.join(folder, name.rpartition(".")[2])
                for suffix in ("", ".py", ".pyc", *importing.EXTENSION_SUFFIXES):
                    _pbs.require_read(stem + suffix, folder)


def explain_absence(look: Callable[..., Any]) -> Callable[..., Any]:
    """A file outside the sandbox must not pass for one that does not exist, as it would in os.path.exists()."""

    def look_or_deny(path: Any, *args: Any, **options: Any) -> Any:
        found = None
        try:
            found = look(path, *args, **options)
            return found
        finally:
            if not found and options.get("dir_fd") is None:
                _pbs.require_read(path)

    for supporting in (os.supports_fd, os.supports_dir_fd, os.supports_follow_symlinks, os.supports_effective_ids):
        if look in supporting:
            supporting.add(look_or_deny)
    return staticmethod(look_or_deny) if sys.version_info >= (3, 10) else look_or_deny


def scope_identity(change: Callable[[int], None], present: Callable[[], int]) -> Callable[[int], None]:
    """A root hook that takes on a user's identity has its own back for the next call."""

    def change_for_call(new: int) -> None:
        old = present()
        change(new)
        undo.append(lambda: change(old))

    return change_for_call


def install(confined: bool) -> None:
    sys.stdout, sys.stderr = (
        io.TextIOWrapper(LogStream(descriptor), "utf-8", "backslashreplace", write_through=True)  # type: ignore[type-var]
        for descriptor in (1, 2)
    )
    if "logging" in sys.modules:
        scope_handlers(sys.modules["logging"])
    else:
        sys.meta_path.insert(0, LoggingFinder)
    vars(os).update(seteuid=scope_identity(os.seteuid, os.geteuid), setegid=scope_identity(os.setegid, os.getegid))
    if confined:
        sys.meta_path.append(MissingModule)
        vars(os).update({look.__name__: explain_absence(look) for look in (os.stat, os.lstat, os.access)})
