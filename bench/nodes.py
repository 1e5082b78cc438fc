"""Times one compile stage on several nodes. docs/performance.md has the method.

record     builds POCO on this host, and keeps its objects, its graph and its times
slurm      builds POCO with the Slurm of this host, and compares the objects with the recorded objects
simulate   replays the recorded graph with a compiler that sleeps, in workers on this host
"""

import argparse
import json
import os
import random
import shutil
import subprocess
import time
from pathlib import Path
from typing import Any

from builders import Slipway
from compile_projects import PROJECTS, Lab
from node_simulation import read_graph, read_times, write_context

POCO = PROJECTS["poco"]
# These stages follow the project's own Dockerfile.
RECORDING_STAGES = """
FROM compile AS notes
# slipway: no-spread
RUN mkdir /notes && cd out && cp .ninja_log /notes/log && ninja -t graph all >/notes/graph \\
 && find . -name '*.o' | sort | xargs sha256sum >/notes/objects
FROM scratch
COPY --from=notes /notes /
"""


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("action", choices=["record", "slurm", "simulate"])
    parser.add_argument("--lab", type=Path, required=True, help="as for bench/compiles.py")
    parser.add_argument("--slipway", type=Path, default=Path("build/slipway"))
    parser.add_argument("--nodes", type=int, default=1)
    parser.add_argument("--scale", type=float, default=4, help="the simulation multiplies all times by this")
    parser.add_argument("--without", metavar="DIRECTORY", help="the simulation leaves out this library of POCO")
    parser.add_argument("--kill", type=int, metavar="SEED", help="the simulation kills one worker")
    return parser.parse_args()


def events_in(progress: str) -> list[dict[str, Any]]:
    return [json.loads(line) for line in progress.split("\n")[:-1] if line.startswith("{")]


def compile_step(progress: str) -> dict[str, Any]:
    """The event that ends the step with the most processor time."""
    return max((event for event in events_in(progress) if "outcome" in event), key=lambda event: event["cpu_seconds"])


def compiled_by_node(compiles: dict[str, Any]) -> dict[str, int]:
    return {node: share["compiles"] for node, share in compiles.get("nodes", {}).items()}


class Benchmark:
    def __init__(self, lab: Lab, program: Path, name: str) -> None:
        self.lab = lab
        self.recorded = lab.root / "nodes-recorded"
        self.work = lab.root / f"nodes-{name}"
        shutil.rmtree(self.work, ignore_errors=True)
        self.work.mkdir()
        self.slipway = Slipway(program, self.work / "store")
        self.base = [f"--build-context={POCO.image}=oci-layout://{lab.base(POCO)}", f"--build-arg=BASE={POCO.image}"]

    def build_poco(self, notes: Path, *flags: str) -> str:
        text = (POCO.directory / "Dockerfile").read_text().replace("FROM $BASE", "FROM $BASE AS compile")
        (self.work / "Dockerfile").write_text(text + RECORDING_STAGES)
        arguments = [f"--file={self.work}/Dockerfile", f"--output=type=local,dest={notes}", "--progress=json"]
        return self.slipway("build", *self.base, *arguments, *flags, self.lab.source(POCO)).output

    def record(self) -> dict[str, Any]:
        shutil.rmtree(self.recorded, ignore_errors=True)
        step = compile_step(self.build_poco(self.recorded, "--no-compile-cache"))
        ninja_seconds = (
            max(int(line.split()[1]) for line in (self.recorded / "log").read_text().splitlines()[1:]) / 1000
        )
        (self.recorded / "setup").write_text(str(step["seconds"] - ninja_seconds))

        tools = [f"--build-context=bench={Path(__file__).parent}", f"--output=type=local,dest={self.recorded}/tools"]
        self.slipway("build", *self.base, *tools, f"--file={POCO.directory}/simulation.Dockerfile", POCO.directory)
        return {"seconds": step["seconds"]}

    def on_slurm(self, nodes: int) -> dict[str, Any]:
        os.environ["SLIPWAY_SCRATCH"] = str(self.work / "scratch")
        flags = ["--executor=slurm", f"--nodes={nodes}", f"--cache-to=type=local,dest={self.work}/cache"]
        progress = self.build_poco(self.work / "notes", *flags)

        events = events_in(progress)
        (job,) = (event["task"] for event in events if event.get("title") == "Slurm job for compile")
        step = compile_step(progress)
        return {
            "job_seconds": next(
                event["seconds"] for event in events if event.get("task") == job and "outcome" in event
            ),
            "step_seconds": step["seconds"],
            "compiles": step["compiles"]["misses"],
            "by_node": compiled_by_node(step["compiles"]),
            "same_objects": (self.work / "notes/objects").read_text() == (self.recorded / "objects").read_text(),
        }

    def start_worker(self, number: int, command: list[str]) -> subprocess.Popen[bytes]:
        env = os.environ | {"SLIPWAY_STORE": str(self.work / f"store-{number}"), "SLURMD_NODENAME": f"w{number}"}
        with (self.work / f"{number}.log").open("w") as log:
            arguments = [str(self.slipway.program), *command[1:], "--cpus=1", "--progress=json"]
            return subprocess.Popen(arguments, env=env, stdout=log, stderr=log)

    def simulate(self, nodes: int, scale: float, without: str | None, kill_seed: int | None) -> dict[str, Any]:
        times = read_times(self.recorded / "log")
        times = {output: seconds for output, seconds in times.items() if not output.startswith(f"{without}/")}
        graph = read_graph(self.recorded / "graph", times)
        setup_seconds = float((self.recorded / "setup").read_text())
        context = self.work / "context"
        write_context(context, self.recorded / "tools", graph, setup_seconds, scale)
        flags = [f"--nodes={nodes}", f"--cache-to=type=local,dest={self.work}/cache", "--progress=quiet"]
        jobs = json.loads(self.slipway("jobs", *flags, context).output)["jobs"]

        start = time.monotonic()
        workers = [self.start_worker(number, job["command"]) for number, job in enumerate(jobs, 1)]
        result: dict[str, Any] = {"files": sum(name.endswith(".o") for name in graph)}
        if kill_seed is not None:
            chance = random.Random(kill_seed)
            result["killed_at"] = chance.uniform(0, scale * sum(target.seconds for target in graph.values()) / nodes)
            time.sleep(result["killed_at"])
            chance.choice(workers).kill()
        while all(worker.poll() != 0 for worker in workers):
            if all(worker.returncode is not None for worker in workers):
                raise SystemExit(f"Every worker has failed. The logs are in {self.work}")
            time.sleep(0.05)
        result["seconds"] = time.monotonic() - start

        result["statuses"] = [worker.wait() for worker in workers]
        events = [event for log in self.work.glob("*.log") for event in events_in(log.read_text())]
        (compiles,) = (event["compiles"] for event in events if event.get("outcome") == "done" and "compiles" in event)
        return result | {"compiled": sum(compiled_by_node(compiles).values()) or compiles["misses"]}


def main() -> None:
    args = parse_arguments()
    lab, program = Lab(args.lab), args.slipway.resolve()
    lab.prepare([POCO], program)
    benchmark = Benchmark(lab, program, f"{args.action}-{args.nodes}-{args.without or 'all'}")

    if args.action == "record":
        result = benchmark.record()
    elif args.action == "slurm":
        result = benchmark.on_slurm(args.nodes)
    else:
        result = benchmark.simulate(args.nodes, args.scale, args.without, args.kill)
    print(json.dumps({"action": args.action, "nodes": args.nodes} | result))


if __name__ == "__main__":
    main()
