"""What `slipway bake` is compared with: records of the real `docker buildx bake`.

bake/cases.toml has the cases of --print, and bake/printed.json has what buildx printed for each case.
bake/family is a project, and bake/images.json describes the images that BuildKit built from the project.
To record again:

    python3 tests/e2e/bake_lab.py printed    needs the client `docker buildx`
    python3 tests/e2e/bake_lab.py images     also needs a builder that can write OCI layouts
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from harness import make_busybox_layout

FOLDER = Path(__file__).parent / "bake"
PRINTED = FOLDER / "printed.json"
IMAGES = FOLDER / "images.json"
CASES = tomllib.loads((FOLDER / "cases.toml").read_text())
COMMANDS = [(name, command) for name, case in CASES.items() for command in case["commands"]]


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def printed_by(program, name, command, folder):
    """The JSON that the program prints, or "fails". `command` may start with environment variables."""
    write_files(folder, CASES[name]["files"])
    if "key" in json.dumps(CASES[name]["files"]) and not (folder / "key").exists():
        # buildx reads the key files of `ssh` even to print.
        subprocess.run(["ssh-keygen", "-q", "-N", "", "-t", "ed25519", "-f", folder / "key"], check=True)

    # Only the client's configuration is passed on, because any other variable may override one of a case.
    env = {key: value for key, value in os.environ.items() if key.startswith(("DOCKER_", "ASAN_", "UBSAN_"))}
    env |= {"PATH": os.environ["PATH"], "HOME": str(folder), "AWS_EC2_METADATA_DISABLED": "true"}
    words = shlex.split(command)
    while words and words[0].partition("=")[0].isupper():
        key, _, value = words.pop(0).partition("=")
        env[key] = value
    if "--list" not in command:
        words.append("--print")

    result = subprocess.run(
        [*program, "bake", *words], cwd=folder, env=env, capture_output=True, text=True, timeout=60, check=False
    )
    assert result.returncode in (0, 1, 2), result.stderr
    if result.returncode != 0:
        return "fails"
    printed = json.loads(result.stdout.replace(str(folder), "HERE"))
    if "--list" in command:
        return printed

    # buildx expands a matrix, and applies --push and --load, in the random order of a hash table.
    for group in printed["group"].values():
        group["targets"].sort()
    for target in printed["target"].values():
        target.get("output", []).sort(key=lambda output: output["type"])
    return printed


def images_built_by(program, base, folder, env):
    """Builds bake/family in `folder`, and describes the files, the config and the name of each image."""
    from describe import Describer

    shutil.copytree(FOLDER / "family", folder)
    for path in folder.rglob("*"):
        path.chmod(0o755 if path.is_dir() else 0o644)
    env = env | {"BASE": f"oci-layout://{base}:latest", "TAG": "1.0", "TOKEN": "hunter2"}
    flags = ["--provenance=false", "--allow=fs.read=*", "--set=app-*-hopper.args.EXTRA=set"]
    result = subprocess.run(
        [*program, "bake", *flags], cwd=folder, env=env, capture_output=True, text=True, check=False
    )
    assert result.returncode == 0, result.stderr

    images = {}
    for layout in sorted((folder / "out").iterdir()):
        (entry,) = json.loads((layout / "index.json").read_text())["manifests"]
        images[layout.name] = [entry["annotations"]["io.containerd.image.name"], *Describer(base)(layout).splitlines()]
    return images


def record_printed(folder):
    lines = []
    for number, (name, command) in enumerate(COMMANDS):
        printed = printed_by(["docker", "buildx"], name, command, folder / str(number))
        lines.append(f"{json.dumps(f'{name}: {command}')}: {json.dumps(printed)}")
    PRINTED.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def record_images(folder):
    sys.path.append(str(FOLDER.parents[1] / "differential"))
    images = images_built_by(["docker", "buildx"], make_busybox_layout(folder / "base"), folder / "family", os.environ)
    IMAGES.write_text(json.dumps(images, indent=1) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        {"printed": record_printed, "images": record_images}[sys.argv[1]](Path(scratch))
