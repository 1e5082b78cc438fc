"""Audits real environments, sound and with seeded faults, and compares each audit with a real start.

Needs the package registries, micromamba, and about 50 GB for $SLIPWAY_STORE. docs/audit.md has the results.
"""

import argparse
import json
import random
import re
import shlex
import shutil
import tomllib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from measuring import Measured, measure

DIRECTORY = Path(__file__).parent / "environments"
# A swapped package gets its last release from before this day.
OLD_DAY = "2023-10-01"
# Old releases of these packages are downloads of gigabytes.
LARGE_PACKAGES = re.compile(r"torch$|triton|nvidia|vllm|xgboost")


@dataclass
class Environment:
    slipway: str
    name: str
    suite: str = "bookworm"
    installer: str = "pip"
    apt: str = ""
    first: str = "packaging"
    packages: str = ""
    program: str = ""
    gpu: str = "h100"

    def build(self, target: str, fault: str, *flags: str, statuses: tuple[int, ...] = (0, 1)) -> Measured:
        """Builds a stage of the Dockerfile. `fault` is a shell command."""
        values = {name: getattr(self, name) for name in ("installer", "apt", "first", "packages", "program")}
        values["fault"] = fault
        micromamba = Path(shutil.which("micromamba") or "micromamba").resolve().parent
        return measure(
            self.slipway,
            "build",
            f"--target={target}",
            "--progress=plain",
            "--output=type=cacheonly",
            f"--build-context=base=bootstrap://{self.suite}",
            f"--build-context=micromamba={micromamba}",
            *(f"--build-arg={name.upper()}={value}" for name, value in values.items()),
            *flags,
            DIRECTORY,
            statuses=statuses,
        )

    def audit(self, fault: str) -> tuple[set[str], set[str]]:
        """Returns the errors and the warnings."""
        log = self.build("broken", fault, f"--audit={self.gpu}", "--progress=json").output
        # A finding is not new merely because its file has moved.
        log = re.sub("/opt/moved|/root/env", "/opt/env", log)
        events = [json.loads(line) for line in log.splitlines() if line.startswith("{")]
        failures = [event["message"] for event in events if event["event"] == "error"]
        if any("fails its audit" not in message for message in failures):
            raise SystemExit(f"{self.name}: {failures}")
        errors = {line for message in failures for line in message.splitlines()[1:]}
        warnings = {event["message"] for event in events if event["event"] == "warning" and "file" not in event}
        # Any deletion or move also wastes space, which says nothing about whether the image works.
        return errors, {message for message in warnings if "of waste" not in message}


def draw_swap(environment: Environment, packages: list[str], generator: random.Random) -> str:
    """The first command that installs an old version of a loaded package."""
    for package in generator.sample(packages, len(packages)):
        if LARGE_PACKAGES.search(package):
            continue
        options = f"--reinstall --no-deps --only-binary=:all: --exclude-newer={OLD_DAY} --python=/opt/env/bin/python"
        fault = f"/opt/tools/bin/uv pip install {options} {shlex.quote(package)}"
        if environment.build("broken", fault).status == 0:
            return fault
    return "true"


def draw_faults(environment: Environment, work: Path, seed: int) -> dict[str, str]:
    """Five shell commands, each of which changes something that the image's command loads."""
    environment.build("loaded", "", f"--output=type=local,dest={work / environment.name}", statuses=(0,))
    loaded = json.loads((work / environment.name / "loaded.json").read_text())
    generator = random.Random(f"{environment.name} {seed}")
    own_libraries = [path for path in loaded["libraries"] if path.startswith("/opt/env/")]
    moves = ["mv /opt/env /opt/moved", "mv /opt/env /root/env && ln -s /root/env /opt/env"]
    return {
        "delete a package's library": "rm " + shlex.quote(generator.choice(own_libraries)),
        "delete any library": "rm " + shlex.quote(generator.choice(loaded["libraries"])),
        "close a directory": "chmod 700 " + shlex.quote(generator.choice(loaded["directories"])),
        "move the environment": generator.choice(moves),
        "swap a version": draw_swap(environment, loaded["packages"], generator),
    }


def try_faults(environment: Environment, work: Path, seed: int) -> list[tuple[str, str, bool]]:
    """The kind and the command of each fault, and whether the image still starts. Kept in `work` for later runs."""
    record = work / f"{environment.name}-{seed}.json"
    if not record.exists():
        faults = draw_faults(environment, work, seed)
        rows = [(kind, fault, environment.build("started", fault).status == 0) for kind, fault in faults.items()]
        record.write_text(json.dumps(rows))
    return [(kind, fault, starts) for kind, fault, starts in json.loads(record.read_text())]


def judge(environment: Environment, work: Path, seed: int, totals: Counter[str]) -> None:
    trials = try_faults(environment, work, seed)
    sound_errors, sound_warnings = environment.audit("true")
    print(f"{environment.name}: {len(sound_errors)} errors, {len(sound_warnings)} warnings")
    for line in sorted(sound_errors) + sorted(sound_warnings):
        print(f"    {line[:300]}")

    for kind, fault, starts in trials:
        errors, warnings = environment.audit(fault)
        new_findings = sorted(errors - sound_errors) + sorted(warnings - sound_warnings)
        outcome = "nothing"
        if errors - sound_errors:
            outcome = "error"
        elif new_findings:
            outcome = "warning"
        row = f"{'starts' if starts else 'fails'}, {outcome}"
        totals[row] += 1
        print(f"  {kind}: {row}: {fault[-90:]}", flush=True)
        for line in new_findings[:1]:
            print(f"    {line[:300]}")


def main() -> None:
    environments = tomllib.loads((DIRECTORY / "environments.toml").read_text())
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="a directory for the outcomes of the real starts")
    parser.add_argument("names", nargs="*", default=list(environments))
    parser.add_argument("--slipway", default="build/slipway")
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()

    args.work.mkdir(parents=True, exist_ok=True)
    totals: Counter[str] = Counter()
    for name in args.names:
        judge(Environment(args.slipway, name, **environments[name]), args.work, args.seed, totals)
    print(dict(sorted(totals.items())))


if __name__ == "__main__":
    main()
