"""The rules that come from knowledge/: each fault, and its sound twin."""

import os

import pytest
from audit_lab import SITE, alarms, audit, found, image_of, verdicts
from gpu_lab import bundle, distribution, fatbin, library, put, with_sections

ROCM = "opt/rocm/lib"


def program(path):
    put(path, "#!/bin/sh\n").chmod(0o755)


def test_no_gpu_code(slipway, root):
    def errors(gpu):
        return found(audit(slipway, root, f"--gpu={gpu}"), "NoGpuCode")

    library(root / "app/cpu.so")
    assert errors("h100") == ["error: there is no GPU code at all, so nothing can use sm_90"]
    assert alarms(audit(slipway, root)) == []

    distribution(root / SITE, "triton", "3")
    distribution(root / SITE, "jaxlib", "0.7")
    assert errors("h100") == ["error: jaxlib runs on the CPU alone, and needs the plug-in for CUDA"]
    library(root / SITE / "jax_plugins/xla_cuda13/xla_cuda_plugin.so")
    assert errors("h100") == []

    library(root / SITE / "jax_plugins/xla_rocm7/xla_rocm_plugin.so")
    distribution(root / SITE, "torch", "2.9", files={"torch/version.py": "hip = '7.0.1'"})
    assert errors("mi300x") == ["error: torch 2.9 is built for ROCm, but has no kernels"]
    library(root / SITE / "torch/lib/libtorch_hip.so")
    assert "error: torch has no code for gfx942" in found(audit(slipway, root, "--gpu=mi300x"), "MissingCode")[0]
    with_sections(root / SITE / "torch/lib/libtorch_hip.so", hip_fatbin=bundle("gfx942"))
    assert not [alarm for alarm in alarms(audit(slipway, root, "--gpu=mi300x")) if alarm.startswith("error")]


def test_a_few_kernels_for_the_other_vendor_do_not_count(slipway, root):
    put(root / SITE / "serve/asm/gfx950/attention.co", bundle("gfx950"))
    assert found(audit(slipway, root, "--gpu=h100"), "MissingCode")
    with_sections(root / SITE / "other/k.so", nv_fatbin=fatbin("sm_90"))
    assert alarms(audit(slipway, root, "--gpu=h100")) == []


def test_the_driver_for_cuda(slipway, root):
    def judge(driver, gpu="h100"):
        return alarms(audit(slipway, root, f"--gpu={gpu}", f"--driver={driver}"))

    distribution(root / SITE, "torch", "2.9", files={"torch/version.py": "cuda = '13.0'"})
    with_sections(root / SITE / "torch/lib/libtorch_cuda.so", nv_fatbin=fatbin("sm_80", "sm_90"))
    report = audit(slipway, root, "--gpu=h100")
    need = "torch is built for CUDA 13.0, and needs the NVIDIA driver 580.65.06 or later"
    assert (report["oldest_driver"], found(report, "OldestDriver")) == ("580.65.06", [f"note: {need}"])
    assert judge("570.86.15") == [f"error DriverTooOld: {need}, but the host has 570.86.15"]
    assert judge("580") == judge("580.105.08") == []

    with_sections(root / SITE / "attention/k.so", nv_fatbin=fatbin("sm_80", "compute_80", ptx=(9, 1)))
    assert "attention has only PTX 9.1 for sm_90, from CUDA 13.1" in judge("580.105.08")[0]
    assert judge("590.48.01") == judge("580.105.08", "a100") == []
    with_sections(root / SITE / "attention/more.so", nv_fatbin=fatbin("sm_90"))
    assert judge("580.105.08")[0].startswith("error DriverTooOld")
    with_sections(root / SITE / "attention/k.so", nv_fatbin=fatbin("sm_90") + fatbin("compute_80", ptx=(9, 1)))
    assert judge("580.105.08")[0].startswith("warning DriverTooOld")
    with_sections(root / SITE / "attention/k.so", nv_fatbin=fatbin("compute_80", ptx=(9, 99)))
    assert "needs a later driver than" in judge("590.48.01")[0]


def test_the_driver_for_rocm_and_values_that_are_no_driver(slipway, root):
    library(root / ROCM / "libamdhip64.so.7.1.25424", soname="libamdhip64.so.7")
    assert audit(slipway, root)["oldest_driver"] == "6.4"
    assert "needs the amdgpu driver 6.4 or later" in alarms(audit(slipway, root, "--driver=6.2.4"))[0]
    assert alarms(audit(slipway, root, "--driver=7.0")) == alarms(audit(slipway, root, "--driver=30.10")) == []
    causes = {"12.4": "version of CUDA", "6.12.12": "kernel module", "new": "no version", "580": "another vendor"}
    for value, cause in causes.items():
        assert cause in slipway("audit", "--gpu=mi300x", f"--driver={value}", root, status=2).stderr


