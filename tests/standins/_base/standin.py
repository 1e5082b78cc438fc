"""What a stand-in's setup.py checks and compiles with. The rehearsal's base has it among Python's own modules."""

import os
import re
import shutil
import struct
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


def add_gpu_code(targets, library):
    """Gives the library a section that lists the targets, as a fat binary or an offload bundle does."""
    if VENDOR == "rocm":
        section, code = ".hip_fatbin", b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<Q", len(targets))
        for name in (f"hipv4-amdgcn-amd-amdhsa--{one}".encode() for one in targets):
            code += struct.pack("<QQQ", 0, 1, len(name)) + name
    else:
        numbers = [int(re.match(r"\d+", one)[0]) for one in targets]
        entries = b"".join(struct.pack("<HHIQ12xI48x", 2, 0x101, 64, 16, number) for number in numbers)
        section, code = ".nv_fatbin", struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entries)) + entries
    Path("gpu-code").write_bytes(code)
    subprocess.run(["objcopy", f"--add-section={section}=gpu-code", library], check=True)


def compile_for(targets, library):
    """Calls the toolkit's compiler by its path. Targets are such as `gfx942` and `90`."""
    Path(library).parent.mkdir(parents=True, exist_ok=True)
    if VENDOR == "rocm":
        command = [f"{os.environ['ROCM_PATH']}/bin/hipcc", *(f"--offload-arch={one}" for one in targets)]
    else:
        command = [f"{os.environ['CUDA_HOME']}/bin/nvcc"]
        command += [f"-gencode=arch=compute_{one},code=sm_{one}" for one in targets]
    subprocess.run([*command, "-shared", "-o", library], check=True)
