"""Installs packages of conda-forge into a new prefix: conda_install.py PREFIX SPEC..."""

import asyncio
import os
import sys

from rattler import Channel, ChannelConfig, VirtualPackage, install, solve


async def main(prefix: str, specs: list[str]) -> None:
    alias = os.environ.get("CONDA_CHANNEL_ALIAS")
    config = ChannelConfig(alias.rstrip("/") + "/") if alias else ChannelConfig()
    records = await solve([Channel("conda-forge", config)], specs, virtual_packages=VirtualPackage.detect())
    for record in records:
        print(record.file_name, flush=True)
    await install(records, prefix, show_progress=False)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1], sys.argv[2:]))
