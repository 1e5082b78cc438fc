"""Writes what users store, with this version of Slipway, to tests/releases/VERSION. It needs root, gcc and PyPI.

tests/e2e/test_releases.py opens it. Nothing in it comes from another project: its one program is compiled here.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
# Writes 40,000 bytes, which is enough for a file of their own in the store, to the file that its argument names.
FILL = r"""
static long call(long n, long a, long b, long c) {
  __asm__ volatile("syscall" : "+a"(n) : "D"(a), "S"(b), "d"(c) : "rcx", "r11", "memory");
  return n;
}
void fill(long* stack) {
  long file = call(85, stack[2], 0644, 0);
  for (int i = 0; i < 4000; ++i) call(1, file, (long)"0123456789", 10);
  call(1, 1, (long)"filled\n", 7);
  call(60, file < 0, 0, 0);
}
__asm__(".globl _start\n_start: mov %rsp, %rdi\ncall fill");
"""
FILES = {
    "project/Dockerfile": """FROM scratch AS maker
COPY fill /
RUN --network=none --mount=type=cache,target=/cache ["/fill", "/large"]
FROM scratch
COPY --from=maker /fill /large /
COPY --chown=7:8 --chmod=640 note /data/
RUN --network=none ["/fill", "/data/made"]
ENV KIND=fixture
""",
    "project/note": "kept\n",
    # Under the name gcc, the program counts as a compiler.
    "compiled/Dockerfile": """FROM scratch
COPY fill /gcc
COPY note source.c /
RUN --network=none ["/gcc", "source.o", "-c", "source.c", "-o", "source.o"]
# slipway: track-reads
RUN --network=none ["/gcc", "/tracked"]
""",
    "compiled/note": "kept\n",
    "compiled/source.c": "",
    "stack/stack.toml": """schema = 1
base = { bootstrap = "bookworm" }
python = { version = "3.11", from = "distribution" }
gpus = ["h100"]

[components]
pytorch = { wheel = "2.11.0" }
kernels = { path = "kernels", against = ["pytorch"], patches = ["add.patch"] }

[image]
pip = ["six"]

[variants.debug]
env = { DEBUG = "1" }
""",
    "stack/add.patch": "--- /dev/null\n+++ b/added.py\n@@ -0,0 +1 @@\n+ADDED = True\n",
    "stack/kernels/pyproject.toml": '[project]\nname = "kernels"\nversion = "1.0"\n',
    "stack/recipes/kernels/recipe.toml": 'schema = 1\nsummary = "Kernels"\njob_memory = "1GB"\n'
    '[cuda]\nspelling = { KERNEL_ARCHS = "80;90" }\n',
    "stack/waivers.toml": 'schema = 1\n[[waive]]\nrule = "MissingCode"\npackage = "*"\nreason = "a fixture"\n',
    "config.toml": 'schema = 1\n[store]\nmax_size = "10GB"\n[slurm]\npartition = "build"\n',
}
REPORTS = [
    ["images"],
    ["du"],
    ["gc", "--dry-run"],
    ["doctor"],
    ["plan", "project"],
    ["audit", "--gpu=h100", "fixture:1"],
    ["diff", "project", "fixture:1"],
]


def keys_of(value, path=""):
    """The path of each key, with the type of its value."""
    if isinstance(value, dict):
        return set().union(*(keys_of(one, f"{path}.{key}") for key, one in value.items()))
    if isinstance(value, list):
        return set().union(*(keys_of(one, path + "[]") for one in value))
    return {f"{path}: {'number' if type(value) in (int, float) else type(value).__name__}"}


def main(program):
    with tempfile.TemporaryDirectory(prefix="release-") as work:
        os.chdir(work)
        for name, text in FILES.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text)
        flags = ["-xc", "-", "-Os", "-static", "-nostdlib", "-s", "-fno-ident", "-o", "project/fill"]
        subprocess.run(["gcc", *flags], input=FILL, text=True, check=True)
        shutil.copy("project/fill", "compiled")

        def slipway(*args, store="store"):
            env = os.environ | {"SLIPWAY_STORE": f"{work}/{store}", "SLIPWAY_CONFIG": f"{work}/config.toml"}
            return subprocess.run([program, *args], env=env, stdout=subprocess.PIPE, text=True, check=True).stdout

        slipway("lock", "stack", store="other")
        slipway("build", "-t", "fixture:1", "--iidfile=id", "--cache-to=type=local,dest=cache,mounts=true", "project")
        slipway("build", "--cache-to=type=local,dest=cache", "compiled")
        reports = {" ".join(one): sorted(keys_of(json.loads(slipway(*one, "--format=json")))) for one in REPORTS}
        folder = HERE / slipway("--version").split()[1]
        folder.mkdir()
        (folder / "keys.json").write_text(json.dumps(reports, indent=1) + "\n")
        kept = ["store", "cache", "project", "compiled", "stack", "config.toml", "id"]
        archive = ["tar", "--xattrs", "--sparse", "--numeric-owner", "-czf", folder / "files.tar.gz", *kept]
        subprocess.run(archive, check=True)


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else HERE.parents[1] / "build/slipway").resolve())
