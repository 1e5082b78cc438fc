"""The device code of each GPU target is cached on its own, with the real nvcc and with clang for HIP."""

import zipfile

import pytest
from compile_lab import RANDOM_A, RANDOM_B, Scenario, needs_x86
from debian_lab import debian_with_clang
from kept import kept
from stack_lab import CUDA, kept_cuda

pytestmark = needs_x86

KERNEL = """
    #include "mark.h"
    #define DEVICE __attribute__((device))
    #define KERNEL __attribute__((global))
    extern "C" KERNEL void exported() {}
    namespace {
    DEVICE int hidden = MARK;
    KERNEL void anonymous(int* out) { *out = hidden++; }
    }
    static DEVICE int counter = 1;
    static KERNEL void count(int* out) {
    #if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900 || defined(__gfx942__)
      counter += 100;
    #endif
      *out = counter++;
    }
    void* addresses[] = {(void*)anonymous, (void*)count, &hidden, &counter};
    #if !defined(__CUDA_ARCH__) && !defined(__HIP_DEVICE_COMPILE__)
    int on_the_host = 200;
    #endif
    int main() { return 0; }
"""
# nvcc puts the name of a temporary file in each object's symbol table, and objcopy removes that name.
NVCC = """#!/bin/bash -e
for gpu in $GPUS; do flags+=(-gencode "arch=compute_$gpu,code=sm_$gpu"); done
/cuda/bin/nvcc -x cu "${flags[@]}" "$@" -o k.o
objcopy --strip-debug k.o stripped.o
sha256sum stripped.o
"""
HIP = """#!/bin/bash -e
for gpu in $GPUS; do flags+=("--offload-arch=$gpu"); done
clang++-19 -x hip -O2 -nogpuinc -nogpulib -include launch.h "${flags[@]}" "$@" -o k.o
sha256sum k.o
"""
LAUNCH = """
    struct dim3 { unsigned x, y, z; };
    extern "C" int hipLaunchKernel(const void*, dim3, dim3, void**, unsigned long, struct ihipStream_t*);
"""


def unpack_cuda(folder):
    for path in kept_cuda():
        with zipfile.ZipFile(path) as wheel:
            unused = ("libnvvm.so", "cccl/")
            wheel.extractall(folder, [name for name in wheel.namelist() if not any(part in name for part in unused)])
    for path in folder.glob("**/bin/*"):
        path.chmod(0o755)


@pytest.fixture
def lab(compile_lab):
    compile_lab.write({"gpu/k.cpp": KERNEL, "gpu/mark.h": "#define MARK 300\n", "gpu/launch.h": LAUNCH})
    for builder in (compile_lab.root, compile_lab.user):
        builder.slipway.write("gpu/nvcc.sh", NVCC, mode=0o755)
        builder.slipway.write("gpu/hip.sh", HIP, mode=0o755)
    return compile_lab


@pytest.fixture
def cuda():
    """The flag for the context `cuda`."""
    return f"--build-context=cuda={kept('cuda-toolkit', str(CUDA), unpack_cuda)}/nvidia/cu13"


WITH_CUDA = "COPY --from=cuda . /cuda\n        COPY gpu ."


def test_nvcc_compiles_only_the_targets_that_have_changed(lab, cuda):
    *_, linked = lab.compare(
        f"""
        {WITH_CUDA}
        # compiles: misses=1 target_hits=0 target_misses=1
        RUN GPUS=80 ./nvcc.sh -c k.cpp
        # compiles: misses=1 target_hits=1 target_misses=1
        RUN GPUS='80 90' ./nvcc.sh -c k.cpp
        # compiles: misses=1 target_hits=2 target_misses=1
        RUN GPUS='80 86 90' ./nvcc.sh -c k.cpp
        # compiles: misses=1 target_hits=2 target_misses=0
        RUN GPUS='80 86' ./nvcc.sh -c k.cpp
        # compiles: misses=1 target_hits=1 target_misses=1
        RUN sed -i s/100/101/ k.cpp && GPUS='80 90' ./nvcc.sh -c k.cpp
        # compiles: misses=1 target_hits=2 target_misses=0
        RUN sed -i s/200/201/ k.cpp && GPUS='80 90' ./nvcc.sh -c k.cpp
        RUN /cuda/bin/nvcc -L/cuda/lib k.o && ./a.out && /cuda/bin/cuobjdump --list-elf a.out
        """,
        cuda,
        builders=[lab.root],
    )
    assert "sm_80" in linked.output
    assert "sm_90" in linked.output


def test_nvcc_with_a_source_that_reads_the_list_of_targets(lab, cuda):
    lab.compare(
        f"""
        {WITH_CUDA}
        RUN echo '__device__ int list[] = {{__CUDA_ARCH_LIST__}};' >>k.cpp && GPUS=80 ./nvcc.sh -c k.cpp
        # compiles: target_hits=0 target_misses=2
        RUN GPUS='80 90' ./nvcc.sh -c k.cpp
        """,
        cuda,
        builders=[lab.root],
    )


