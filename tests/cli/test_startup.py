"""Ctrl-C while the command is still importing."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import gformat

# Python runs this before anything else. It interrupts the process at the moment that a module is first imported.
INTERRUPTER = """
import os, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
def hook(event, arguments):
    if event == "import" and arguments[0] == "MODULE":
        os.kill(os.getpid(), signal.SIGINT)
sys.addaudithook(hook)
"""


def interrupted(folder, module, *arguments):
    (folder / "sitecustomize.py").write_text(INTERRUPTER.replace("MODULE", module))
    search = os.pathsep.join([str(folder), str(Path(gformat.__file__).parents[1])])
    environment = os.environ | {"PYTHONPATH": search}
    command = [sys.executable, *arguments]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize("start", [["-m", "gformat"], ["bin/gformat"]])
def test_the_command_ends_quietly(tmp_path, save, start):
    save("from gformat._cli.main import main / main()", "bin/gformat")
    done = interrupted(tmp_path, "numpy", *start, "inspect", "g.gf")
    assert (done.returncode, done.stderr) == (130, "")


def test_a_running_command_still_cleans_up(tmp_path, save):
    gformat.write(tmp_path / "g.gf", [0], [1], compress=True)
    done = interrupted(tmp_path, "zstandard", "-m", "gformat", "validate", "g.gf")
    assert (done.returncode, done.stderr) == (130, "interrupted\n")


def test_another_program_keeps_its_keyboard_interrupt(tmp_path, save):
    save("import gformat", "program/__init__.py")
    assert "KeyboardInterrupt" in interrupted(tmp_path, "numpy", "-m", "program", "gformat").stderr


def test_an_interrupt_as_the_first_thread_starts_does_not_hang_the_exit(tmp_path, save):
    script = """
import threading
from gformat._runtime.threads import thread_map
start = threading.Thread.start
def interrupted_start(thread):
    start(thread)
    raise KeyboardInterrupt
threading.Thread.start = interrupted_start
list(thread_map(abs, [1, 2], 2))
"""
    assert "KeyboardInterrupt" in interrupted(tmp_path, "", "-c", script).stderr
