"""record_lock.py PROGRAM FILE [--family]: records a stack and its lock, as a JSON object of file names and texts.

The stack has all that decides whether an entry of the lock is fresh. It is locked against the real Python index.
With --family, the stack has a matrix and is locked for two platforms, which gives version 2 of the lock's format.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

FILES = {
    "stack.toml": """schema = 1
base = { bootstrap = "bookworm" }
python = "3.11"

[components]
six = { wheel = "1.17.0" }
idna = { sdist = "3.10" }
lib = { path = "lib", relax = ["packaging"], jit = true, tools.pip = ["toml"] }
above = { path = "above", against = ["lib"] }
alone = { path = "alone", relax = ["attrs"] }
on-alone = { path = "above", against = ["alone"], name = "on-alone" }

[image]
requirements = ["requirements.txt"]
pylock = "pylock.toml"
relax = { python-dateutil = ["six"] }

[variants.more]
pip = ["colorama"]
""",
    "requirements.txt": "--pre\n-c constraints.txt\npython-dateutil >= 2.8 ; python_version > '3' # why\n",
    "constraints.txt": "python-dateutil<3\n",
    "pylock.toml": 'lock-version = "1.0"\npackages = [{ name = "mdurl", version = "0.1.2" }]\n',
    "lib/setup.py": "def main():\n    needs = ['zipp']\n    setup(name='lib', install_requires=needs)\n",
    "above/pyproject.toml": '[project]\nname = "above"\nversion = "1"\ndependencies = ["certifi"]\n',
    "alone/pyproject.toml": '[project]\nname = "alone"\nversion = "1"\ndependencies = ["attrs==1"]\n',
}
# As a build notes what only the built wheel told.
LATE = ('components."lib"]\n', 'components."lib"]\nlate_requires = ["zipp"]\n')

MATRIX = """
[matrix.six]
new = {}
old = { components.six.wheel = "1.16.0" }
"""

program, file, *options = sys.argv[1:]
flags = []
if options == ["--family"]:
    FILES["stack.toml"] += MATRIX
    flags = ["--platform=linux/arm64"]
with tempfile.TemporaryDirectory() as scratch:
    folder = Path(scratch, "stack")
    for name, text in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    lock = folder / "stack.lock"
    env = os.environ | {"SLIPWAY_STORE": f"{scratch}/store"}
    subprocess.run([program, "lock", *flags, folder], env=env, check=True)
    lock.write_text(lock.read_text().replace(*LATE))
    subprocess.run([program, "lock", folder], env=env, check=True)
    Path(file).write_text(json.dumps(FILES | {"stack.lock": lock.read_text()}, indent=1) + "\n")
