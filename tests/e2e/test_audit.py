"""`audit` and `diff` on folders and images that are wrong in known ways."""

import json
import os
import struct

import pytest
from audit_lab import SITE, alarms, audit, found, verdicts
from gpu_lab import bundle, distribution, fatbin, library, msgpack, put, with_sections
from harness import tool


def test_what_runs_on_which_nvidia_gpu(slipway, root):
    expected = {
        "sm_80": "native native missing missing missing",
        "sm_86": "missing native missing missing missing",
        "sm_90a": "missing missing native missing missing",
        "sm_100f": "missing missing missing native missing",
        "sm_100a": "missing missing missing missing missing",
        "compute_86": "missing ptx ptx ptx ptx",
        "compute_90a": "missing missing ptx missing missing",
        "compute_100f": "missing missing missing ptx missing",
    }
    for target in expected:
        with_sections(root / f"{target}.so", nv_fatbin=fatbin(target))
    with_sections(root / "hidden.so", nv_fatbin=fatbin("sm_75"), ldata=b"abc" + fatbin("sm_90"))
    with_sections(root / "damaged.so", nv_fatbin=fatbin("sm_80") + fatbin("sm_90")[:-8])
    put(root / "cut.so", (root / "sm_80.so").read_bytes()[:-200])
    report = audit(slipway, root, "--gpu=A100;8.9 h100,sm_103,rtx5090")
    assert {target: " ".join(verdicts(report, f"/{target}.so")) for target in expected} == expected
    assert verdicts(report, "hidden.so")[2] == "native"
    assert verdicts(report, "damaged.so") == ["native", "native", "unknown", "unknown", "unknown"]
    assert set(verdicts(report, "cut.so")) == {"unknown"}
    assert report["bytes_for_other_gpus"] == 2 * 80


def test_packages_that_compile_at_run_time_or_only_carry_code(slipway, root):
    site = root / SITE
    for name in ("tilelang", "flashinfer_python", "triton"):
        distribution(site, name, "1")
    with_sections(site / "triton/backends/nvidia/lib/libcupti.so", nv_fatbin=fatbin("sm_90"))
    put(site / "other/tests/data/old.fatbin", fatbin("sm_50"))
    report = audit(slipway, root, "--gpu=h100,mi300x")
    assert [row["verdict"] for row in report["coverage"]] == ["jit", "missing", "jit", "jit", "jit", "jit"]


def test_a_folder_may_lean_on_the_hosts_c_library(slipway):
    source = 'extern "C" void lgamma_r(), absent(); extern "C" void PyInit_e() { lgamma_r(); absent(); }'
    versioned = "#include <cstdio>\nvoid use() { puts(0); }\n"
    library(slipway.context / "e.so", versioned + source, "-lc")
    assert found(audit(slipway, slipway.context), "UndefinedSymbol") == [
        "error: e.so needs absent, which nothing defines"
    ]


def test_what_runs_on_which_amd_gpu(slipway, root):
    for version, method in ((0, 0), (1, 0), (1, 1), (2, 1), (3, 1)):
        section = b"".join(
            bundle(one, version=version, method=method).ljust(4096, b"\0") for one in ("gfx90a:xnack-", "gfx11-generic")
        )
        with_sections(root / f"v{version}{method}.so", hip_fatbin=section)
    with_sections(root / "xnack.so", hip_fatbin=bundle("gfx90a:xnack+"))
    reference = {"kernel_name": "lib/k.so", "kpack_search_paths": ["../.kpack/k_@GFXARCH@.kpack"]}
    with_sections(root / "lib/k.so", rocm_kpack_ref=msgpack(reference))
    index = {"gfx_arches": ["gfx942"], "toc": {"lib/k.so#0": {"gfx942": 0}}}
    put(root / ".kpack/k_gfx942.kpack", b"KPAK" + struct.pack("<IQ", 1, 16) + msgpack(index))
    report = audit(slipway, root, "--gpu=mi250,mi300x,gfx1101")
    for name in ("v00", "v10", "v11", "v21", "v31"):
        assert verdicts(report, f"{name}.so") == ["native", "missing", "native"]
    assert verdicts(report, "xnack.so") == ["unknown", "missing", "missing"]
    assert verdicts(report, "/lib/k.so") == ["missing", "native", "missing"]


