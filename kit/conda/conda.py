"""conda.py install PREFIX < SPECS; conda.py solve GLIBC < SPECS prints NAME VERSION BUILD SHA256 lines."""

import asyncio
import os
import sys

import rattler


async def main(verb: str, argument: str, specs: list[str]) -> None:
    alias = os.environ.get("CONDA_CHANNEL_ALIAS")
    config = rattler.ChannelConfig(alias.rstrip("/") + "/") if alias else rattler.ChannelConfig()
    channel = rattler.Channel(os.environ.get("SLIPWAY_CONDA_FORGE") or "conda-forge", config)
    if verb == "solve":
        os.environ |= {"CONDA_OVERRIDE_GLIBC": argument, "CONDA_OVERRIDE_CUDA": "", "CONDA_OVERRIDE_ARCHSPEC": ""}
    virtual = rattler.VirtualPackage.detect(rattler.VirtualPackageOverrides.from_env())
    records = await rattler.solve([channel], specs, virtual_packages=virtual)
    for one in sorted(records, key=lambda record: record.name.normalized):
        print(one.name.normalized, one.version, one.build, (one.sha256 or b"").hex(), flush=True)
    if verb == "install":
        await rattler.install(records, argument, show_progress=False)


asyncio.run(main(sys.argv[1], sys.argv[2], sys.stdin.read().splitlines()))
os._exit(0)  # rattler's threads may still be running, and must not meet an interpreter that is shutting down
