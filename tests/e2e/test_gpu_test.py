"""`slipway test` with stand-ins for the drivers. `bench/audit.py confirm` tries the command on a real GPU."""

import json
import os

import pytest
from gpu_lab import bundle, fatbin, library, put, with_sections

pytestmark = pytest.mark.skipif(os.path.exists("/dev/kfd"), reason="the host's own GPUs would decide")

# The driver takes a fat binary whose first entry has the SM number in $LOADS.
CUDA = """
#include <cstdlib>
#include <cstring>
extern "C" {
int cuInit(int) { return 0; }
int cuDeviceGetCount(int* count) { *count = 2; return 0; }
int cuDeviceGet(int* device, int index) { *device = index; return 0; }
int cuDeviceGetAttribute(int* value, int attribute, int) { *value = attribute == 75 ? 9 : 0; return 0; }
int cuDeviceGetName(char* name, int, int) { strcpy(name, "Stand-in"); return 0; }
int cuDevicePrimaryCtxRetain(void** context, int) { *context = context; return 0; }
int cuCtxSetCurrent(void*) { return 0; }
int cuModuleLoadData(void**, const char* module) { return module[16 + 28] == atoi(getenv("LOADS")) ? 0 : 209; }
int cuModuleUnload(void*) { return 0; }
int cuGetErrorName(int, const char** name) { *name = "CUDA_ERROR_NO_BINARY_FOR_GPU"; return 0; }
}
"""
HIP = """
#include <cstring>
extern "C" {
int hipInit(int) { return 0; }
int hipGetDeviceCount(int* count) { *count = 1; return 0; }
int hipGetDevicePropertiesR0600(char* all, int) { strcpy(all, "Fake"); strcpy(all + 1160, "gfx90a:xnack-"); return 0; }
int hipSetDevice(int) { return 0; }
int hipModuleLoadData(void**, const char* module) { return memmem(module, 200, "gfx90a", 6) ? 0 : 209; }
int hipModuleUnload(void*) { return 0; }
const char* hipGetErrorName(int) { return "hipErrorNoBinaryForGpu"; }
}
"""


def install_driver(slipway, name, source):
    library(slipway.folder / "driver" / name, source, "-lc")
    slipway.env |= {"LD_LIBRARY_PATH": str(slipway.folder / "driver"), "LOADS": "90"}


def test_the_driver_confirms_or_refutes_each_verdict(slipway):
    install_driver(slipway, "libcuda.so.1", CUDA)
    with_sections(slipway.context / "good.so", nv_fatbin=fatbin("sm_90") + fatbin("sm_80"))
    assert "agrees with the audit on 1 of 1 files.\n\nPassed." in slipway("test", "context").stdout

    with_sections(slipway.context / "old.so", nv_fatbin=fatbin("sm_70"))
    (device,) = json.loads(slipway("test", "--format=json", "context", status=1).stdout)["devices"]
    assert (device["gpu"], device["failed_packages"]) == ("sm_90", ["old"])
    assert [(one["loaded"], sum(one["refused"].values()), one["agrees"]) for one in device["files"]] == [
        (1, 1, True),
        (0, 1, True),
    ]

    slipway.env["LOADS"] = "70"
    text = slipway("test", "context", status=1).stdout
    assert "wrong: it says native of /good.so, but the driver refused 2 with CUDA_ERROR_NO_BINARY_FOR_GPU" in text
    assert "wrong: /old.so loads" in text
    assert "finds 2 of the GPUs" in slipway("test", "--gpus=3", "context", status=None).stderr


def test_amd_bundles_and_kernel_directories(slipway):
    install_driver(slipway, "libamdhip64.so.7", HIP)
    with_sections(slipway.context / "k.so", hip_fatbin=bundle("gfx90a").ljust(4096, b"\0") + bundle("gfx942"))
    put(slipway.context / "rocblas/library/TensileLibrary_lazy_gfx90a.dat", "x")
    put(slipway.context / "rocblas/library/Kernels.so-000-gfx90a.hsaco", bundle("gfx90a"))
    (device,) = json.loads(slipway("test", "--format=json", "context").stdout)["devices"]
    assert device["gpu"] == "gfx90a:xnack-"
    assert {one["path"]: one["loaded"] for one in device["files"]} == {"/k.so": 1, "/rocblas/library": 1}


@pytest.mark.skipif(os.path.exists("/dev/nvidiactl"), reason="the host has a driver")
def test_a_host_without_a_driver(slipway):
    result = slipway("test", slipway.base, status=None)
    assert result.returncode > 1
    assert "run slipway test on a host with the GPU" in result.stderr


def test_a_stacks_gpu_smoke_tests_run_in_the_image(stack):
    slipway = stack.slipway
    stack.write("""[image]\ngpu_smoke = ["test -e /dev/gpu0", '''echo "it's $((1 + 1))"\nfalse\ntrue''']\n""")
    stack.build()
    install_driver(slipway, "libcuda.so.1", CUDA)
    device = {"name": "0", "containerEdits": {"deviceNodes": [{"path": "/dev/gpu0", "hostPath": "/dev/zero"}]}}
    put(slipway.folder / "cdi/gpu.json", json.dumps({"kind": "example.com/gpu", "devices": [device]}))
    slipway.env["CDI_SPEC_DIRS"] = str(slipway.folder / "cdi")
    assert json.loads(slipway("test", "--format=json", stack.name, status=1).stdout)["smoke_tests"] == [
        {"name": "image 1", "status": 0, "output": ""},
        {"name": "image 2", "status": 1, "output": "it's 2\n"},
    ]