def test_nvcc_in_random_directories(lab, cuda):
    """nvcc names static and anonymous symbols by a hash of the source's path. All parts must agree on one hash."""
    command = "./nvcc.sh -rdc=true -MD -MF k.d -c $PWD/k.cpp && grep -o '/tmp/.*/mark.h' k.d"
    scenario = Scenario(f"""
        {WITH_CUDA}
        RUN cp -r . {RANDOM_A} && cd {RANDOM_A} && GPUS=80 {command}
        # compiles: hits=1 compiled=0
        RUN cp -r . {RANDOM_B} && cd {RANDOM_B} && GPUS=80 {command}
        # compiles: target_hits=1 target_misses=1
        RUN cd {RANDOM_B} && GPUS='80 90' {command}
        # slipway: no-compile-cache
        RUN cd {RANDOM_A} && GPUS='80 90' {command} && cd {RANDOM_B} && GPUS='80 90' {command}
    """)
    _, hit, added, fresh = steps = lab.root.build(scenario, cuda)
    assert hit.output.splitlines()[1] == f"{RANDOM_B}/mark.h"
    assert added.output.splitlines()[0] in fresh.output.splitlines()
    scenario.check_counts("root", steps)


def test_nvcc_gives_the_host_and_each_target_the_same_symbols(lab, cuda):
    """If a source exports no kernel, nvcc makes the names of its static symbols anew in each run."""
    command = "./nvcc.sh -rdc=true -Xfatbin=-compress=false -c k.cpp && grep -aoE 'k_cpp_[0-9a-f]{8}' k.o | sort -u"
    scenario = Scenario(f"""
        {WITH_CUDA}
        RUN sed -i /exported/d k.cpp && GPUS=80 {command}
        RUN touch k.cpp && GPUS='80 90' {command}
    """)
    assert [step.output.count("k_cpp_") for step in lab.root.build(scenario, cuda)] == [1, 1]


def test_verifying_nvcc_is_clean(lab, cuda):
    scenario = Scenario(f"""
        {WITH_CUDA}
        RUN GPUS=80 ./nvcc.sh -c k.cpp
        # compiles: hits=1 compiled=0 verified=1
        RUN GPUS=80 ./nvcc.sh -c k.cpp
    """)
    scenario.check_counts("root", lab.root.build(scenario, cuda, "--verify-compiles=100"))


def test_clang_compiles_only_the_targets_that_have_changed(lab):
    lab.compare(
        """
        COPY gpu .
        # compiles: misses=1 target_hits=0 target_misses=1
        RUN GPUS=gfx90a ./hip.sh -c k.cpp
        # compiles: misses=1 target_hits=1 target_misses=1
        RUN GPUS='gfx90a gfx942' ./hip.sh -c k.cpp
        # compiles: misses=1 target_hits=2 target_misses=1
        RUN GPUS='gfx1100 gfx90a gfx942' ./hip.sh -c k.cpp
        # compiles: misses=1 target_hits=2 target_misses=0
        RUN GPUS='gfx1100 gfx942' ./hip.sh -c k.cpp
        # compiles: hits=1 compiled=0
        RUN GPUS='gfx90a gfx942' ./hip.sh -c k.cpp
        RUN sed -i s/100/101/ k.cpp && GPUS='gfx90a gfx942' ./hip.sh -c k.cpp
        RUN sed -i s/200/201/ k.cpp && GPUS='gfx90a gfx942' ./hip.sh -c k.cpp
        RUN GPUS='gfx90a gfx942' ./hip.sh --offload-compress -c k.cpp
        # compiles: hits=0 target_hits=0
        RUN sed -i s/300/301/ mark.h && GPUS='gfx90a gfx942' ./hip.sh --offload-compress -c k.cpp
        """,
        base=debian_with_clang,
        builders=[lab.root],
    )


def test_clang_in_random_directories(lab):
    """With -fgpu-rdc, the names of static symbols hold the unit's id, which is a hash of the path and the flags."""
    command = "./hip.sh -c $PWD/k.cpp && ./hip.sh -fgpu-rdc -c $PWD/k.cpp"
    _, added = lab.compare(
        f"""
        COPY gpu .
        RUN cp -r . {RANDOM_A} && cd {RANDOM_A} && export GPUS=gfx90a && {command}
        RUN cp -r . {RANDOM_B} && cd {RANDOM_B} && export GPUS='gfx90a gfx942' && {command}
        """,
        base=debian_with_clang,
        builders=[lab.root],
    )
    assert added.count("target_hits") >= 1, added.compiles
