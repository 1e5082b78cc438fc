"""Builds a Dockerfile with and without the compile cache, and requires that each step prints the same text.

A scenario is the text of a stage, without its FROM. It works in a directory of its own, where the command `show`
prints the owner, mode and digest of each file. A comment says what the next RUN must report in the JSON progress:

    # compiles: hits=1 misses=0
    RUN gcc -c a.c && show

The names are those of the progress, and `compiled` is the sum of `misses` and `uncached`.
Unpacking a compiler takes longer than most tests, so all tests share one store for root and one for a user.
"""

import json
import os
import re
import shutil
import textwrap
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from cleanup import folder_on_disk
from debian_lab import debian_with_build_tools
from harness import Slipway, tool

needs_x86 = pytest.mark.skipif(os.uname().machine != "x86_64", reason="the compile cache works only on x86-64")

SHOW = r"""#!/bin/sh
find "${@:-.}" -printf '%p %y %m %U:%G %l' -type f -printf '%n\n' -o -printf '\n' | sort
find "${@:-.}" -type f -exec sha256sum {} + | sort -k2
"""
# GCC orders the strings of debug information by their hashes, so a renamed directory leaves them in another order
# than a fresh compile. This command replaces each object by its code and its decoded debug information.
# readelf cannot decode a .dwo file by itself, so such a file is replaced by its sorted strings.
DECODE = r"""#!/bin/sh -e
for object; do
  case $object in
    *.dwo)
      readelf --string-dump=.debug_str.dwo "$object" | sed 's/^ *[^]]*]//' | sort >"$object.strings"
      rm "$object" ;;
    *)
      readelf --wide --debug-dump=info,decodedline,macro,no-follow-links "$object" 2>&1 |
        sed -E 's/\(offset: [0-9a-fx]+\)//; /DWO ID/d' >"$object.dwarf"
      objcopy --strip-debug "$object" ;;
  esac
done
"""
COMMON_STAGE = """\
FROM base AS common
COPY show decode /usr/local/bin/
RUN useradd --uid 1000 --user-group app
SHELL ["/bin/bash", "-ec"]
"""
EXPECTATION = "# compiles: "
# Directories with such names come from mktemp. Fixed names let two builds be compared.
RANDOM_A = "/tmp/tmp.Xk3vB9qLw2"
RANDOM_B = "/tmp/tmp.p7RtZ0aMc5"


@dataclass
class Step:
    output: str = ""
    outcome: str = ""
    compiles: dict = field(default_factory=dict)

    def count(self, name):
        if name == "compiled":
            return self.count("misses") + self.count("uncached")
        return self.compiles.get(name, 0)


def read_steps(progress):
    """The steps of a build's JSON progress, by their line in the Dockerfile."""
    by_task, by_line = {}, {}
    for event in map(json.loads, progress.splitlines()):
        if event["event"] == "started" and "line" in event:
            by_task[event["task"]] = by_line[event["line"]] = Step()
        elif event["event"] == "output" and event["task"] in by_task:
            by_task[event["task"]].output += event["text"]
        elif event["event"] == "finished" and event["task"] in by_task:
            by_task[event["task"]].outcome = event["outcome"]
            by_task[event["task"]].compiles = event.get("compiles", {})
    return by_line


