"""Compiles C++ and CUDA under a memory limit, and resumes a failed ninja build. docs/memory.md has the results.

It needs root, version 1 of cgroups, and `docker buildx`. The limit is a cgroup's, so the kernel is the judge.
"""

import argparse
import os
import re
import tempfile
from pathlib import Path

from measuring import Measured, measure

CPP = """#include <bits/stdc++.h>
int f{n}(const std::string& s) {{ return std::regex_match(s, std::regex("a{n}+")); }}
"""
CUDA = """#include <thrust/device_vector.h>
#include <thrust/sort.h>
void f{n}(thrust::device_vector<int>& v) {{ thrust::sort(v.begin(), v.end()); }}
"""
RULES = """rule cpp
  command = g++ -O2 -c $in -o $out
rule cu
  command = /cuda/bin/nvcc -arch=sm_90 -c $in -o $out
"""
DOCKERFILE = """FROM {base} AS tools
RUN apt-get update && apt-get install -y --no-install-recommends g++ ninja-build
COPY --from=cuda . /cuda
FROM tools
COPY . /src
ARG RUN
RUN cd /src && start=$(date +%s%N) && timeout 300 ninja -j{jobs} && echo took $((($(date +%s%N) - start) / 1000000)) ms
"""


def write_project(folder: Path, kinds: list[str]) -> None:
    folder.mkdir()
    for n, kind in enumerate(kinds):
        (folder / f"{n:02}.{kind}").write_text((CUDA if kind == "cu" else CPP).format(n=n))
    builds = [f"build {n:02}.o: {kind} {n:02}.{kind}\n" for n, kind in enumerate(kinds)]
    (folder / "build.ninja").write_text(RULES + "".join(builds))


class Bench:
    def __init__(self, args: argparse.Namespace, work: Path) -> None:
        self.args, self.work = args, work
        own = re.findall(r":memory:(.*)", Path("/proc/self/cgroup").read_text())[0]
        self.group = f"{own.rstrip('/')}/slipway-bench-{os.getpid()}"
        self.folder = Path("/sys/fs/cgroup/memory" + self.group)
        self.folder.mkdir()

    def build(self, builder: str, project: str, jobs: int, *flags: str, status: tuple[int, ...] = (0,)) -> Measured:
        (self.work / "Dockerfile").write_text(DOCKERFILE.format(base=self.args.base, jobs=jobs))
        inside = ["sh", "-c", f'echo $$ >{self.folder}/cgroup.procs && exec "$@"', "sh", self.args.slipway]
        command = (
            [*inside, "build"]
            if builder == "Slipway"
            else ["docker", "buildx", "build", f"--cgroup-parent={self.group}"]
        )
        common = ["--network=host", "--progress=plain", "-otype=cacheonly", f"--build-context=cuda={self.args.cuda}"]
        env = os.environ | {"SLIPWAY_STORE": str(self.work / "store")}
        return measure(
            *command, *common, *flags, "-f", self.work / "Dockerfile", self.work / project, env=env, statuses=status
        )

    def kills(self) -> int:
        return int(re.findall(r"oom_kill (\d+)", Path("/proc/vmstat").read_text())[0])

    def compile(self, builder: str, jobs: int) -> None:
        before = self.kills()
        run = self.build(builder, "mixed", jobs, f"--build-arg=RUN={os.urandom(4).hex()}", status=(0, 1))
        took = re.search(r"took (\d+) ms", run.output)
        peak = re.search(r"stage-1 .* (\S+ .iB)", run.output)
        result = f"{int(took[1]) / 1000:.1f} s" if took else f"not done after {run.seconds:.0f} s"
        print(f"| {builder} | -j{jobs} | {result} | {self.kills() - before} | {peak[1] if peak else ''} |", flush=True)

    def memory(self) -> None:
        write_project(self.work / "mixed", ["cpp", "cpp", "cpp", "cu"] * 3)
        for builder in ("Slipway", "BuildKit"):
            self.build(builder, "mixed", 1, "--target=tools")
        print("| Builder | Jobs | Time in ninja | Kills | Peak |\n|---|---|--:|--:|--:|\nWith no limit:")
        self.compile("Slipway", 64)
        (self.folder / "memory.limit_in_bytes").write_text(str(self.args.limit))
        print(f"With a limit of {self.args.limit}:")
        (self.work / "mixed").rename(self.work / "new")  # so that it remembers no peaks
        (self.work / "mixed").symlink_to("new")
        for builder, jobs in (("Slipway", 64), ("BuildKit", 64), ("BuildKit", 2), ("BuildKit", 3)):
            self.compile(builder, jobs)
        (self.folder / "memory.limit_in_bytes").write_text("-1")

    def resume(self) -> None:
        write_project(self.work / "plain", ["cpp"] * 20)
        rules = self.work / "plain/build.ninja"
        first = " ".join(f"{n:02}.o" for n in range(18))
        rules.write_text(re.sub(r"1[89]\.cpp", rf"\g<0> || {first}", rules.read_text()))
        self.build("Slipway", "plain", 1, "--target=tools")
        whole = self.build("Slipway", "plain", 2)
        for n in (18, 19):
            (self.work / f"plain/{n}.cpp").write_text("#error broken\n")
        self.build("Slipway", "plain", 2, status=(1,))
        for n in (18, 19):
            (self.work / f"plain/{n}.cpp").write_text(CPP.format(n=n) + "// mended\n")
        resumed = self.build("Slipway", "plain", 2, "--resume")
        print(f"whole: {whole.seconds:.1f} s; resumed after 18 of 20: {resumed.seconds:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["memory", "resume"], nargs="+")
    parser.add_argument("--base", required=True, help="a Debian 12 image that both builders can pull")
    parser.add_argument("--cuda", type=Path, default=Path("/usr/local/cuda").resolve())
    parser.add_argument("--limit", default="1200M")
    parser.add_argument("--slipway", default=str(Path("build/slipway").resolve()))
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        bench = Bench(args, Path(work))
        try:
            for job in args.job:
                getattr(bench, job)()
        finally:
            for folder in sorted((path for path in bench.folder.rglob("*") if path.is_dir()), reverse=True):
                folder.rmdir()
            bench.folder.rmdir()


if __name__ == "__main__":
    main()
