"""The cases of the TOML files in this directory, and what BuildKit made of them.

A file's tables are its cases. A key above the first table is the default of them all.
  dockerfile   `FROM base`, which is BusyBox, is put in front if it has no FROM
  context      a shell script that fills the context; `xattr FILE NAME HEX` sets an attribute
  flags        of the build command, which runs in the context; `{base}` is the base's layout
  env          of the build command
  output       the start of --output, if not `type=oci`
  failure      for a case that must fail: the exit `status`, the `line` that the error names, and what Slipway `says`
  differs      why Slipway differs on purpose, with `ours`, the description that it must give
"""

import os
import re
import shlex
import subprocess
import sys
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

FOLDER = Path(__file__).parent
PRELUDE = f"""
umask 022
xattr() {{ {shlex.quote(sys.executable)} -Sc 'import os, sys; f, n, v = sys.argv[1:]; os.setxattr(f, n, bytes.fromhex(v))' "$@"; }}
"""  # noqa: E501


@dataclass
class Case:
    group: str
    name: str
    dockerfile: str
    context: str = ""
    flags: str = ""
    env: dict = field(default_factory=dict)
    output: str = "type=oci"
    failure: dict = field(default_factory=dict)
    differs: str = ""
    ours: str = ""

    def __str__(self):
        return f"{self.group}.{self.name}"

    def prepare(self, context, base):
        """Fills `context`, and returns the arguments that build it, from there, into `image` beside it."""
        folder = context.parent
        context.mkdir(exist_ok=True)
        context.chmod(0o755)
        if self.context:
            subprocess.run(["sh", "-ec", PRELUDE + self.context], cwd=context, check=True)
        has_from = re.search(r"^\s*FROM\s", self.dockerfile, re.I | re.M)
        (folder / "Dockerfile").write_text(("" if has_from else "FROM base\n") + self.dockerfile.rstrip("\n") + "\n")
        return [
            *("build", "--network=none", "--progress=plain", "-f", "../Dockerfile"),
            f"--build-context=base=oci-layout://{base}:latest",
            f"--output={self.output},tar=false,dest={folder / 'image'}",
            *(word.replace("{base}", str(base)) for word in shlex.split(self.flags)),
            ".",
        ]

    def environment(self, inherited=os.environ):
        return {name: value for name, value in inherited.items() if name != "SOURCE_DATE_EPOCH"} | self.env


def load_cases():
    for path in sorted(FOLDER.glob("*.toml")):
        tables = tomllib.loads(path.read_text())
        defaults = {key: value for key, value in tables.items() if not isinstance(value, dict)}
        yield from (Case(path.stem, name, **defaults | keys) for name, keys in tables.items() if name not in defaults)


def expected_file(group):
    return FOLDER / "expected" / f"{group}.txt"


def load_expected(group):
    """The recorded description of each case of a file, by name."""
    path = expected_file(group)
    parts = re.split(r"^\[(.+)\]\n", path.read_text() if path.exists() else "", flags=re.M)
    return {name: text.strip() for name, text in zip(parts[1::2], parts[2::2], strict=True)}
