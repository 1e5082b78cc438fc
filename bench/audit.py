"""Measures `slipway audit`, and compares it with independent judges. docs/audit.md has the results."""

import argparse
import json
import re
import shutil
import statistics
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from measuring import measure

KERNEL = """
__global__ void set(int* x) { *x = 1; }
int main() { int* x; cudaMalloc(&x, 4); set<<<1, 1>>>(x); return cudaGetLastError() || cudaDeviceSynchronize(); }
"""
CODES = "sm_75 sm_80 sm_89 sm_90 sm_90a sm_100 sm_100f sm_120 compute_75 compute_80 compute_90 compute_90a compute_100"


def output(*args: str | Path, cwd: str | None = None) -> str:
    return subprocess.run(args, capture_output=True, text=True, check=False, cwd=cwd).stdout


def report(args: argparse.Namespace, *flags: str) -> Any:
    return json.loads(output(args.slipway, "audit", "--format=json", *flags, args.subject))


def by_cuobjdump(path: Path) -> Counter[str]:
    names = re.findall(r"\.(sm_\d+a?)f?\.(cubin|ptx)$", output("cuobjdump", "-all", "-lelf", "-lptx", path), re.M)
    return Counter(f"{target} {'native' if kind == 'cubin' else 'ptx'}" for target, kind in names)


def by_llvm(path: Path) -> Counter[str]:
    with tempfile.TemporaryDirectory() as folder:  # it writes each code object beside its input
        (Path(folder) / "file").symlink_to(path)
        output("llvm-objdump", "--offloading", "file", cwd=folder)
        return Counter(f"{one.name.split('--')[-1]} native" for one in Path(folder).glob("*amdgcn*"))


def agree(args: argparse.Namespace) -> None:
    """Counts each library's entries by target, both ways. Entries outside the standard sections are told apart."""
    judge = by_llvm if args.amd else by_cuobjdump
    ours = {unit["path"]: unit["entries"] for unit in report(args)["gpu_code"]}
    totals: Counter[str] = Counter()
    for path in sorted(Path(args.subject).resolve().rglob("*.so*")):
        if path.is_symlink() or not path.is_file():
            continue
        seen: Counter[str] = Counter()
        for entry in ours.get("/" + str(path.relative_to(Path(args.subject).resolve())), []):
            if entry["embedded"] or entry["form"] == "lto":
                totals["entries that the judge does not list"] += entry["count"]
            else:
                seen[f"{re.sub(r'(sm_[0-9]+)f', lambda found: found[1], entry['target'])} {entry['form']}"] += entry[
                    "count"
                ]
        theirs = judge(path)
        totals.update({"libraries": 1, "with code": bool(theirs), "entries": theirs.total(), "differ": seen != theirs})
        if seen != theirs:
            print(f"{path}: only ours {dict(seen - theirs)}, only the judge's {dict(theirs - seen)}")
    print(dict(totals))


def speed(args: argparse.Namespace) -> None:
    """For an OCI layout, the floor is decompressing its layers one after the other."""
    runs = [measure(args.slipway, "audit", "--gpu=h100", args.subject, statuses=(0, 1)) for _ in range(args.runs + 1)][
        1:
    ]
    print(
        f"audit: {statistics.median(run.seconds for run in runs):.1f} s, {max(run.memory for run in runs) / 1e6:.0f} MB"
    )
    blobs = [path for path in Path(args.subject).glob("blobs/sha256/*") if path.open("rb").read(2) == b"\x1f\x8b"]
    if blobs:
        print(f"igzip: {sum(measure('sh', '-c', 'igzip -dc <$0 >/dev/null', blob).seconds for blob in blobs):.1f} s")


def predict(args: argparse.Namespace) -> None:
    """Compiles one kernel into a program for each target. A newer nvcc adds programs with its PTX and its cubin."""
    folder = Path(args.subject)
    folder.mkdir(exist_ok=True)
    (folder / "kernel.cu").write_text(KERNEL)
    programs = [(code, "nvcc", code) for code in CODES.split()]
    if args.newer_nvcc:
        programs += [(f"newer-{code}", args.newer_nvcc, code) for code in ("compute_90", "sm_90")]
    for name, nvcc, code in programs:
        gencode = f"-gencode=arch={code.replace('sm_', 'compute_')},code={code}"
        libraries = f"-L{Path(nvcc).parent.parent}/lib"
        subprocess.run([nvcc, gencode, libraries, folder / "kernel.cu", "-o", folder / name], check=True)


def confirm(args: argparse.Namespace) -> None:
    """On a machine with a GPU, runs what `predict` made, and compares with `slipway test` and `audit --driver`."""
    (device,) = json.loads(output(args.slipway, "test", "--format=json", args.subject))["devices"]
    print(device["product"], device["driver"])
    for file in device["files"]:
        program = Path(args.subject).resolve() / file["path"][1:]
        runs = subprocess.run([program], check=False).returncode == 0
        with tempfile.TemporaryDirectory() as alone:
            shutil.copy(program, alone)
            audit = [args.slipway, "audit", f"--gpu={device['gpu']}", f"--driver={device['driver']}", alone]
            passes = subprocess.run(audit, check=False, stdout=subprocess.DEVNULL).returncode == 0
        all_agree = runs == passes == (file["loaded"] > 0) and file["agrees"]
        outcome = "runs" if runs else f"fails {list(file['refused'])}"
        print(program.name, file["verdict"], outcome, "agrees" if all_agree else "DIFFERS")


def main() -> None:
    jobs = {job.__name__: job for job in (agree, speed, predict, confirm)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("subject", help="a folder, or for speed also an OCI layout")
    parser.add_argument("--slipway", default="build/slipway")
    parser.add_argument("--amd", action="store_true", help="compare with llvm-objdump, not cuobjdump")
    parser.add_argument("--newer-nvcc", help="of a later toolkit than the driver's")
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    jobs[args.job](args)


if __name__ == "__main__":
    main()
