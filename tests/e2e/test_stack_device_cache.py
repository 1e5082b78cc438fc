"""Every edit to a file of GPU code reaches its object, with the real compilers and the real caches."""

import re
from pathlib import Path

import pytest
from debian_lab import debian_with_clang
from stack_lab import PYTHON

# Each part of the file has a text of its own, which shows in the object.
KERNEL = """
    #include "mark.h"
    #if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900 || defined(__gfx942__)
    #define TEXT "mark:branch-{branch}"
    #else
    #define TEXT MARK
    #endif
    __attribute__((device)) char on_the_gpu[16] = TEXT;
    #if !defined(__CUDA_ARCH__) && !defined(__HIP_DEVICE_COMPILE__)
    const char* on_the_host = "mark:host-{host}";
    #endif
"""
NVCC = """
    gpus = ["a100", "h100"]
    toolkit = { cuda = "13.0", from = "wheels" }
    [components.kernel]
    path = "kernel"
    build = 'nvcc -x cu -Xfatbin=-compress=false -c kernel.cpp -o kernel.o && cp kernel.o "$OUT/files"'
"""
HIP = """
    gpus = ["gfx90a", "gfx942"]
    [components.kernel]
    path = "kernel"
    build = '''
    # As projects do that find ccache.
    ccache clang++-19 -x hip -nogpuinc -nogpulib --offload-compress -c kernel.cpp -o kernel.o
    objcopy --dump-section .hip_fatbin=bundle kernel.o "$OUT/files/host.o"
    grep -q CCOB bundle
    for gpu in $GPUS; do
      target=hipv4-amdgcn-amd-amdhsa--$gpu
      clang-offload-bundler-19 --unbundle --type=o --targets=$target --input=bundle --output="$OUT/files/$gpu"
    done
    '''
"""


def clang_base(program):
    return f'base = "oci:{debian_with_clang(program)}"\n{PYTHON}'


@pytest.mark.parametrize("cache", ["engine", "sccache"])
@pytest.mark.parametrize("compiler", ["nvcc", "clang"])
def test_an_edit_to_a_branch_the_host_code_or_a_header_reaches_the_object(stack, program, tmp_path, compiler, cache):
    if compiler == "nvcc":
        stack.write(NVCC)
    else:
        stack.write(HIP, clang_base(program))
    flags = ["--no-compile-cache"] if cache == "sccache" else []

    def marks_after(branch, host, header, note=""):
        files = {
            "kernel.cpp": KERNEL.format(branch=branch, host=host),
            "mark.h": f'#define MARK "mark:header-{header}"',
        }
        # The tests share a store, and the note keeps the step from being found there.
        stack.put(files | {"NOTE": cache + note}, "kernel")
        out = tmp_path / f"out-{branch}{host}{header}{note}"
        stack.build("--target=out-kernel", f"-otype=local,dest={out}", *flags)
        objects = b"".join(path.read_bytes() for path in (out / "files").iterdir())
        return {mark.decode() for mark in re.findall(rb"mark:(\w+-\d)", objects)}

    assert marks_after(1, 1, 1) == {"branch-1", "host-1", "header-1"}
    assert marks_after(2, 1, 1) == {"branch-2", "host-1", "header-1"}
    assert marks_after(2, 2, 1) == {"branch-2", "host-2", "header-1"}
    assert marks_after(2, 2, 2) == {"branch-2", "host-2", "header-2"}
    assert marks_after(2, 2, 2, note="again") == {"branch-2", "host-2", "header-2"}
    if cache == "engine":
        # With nvcc from wheels, the stub of the driver is compiled too.
        assert stack.compiles == {"hits": 2 if compiler == "nvcc" else 1, "misses": 0, "uncached": 0}
        assert "ccache:" not in stack.log
    else:
        assert re.search(r"sccache: Cache hits +[1-9]", stack.log)
        assert re.search(r"sccache: Cache misses +0", stack.log)


@pytest.mark.parametrize(
    ("flags", "settings", "programs"),
    [
        ([], "", set()),
        (["--no-compile-cache"], "", {"ccache"}),
        # This table names no server, so sccache keeps its cache in the cache mount.
        ([], '[sccache]\nregion = "here"\n', {"sccache"}),
    ],
    ids=["engine", "ccache", "remote-sccache"],
)
def test_host_code_goes_through_one_cache(stack, tmp_path, monkeypatch, flags, settings, programs):
    site = tmp_path / "site.toml"
    site.write_text(Path(stack.slipway.env["SLIPWAY_CONFIG"]).read_text() + settings)
    monkeypatch.setitem(stack.slipway.env, "SLIPWAY_CONFIG", str(site))
    stack.put({"host.c": f"int {stack.name.replace(':', '_')};\n"}, "host")
    stack.write("""
        [components.host]
        path = "host"
        build = 'cc -c host.c && rm host.o && ccache cc -c host.c && cp host.o "$OUT/files"'
    """)
    stack.build("--target=out-host", *flags)
    assert set(re.findall(r"^(s?ccache): +(?:Cache hits|Hits:) +1\b", stack.log, re.MULTILINE)) == programs
    if not programs:
        assert stack.compiles == {"hits": 1, "misses": 1, "uncached": 0}


def test_rustc_would_link_with_the_real_clang(stack, program):
    """The compile cache refuses a rustc that starts a script, and in a stack for ROCm clang is a shim."""
    stack.put({"main.c": "int main() {}\n"}, "tool")
    text = """
        gpus = ["gfx90a"]
        [components.tool]
        path = "tool"
        compiler = "clang-19"
        build = '''
        "$RUSTC_WRAPPER" sh -ec 'cc main.c -o "$0/tool"; echo "linker: $(readlink -e "$(command -v cc)")"' "$OUT/files"
        '''
    """
    stack.write(text, clang_base(program))
    stack.build("--target=out-tool")
    assert "linker: /usr/lib/llvm-19/bin.real/clang" in stack.log