def test_a_library_is_no_use_without_its_kernel_files(slipway, root):
    with_sections(root / "opt/rocm/lib/librocblas.so.4", hip_fatbin=bundle("gfx90a", "gfx942"))
    put(root / "opt/rocm/lib/rocblas/library/TensileLibrary_lazy_gfx942.dat", "x")
    put(root / "opt/rocm/lib/rocblas/library/TensileLibrary_Type_DD_fallback.dat", "x")
    put(root / "opt/rocm/lib/rocblas/library/TensileLibrary_Type_DD_gfx942.co", "x")
    put(root / "opt/rocm/share/miopen/db/gfx942130.kdb", "x")
    report = audit(slipway, root, "--gpu=gfx90a")
    assert found(report, "MissingCode") == [
        "error: rocblas (its rocBLAS files) has no code for gfx90a; it is for gfx942"
    ]
    assert verdicts(report, "miopen/db") == ["jit"]
    assert audit(slipway, root)["supported_gpus"] == ["gfx942"]


def test_search_paths_as_the_loader_has_them(slipway, root):
    inner = library(root / "app/private/libinner.so", "int inner;")
    middle = library(root / "app/private/libmiddle.so", "", inner)
    driver = library(slipway.folder / "libcuda.so.1")
    origin = "-Wl,-rpath,$ORIGIN/private"
    old = library(root / "app/old.so", "", middle, origin, "-Wl,--disable-new-dtags")
    tool("/usr/bin/python3", "-c", f"import ctypes; ctypes.CDLL('{old}')")
    library(root / "app/gpu.so", "", driver)
    assert audit(slipway, root)["findings"] == []
    old.unlink()
    library(root / "app/new.so", "", middle, origin, "-Wl,--enable-new-dtags")
    assert found(audit(slipway, root), "MissingLibrary") == [
        "error: libmiddle.so needs libinner.so, which is not on its search path"
    ]
    put(root / "etc/ld.so.conf", "include ld.so.conf.d/*.conf")
    put(root / "etc/ld.so.conf.d/app.conf", "/app/private # ours")
    library(root / "usr/lib/libcuda.so.1")
    assert [one["rule"] for one in audit(slipway, root)["findings"]] == ["DriverLibrary"]


def test_symbols_that_are_not_where_they_should_be(slipway, root):
    text = "#include <string>\n"
    callee = library(root / "usr/lib/libf.so", text + "void f(std::string&) {}", "-D_GLIBCXX_USE_CXX11_ABI=1")
    library(
        root / "a/caller.so",
        text + "void f(std::string&); void g(std::string& s) { f(s); }",
        callee,
        "-D_GLIBCXX_USE_CXX11_ABI=0",
    )
    torch = library(root / SITE / "torch/lib/libc10.so", "namespace c10 { void warn(int) {} }")
    module = 'namespace c10 { void warn(long); } extern "C" void PyInit_e() { c10::warn(1); }'
    library(root / SITE / "ext/e.so", module, torch)
    right = library(root / "opt/new/libs.so", 'extern "C" void later() {}')
    library(root / "usr/lib/libs.so", "int other;")
    library(root / "a/user.so", 'extern "C" void later(); void use() { later(); }', right)
    script = put(slipway.folder / "versions", "V_2 { global: *; };")
    newer = library(slipway.folder / "libv.so", "void v() {}", f"-Wl,--version-script={script}")
    library(root / "a/versioned.so", "void v(); void use() { v(); }", newer)
    library(root / "usr/lib/libv.so", "void v() {}", f"-Wl,--version-script={put(script, 'V_1 { global: *; };')}")
    report = audit(slipway, root)
    (strings,) = found(report, "CxxAbiMismatch")
    assert "f(std::string&)" in strings
    assert "_GLIBCXX_USE_CXX11_ABI=0" in strings
    assert "c10::warn(long)" in found(report, "TorchAbiMismatch")[0]
    assert "/usr/lib/libs.so lacks it and shadows /opt/new/libs.so" in found(report, "ShadowedLibrary")[0]
    assert "V_2 of libv.so" in found(report, "SymbolVersion")[0]
    assert len(report["findings"]) == 4


