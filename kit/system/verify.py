"""Checks a Python environment against its stack: verify.py check < JSON | guard PINS DECLARED | list."""

import json
import os
import re
import sys
from importlib import metadata
from pathlib import Path

FRAMEWORKS = ("torch", "torchvision", "torchaudio", "triton", "jax", "jaxlib")


def normal(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


# The first on the path wins, as it does for import.
INSTALLED = {normal(one.name): one for one in reversed(list(metadata.distributions())) if one.name}


def version_of(name: str) -> str:
    return INSTALLED[name].version if name in INSTALLED else "nothing"


def fail(causes: list[str], remedy: str) -> None:
    sys.exit("".join(f"slipway: error: {cause}\n" for cause in causes) + f"  hint: {remedy}")


def guard(pins: str, declared: list[str]) -> None:
    """A framework that the base holds is replaced only by a component."""
    for name, rest in re.findall(r"^([\w.-]+)(\S*)", pins, re.MULTILINE):
        if name in FRAMEWORKS and name in INSTALLED and name not in declared and rest != f"=={version_of(name)}":
            remedy = f"add the component {name} = {{ preinstalled = true }} to keep it, or give it another source"
            fail([f"{name}{rest} would replace the base's {name} {version_of(name)}"], remedy)


def check(wanted: list[list[str]], provided: dict[str, str], exact: list[str], relax: dict[str, list[str]]) -> None:
    """Prints `COMPONENT REQUIREMENT` for what a built wheel needs that no lock foresaw."""
    sys.path.insert(0, "/mnt/installers")
    from packaging.requirements import Requirement
    from packaging.version import Version

    faults, built = [], {}
    promises = [(provided[pin.split("==")[0]], "is", pin) for pin in exact]
    wheels = Path(os.environ["FACTS"], "wheels")
    for line in wheels.read_text().splitlines() if wheels.exists() else []:
        component, file, *against = line.split()
        name, version = file.split("-")[:2]
        built[normal(name)] = provided[normal(name)] = component
        promises += [(component, "is", f"{normal(name)}=={version}")]
        promises += [(component, "was compiled against", pin) for pin in against]
    for component, verb, pin in promises:
        name, version = pin.split("==")
        if name not in INSTALLED and verb != "is":
            continue
        if name not in INSTALLED or Version(version_of(name)) != Version(version):
            faults.append(f"the component {component} {verb} {name} {version}, but the image has {version_of(name)}")

    queue = [(who, Requirement(text), "") for who, text in wanted + [["", name] for name in built]]
    seen = set()
    for who, need, extra in queue:
        name = normal(need.name)
        if need.marker and not need.marker.evaluate({"extra": extra}):
            continue
        excused = name in relax.get(who, []) + relax.get(built.get(who, ""), [])
        says = f"{who} {version_of(who)}" if who in INSTALLED else who
        if name not in INSTALLED:
            if excused or (name in provided and any(provided.get(one) == provided[name] for one in INSTALLED)):
                continue
            if who in built and name not in provided:
                need.marker = None
                print(built[who], need)
            else:
                faults.append(f"{says} needs {need}, which is not installed")
            continue
        if not excused and not need.specifier.contains(version_of(name), prereleases=True):
            origin = f"the component {provided[name]} gives" if name in provided else "the image has"
            faults.append(f"{says} needs {name}{need.specifier}, but {origin} {name} {version_of(name)}")
        for one in {"", *need.extras}:
            if (name, one) not in seen:
                seen.add((name, one))
                queue += [(name, Requirement(text), one) for text in INSTALLED[name].requires or []]
    if faults:
        remedy = 'choose versions that agree; to accept one as it is, write relax = { PACKAGE = ["NEED"] } in [image]'
        fail(sorted(set(faults)), remedy)


if sys.argv[1] == "guard":
    guard(Path(sys.argv[2]).read_text(), sys.argv[3].split())
elif sys.argv[1] == "check":
    check(**json.load(sys.stdin))
else:
    for key in sorted(INSTALLED):
        print(f"  {json.dumps(key)}: {json.dumps(version_of(key))}")
