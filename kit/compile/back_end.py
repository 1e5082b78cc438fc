"""Calls the build back end of a Python project, such as setuptools, with the tools that are installed.

The build is not isolated, so the back end gets the versions of the lock.
"""

import os
import re
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

# The package `build` is one of the mounted tools.
sys.path.insert(0, "/mnt/installers")
import build

BACK_END_ERRORS = (build.BuildException, build.BuildBackendException)


def parse_config_settings(options: list[str]) -> dict[str, str | list[str]]:
    """Each option is KEY=VALUE. A key that is given once maps to its value, and a repeated key to a list."""
    values_by_key: dict[str, list[str]] = {}
    for option in options:
        key, _, value = option.partition("=")
        values_by_key.setdefault(key, []).append(value)
    return {key: values[0] if len(values) == 1 else values for key, values in values_by_key.items()}


def needs_visible_gpu(project_directory: str) -> bool:
    """Whether setup.py asks PyTorch about the host's GPUs, and offers no variable in their place."""
    setup_file = Path(project_directory, "setup.py")
    if os.environ.get("SLIPWAY_VENDOR") != "cuda" or not os.environ.get("SLIPWAY_NO_RECIPE") or not setup_file.exists():
        return False
    text = setup_file.read_bytes()
    if re.search(rb"\bcuda\.(get_device_capability|get_device_properties|device_count)\(", text):
        return True
    return b"cuda.is_available(" in text and b"FORCE_CUDA" not in text


def open_project(project_directory: str) -> build.ProjectBuilder:
    def run_hook(cmd: Sequence[str], cwd: str | None = None, extra_environ: Mapping[str, str] | None = None) -> None:
        python, *arguments = cmd
        if needs_visible_gpu(project_directory):
            arguments.insert(0, "/mnt/kit/compile/pretend_gpus.py")
        arguments.insert(0, "/mnt/kit/compile/seed_tempfile.py")
        subprocess.check_call([python, *arguments], cwd=cwd, env={**os.environ, **(extra_environ or {})})

    return build.ProjectBuilder(project_directory, runner=run_hook)
