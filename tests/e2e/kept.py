"""Test material that is slow to make, kept between runs and shared by the workers of one."""

import fcntl
import hashlib
import shutil
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[2] / "build/test-cache"


def kept(name, recipe, make):
    """The folder that `make(folder)` creates. It is made again when `recipe`, any text, changes."""
    folder = FOLDER / f"{name}-{hashlib.sha256(recipe.encode()).hexdigest()[:12]}"
    FOLDER.mkdir(parents=True, exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.with_suffix(".done").exists():
            shutil.rmtree(folder, ignore_errors=True)
            make(folder)
            folder.with_suffix(".done").touch()
    return folder
