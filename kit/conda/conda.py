"""Resolves packages from conda-forge with rattler, and prints "NAME VERSION BUILD SHA256" for each package.

conda.py solve GLIBC < SPECIFICATIONS     Resolves for that glibc and $CONDA_SUBDIR. Runs on the host, for a lock.
conda.py install PREFIX < SPECIFICATIONS  Also installs the packages. Runs in a build step.
"""

import asyncio
import os
import shutil
import sys
from pathlib import Path

import rattler

# The records in conda-meta name this directory, so a random name would give each build another image.
UNPACKED_PACKAGES = Path("/tmp/slipway-conda")


def conda_forge_channel() -> rattler.Channel:
    """Returns conda-forge, or the mirror that the site settings name."""
    alias = os.environ.get("CONDA_CHANNEL_ALIAS")
    config = rattler.ChannelConfig(alias.rstrip("/") + "/") if alias else rattler.ChannelConfig()
    return rattler.Channel(os.environ.get("SLIPWAY_CONDA_FORGE") or "conda-forge", config)


async def main(command: str, glibc_or_prefix: str, specifications: list[str]) -> None:
    channel = conda_forge_channel()
    platforms = None
    if command == "solve":
        platforms = [rattler.Platform(os.environ["CONDA_SUBDIR"]), rattler.Platform("noarch")]
        # A lock must not depend on the host's C library, GPU driver or processor model.
        os.environ["CONDA_OVERRIDE_GLIBC"] = glibc_or_prefix
        os.environ["CONDA_OVERRIDE_CUDA"] = ""
        os.environ["CONDA_OVERRIDE_ARCHSPEC"] = ""
    virtual_packages = rattler.VirtualPackage.detect(rattler.VirtualPackageOverrides.from_env())

    records = await rattler.solve([channel], specifications, platforms=platforms, virtual_packages=virtual_packages)
    for package in sorted(records, key=lambda record: record.name.normalized):
        sha256 = (package.sha256 or b"").hex()
        print(package.name.normalized, package.version, package.build, sha256, flush=True)

    if command == "install":
        UNPACKED_PACKAGES.mkdir(exist_ok=True)
        await rattler.install(records, glibc_or_prefix, cache_dir=UNPACKED_PACKAGES, show_progress=False)
        # The step's result is the cached copy of the packages, so rattler keeps none of them.
        shutil.rmtree(UNPACKED_PACKAGES)


asyncio.run(main(sys.argv[1], sys.argv[2], sys.stdin.read().splitlines()))
# rattler's threads may still be running, and must not call into an interpreter that is shutting down.
os._exit(0)
