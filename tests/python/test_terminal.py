"""Colour, the progress bar and completion, on a real terminal and in real shells."""

import contextlib
import os
import pty
import re
import shutil
import subprocess

import pytest
from conftest import PROGRAM


def on_terminal(command, folder, typed=b"", **variables):
    ours, theirs = pty.openpty()
    path = f"{os.path.dirname(PROGRAM)}:{os.environ['PATH']}"
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", "PATH": path, "HOME": str(folder), **variables}
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    with subprocess.Popen(
        ["timeout", "--foreground", "60", *command], cwd=folder, env=environment, start_new_session=True, **streams
    ):
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError):
            while piece := os.read(ours, 4096):
                shown += piece
                if typed and shown.count(b"ready> ") > 0:
                    os.write(ours, typed)
                    typed = b""
    os.close(ours)
    return shown.decode()


def test_only_a_terminal_gets_colour_and_a_bar(saved):
    command = [PROGRAM, "check", "--filter", "plain", "--filter", "short"]
    coloured = on_terminal(command, saved.path)
    assert "\x1b[32mok\x1b[0m" in coloured and "\x1b[31mwrong\x1b[0m" in coloured and "] checking" in coloured
    plain = on_terminal(command, saved.path, NO_COLOR="1")
    assert "\x1b" not in plain and "] checking" in plain
    piped = saved.run(*command[1:])
    assert piped.stderr == "" and not re.search("[\x1b\r]", piped.stdout)
    assert re.sub("\x1b\\[\\d+m", "", coloured).replace("\r\n", "\n").endswith(piped.stdout)
    assert on_terminal(command, saved.path, TERM="dumb").replace("\r\n", "\n") == piped.stdout


COMPLETIONS = {
    "kgauge rep": "report",
    "kgauge run --res": "--resume",
    "kgauge run --device cuda:a": "cuda:all",
    "kgauge gate --cache w": "warm",
    "kgauge new layern": "layernorm",
    "kgauge run mine": "mine.toml",
    "kgauge run --html pa": "page.html",
    "kgauge completion f": "fish",
}


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_a_shell_completes(project, shell):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is not installed")
    for name in ("mine.toml", "page.html"):
        project.write(name, "")
    if shell == "fish":
        script = "kgauge completion fish | source; for line in $argv; complete -C $line; end"
        shown = on_terminal(["fish", "--no-config", "-c", script, *COMPLETIONS], project.path)
        assert [line.split("\t")[0] for line in shown.splitlines()] == list(COMPLETIONS.values())
        return
    start = "autoload -U compinit; compinit -u; bindkey -e\n" if shell == "zsh" else ""
    project.write(f".{shell}rc", f"{start}eval \"$(kgauge completion {shell})\"\nPS1='ready> '\n")
    # Each line is completed, and then echoed to a file.
    keys = "".join(f"{line}\t\x01>>lines echo \n" for line in COMPLETIONS) + "exit\n"
    on_terminal([shell, "-i"], project.path, keys.encode())
    expected = [f"{line.rsplit(' ', 1)[0]} {word}" for line, word in COMPLETIONS.items()]
    assert (project.path / "lines").read_text().splitlines() == expected
