"""Records what BuildKit makes of the cases, in expected/. It needs root, and a `docker buildx` that can write OCI.

python3 tests/differential/record.py            the cases that have no record yet
python3 tests/differential/record.py PATTERN    those whose GROUP.NAME matches, such as 'copy.*'
"""

import fnmatch
import subprocess
import sys
import tempfile
from pathlib import Path

from cases import FOLDER, expected_file, load_cases, load_expected
from describe import Describer

sys.path.append(str(FOLDER.parent / "e2e"))
from harness import make_busybox_layout


def record(case, base, describe):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        context = folder / folder.name  # BuildKit builds on what it was last sent under the same name
        command = ["docker", "buildx", *case.prepare(context, base), "--no-cache"]
        result = subprocess.run(command, cwd=context, env=case.environment(), capture_output=True, check=False)
        if result.returncode == 0:
            return describe(folder / "image")
        errors = [line for line in result.stderr.decode(errors="replace").splitlines() if line.startswith("ERROR")]
        print(f"{case} fails: {errors[-1:]}", flush=True)  # see that it fails for the reason that the case is about
        return "fails"


def main(patterns):
    cases = list(load_cases())
    with tempfile.TemporaryDirectory() as name:
        base = make_busybox_layout(Path(name))
        describe = Describer(base)
        for group in sorted({case.group for case in cases}):
            members = [case for case in cases if case.group == group]
            known = load_expected(group)
            # One at a time, since BuildKit lets builds that run together share steps that look alike.
            for case in members:
                if case.name not in known or any(fnmatch.fnmatch(str(case), pattern) for pattern in patterns):
                    known[case.name] = record(case, base, describe)
            expected_file(group).write_text("\n".join(f"[{case.name}]\n{known[case.name]}\n" for case in members))


if __name__ == "__main__":
    main(sys.argv[1:])
