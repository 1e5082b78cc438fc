"""Runs Bazel, a JVM, sccache's server and an LTO link under a memory budget. docs/memory.md has the results.

The tools are Debian 12's. Only their installation uses the network.
"""

import argparse
import os
import re
import tempfile
from pathlib import Path

from measuring import measure

DOCKERFILE = """FROM debian AS tools
RUN apt-get update && apt-get install -y --no-install-recommends bazel-bootstrap default-jdk-headless g++ make sccache
FROM tools AS work
WORKDIR /src
COPY . .
RUN --network=none {command}
"""
JOBS = 6
CPP = """#include <bits/stdc++.h>
int f{n}(const std::string& s) {{ return std::regex_match(s, std::regex("a{n}+")); }}
"""
MAIN = """#include <string>
int f0(const std::string&), f1(const std::string&);
int main() { return f0("a0") + f1("a1") - 2; }
"""
BAZEL_RULE = 'genrule(name = "o{n}", srcs = ["{n}.cpp"], outs = ["{n}.o"], cmd = "g++ -c $< -o $@")\n'
# The JVM starts its children with posix_spawn, so each child briefly shows the whole heap.
JAVA = """class Heap {
  public static void main(String[] args) throws Exception {
    byte[][] blocks = new byte[3000][100_000];
    for (int i = 0; i < 100; ++i) new ProcessBuilder("true").start().waitFor();
    System.out.println(blocks.length);
  }
}
"""
COMPILE_ALL = f"make -j{JOBS} " + " ".join(f"{n}.o" for n in range(JOBS))
# Each workload has a budget in MiB, and a command.
WORKLOADS = {
    "sccache": (600, f"sccache --start-server && {COMPILE_ALL} CXX='sccache g++'"),
    "bazel": (900, f"bazel build --jobs={JOBS} --local_cpu_resources={JOBS} --spawn_strategy=local //:all"),
    "jvm": (500, "java -Xmx400m Heap.java"),
    "jvm-too-large": (250, "java -Xmx400m Heap.java"),
    # ZGC keeps the heap in a memfd, which it maps three times.
    "jvm-zgc": (600, "java -XX:+UseZGC -Xmx400m Heap.java"),
    "lto": (300, "g++ -O1 -flto=8 -flto-partition=balanced --param=lto-min-partition=1000 0.cpp 1.cpp main.cpp"),
}


def write_sources(folder: Path) -> None:
    folder.mkdir()
    for n in range(JOBS):
        (folder / f"{n}.cpp").write_text(CPP.format(n=n))
    (folder / "main.cpp").write_text(MAIN)
    (folder / "Heap.java").write_text(JAVA)
    (folder / "WORKSPACE").touch()
    (folder / "BUILD").write_text("".join(BAZEL_RULE.format(n=n) for n in range(JOBS)))


def run_workload(name: str, args: argparse.Namespace, work: Path) -> str:
    """Returns a row of the table. Each workload has its own context, so that no earlier peaks are known."""
    budget, command = WORKLOADS[name]
    context = work / name
    write_sources(context)
    (context / "Dockerfile").write_text(DOCKERFILE.format(command=command))
    build = [args.slipway, "build", "-otype=cacheonly", f"--build-context=debian={args.base}", str(context)]
    env = {"SLIPWAY_STORE": str(work / "store")} | dict(os.environ)
    measure(*build, "--target=tools", env=env)
    run = measure(*build, "--progress=plain", "--no-cache-filter=work", f"--memory={budget}m", env=env, statuses=(0, 1))

    if run.status != 0 and "out of memory:" not in run.output:
        raise SystemExit(f"{name} failed:\n{run.output[-3000:]}")
    ((cpu_time, peak),) = re.findall(r"^work +\S+ +(\S+) +(\S+ .iB)", run.output, re.MULTILINE)
    result = "finished" if run.status == 0 else "out of memory"
    paused = "yes" if "pausing" in run.output else "no"
    retries = run.output.count("running the step again")
    return f"| {name} | {budget} MiB | {result} | {peak} | {paused} | {retries} | {cpu_time} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", nargs="+", choices=list(WORKLOADS), default=list(WORKLOADS))
    parser.add_argument("--base", default="bootstrap://bookworm", help="Debian 12, as a source of --build-context")
    parser.add_argument("--slipway", default=str(Path("build/slipway").resolve()))
    args = parser.parse_args()
    print("| Workload | Budget | Result | Peak | Paused | Retries | CPU time |")
    print("|---|--:|---|--:|---|--:|--:|")
    with tempfile.TemporaryDirectory() as work:
        for name in args.workloads:
            print(run_workload(name, args, Path(work)), flush=True)


if __name__ == "__main__":
    main()
