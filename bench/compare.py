"""Times Slipway and BuildKit on the same builds, turn about, and prints a table.

It needs root, and `docker buildx` with the containerd image store. BuildKit's cache is emptied before each
run, so point DOCKER_HOST at an engine that serves nothing else.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

PAYLOAD = """\
FROM {base} AS stage
COPY . /payload
FROM {base}
COPY --from=stage /payload /opt/payload
RUN chmod -R g+w /opt/payload
"""


@dataclass
class Run:
    seconds: float
    image_bytes: int


def call(*args: str | Path, env: dict[str, str] | None = None) -> None:
    result = subprocess.run(args, env=env, capture_output=True, text=True, check=False)
    if result.returncode:
        raise SystemExit(f"{' '.join(map(str, args))} failed:\n{result.stderr[-3000:]}")


def image_size(layout: Path) -> int:
    manifest = json.loads((layout / "index.json").read_text())
    while "manifests" in manifest:
        manifest = json.loads((layout / "blobs" / manifest["manifests"][0]["digest"].replace(":", "/")).read_text())
    return sum(layer["size"] for layer in manifest["layers"])


class Bench:
    def __init__(self, work: Path, slipway: Path, base: str, payload: Path) -> None:
        self.work, self.slipway, self.base, self.payload = work, slipway, base, payload
        call("docker", "pull", base)
        call("docker", "save", "-o", work / "base.tar", base)

    def build(self, builder: list[str | Path], dockerfile: str, context: Path, env: dict[str, str] | None) -> Run:
        file, out = self.work / "Dockerfile", self.work / "out"
        file.write_text(dockerfile.format(base=self.base))
        start = time.monotonic()
        call(
            *builder, "build", "--network=host", "-f", file, f"--output=type=oci,tar=false,dest={out}", context, env=env
        )
        run = Run(time.monotonic() - start, image_size(out))
        shutil.rmtree(out)
        return run

    def cold(self, builder: list[str | Path], env: dict[str, str] | None = None) -> Run:
        """With the base unpacked, the payload in the page cache, and nothing waiting for the disk."""
        (self.work / "empty").mkdir(exist_ok=True)
        self.build(builder, "FROM {base}\nRUN true\n", self.work / "empty", env)
        call("find", self.payload, "-type", "f", "-exec", "cksum", "{}", "+")
        os.sync()
        return self.build(builder, PAYLOAD, self.payload, env)

    def run_slipway(self) -> Run:
        with tempfile.TemporaryDirectory(dir=self.work) as store:
            env = os.environ | {"SLIPWAY_STORE": store}
            call(self.slipway, "import", f"docker-archive:{self.work / 'base.tar'}", self.base, env=env)
            return self.cold([self.slipway], env)

    def run_buildkit(self) -> Run:
        call("docker", "buildx", "prune", "--all", "--force")
        run = self.cold(["docker", "buildx"])
        call("docker", "buildx", "prune", "--all", "--force")
        return run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--base", required=True, help="a Debian image that Docker can pull")
    parser.add_argument("--payload", type=Path, default=Path("/usr/local/cuda"), help="a large folder")
    parser.add_argument("--slipway", type=Path, default=Path("build/slipway"))
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        bench = Bench(Path(work), args.slipway.resolve(), args.base, args.payload.resolve())
        builders: dict[str, Callable[[], Run]] = {"Slipway": bench.run_slipway, "BuildKit": bench.run_buildkit}
        rounds = [{name: run() for name, run in builders.items()} for _ in range(args.runs)]
    print("| Payload, gzip | Median | Fastest | Slowest | Image |\n|---|--:|--:|--:|--:|")
    for name in builders:
        times = [runs[name].seconds for runs in rounds]
        size = rounds[0][name].image_bytes / 1e9
        print(
            f"| {name} | {statistics.median(times):.1f} s | {min(times):.1f} s | {max(times):.1f} s | {size:.2f} GB |"
        )


if __name__ == "__main__":
    main()
