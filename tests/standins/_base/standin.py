"""What a stand-in's setup.py checks and compiles with. The rehearsal's base has it among Python's own modules."""

import os
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

VENDOR = "cuda" if "TORCH_CUDA_ARCH_LIST" in os.environ else "rocm" if "PYTORCH_ROCM_ARCH" in os.environ else None


def need(condition, what):
    if not condition:
        sys.exit(f"The stand-in needs {what}")


def need_env(**wanted):
    for name, value in wanted.items():
        need(os.environ.get(name) == value, f"{name}={value}, not {os.environ.get(name)}")


def need_packages(apt, dnf):
    """Names with blanks between."""
    installed = Path("/var/lib/standin/packages").read_text().split()
    for name in (apt if shutil.which("apt-get") else dnf).split():
        need(name in installed, f"the system package {name}")


def need_python(*names):
    for name in names:
        need(list(metadata.distributions(name=name)), f"the Python package {name}")


def need_files(*paths):
    for path in paths:
        need(Path(path).exists(), path)


def write(path, text=""):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def torch_targets():
    """As PyTorch reads them."""
    if VENDOR == "rocm":
        return os.environ["PYTORCH_ROCM_ARCH"].split(";")
    return [one.replace(".", "") for one in os.environ["TORCH_CUDA_ARCH_LIST"].split(";")]


def compile_for(targets, library):
    """Calls the toolkit's compiler by its path. Targets are such as `gfx942` and `90`."""
    Path(library).parent.mkdir(parents=True, exist_ok=True)
    if VENDOR == "rocm":
        command = [f"{os.environ['ROCM_PATH']}/bin/hipcc", *(f"--offload-arch={one}" for one in targets)]
    else:
        command = [f"{os.environ['CUDA_HOME']}/bin/nvcc"]
        command += [f"-gencode=arch=compute_{one},code=sm_{one}" for one in targets]
    subprocess.run([*command, "-shared", "-o", library], check=True)
