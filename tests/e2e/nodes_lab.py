"""Projects for a compiler that only sleeps, and the workers that build such a project together."""

import json
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from harness import tool

SLEEPING_COMPILER = Path(__file__).resolve().parents[2] / "bench/sleeping_compiler.c"


def copy_programs(root, programs):
    """Copies programs of the host, with their libraries, to the same paths below `root`."""
    libraries = {library for path in programs for library in re.findall(r"/\S+", tool("ldd", path))}
    for path in [*programs, *libraries]:
        copy = root / path.lstrip("/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)


def copy_real_compiler(root):
    """The host's C compiler, without headers or a linker."""
    copy_programs(root, [shutil.which("gcc"), shutil.which("as"), tool("gcc", "-print-prog-name=cc1").strip()])


def write_tools(root):
    """The host's make and ninja, and the sleeping compiler as /sleeping/gcc."""
    copy_programs(root, [shutil.which("make"), shutil.which("ninja")])
    (root / "sleeping").mkdir()
    tool("gcc", "-static", "-O1", SLEEPING_COMPILER, "-o", root / "sleeping/gcc")


def write_project(folder, count, seconds):
    """Sources, a Makefile and a build.ninja. The target `program` is the objects' lines in order, as is `expected`."""
    folder.mkdir(parents=True)
    names = [f"f{number}" for number in range(count)]
    for name in names:
        (folder / f"{name}.c").write_text(f"{seconds} {name}\n")
    (folder / "expected").write_text("".join(f"{seconds} {name}\n" for name in names))

    objects = " ".join(f"{name}.o" for name in names)
    (folder / "Makefile").write_text(f"program: {objects}\n\tcat $^ >$@\n%.o: %.c\n\tgcc -c $< -o $@\n")
    rules = "rule compile\n  command = gcc -c $in -o $out\nrule link\n  command = cat $in >$out\n"
    edges = "".join(f"build {name}.o: compile {name}.c\n" for name in names)
    (folder / "build.ninja").write_text(f"{rules}{edges}build program: link {objects}\n")


@dataclass
class Worker:
    process: subprocess.Popen
    log: Path

    def events(self):
        lines = self.log.read_text().split("\n")[:-1]
        return [json.loads(line) for line in lines if line.startswith("{")]

    def output(self):
        return "".join(event.get("text", "") + event.get("message", "") for event in self.events())

    def compiled_by_node(self):
        """As far as this worker knows."""
        figures = [event["compiles"]["nodes"] for event in self.events() if "nodes" in event.get("compiles", {})]
        return figures[-1] if figures else {}

    def finish(self, status=0):
        assert self.process.wait(timeout=200) == status, self.log.read_text()[-1000:]


class Team:
    """The jobs that `slipway jobs` lists for one stage. Each worker has one core and a store, and is on the node wN."""

    def __init__(self, slipway, stack, dockerfile, *flags, nodes=3, cache="type=local,dest=cache"):
        self.slipway, self.stack, self.dockerfile = slipway, stack, dockerfile
        self.cache = cache
        arguments = slipway.build_args(dockerfile, f"--cache-to={cache}", f"--nodes={nodes}", *flags)[1:]
        self.listing = slipway("jobs", *arguments)
        self.jobs = json.loads(self.listing.stdout)["jobs"]
        self.starts = 0

    def start(self, number, *flags, store=None):
        self.starts += 1
        folder = self.slipway.folder
        log = folder / f"worker-{self.starts}.log"
        env = self.slipway.env | {
            "SLIPWAY_STORE": str(folder / (store or f"store-w{number}")),
            "SLURMD_NODENAME": f"w{number}",
        }
        command = [*self.slipway.prefix, self.slipway.program, *self.jobs[number - 1]["command"][1:]]
        with log.open("w") as file:
            process = subprocess.Popen(
                [*command, "--cpus=1", "--progress=json", *flags], env=env, cwd=folder, stdout=file, stderr=file
            )
        self.stack.callback(process.wait)
        self.stack.callback(process.kill)
        return Worker(process, log)

    def start_all(self, *flags):
        return [self.start(number, *flags) for number in range(1, len(self.jobs) + 1)]

    def assemble(self, *flags):
        """Builds the image on the submitting host, which must find every step in the cache."""
        source = self.cache.replace("dest=", "src=")
        image = self.slipway.build(self.dockerfile, f"--cache-from={source},first=true", "--progress=json", *flags)
        events = [json.loads(line) for line in image.result.stderr.splitlines()]
        assert all(stage["cached"] == stage["steps"] for stage in events[-1]["stages"]), events[-1]
        return image
