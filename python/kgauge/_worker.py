"""The worker for scripts, problems, and specs that have code in Python. Only kgauge itself starts it."""

import argparse
import contextlib
import os
import signal
import sys

from kgauge import _core
from kgauge._arrays import quiet_floats
from kgauge._forks import CAN_FORK, TRACER, end_as, import_ahead, interpret_triton_on
from kgauge._problem_sets import ProblemSets, is_problem_set
from kgauge._scripts import Scripts
from kgauge._specs import Specs


def fork_workers() -> None:
    """Returns in a new child each time that kgauge asks for a clean worker, which so need not import PyTorch again.

    This process runs none of the user's code and opens no device. It ends as a child does that was not asked to.
    """
    while (child := os.fork()) != 0:
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child, signal.SIGKILL)
        if code != _core.restart_code:
            end_as(code)
    os.setpgid(0, 0)


def main() -> None:
    parser = argparse.ArgumentParser(allow_abbrev=False)
    for flag in ("--version-of-kgauge", "--device", "--kernel", "--branch", "--version"):
        parser.add_argument(flag, default="")
    parser.add_argument("--target", action="append", default=[])
    for flag in ("--no-reference", "--specs"):
        parser.add_argument(flag, action="store_true")
    flags = parser.parse_known_args()[0]
    # The worker ends without flushing, and must leave nothing in a tree that is being gated.
    sys.dont_write_bytecode = True
    with contextlib.suppress(AttributeError):
        sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    interpret_triton_on(flags.device)
    import_ahead("torch", "triton", *([] if flags.specs else [TRACER]))
    if CAN_FORK:
        fork_workers()
    with quiet_floats():
        if flags.specs:
            _core.serve_specs(Specs(flags), CAN_FORK)
        _core.serve_script((ProblemSets if any(map(is_problem_set, flags.target)) else Scripts)(flags), CAN_FORK)


if __name__ == "__main__":
    main()
