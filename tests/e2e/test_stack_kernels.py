"""A CUDA project with no recipe gets its compiler, compiles its kernels, and loads. The nvcc is real."""

import re

import pytest
from stack_lab import pins

KERNEL = "__global__ void add(float* x) { x[threadIdx.x] += 1; }\n"
# Compiles add.cu if `condition` holds. The stack names no toolkit, so Slipway must supply nvcc.
SETUP = """
    import os, subprocess, sys
    import setuptools
    {imports}
    if "bdist_wheel" in sys.argv and ({condition}):
        subprocess.check_call(["nvcc", "-c", "add.cu", "-o", "kernels/add.o"])
    setuptools.setup(name="kernels", version="1", packages=["kernels"], package_data={{"kernels": ["*.o", "*.cu"]}})
"""
STACK = """
    gpus = {gpus}
    [components]
    kernels = {{ path = "kernels", {keys} }}
    [image]
    pip = ["nvidia-cuda-cuobjdump"]
"""


def put_project(stack, condition, imports="", keys="", gpus='["h100"]', more=None):
    files = {
        "setup.py": SETUP.format(condition=condition, imports=imports),
        "add.cu": KERNEL,
        "kernels/__init__.py": "",
    }
    stack.put(files | (more or {}), "kernels")
    stack.write(STACK.format(gpus=gpus, keys=keys).replace(",  }", " }"))


def code_in(stack, path):
    listed = stack.shell(f"cd /opt/python/lib/*/site-packages; nvidia/cu13/bin/cuobjdump -lelf -lptx {path}")
    return sorted(re.findall(r"sm_\w+\.\w+", listed))


def test_the_variables_that_turn_on_a_gpu_build_are_set(stack):
    put_project(
        stack,
        'os.getenv("FORCE_CUDA") == "1" and\n os.getenv("FORCE_CUDA_EXTENSION") and\n'
        ' os.environ.get("KERNELS_FORCE_BUILD", "FALSE") == "TRUE"'.replace("\n", "\n   "),
    )
    stack.build()
    assert code_in(stack, "kernels/add.o") == ["sm_90.cubin"]
    assert (
        stack.shell("find /opt -name nvcc; echo $NVIDIA_VISIBLE_DEVICES $NVIDIA_DRIVER_CAPABILITIES")
        == "all compute,utility"
    )
    assert "/usr/local/nvidia/lib64" in stack.shell("echo $LD_LIBRARY_PATH").split(":")


def test_a_project_that_looks_for_a_gpu_sees_the_stacks_and_is_built_against_torch(stack):
    functions = ["is_available", "device_count", "current_device", "is_bf16_supported"]
    functions += ["get_device_capability", "get_device_properties", "get_device_name"]
    cuda = "\n".join(f"def {name}(*_): return False" for name in functions)
    stack.index.publish_files(
        "torch",
        "2.0",
        {
            "torch/__init__.py": "from . import cuda",
            "torch/cuda.py": cuda,
            "torch/version.py": "__version__ = '2.0'\ncuda = '13.0'\n",
        },
    )
    put_project(stack, "torch.cuda.is_available() and torch.cuda.get_device_capability() == (9, 0)", "import torch")
    stack.build()
    assert code_in(stack, "kernels/add.o") == ["sm_90.cubin"]
    assert pins(stack)["torch"] == "2.0"


def test_kernel_sources_that_yield_no_gpu_code_fail_the_build(stack):
    condition = 'os.getenv("KERNELS_BACKEND") == "gpu"'
    put_project(stack, condition)
    message = stack.fail()
    assert "such as add.cu, but its build has yielded no GPU code" in message
    assert "KERNELS_BACKEND" in message

    put_project(stack, condition, keys="targets = []")
    stack.build()
    assert stack.python("import kernels; print(kernels.__name__)") == "kernels"

    put_project(stack, condition, more={"kernels/at_run_time.cu": KERNEL})
    assert "compile kernels" in stack.build()


def test_kernels_beside_the_projects_directory_count(stack):
    setup = SETUP.format(condition='os.getenv("FORCE_CUDA")', imports="").replace('"add.cu"', '"../csrc/add.cu"')
    stack.put({"python/setup.py": setup, "python/kernels/__init__.py": "", "csrc/add.cu": KERNEL}, "kernels")
    stack.write(STACK.format(gpus='["h100"]', keys='folder = "python"'))
    stack.build()
    assert code_in(stack, "kernels/add.o") == ["sm_90.cubin"]


