"""Removes the tests' temporary files in parallel.

Removing a file mostly waits for the disk. pytest removes one file after another, which takes minutes for the stores
of a whole run.
"""

import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

PROCESSES = 32
ENOUGH_SUBTREES = 500
DEEPEST_SEARCH = 8


def remove_subtrees(root):
    """Removes most of the files below `root`, and leaves the top levels for pytest."""
    subtrees = [root]
    for _ in range(DEEPEST_SEARCH):
        deeper = [path for parent in subtrees for path in parent.iterdir() if path.is_dir() and not path.is_symlink()]
        if not deeper:
            break
        subtrees = deeper
        if len(subtrees) >= ENOUGH_SUBTREES:
            break
    if subtrees != [root]:
        command = ["xargs", "--null", f"--max-procs={PROCESSES}", "--max-args=8", "rm", "-rf", "--one-file-system"]
        subprocess.run(command, input=b"\0".join(map(bytes, subtrees)), check=True)


@contextmanager
def folder_on_disk():
    """For a store that lasts until the session ends. Together, such stores overflow a TMPDIR in memory."""
    folder = Path(tempfile.mkdtemp(prefix="slipway-", dir="/var/tmp"))
    try:
        yield folder
    finally:
        # The removal takes minutes, and no test has to wait for it.
        silent = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        subprocess.run(["setsid", "--fork", "rm", "-rf", "--one-file-system", folder], check=True, **silent)


@pytest.fixture(scope="session", autouse=True)
def remove_files_of_the_session(request, tmp_path_factory):
    """After a failure the files stay, so that they can be examined."""
    yield
    if request.session.testsfailed == 0:
        remove_subtrees(tmp_path_factory.getbasetemp())
