"""Real Debian images for the tests, as OCI layouts that are kept between runs.

Each image is built on a smaller one, so Debian is bootstrapped once and no package is installed twice.
"""

import tempfile
from pathlib import Path

from harness import Slipway
from kept import kept

# No test reads these files, and every test on Debian would pay for unpacking and auditing them.
UNUSED = "/usr/share/doc /usr/share/info /usr/share/locale /usr/share/man"
EXCLUDES = "/etc/dpkg/dpkg.cfg.d/excludes"
SLIM_DOWN = f"printf 'path-exclude=%s/*\\n' {UNUSED} >{EXCLUDES} && find {UNUSED} ! -type d -delete"


def kept_image(program, name, base, command):
    """The image that a RUN of `command` makes of `base`, which is a layout or the address of a context."""
    if isinstance(base, Path):
        base = f"oci-layout://{base}"

    def make(layout):
        with tempfile.TemporaryDirectory() as scratch:
            slipway = Slipway(program, Path(scratch), None)
            slipway.write("Dockerfile", f"FROM base\nRUN {command}\n")
            output = f"--output=type=oci,tar=false,compression=uncompressed,dest={layout}"
            slipway("build", f"--build-context=base={base}", output, slipway.context, timeout=900)

    return kept(name, f"{base} {command}", make)


def install(packages):
    return f"apt-get update && apt-get install -y --no-install-recommends {packages}"


def minimal_debian(program):
    return kept_image(program, "debian-minimal", "bootstrap://bookworm", SLIM_DOWN)


def debian_with_python(program):
    return kept_image(program, "debian-python", minimal_debian(program), install("python3-venv"))


def debian_with_compilers(program):
    packages = "ccache cmake g++ git git-lfs make patch pkg-config python3-dev python3-pip"
    return kept_image(program, "debian-compilers", debian_with_python(program), install(packages))


def debian_with_build_tools(program):
    packages = "autoconf automake bzip2 libtool libyaml-dev libzstd-dev ninja-build openssh-client xz-utils zstd"
    packages += " gdb-minimal strace"
    return kept_image(program, "debian-build-tools", debian_with_compilers(program), install(packages))


def debian_with_cargo(program):
    return kept_image(program, "debian-cargo", debian_with_build_tools(program), install("cargo"))


def debian_with_clang(program):
    packages = "clang-19 clang-tools-19 lld-19 llvm-19"
    return kept_image(program, "debian-clang", debian_with_build_tools(program), install(packages))
