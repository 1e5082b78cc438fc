"""Times the daily loop on the demo, with Slipway and with BuildKit. docs/daily-loop.md has the results.

It needs root, and a registry on loopback that holds a Debian base for BuildKit. Each run is added to a file of JSON
lines, from which `bench/report.py` makes the table.
"""

import argparse
import json
import os
import shutil
import subprocess
from pathlib import Path

from builders import BuildKit, Slipway
from measuring import Measured, record

DEMO = Path(__file__).resolve().parents[1] / "examples/demo"
# Each run adds the next of these packages. None of them needs another package.
SMALL_PACKAGES = ("six", "idna", "colorama", "toml", "termcolor", "wcwidth", "iniconfig", "pluggy", "mdurl", "tabulate")


class Loop:
    def __init__(self, args: argparse.Namespace) -> None:
        self.results, self.base, self.lab = args.results, args.base, args.lab.resolve()
        self.stack = self.lab / "demo"
        self.slipway = Slipway(args.slipway.resolve(), self.lab / "store")
        self.buildkit = BuildKit() if "BuildKit" in args.builders else None
        self.name = self.base.split("/")[0] + "/demo"
        self.builds = 0

    def push_with_slipway(self) -> Measured:
        self.builds += 1
        return self.slipway("build", "--push", "-t", f"{self.name}:{self.builds}", self.stack)

    def push_with_buildkit(self, buildkit: BuildKit) -> Measured:
        """Slipway has locked the stack and compiled the extension. BuildKit runs no audit and no smoke test."""
        dockerfile = self.lab / "Dockerfile"
        dockerfile.write_bytes(
            subprocess.check_output([self.slipway.program, "render", self.stack], env=self.slipway.env)
        )
        flags = [
            "--network=host",
            f"--build-context=debian:bookworm=docker-image://{self.base}",
            f"--build-context=out-causal-conv1d={self.lab / 'compiled'}",
            f"--output=type=registry,name={self.name}:buildkit,unpack=false",
        ]
        return buildkit("buildx", "build", "-f", dockerfile, *flags, self.stack)

    def build_first(self) -> None:
        """A lab that has been used before only catches up."""
        if not self.stack.exists():
            shutil.copytree(DEMO, self.stack)
            run = self.slipway("build", "-t", "demo", self.stack)
            size = json.loads(self.slipway("du", "--format=json").output)["size"]
            record(self.results, "first build", self.slipway.name, seconds=run.seconds, memory=run.memory, disk=size)
        self.edit_one_line()
        self.push_with_slipway()
        if self.buildkit:
            self.slipway("build", "--target=out-causal-conv1d", "-o", self.lab / "compiled", self.stack)
            self.push_with_buildkit(self.buildkit)

    def edit_one_line(self) -> None:
        with (self.stack / "check_on_gpu.py").open("a") as file:
            file.write(f"# {os.urandom(4).hex()}\n")

    def add_one_package(self) -> None:
        file = self.stack / "stack.toml"
        text = file.read_text()
        package = next(name for name in SMALL_PACKAGES if f'"{name}"' not in text)
        file.write_text(text.replace("pip = [", f'pip = ["{package}", '))

    def time_builds(self, workload: str) -> None:
        os.sync()
        run = self.push_with_slipway()
        record(self.results, workload, self.slipway.name, seconds=run.seconds, memory=run.memory)
        if self.buildkit:
            os.sync()
            run = self.push_with_buildkit(self.buildkit)
            record(self.results, workload, self.buildkit.name, seconds=run.seconds, memory=run.memory)

    def time_command(self, workload: str, *args: str) -> None:
        run = self.slipway(*args)
        record(self.results, workload, self.slipway.name, seconds=run.seconds, memory=run.memory)

    def run_once(self) -> None:
        self.edit_one_line()
        self.time_builds("one-line edit")
        self.add_one_package()
        self.time_builds("one more package")
        before, after = f"{self.name}:{self.builds - 1}", f"{self.name}:{self.builds}"
        self.time_command("diff", "diff", before, after)
        self.time_command("second audit", "audit", "--gpu=h100", after)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--lab", type=Path, required=True, help="keeps the store and a copy of the demo")
    parser.add_argument("--base", required=True, help="such as 127.0.0.1:5000/debian:12")
    parser.add_argument("--slipway", type=Path, default=Path("build/slipway"))
    parser.add_argument("--builders", default="Slipway,BuildKit", choices=("Slipway", "Slipway,BuildKit"))
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    loop = Loop(args)
    loop.build_first()
    for _ in range(args.runs):
        loop.run_once()


if __name__ == "__main__":
    main()
