"""Turns the graph and the times of a real ninja build into a project for the sleeping compiler."""

import re
import shutil
from dataclasses import dataclass, field
from pathlib import Path

# Other work than compiles needs the node's one core too, which the pool stands for.
RULES = """\
pool one_core
  depth = 1
rule compile
  command = gcc -c $source -o $out
rule work
  command = sleep $seconds && touch $out
  pool = one_core
"""


@dataclass
class Target:
    seconds: float = 0
    inputs: list[str] = field(default_factory=list)


def read_times(ninja_log: Path) -> dict[str, float]:
    """A command with several outputs has a line for each. Only the first output gets the time."""
    times: dict[str, float] = {}
    commands: set[str] = set()
    for line in ninja_log.read_text().splitlines()[1:]:
        start, end, _, output, command = line.split("\t")
        if command not in commands:
            times[output] = (int(end) - int(start)) / 1000
        commands.add(command)
    return times


def read_graph(dot_file: Path, times: dict[str, float]) -> dict[str, Target]:
    """Reads the output of `ninja -t graph`, in which a command with several inputs is a vertex too.

    A target that has no time takes none.
    """
    text = dot_file.read_text()
    labels = dict(re.findall(r'^"(\w+)" \[label="(.*?)"\]$', text, re.MULTILINE))
    targets: dict[str, Target] = {}
    for source, destination in re.findall(r'^"(\w+)" -> "(\w+)"', text, re.MULTILINE):
        targets.setdefault(destination, Target()).inputs.append(source)

    named = {}
    for vertex, target in targets.items():
        label = labels.get(vertex, "")
        target.seconds = times.get(label, 0)
        suffix = ".o" if label.endswith(".o") and label in times else ""
        named[vertex] = f"{vertex}{suffix}"
    return {
        named[vertex]: Target(target.seconds, [named[source] for source in target.inputs if source in named])
        for vertex, target in targets.items()
    }


def write_context(context: Path, tools: Path, graph: dict[str, Target], setup_seconds: float, scale: float) -> None:
    """`setup_seconds` is the step's time outside ninja. Every time is multiplied by `scale`."""
    shutil.rmtree(context, ignore_errors=True)
    shutil.copytree(tools, context / "root", symlinks=True)
    source = context / "root/src"
    source.mkdir()

    lines = [RULES]
    for name, target in graph.items():
        inputs = " ".join(target.inputs)
        seconds = round(target.seconds * scale, 3)
        if name.endswith(".o"):
            (source / f"{name}.c").write_text(f"{seconds} {name}\n")
            lines.append(f"build {name}: compile {inputs}\n  source = {name}.c\n")
        elif seconds > 0:
            lines.append(f"build {name}: work {inputs}\n  seconds = {seconds}\n")
        else:
            lines.append(f"build {name}: phony {inputs}\n")
    (source / "build.ninja").write_text("".join(lines))

    command = f"sleep {setup_seconds * scale:.3f} && ninja -j1"
    (context / "Dockerfile").write_text(f"FROM scratch\nCOPY root /\nWORKDIR /src\n# slipway: spread\nRUN {command}\n")