def test_two_runtimes_and_who_loads_which(slipway, root):
    for name in ("torch", "rocm"):
        runtime = library(root / f"opt/{name}/libamdhip64.so.7", f"int {name};")
        library(root / f"opt/{name}/user.so", "", runtime, "-Wl,-rpath,$ORIGIN")
    (message,) = found(audit(slipway, root), "TwoRuntimes")
    for name in ("torch", "rocm"):
        assert f"/opt/{name}/libamdhip64.so.7, loaded by /opt/{name}/user.so" in message


def test_python_packages_that_do_not_fit(slipway, root):
    site = root / SITE
    distribution(site, "torch", "2.5.0a0+git", files={"torch/version.py": "cuda = '12.4'\nhip = None\n"})
    needs = [
        "torch (>=2.5)",
        "absent; sys_platform == 'win32'",
        "other; extra == 'x'",
        "cv~=1.0,!=1.3; python_version > '3.9'",
    ]
    distribution(site, "addon", "1", needs)
    distribution(site, "cv", "1.4.post1", files={"cv2/__init__.py": "one"})
    distribution(site, "cv_headless", "1", files={"cv2/__init__.py": "two"})
    distribution(site, "twice", "1")
    distribution(site, "twice", "2")
    distribution(site, "triton", "3")
    report = audit(slipway, root, "--gpu=mi300x")
    assert found(report, "UnmetRequirement") == ["error: addon 1 needs torch>=2.5, but 2.5.0a0+git is installed"]
    assert "built for CUDA" in found(report, "WrongTorch")[0]
    assert "cv and cv-headless both own" in found(report, "FileConflict")[0]
    assert "as 1 and 2" in found(report, "DuplicateDistribution")[0]
    assert "C compiler (cc or gcc) and Python's headers" in found(report, "MissingCompiler")[0]
    assert verdicts(report, "triton-3.dist-info") == ["jit"]


def test_what_the_layers_give_away(slipway):
    token = "hf_" + "Ab3" * 12
    slipway.write("data", os.urandom(2 << 20))
    for version in ("2.5.0a0+rocm", "2.6.0"):
        distribution(slipway.context / version, "torch", version)
    dockerfile = f"""
        FROM base
        COPY 2.5.0a0+rocm /{SITE}
        COPY data /data/
        RUN chmod -R g+w /data
        RUN --mount=target=/mnt rm -r /{SITE}/* && cp -r /mnt/2.6.0/* /{SITE} # upgrade
        ARG API_TOKEN
        RUN echo "machine example.org login me password $API_TOKEN" >/root/.netrc
        RUN rm /root/.netrc /data/data
        ENV TOKENIZERS_PARALLELISM=false DB_PASSWORD=hunter2hunter2
    """
    image = slipway.build(dockerfile, f"--build-arg=API_TOKEN={token}")
    report = audit(slipway, f"oci:{image.layout}")
    assert found(report, "OverwrittenFiles") == [
        "warning: layer 4 (RUN chmod -R g+w /data) overwrites files of earlier layers, "
        "which still ship: 2.1 MB of waste"
    ]
    assert "layer 7" in found(report, "DeletedFiles")[0]
    assert "# upgrade) replaces torch 2.5.0a0+rocm with 2.6.0" in found(report, "TorchReplaced")[0]
    assert [
        word in " ".join(found(report, "Credential")) for word in (".netrc", "API_TOKEN", "DB_PASSWORD", "TOKENIZERS")
    ] == [True, True, True, False]
    printed = [
        slipway("audit", f"--format={name}", image.layout, status=1).stdout for name in ("text", "json", "html", "spdx")
    ]
    printed.append(slipway("diff", f"oci:{slipway.base}", image.layout).stdout)
    assert not [text for text in printed if token in text or "hunter2" in text]


