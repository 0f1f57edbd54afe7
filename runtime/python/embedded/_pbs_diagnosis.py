"""Words for the admin about a hook that does not compile, or that raised."""

from __future__ import annotations

import linecache
import re
import traceback
from types import TracebackType

PYTHON_2 = re.compile(
    r"""
      (^|[:;])\s*(print|exec)\b\s*[^\s(=.,]     # print "text"
    | ^\s*except\b[^:\#]*,\s*\w+\s*:            # except Error, name:
    | \braise\s+[\w.]+\s*,                      # raise Error, "text"
    | `.+` | <>
    | (?<![\w.])(0+[1-9]\d*|\d+[lL])\b          # 0755 and 10L
    | \b[uU][rR]""
    | \blambda\s*\( | \bdef\s+\w+\s*\((\s*\w+\s*,)*\s*\(
    """,
    re.VERBOSE,
)
STRING_OR_COMMENT = re.compile(r"""("(\\.|[^"\\])*"|'(\\.|[^'\\])*')|\#.*""")


def describe_compile_error(error: BaseException, source: bytes) -> str:
    if not isinstance(error, SyntaxError):
        return f"{type(error).__name__}: {error}"
    lines = source.splitlines()
    number = error.lineno or 0
    line = lines[number - 1].decode("utf-8-sig", "replace") if 0 < number <= len(lines) else ""
    code = STRING_OR_COMMENT.sub(lambda found: '""' if found[1] else "", line[:1000])
    message = f"{type(error).__name__}: {error.msg}"
    if line:
        message = f"line {number}: {message}: {line.strip()[:200]}"
    if isinstance(error, TabError) or PYTHON_2.search(code):
        message += " (this is Python 2, and hooks run on Python 3)"
    return message


def format_traceback(error: BaseException, frames: TracebackType | None, filename: str, loader: object) -> str:
    linecache.lazycache(filename, {"__name__": "builtins", "__loader__": loader})
    return "".join(traceback.format_exception(type(error), error, frames))