class Scenario:
    """A Dockerfile whose compiles are new to the store."""

    def __init__(self, text):
        self.directory = f"/work/{int.from_bytes(os.urandom(4))}"
        opening = f"{COMMON_STAGE}FROM common AS scenario\nWORKDIR {self.directory}\n"
        self.dockerfile = opening + textwrap.dedent(text).strip("\n") + "\n"
        self.lines = dict(enumerate(self.dockerfile.splitlines(), 1))
        self.runs = [number for number, line in self.lines.items() if line.startswith("RUN ")][1:]

    def expectation(self, number):
        comment = self.lines[number - 1]
        if not comment.startswith(EXPECTATION):
            return {}
        return {name: int(count) for name, count in re.findall(r"(\w+)=(\d+)", comment)}

    def check_counts(self, who, steps):
        for number, step in zip(self.runs, steps, strict=True):
            expected = self.expectation(number)
            actual = {name: step.count(name) for name in expected}
            assert actual == expected, f"{who}, {self.lines[number]}\n{step.compiles}\nExpected: {expected}"

    def check_outputs(self, who, steps, reference):
        for number, step, fresh in zip(self.runs, steps, reference, strict=True):
            ours, theirs = step.output.splitlines(), fresh.output.splitlines()
            differences = [f"with the cache: {line}" for line in ours if line not in theirs]
            differences += [f"without it:     {line}" for line in theirs if line not in ours]
            assert ours == theirs, "\n".join([f"{who}, {self.lines[number]}", str(step.compiles), *differences])


class Builder:
    """One user's program and store."""

    def __init__(self, name, slipway):
        self.name, self.slipway = name, slipway
        slipway.write("show", SHOW, mode=0o755)
        slipway.write("decode", DECODE, mode=0o755)

    def reachable(self, directory):
        """A user may be unable to reach the checkout, and so gets a copy."""
        if not self.slipway.prefix:
            return directory
        copy = self.slipway.folder / directory.name
        if not copy.exists():
            shutil.copytree(directory, copy, copy_function=link_or_copy)
        return copy

    def arguments(self, scenario, *flags, base=debian_with_build_tools):
        self.slipway.base = self.reachable(base(self.slipway.program))
        return self.slipway.build_args(scenario.dockerfile, "--progress=json", "--network=none", *flags)

    def build(self, scenario, *flags, base=debian_with_build_tools, rerun=True):
        """Returns the scenario's RUN steps."""
        if rerun:
            flags = ("--no-cache-filter=scenario", *flags)
        if not any(flag.startswith("--output") for flag in flags):
            flags = ("--output=type=cacheonly", *flags)
        result = self.slipway(*self.arguments(scenario, *flags, base=base), status=None)
        assert result.stderr.startswith("{"), result.stderr
        steps = read_steps(result.stderr)
        failed = [f"{scenario.lines[line]}\n{step.output}" for line, step in steps.items() if step.outcome == "failed"]
        assert result.returncode == 0, f"{self.name}: {''.join(failed)[-3000:]}{result.stderr[-1000:]}"
        return [steps[number] for number in scenario.runs]


def link_or_copy(source, destination):
    try:
        os.link(source, destination)
    except OSError:
        shutil.copy(source, destination)


class Lab:
    def __init__(self, root, user):
        self.root, self.user = root, user

    def write(self, files):
        """Puts files in both contexts."""
        for builder in (self.root, self.user):
            for name, content in files.items():
                builder.slipway.write(name, textwrap.dedent(content).lstrip("\n"))

    def compare(self, text, *flags, base=debian_with_build_tools, builders=None):
        """Judges the builders, by default both, by root's build without the cache. Returns the first's steps."""
        scenario = Scenario(text)
        other_flags = [flag for flag in flags if not flag.startswith("--verify-compiles")]
        reference = self.root.build(scenario, "--no-compile-cache", *other_flags, base=base)
        assert not any(step.compiles for step in reference)
        results = []
        for builder in builders or [self.root, self.user]:
            steps = builder.build(scenario, *flags, base=base)
            scenario.check_outputs(builder.name, steps, reference)
            scenario.check_counts(builder.name, steps)
            results.append(steps)
        return results[0]


@pytest.fixture(scope="session")
def compile_lab(program):
    with folder_on_disk() as root_folder, folder_on_disk() as folder:
        user = Slipway(Path(shutil.copy(program, folder)), folder, None)
        user.prefix = ["setpriv", "--reuid=4242", "--regid=4343", "--clear-groups"]
        user.env["HOME"] = str(folder)
        tool("chown", "-R", "4242:4343", folder)
        yield Lab(Builder("root", Slipway(program, root_folder, None)), Builder("rootless", user))
