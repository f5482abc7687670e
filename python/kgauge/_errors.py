"""Turns exceptions into the failures of cases, at the user's own line."""

import inspect
import os
import sysconfig
import traceback

from kgauge._core import Error

OURS = os.path.dirname(__file__) + os.sep
LIBRARIES = (OURS, "<frozen", *(sysconfig.get_path(name) + os.sep for name in ("stdlib", "purelib", "platlib")))


class Wrong(Exception):
    """A check that is made in Python has failed."""


def shown(path: str) -> str:
    inside = os.path.isabs(path) and path.startswith(os.getcwd() + os.sep)
    return os.path.relpath(path) if inside else path


def caller() -> tuple[str, int]:
    """The line that called into this package."""
    frame = inspect.currentframe()
    while frame is not None and frame.f_code.co_filename.startswith(OURS):
        frame = frame.f_back
    return ("", 0) if frame is None else (shown(frame.f_code.co_filename), frame.f_lineno)


def described(error: BaseException) -> str:
    """Its type and text, after the last line of the user's that it passed through."""
    text = f"{type(error).__name__}: {error}".strip().removesuffix(":")
    if isinstance(error, SyntaxError):
        return f"{shown(error.filename or '')}:{error.lineno}: SyntaxError: {error.msg}"
    frames = [f for f in traceback.extract_tb(error.__traceback__) if not f.filename.startswith(LIBRARIES)]
    return f"{shown(frames[-1].filename)}:{frames[-1].lineno}: {text}" if frames else text


def failure_of(error: BaseException) -> tuple[str, str]:
    """The status and the reason."""
    status = "wrong" if isinstance(error, Wrong) else "error" if isinstance(error, Error) else "crashed"
    reason = described(error) if status == "crashed" else str(error)
    return status, reason.encode("utf-8", "backslashreplace").decode()