def test_the_compat_directory_in_ld_so_conf(slipway, root):
    library(root / "usr/local/cuda/compat/libcuda.so.580.65.06", soname="libcuda.so.1")
    library(root / "usr/lib/libcudart.so.13")
    assert alarms(audit(slipway, root)) == []
    assert alarms(audit(slipway, root, "--driver=535"))[0].startswith("warning DriverTooOld")
    put(root / "etc/ld.so.conf", "/usr/local/cuda/compat\n")
    assert alarms(audit(slipway, root))[0].startswith("warning DriverLibrary: libcuda.so.580.65.06")


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="only x86-64 has levels")
def test_the_processor_level_that_a_file_records(slipway, root):
    library(root / "plain.so")
    assert audit(slipway, root)["processor_level"] is None
    library(root / "fast.so", "", "-march=x86-64-v3", "-Wl,-z,x86-64-v3")
    report = audit(slipway, root)
    assert report["processor_level"] == "x86-64-v3"
    assert "fast.so needs a processor of the level x86-64-v3, with AVX2" in found(report, "ProcessorLevel")[0]


def test_parts_that_disagree(slipway, root):
    def mismatches(**config):
        return found(audit(slipway, image_of(root, **config)), "VersionMismatch")

    def numpy_module(name, *strings):
        source = "".join(f'const char* s{index}() {{ return "{text}"; }}' for index, text in enumerate(strings))
        library(root / SITE / name / "m.so", source + 'extern "C" void PyInit_m() {}')

    site = root / SITE
    distribution(site, "numpy", "2.1.0")
    numpy_module("new", "numpy._core._multiarray_umath", "numpy.core._multiarray_umath")
    distribution(site, "flashinfer_python", "0.6.10")
    distribution(site, "flashinfer_jit_cache", "0.6.10+cu130")
    distribution(site, "nvidia_cudnn_cu12", "9.10.2.21", files={"nvidia/cudnn/lib/libcudnn.so.9": ""})
    cudnn = library(site / "nvidia/cudnn/lib/libcudnn.so.9")
    library(site / "user/u.so", "", cudnn, "-Wl,-rpath,$ORIGIN/../nvidia/cudnn/lib", "-Wl,--enable-new-dtags")
    library(root / "opt/old/libcudnn.so.9.1.0", soname="libcudnn.so.9")
    (root / "opt/old/libcudnn.so.9").symlink_to("libcudnn.so.9.1.0")
    assert mismatches() == []

    numpy_module("old", "numpy.core._multiarray_umath")
    distribution(site, "flashinfer_cubin", "0.6.8")
    assert mismatches(Env=["LD_LIBRARY_PATH=/opt/old"]) == [
        "warning: flashinfer-python 0.6.10 does not work with flashinfer-cubin 0.6.8",
        "warning: m.so is built for NumPy 1, but numpy 2.1.0 is installed",
        "warning: nvidia-cudnn-cu12 has libcudnn.so.9 9.10.2.21, "
        "but the loader finds the older 9.1.0 first, in /opt/old",
    ]


def libibverbs(root):
    versions = put(root.parent / "versions", "IBVERBS_PRIVATE_34 { global: *; };")
    library(root / "usr/lib/libibverbs.so.1", "int v;", f"-Wl,--version-script={versions}")
    library(root / "usr/lib/libibverbs/libmlx5-rdmav25.so")
    put(root / "etc/libibverbs.d/mlx5.driver")


def nccl_with_plugin(root):
    library(root / "usr/lib/libnccl.so.2")
    library(root / "opt/ofi/lib/libnccl-net.so")


# How to install a package, what it then lacks, and how to supply that.
LATER_NEEDS = {
    "deepspeed": (
        lambda root: distribution(root / SITE, "deepspeed", "0.18"),
        "has no built operator, so it compiles at run time, and needs nvcc",
        lambda root: library(root / SITE / "deepspeed/ops/adam/fused_adam_op.so"),
    ),
    "deep-gemm": (
        lambda root: (distribution(root / SITE, "deep_gemm", "2"), program(root / "usr/local/cuda/bin/nvcc")),
        "deep-gemm compiles at run time, and needs cuobjdump",
        lambda root: program(root / "usr/local/cuda/bin/cuobjdump"),
    ),
    "nvrtc": (
        lambda root: (library(root / "usr/lib/libnvrtc.so.12.8.93"), put(root / "usr/lib/libnvrtc-builtins.so.12.4")),
        "needs libnvrtc-builtins.so.12.8",
        lambda root: library(root / "usr/lib/libnvrtc-builtins.so.12.8"),
    ),
    "nccl": (
        nccl_with_plugin,
        "needs libnccl-net.so on the loader's path",
        lambda root: put(root / "etc/ld.so.conf", "/opt/ofi/lib"),
    ),
    "libibverbs": (
        libibverbs,
        "needs a provider of its own version (lib*-rdmav34.so)",
        lambda root: library(root / "usr/lib/libibverbs/libmlx5-rdmav34.so"),
    ),
    "open-mpi": (
        lambda root: library(root / "opt/mpi/lib/libmpi.so.40.30.4"),
        "needs the program orted",
        lambda root: program(root / "opt/mpi/bin/orted"),
    ),
}