def test_waivers_need_reasons(slipway, root):
    with_sections(root / "libold.so", nv_fatbin=fatbin("sm_70"))
    waivers = put(slipway.folder / "w.toml", '[[waive]]\nrule = "MissingCode"\npackage = "libo*"\n')
    assert "w.toml:1" in slipway("audit", "--waivers", waivers, root, status=2).stderr
    put(waivers, waivers.read_text() + 'reason = "never loaded"\n')
    (finding,) = audit(slipway, root, "--gpu=h100", f"--waivers={waivers}")["findings"]
    assert (finding["severity"], finding["remedy"]) == ("note", "waived: never loaded")


def test_names_stay_text(slipway, root):
    with_sections(root / '<img src=x onerror="1">\x1b[2J.so', nv_fatbin=fatbin("sm_70"))
    assert "<img" not in slipway("audit", "--gpu=h100", "--format=html", root, status=1).stdout
    assert "\x1b" not in slipway("audit", "--gpu=h100", root, status=1).stdout


def test_diff_shows_packages_targets_config_and_bytes(slipway):
    images = []
    for version, target in (("1", "sm_80"), ("2", "sm_90")):
        distribution(slipway.context / version, "kernels", version)
        with_sections(slipway.context / version / "kernels/k.so", nv_fatbin=fatbin(target))
        images.append(slipway.build(f"FROM base\nCOPY {version} /{SITE}\nENV A={version}\n").layout)
    difference = json.loads(slipway("diff", "--format=json", *images).stdout)
    assert difference["packages"] == [{"name": "kernels (python)", "before": "1", "after": "2"}]
    assert difference["targets"] == [{"name": "kernels", "before": "sm_80", "after": "sm_90"}]
    assert difference["config"] == [{"name": "env A", "before": '"1"', "after": '"2"'}]
    assert f"/{SITE}/kernels/k.so" in [one["name"] for one in difference["files"]]
    assert 0 < difference["new_layer_bytes"] < difference["layer_bytes"]["after"] / 10
    assert "are the same" in slipway("diff", images[0], images[0]).stdout


def test_nothing_vouches_for_another_environment_or_for_a_packages_core(slipway, root):
    for name, targets in (("a", ["sm_80"]), ("b", ["sm_80", "sm_90"])):
        with_sections(root / name / SITE / "flash/kernels.so", nv_fatbin=fatbin(*targets))
    with_sections(root / SITE / "serve/_C.abi3.so", nv_fatbin=fatbin("sm_80"))
    with_sections(root / SITE / "serve/_moe_C.abi3.so", nv_fatbin=fatbin("sm_80", "sm_90"))
    for target in ("sm_80", "sm_90"):
        put(root / f"kernels/gemm_{target}.fatbin", fatbin(target))
    put(root / "zeroed.fatbin", bytes(100))
    report = audit(slipway, root, "--gpu=h100")
    paths = [one["path"] for one in report["findings"] if one["severity"] == "error"]
    assert paths == [f"/a/{SITE}/flash/kernels.so", f"/{SITE}/serve/_C.abi3.so"]
    assert verdicts(report, "zeroed.fatbin") == ["unknown"]


def test_site_packages_itself_with_links_into_a_cache(slipway):
    site = slipway.context / "site-packages"
    torch = library(site / "torch/lib/libc10.so")
    distribution(site, "torch", "2.5", files={"torch/version.py": "cuda = '12.4'"})
    library(site / "ext/e.so", 'extern "C" void PyInit_e() {}', torch)
    (site / "ext/k.so").symlink_to(with_sections(slipway.folder / "cache/k.so", nv_fatbin=fatbin("sm_80")))
    assert [one.split(":")[0] for one in alarms(audit(slipway, site, "--gpu=h100"))] == ["error MissingCode"]


