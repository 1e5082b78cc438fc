"""Runs clang-tidy on every file of a CMake build folder, skipping those that passed before and have not changed.

A file counts as unchanged if its preprocessed text, comments included, clang-tidy and .clang-tidy are the same.
"""

import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "slipway-tidy"


def fingerprint(entry: dict[str, str], setup: bytes) -> str:
    words = shlex.split(entry["command"])
    flags = [word for word in words[1 : words.index("-o")] if not word.startswith("-fsanitize")]
    text = subprocess.run(
        [words[0], *flags, "-E", "-P", "-C", "-w", entry["file"]], capture_output=True, check=True
    ).stdout
    return hashlib.sha256(setup + text.replace(bytes(Path.cwd()), b"")).hexdigest()


def check(folder: str, entry: dict[str, str], setup: bytes) -> bool:
    mark = PASSED / fingerprint(entry, setup)
    if mark.exists():
        return True
    command = ["clang-tidy", "--quiet", "-p", folder, "--extra-arg=-Wno-unknown-warning-option", entry["file"]]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        print(result.stdout or result.stderr, flush=True)
        return False
    mark.touch()
    return True


def main(folder: str) -> int:
    PASSED.mkdir(parents=True, exist_ok=True)
    setup = subprocess.check_output(["clang-tidy", "--version"]) + Path(".clang-tidy").read_bytes()
    entries = json.loads(Path(folder, "compile_commands.json").read_text())
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda entry: check(folder, entry, setup), entries))
    print(f"clang-tidy: {sum(results)} of {len(results)} files are clean")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
