"""Slipway, BuildKit and buildah behind one face. `reset` empties a builder's store, so it must serve nothing else."""

import os
import re
import shutil
from pathlib import Path

from measuring import Measured, measure


class Builder:
    name = ""

    def reset(self) -> None:
        raise NotImplementedError

    def build(self, file: Path, context: Path, flags: list[str], layout: Path | None, codec: str) -> Measured:
        """Exports to `layout`, if there is one."""
        raise NotImplementedError

    def push(self, file: Path, context: Path, name: str) -> Measured:
        raise NotImplementedError


def output_flag(layout: Path | None, codec: str) -> str:
    extra = ",compression=zstd,force-compression=true" if codec == "zstd" else ""
    return f"--output=type=oci,tar=false,dest={layout}{extra}" if layout else "--output=type=cacheonly"


class Slipway(Builder):
    name = "Slipway"
    prefix: tuple[str, ...] = ()

    def __init__(self, program: Path, store: Path) -> None:
        self.program, self.store = program, store
        self.env = os.environ | {"SLIPWAY_STORE": str(store)}

    def __call__(self, *args: str | Path) -> Measured:
        return measure(*self.prefix, self.program, *args, env=self.env)

    def reset(self) -> None:
        shutil.rmtree(self.store, ignore_errors=True)

    def build(self, file: Path, context: Path, flags: list[str], layout: Path | None, codec: str) -> Measured:
        return self("build", "--network=host", "-f", file, output_flag(layout, codec), *flags, context)

    def push(self, file: Path, context: Path, name: str) -> Measured:
        return self("build", "-f", file, "--layers=packages", "--push", "-t", name, context)


class SlipwayWithoutRoot(Slipway):
    """With no capability it emulates owners as for any user, and the files of the benchmark are still its own."""

    name = "Slipway without root"
    prefix = ("setpriv", "--bounding-set=-all,+setfcap")


class BuildKit(Builder):
    """`docker buildx` with the containerd image store. Its memory is that of the client and the daemons."""

    name = "BuildKit"

    def __call__(self, *args: str | Path) -> Measured:
        daemons = [Path("/proc", pid) for pid in measure("pidof", "dockerd", "containerd").output.split()]
        for daemon in daemons:
            (daemon / "clear_refs").write_text("5")  # starts its peak anew
        run = measure("docker", *args)
        run.memory += sum(1024 * int(re.findall(r"VmHWM:\s+(\d+)", (one / "status").read_text())[0]) for one in daemons)
        return run

    def reset(self) -> None:
        measure("docker", "buildx", "prune", "--all", "--force")
        measure("docker", "image", "prune", "--all", "--force")

    def build(self, file: Path, context: Path, flags: list[str], layout: Path | None, codec: str) -> Measured:
        return self("buildx", "build", "--network=host", "-f", file, output_flag(layout, codec), *flags, context)

    def push(self, file: Path, context: Path, name: str) -> Measured:
        return self("buildx", "build", "-f", file, f"--output=type=registry,name={name},unpack=false", context)


class Buildah(Builder):
    name = "buildah"

    def reset(self) -> None:
        measure("buildah", "rm", "--all")
        measure("buildah", "rmi", "--all", "--force")

    def build(self, file: Path, context: Path, flags: list[str], layout: Path | None, codec: str) -> Measured:
        run = measure("buildah", "build", "--layers", "--network=host", "-f", file, "-t", "bench", *flags, context)
        if layout:
            push = measure("buildah", "push", "--compression-format", codec, "bench", f"oci:{layout}:latest")
            run.seconds, run.memory = run.seconds + push.seconds, max(run.memory, push.memory)
        return run

    def push(self, file: Path, context: Path, name: str) -> Measured:
        run, push = self.build(file, context, [], None, ""), measure("buildah", "push", "bench", f"docker://{name}")
        run.seconds, run.memory = run.seconds + push.seconds, max(run.memory, push.memory)
        return run
