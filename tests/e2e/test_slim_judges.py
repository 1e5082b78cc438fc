"""--slim on the output of real compilers and package managers, whose own tools then judge the result."""

import re

from compile_lab import needs_x86
from debian_lab import debian_with_clang, install, kept_image, minimal_debian
from gpu_lab import bundle
from test_compile_targets import LAUNCH

HIP_KERNEL = 'extern "C" __attribute__((global)) void add(int* out) { *out += 1; }\n'
COMPILE_HIP = """
    FROM base
    COPY . .
    RUN <<END
    set -e
    hip='clang++-19 -x hip -O2 -nogpuinc -nogpulib -include launch.h -fPIC --offload-arch=gfx908,gfx90a,gfx1100 k.cpp'
    $hip --cuda-device-only -o plain.bundle
    $hip --cuda-device-only --offload-compress -o compressed.bundle
    $hip -c --offload-compress -o k.o && clang++-19 -shared k.o -o k.so
    END
"""
# For each bundle: the ids of its entries, and the hash of the code for gfx90a.
JUDGE_HIP = """
    objcopy -O binary --only-section=.hip_fatbin k.so section
    head -c $(od -An -j8 -N4 -tu4 section) section >linked.bundle
    for bundle in *.bundle; do
      clang-offload-bundler-19 --list --type=o --input=$bundle | grep -o 'gfx.*' | sort | tr '\\n' ' '
      clang-offload-bundler-19 --unbundle --type=o --targets=hipv4-amdgcn-amd-amdhsa--gfx90a --input=$bundle --output=o
      sha256sum <o
    done
"""
INSTALL_PACKAGES = """
    FROM base
    COPY . /work
    RUN <<END
    set -e
    cd /work && mkdir deb/DEBIAN
    printf 'Package: k\\nVersion: 1\\nArchitecture: all\\nMaintainer: none\\nDescription: k\\n' >deb/DEBIAN/control
    (cd deb && find lib -type f | xargs md5sum >DEBIAN/md5sums) && dpkg-deb --build deb k.deb && dpkg --install k.deb
    printf 'Name: k\\nVersion: 1\\nRelease: 1\\nSummary: k\\nLicense: MIT\\n%%description\\n%%files\\n/opt/k\\n' >k.spec
    rpmbuild -bb --buildroot /work/rpm --define '_rpmdir /work' k.spec && rpm --install --nodeps */k-1*.rpm
    rm -r /work
    END
"""


def test_clangs_bundler_finds_the_same_code_for_the_gpu(slipway, program):
    slipway.base = debian_with_clang(program)
    slipway.write("k.cpp", HIP_KERNEL)
    slipway.write("launch.h", LAUNCH)
    output = "--output=type=image,compression=uncompressed"
    slipway(*slipway.build_args(COMPILE_HIP, "-twhole", output))
    slipway(*slipway.build_args(COMPILE_HIP, "-tslim", output, "--slim=mi250"))
    whole, slim = (slipway("run", name, "sh", "-ec", JUDGE_HIP).stdout for name in ("whole", "slim"))
    assert whole.count("gfx1100 gfx908 gfx90a ") == 3
    assert slim == whole.replace("gfx1100 gfx908 ", "")


def test_dpkg_and_rpm_verify_their_packages(slipway, program):
    slipway.base = kept_image(program, "debian-rpm", minimal_debian(program), install("rpm"))
    for number, folder in enumerate(("deb/lib/k", "rpm/opt/k")):
        slipway.write(f"{folder}/k.hsaco", bundle("gfx90a", "gfx942") + bytes(number))
        for gpu in ("gfx90a", "gfx942"):
            slipway.write(f"{folder}/hsa/{gpu}/a.co", "kernels")
    slipway(*slipway.build_args(INSTALL_PACKAGES, "-tslim", "--slim=gfx90a"))

    def run(script):
        return slipway("run", "slim", "sh", "-ec", script).stdout

    assert run("grep -lr -- --gfx942 /lib/k /opt/k || find /lib/k/ /opt/k -path '*gfx942/*'") == ""
    assert run("dpkg --verify k") == ""
    assert re.findall(r"gfx\w+/a.co", run("dpkg --listfiles k")) == ["gfx90a/a.co"]
    assert run("rpm --verify --nodeps k").split() == [".........", "/opt/k/k.hsaco", "(replaced)"]
    assert re.search(r"not installed +/opt/k/hsa/gfx942/a.co", run("rpm --query --state k"))


@needs_x86
def test_cuobjdump_finds_the_same_code_in_a_slim_stack(stack):
    stack.put(
        {"one.cu": "__global__ void one(int* x) { *x = 1; }", "two.cu": "__global__ void two(int* x) { *x = 2; }"}
    )
    stack.write("""
        gpus = ["h100"]
        [image]
        pip = ["cuda-toolkit[cccl,crt,cudart,nvcc,nvvm]==13.0.2", "nvidia-cuda-cuobjdump"]
        files = { "one.cu" = "/k/", "two.cu" = "/k/" }
        run = '''
            cd /k && /usr/local/cuda/bin/nvcc -shared -cudart none -Xcompiler -fPIC one.cu two.cu -o k.so \\
              -gencode arch=compute_80,code=[sm_80,compute_80] -gencode arch=compute_90,code=sm_90 \\
              -gencode arch=compute_120,code=[sm_120,compute_120]
            /usr/local/cuda/bin/cuobjdump -xelf sm_90 k.so && cat *.cubin | sha256sum >whole && rm *.cubin
        '''
        slim = true
    """)
    stack.build()
    listed = stack.shell("/usr/local/cuda/bin/cuobjdump -lelf -lptx /k/k.so")
    assert set(re.findall(r"sm_\w+\.\w+", listed)) == {"sm_90.cubin", "sm_80.ptx"}
    extract = "cd /k && /usr/local/cuda/bin/cuobjdump -xelf sm_90 k.so >/dev/null && cat *.cubin | sha256sum"
    assert stack.shell(extract) == stack.shell("cat /k/whole")
