"""Turns exceptions into the failures of cases, at the user's own line."""

import inspect
import os
import sysconfig
import traceback
from collections.abc import Callable
from types import CodeType
from typing import Any, TypeVar

from kgauge._core import Error

OURS = os.path.dirname(__file__) + os.sep
LIBRARIES = (OURS, "<frozen", *(sysconfig.get_path(name) + os.sep for name in ("stdlib", "purelib", "platlib")))


class Wrong(Exception):
    """A check that is made in Python has failed."""

    def __init__(self, reason: str, cause: str = "mismatch") -> None:
        super().__init__(reason)
        self.cause = cause


class BuildError(Error):
    """The user's code could not be compiled or imported."""

    cause = "build"


class BrokenReference(Error):
    cause = "reference"


Function = TypeVar("Function", bound=Callable[..., Any])
KERNEL_CALLERS: set[CodeType] = set()


def runs_kernel(function: Function) -> Function:
    """Marks where kgauge hands over to the user's code, which may be a built-in that has no frame of its own."""
    KERNEL_CALLERS.add(function.__code__)
    return function


def is_kgauges_own(error: BaseException) -> bool:
    codes = [frame.f_code for frame, _ in traceback.walk_tb(error.__traceback__)]
    last = max((i for i, code in enumerate(codes) if code.co_filename.startswith(OURS)), default=None)
    if last is None or codes[last] in KERNEL_CALLERS:
        return False
    return all(code.co_filename.startswith(LIBRARIES) for code in codes[last:])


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
    """The cause and the reason."""
    cause = getattr(error, "cause", "bad-input") if isinstance(error, Wrong | Error) else "exception"
    reason = str(error)
    if cause == "exception":
        own = is_kgauges_own(error)
        frames = [f for f in traceback.extract_tb(error.__traceback__) if own or not f.filename.startswith(OURS)]
        reason = described(error)
        if own:
            cause, reason = "bad-input", f"kgauge's own code failed, and not the callable: {reason}"
        if len(frames) > 1:
            reason += "\nTraceback (most recent call last):\n" + "".join(traceback.format_list(frames)).rstrip()
    return cause, reason.encode("utf-8", "backslashreplace").decode()
