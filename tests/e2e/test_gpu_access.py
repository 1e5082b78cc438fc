"""`run --gpus` on a host whose GPUs and driver are stand-ins, described by CDI files."""

import json
import os

import pytest
from gpu_lab import library, put

HOST_LIBRARIES = "/usr/local/nvidia/lib64"


def specification(slipway, file, devices, **common):
    listed = [
        {"name": name, "containerEdits": {"deviceNodes": [{"path": f"/dev/gpu{name}", "hostPath": host}]}}
        for name, host in devices.items()
    ]
    put(slipway.folder / file, json.dumps({"kind": "example.com/gpu", "devices": listed, "containerEdits": common}))
    slipway.env["CDI_SPEC_DIRS"] = f"{slipway.folder}/static:{slipway.folder}/dynamic"


def test_cdi_files_add_up_and_bad_ones_are_passed_over(slipway):
    specification(slipway, "static/a.json", {"0": "/dev/zero", "1": "/dev/zero"}, env=["A=a"])
    specification(slipway, "dynamic/b.json", {"1": "/dev/null", "2": "/dev/zero", "3": "/dev/gone"}, env=["B=b"])
    stale_mount = {"hostPath": "/gone/libcuda.so.535.1", "containerPath": "/lib/libcuda.so.535.1"}
    specification(slipway, "dynamic/stale.json", {"0": "/dev/null"}, mounts=[stale_mount], env=["A=stale"])
    put(slipway.folder / "static/broken.yaml", "kind: [")

    def run(gpus):
        script = "echo /dev/gpu* $A $B $(head -qc 1 /dev/gpu* | wc -c)"
        return slipway("run", "--gpus", gpus, f"oci:{slipway.base}", "sh", "-c", script)

    result = run("all")
    assert result.stdout == "/dev/gpu0 /dev/gpu1 /dev/gpu2 a b 2\n"
    assert result.stderr.count("warning:") == 3
    assert all(name in result.stderr for name in ("broken.yaml", "stale.json", "/dev/gone"))
    assert run("device=1").stdout == "/dev/gpu1 b 0\n"
    assert run("2").stdout == "/dev/gpu0 /dev/gpu1 a b 1\n"


def compat_library(folder, version, branches):
    path = folder / f"libcuda.so.{version}"
    if branches is None:
        return put(path, "no note")
    text = json.dumps({"format": 1, "driver": branches})
    note = f'.long 19, {len(text) + 1}, 0\n.asciz "NVIDIA Corporation"\n.balign 4\n.asciz {json.dumps(text)}\n.balign 4'
    section = f'.section .note.cuda.fwd_compatibility, "a", @note\n{note}\n.text'
    return library(path, f"asm({json.dumps(section)});")


@pytest.mark.skipif(os.path.exists("/proc/driver/nvidia"), reason="the host's own GPUs would decide")
def test_a_newer_compat_library_wins_only_where_it_works(slipway):
    compat_library(slipway.context / "cuda-13.2/compat", "595.45.04", [535, 580, 595])
    compat_library(slipway.context / "cuda-12.4/compat/lib.real", "550.54.15", None)
    dockerfile = "FROM base\nCOPY . /usr/local/\nENV LD_LIBRARY_PATH=/usr/local/cuda-13.2/compat\n"
    slipway(*slipway.build_args(dockerfile, "-t", "cuda"))
    slipway.env["PATH"] = f"{slipway.folder}/bin:{slipway.env['PATH']}"

    def before_host_libraries(driver, model="NVIDIA H100"):
        host_library = put(slipway.folder / driver / f"libcuda.so.{driver}")
        mount = {"hostPath": str(host_library), "containerPath": f"/usr/lib/{host_library.name}"}
        specification(slipway, "static/gpu.json", {"0": "/dev/zero"}, mounts=[mount])
        put(slipway.folder / "bin/nvidia-smi", f"#!/bin/sh\necho GPU 0: {model}").chmod(0o755)
        search_path = slipway("run", "--gpus=all", "cuda", "sh", "-c", "echo $LD_LIBRARY_PATH").stdout
        assert search_path.endswith(f"{HOST_LIBRARIES}:/usr/local/cuda-13.2/compat\n")
        return search_path.partition(HOST_LIBRARIES)[0]

    assert before_host_libraries("580.65.06") == "/usr/local/cuda-13.2/compat:"
    assert before_host_libraries("535.104.05") == "/usr/local/cuda-13.2/compat:"
    assert before_host_libraries("525.60.13") == "/usr/local/cuda-12.4/compat/lib.real:"
    assert before_host_libraries("565.57.01") == ""  # a branch that the note does not list
    assert before_host_libraries("595.10") == ""
    assert before_host_libraries("610.1") == ""
    assert before_host_libraries("1.1") == ""  # as on Jetson and WSL
    assert before_host_libraries("580.65.06", "NVIDIA GeForce RTX 4090") == ""