@pytest.mark.parametrize("case", LATER_NEEDS)
def test_what_is_opened_or_run_later(slipway, root, case):
    install, message, supply = LATER_NEEDS[case]
    install(root)
    (alarm,) = alarms(audit(slipway, root))
    assert alarm.startswith("warning")
    assert message in alarm
    supply(root)
    assert alarms(audit(slipway, root)) == []


def test_nccl_without_libibverbs_is_a_note(slipway, root):
    library(root / "usr/lib/libnccl.so.2")
    assert found(audit(slipway, root), "MissingPlugin")[0].startswith("note: libnccl.so.2 can use InfiniBand")
    library(root / "usr/lib/libibverbs.so.1")
    assert "libnccl" not in str(found(audit(slipway, root), "MissingPlugin"))


def test_what_a_user_must_write_and_be_called(slipway, root):
    def rules(**config):
        return [alarm.split(":")[0] for alarm in alarms(audit(slipway, image_of(root, **config)))]

    distribution(root / SITE, "amd_aiter", "1", files={"aiter/jit/core.py": ""})
    distribution(root / SITE, "torch", "2.9")
    program(root / "opt/rocm/bin/hipcc")
    assert rules() == []
    assert rules(User="4321") == ["warning NotWritable", "warning NamelessUser"]

    put(root / "etc/passwd", "app:x:4321:4321::/home/app:/bin/sh\n")
    assert rules(User="4321") == ["warning NotWritable"]
    (root / "home/app").mkdir(parents=True)
    os.chown(root / "home/app", 4321, 4321)
    assert rules(User="4321") == []


def test_a_kernel_directory_needs_an_index_and_kernels(slipway, root):
    def verdict():
        return verdicts(audit(slipway, root, "--gpu=gfx90a"), "rocblas/library")

    library(root / ROCM / "librocblas.so.4")
    assert verdict() == ["missing"]
    index = put(root / ROCM / "rocblas/library/TensileLibrary_lazy_gfx90a.dat", "x")
    assert verdict() == ["missing"]
    put(root / ROCM / "rocblas/library/TensileLibrary_Type_SS_gfx90a.co", bundle("gfx90a"))
    assert verdict() == ["native"]
    index.unlink()
    assert verdict() == ["missing"]


def test_hipblaslts_file_for_all_gpus(slipway, root):
    directory = root / ROCM / "hipblaslt/library"
    put(directory / "TensileLibrary_lazy_gfx942.dat", "x")
    put(directory / "TensileLibrary_BB_gfx942.co", bundle("gfx942"))
    put(directory / "hipblasltTransform.hsaco", bundle("gfx908"))
    (alarm,) = alarms(audit(slipway, root, "--gpu=gfx942"))
    assert "warning PartialCode" in alarm
    assert "but not in hipblasltTransform.hsaco, which is for gfx908" in alarm
    put(directory / "hipblasltTransform.hsaco", bundle("gfx908", "gfx942"))
    assert alarms(audit(slipway, root, "--gpu=gfx942")) == []


def test_packages_compile_only_for_the_gpus_in_their_lists(slipway, root):
    distribution(root / SITE, "amd_mori", "1", files={"mori/jit/config.py": '_SUPPORTED_ARCHS = ["gfx942", "gfx950"]'})
    core = 'def check():\n    allowed_archs = [\n        "native",\n        "gfx90a",\n        "gfx942",\n    ]\n'
    distribution(root / SITE, "amd_aiter", "1", files={"aiter/jit/core.py": core})
    library(root / ROCM / "libMIOpen.so.1")
    for subject in (root, image_of(root)):
        report = audit(slipway, subject, "--gpu=gfx90a,gfx942,gfx1100")
        assert verdicts(report, "amd_mori-1.dist-info") == ["missing", "jit", "missing"]
        assert verdicts(report, "amd_aiter-1.dist-info") == ["jit", "jit", "missing"]
        assert verdicts(report, "libMIOpen.so.1") == ["jit", "jit", "jit"]


def test_the_page_says_what_was_audited(slipway, root):
    distribution(root / SITE, "kernels", "1.2.3")
    with_sections(root / SITE / "kernels/k.so", nv_fatbin=fatbin("sm_90"))
    image = image_of(root)
    page = slipway("audit", "--format=html", "--gpu=sm_90", image).stdout
    assert all(part in page for part in (audit(slipway, image)["digest"], "1.2.3", "H100", "Legend", " UTC"))