@pytest.mark.parametrize(
    ("command", "is_secret"),
    [
        ("login --token Zq8hunter2", True),
        ("curl -u admin:Zq8hunter2 https://example.org", True),
        ("echo root:Zq8hunter2 | chpasswd", True),
        ("DB_PASS=Zq8hunter2 migrate", True),
        ("pip install -i https://Zq8hunter2Zq8hunter2Zq8@example.org/ a", True),
        ("download(token=os.environ.get(k), use_auth_token=True, x=1)", False),
        ("pip install pytest-token==1.2.3 && echo step:finished", False),
        ("PAD_TOKEN=[PAD] EOS_TOKEN=endoftext APPLICATION_CREDENTIALS=creds/key.json run", False),
    ],
)
def test_credentials_in_commands(slipway, command, is_secret):
    image = slipway.build(f"FROM base\nCMD {json.dumps(command.split())}\n")
    assert bool(found(audit(slipway, image.layout), "Credential")) == is_secret
    assert "hunter2" not in slipway("diff", slipway.base, image.layout).stdout


def test_a_build_judges_each_path_of_one_content(slipway):
    slipway.write("key", "-----BEGIN PRIVATE KEY-----\n" + "A" * 64)
    assert "/root/.ssh/key" in slipway.fail("FROM base\nCOPY key /usr/share/\nCOPY key /root/.ssh/\n", "--audit=h100")


def test_the_tk_of_a_conda_python_is_no_error(slipway, root):
    display = library(slipway.folder / "libX11.so.6")
    library(root / "opt/python/lib/libtk8.6.so", "", display)
    put(root / "opt/python/lib/tcl8/8.6/http-2.9.8.tm", "# such as http://someone:xyzzy@www.invalid:8000/\n")
    assert [one["severity"] for one in audit(slipway, root)["findings"]] == ["note"]


def test_an_image_goes_before_the_folder_of_its_sources(slipway):
    with_sections(slipway.folder / "files/k.so", nv_fatbin=fatbin("sm_90"))
    slipway.write("Dockerfile", "FROM scratch\nCOPY --from=files / /\n")
    assert "not the image that its Dockerfile builds" in slipway("audit", "--gpu=a100", "context").stderr
    assert not slipway.store.exists()
    slipway("build", "-t", "context", "--build-context=files=files", "context")
    result = slipway("audit", "--gpu=a100", "context", status=1)
    assert "MissingCode" in result.stdout
    assert "write ./context for the path" in result.stderr
    assert "k.so" in slipway("diff", "./context", "context").stdout
    for name in ("./context", "context/", "dir:context"):
        assert "no GPU code" in slipway("audit", "--gpu=a100", name).stdout


def test_wheels_are_not_passed_in_silence(slipway):
    slipway.write("six-1-py3-none-any.whl", "PK")
    assert audit(slipway, slipway.context)["findings"] == []
    wheel = slipway.write("kernels-1-cp312-cp312-linux_x86_64.whl", "PK")
    assert "wheels are not looked into" in found(audit(slipway, slipway.context), "UnknownCode")[0]
    assert "pip install --target" in slipway("audit", wheel, status=2).stderr


def test_the_text_has_paths_of_this_host_and_a_table_that_fits(slipway):
    targets = [f"sm_{number}" for number in (50, 52, 60, 61, 70, 75, 80, 86, 89, 90, 100, 120)]
    with_sections(slipway.context / "lib/k.so", nv_fatbin=b"".join(map(fatbin, targets)))
    headers = [line.split()[1:] for line in slipway("audit", "context").stdout.splitlines() if "PACKAGE" in line]
    assert headers == [targets[:10], targets[10:]]
    assert f"{slipway.context}/lib/k.so: error" in slipway("audit", "--gpu=mi300x", slipway.context, status=1).stdout


def test_torch_is_named_and_the_extras_of_cupy_are_optional(slipway, root):
    library(root / SITE / "cupy_backends/cuda/libs/nccl.so", "", library(slipway.folder / "libnccl.so.2"))
    library(root / SITE / "mine/ops.so", "", library(slipway.folder / "libc10.so"))
    findings = [one for one in audit(slipway, root)["findings"] if one["rule"] == "MissingLibrary"]
    assert [(one["severity"], "torch" in one["remedy"]) for one in findings] == [("error", True), ("note", False)]