def test_the_nvcc_of_an_image_links_a_program_through_usr_local_cuda(stack):
    stack.write('gpus = ["h100"]\nimage.pip = ["cuda-toolkit[cccl,crt,cudart,nvcc,nvvm]"]\n')
    stack.build()
    libraries = "-L/usr/local/cuda/lib64 -L/usr/local/cuda/lib64/stubs -lcudart -lcuda"
    script = f"cd /tmp; echo '{KERNEL}' >k.cu; /usr/local/cuda/bin/nvcc -shared -Xcompiler -fPIC k.cu {libraries}; ls"
    assert "a.out" in stack.shell(script).split()


MAKEFILE = """
    all:
    \tnvcc -c add.cu -o ampere.o -gencode arch=compute_80,code=sm_80
    \tnvcc -c add.cu -o hopper.o -gencode arch=compute_90a,code=sm_90a
    \tnvcc -c add.cu -o portable.o -arch=sm_80
    \tnvcc -c add.cu -o both.o -gencode arch=compute_75,code=sm_75 \\
    \t  -gencode=arch=compute_90,code=sm_90 -gencode arch=compute_80,code=sm_80
    install:
    \tinstall -D -t $(DESTDIR)/objects *.o
"""


@pytest.mark.parametrize(
    ("gpus", "expected"),
    [
        (
            '["a100", "h100", "12.0"]',
            {
                "ampere": ["sm_120.cubin", "sm_80.cubin"],
                "hopper": ["sm_90a.cubin"],
                "portable": ["sm_120.cubin", "sm_80.cubin", "sm_80.ptx"],
                "both": ["sm_120.cubin", "sm_80.cubin", "sm_90.cubin"],
            },
        ),
        (
            '["h100"]',
            {"ampere": ["sm_80.ptx"], "hopper": ["sm_90a.cubin"], "portable": ["sm_90.cubin"], "both": ["sm_90.cubin"]},
        ),
    ],
)
def test_the_targets_of_each_file_are_narrowed_and_not_widened(stack, gpus, expected):
    stack.put({"Makefile": MAKEFILE, "add.cu": KERNEL}, "kernels")
    stack.write(STACK.format(gpus=gpus, keys='job_memory = "1GB"'))
    stack.build()
    assert {name: code_in(stack, f"/objects/{name}.o") for name in expected} == expected


def test_the_libraries_that_a_cmake_project_links_ship_and_load(stack):
    cmake = """
        cmake_minimum_required(VERSION 3.18)
        project(scale CXX CUDA)
        find_package(CUDAToolkit REQUIRED)
        add_library(scale SHARED add.cu)
        set_target_properties(scale PROPERTIES CUDA_RUNTIME_LIBRARY Shared)
        target_link_libraries(scale PRIVATE CUDA::cuda_driver)
        add_executable(main main.cpp)
        target_link_libraries(main scale)
        install(TARGETS scale)
    """
    source = f'#include <cuda.h>\n{KERNEL}extern "C" int start() {{ return cuInit(0) + cudaFree(nullptr); }}\n'
    main = 'extern "C" int start(); int main() { return start(); }'
    stack.put({"CMakeLists.txt": cmake, "add.cu": source, "main.cpp": main}, "kernels")
    stack.write(STACK.format(gpus='["h100"]', keys='job_memory = "1GB"'))
    assert "load kernels" in stack.build()
    assert code_in(stack, "/usr/local/lib/libscale.so") == ["sm_90.cubin"]
    linked = stack.shell("ldd /usr/local/lib/libscale.so")
    assert "libcudart.so.13 => /usr/local/lib/nvidia/" in linked
    # The driver comes from the host. A stub in the image would hide the driver.
    assert "libcuda.so.1 => not found" in linked


def test_a_toolkit_that_the_base_does_not_have_is_reported_before_the_compile(stack):
    put_project(stack, "True")
    stack.write('toolkit = { cuda = "12.8" }\n' + STACK.format(gpus='["h100"]', keys='job_memory = "1GB"'))
    message = stack.fail()
    assert "its build has no cuda compiler" in message
    assert "Building kernels" not in message
