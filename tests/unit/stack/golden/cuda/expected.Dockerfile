# Rendered by Slipway from stack.toml. Build it with that file's directory as the context.
# The stages kit.* hold the scripts that steps mount. The stack itself begins at stack.base.

FROM scratch AS kit.common
COPY <<'common.sh' /system/
common.sh

FROM kit.common AS kit.installers
COPY <<'installers.sh' /system/
installers.sh

FROM kit.common AS kit.python
COPY <<'python.sh' /system/
python.sh

FROM kit.python AS kit.conda
COPY <<'conda.py' <<'conda.sh' /conda/
conda.py
conda.sh

FROM kit.common AS kit.packages
COPY <<'packages.sh' /system/
packages.sh

FROM scratch AS kit.installed
COPY <<'installed.py' /system/
installed.py

FROM kit.common AS kit.uninstall
COPY --from=kit.installed / /
COPY <<'forget_package.py' <<'uninstall.sh' /system/
forget_package.py
uninstall.sh

FROM kit.common AS kit.uv
COPY <<'finish_install.py' <<'uv.sh' /system/
finish_install.py
uv.sh

FROM kit.uv AS kit.pip
COPY --from=kit.installed / /
COPY <<'pip.sh' <<'protect_frameworks.py' /system/
pip.sh
protect_frameworks.py

FROM kit.common AS kit.pip_apart
COPY --from=kit.installed / /
COPY --from=kit.pip / /
COPY <<'move_packages.py' <<'pip_apart.sh' /system/
move_packages.py
pip_apart.sh

FROM scratch AS kit.git
COPY <<'git.sh' /source/
git.sh

FROM scratch AS kit.patch
COPY <<'patch.sh' /compile/
patch.sh

FROM scratch AS kit.compilers
COPY <<'compilers.sh' <<'repeatable_nvcc.sh' <<'shim.sh' <<'targets.sh' /compile/
compilers.sh
repeatable_nvcc.sh
shim.sh
targets.sh

FROM scratch AS kit.cuda_wheels
COPY <<'cuda_wheels.sh' /system/
cuda_wheels.sh

FROM kit.cuda_wheels AS kit.cuda
COPY <<'cuda.sh' /compile/
cuda.sh

FROM scratch AS kit.rocm
COPY <<'rocm.sh' /compile/
rocm.sh

FROM kit.common AS kit.environment
COPY --from=kit.compilers / /
COPY --from=kit.cuda / /
COPY --from=kit.rocm / /
COPY <<'environment.sh' <<'processor.sh' <<'project_files.sh' /compile/
environment.sh
processor.sh
project_files.sh

FROM scratch AS kit.back_end
COPY <<'back_end.py' <<'pretend_gpus.py' <<'seed_tempfile.py' /compile/
back_end.py
pretend_gpus.py
seed_tempfile.py

FROM scratch AS kit.cargo
COPY <<'cargo.sh' /compile/
cargo.sh

FROM kit.environment AS kit.build
COPY --from=kit.back_end / /
COPY --from=kit.cargo / /
COPY --from=kit.installed / /
COPY <<'build.sh' <<'build_wheel.py' <<'caches.sh' <<'gpu_results.sh' <<'results.sh' <<'systems.sh' /compile/
build.sh
build_wheel.py
caches.sh
gpu_results.sh
results.sh
systems.sh

FROM kit.uv AS kit.install_results
COPY <<'install_results.sh' /system/
install_results.sh

FROM kit.common AS kit.build_info
COPY --from=kit.installed / /
COPY <<'build_info.sh' /system/
build_info.sh

FROM kit.uv AS kit.verify
COPY --from=kit.installed / /
COPY <<'verify.py' <<'verify.sh' /system/
verify.py
verify.sh

FROM kit.installed AS kit.smoke
COPY <<'import_modules.py' <<'smoke.sh' /system/
import_modules.py
smoke.sh

FROM scratch AS kit.run_script
COPY <<'run_script.sh' /system/
run_script.sh

FROM example.test/cuda:13.0.0-devel@sha256:1111111111111111111111111111111111111111111111111111111111111111 AS stack.base
USER 0

# Later steps mount these tools, so that they are in no image
FROM stack.base AS stack.installers
#> id [installers], title [fetch the installers], line 3
RUN --mount=from=kit.installers,target=/mnt/kit \
    --mount=type=cache,id=slipway-packages,target=/mnt/packages,sharing=locked \
    --mount=type=secret,id=netrc,target=/root/.netrc \
    sh /mnt/kit/system/installers.sh /opt/installers <<'END'
uv==1.0 --hash=sha256:01
END

# Later steps mount these tools, so that they are in no image
FROM stack.installers AS stack.conda-installer
#> id [installers], title [fetch the conda installer], line 3
RUN --mount=from=kit.installers,target=/mnt/kit \
    --mount=type=cache,id=slipway-packages,target=/mnt/packages,sharing=locked \
    --mount=type=secret,id=netrc,target=/root/.netrc \
    sh /mnt/kit/system/installers.sh /opt/rattler <<'END'
py-rattler==1.0 --hash=sha256:02
END

# From conda-forge: python=3.12
FROM stack.conda-installer AS stack.python
#> id [conda-packages], title [install python=3.12 from conda-forge], line 3
RUN --mount=from=kit.conda,target=/mnt/kit \
    --mount=type=cache,id=slipway-packages,target=/mnt/packages,sharing=locked \
    sh /mnt/kit/conda/conda.sh /opt/python 3.12 <<'END'
python==3.12.1[build=h0_0,sha256=04]
END

FROM stack.base AS stack.system
#> id [python], title [set up Python 3.12], line 3
RUN --mount=from=kit.python,target=/mnt/kit \
    --mount=type=cache,id=slipway-packages,target=/mnt/packages,sharing=locked \
    --mount=from=stack.python,source=/result,target=/mnt/conda \
    sh /mnt/kit/system/python.sh 3.12 any
ENV PATH="/opt/python/bin${PATH:+:}${PATH:-}"

FROM example.test/cuda:13.0.0-runtime@sha256:2222222222222222222222222222222222222222222222222222222222222222 AS stack.runtime-base
USER 0

FROM stack.runtime-base AS stack.runtime
#> id [python], title [set up Python 3.12], line 4
RUN --mount=from=kit.python,target=/mnt/kit \
    --mount=type=cache,id=slipway-packages,target=/mnt/packages,sharing=locked \
    --mount=from=stack.python,source=/result,target=/mnt/conda \
    sh /mnt/kit/system/python.sh 3.12 any
ENV PATH="/opt/python/bin${PATH:+:}${PATH:-}"

# What every compile has
FROM stack.system AS stack.toolchain
#> id [system-packages compilers], title [install system packages], line 4
RUN --mount=from=kit.packages,target=/mnt/kit \
    --mount=type=cache,id=slipway-packages,target=/mnt/packages,sharing=locked \
    sh /mnt/kit/system/packages.sh gcc apt:g++ dnf:gcc-c++ make git patch apt:pkgconf dnf:pkgconf-pkg-config \
      binutils findutils ca-certificates 'ccache?'
#> id [python-headers], title [add Python's headers], line 4
RUN --mount=from=kit.python,target=/mnt/kit \
    --mount=type=cache,id=slipway-packages,target=/mnt/packages,sharing=locked \
    sh /mnt/kit/system/python.sh 3.12 headers

FROM stack.system AS package.torch
#> id [python-packages], title [install torch], line 13
RUN --mount=from=kit.pip_apart,target=/mnt/kit \
    --mount=from=stack.installers,source=/opt/installers,target=/mnt/installers \
    --mount=type=secret,id=netrc,target=/root/.netrc \
    sh /mnt/kit/system/pip_apart.sh '' torch --compile-bytecode --no-deps <<'END'
torch==2.11.0 --hash=sha256:05
END

FROM scratch AS package-set.1
COPY --link --from=package.torch /result/ /

FROM stack.toolchain AS with.framework
#> id [uninstall large], title [remove other versions of the large Python packages], line 13
RUN --network=none \
    --mount=from=kit.uninstall,target=/mnt/kit \
    --mount=from=stack.installers,source=/opt/installers,target=/mnt/installers \
    sh /mnt/kit/system/uninstall.sh torch
COPY --link --from=package-set.1 / /

FROM stack.installers AS stack.git
#> id [system-packages archivers], title [install system packages], line 13
RUN --mount=from=kit.packages,target=/mnt/kit \
    --mount=type=cache,id=slipway-packages,target=/mnt/packages,sharing=locked \
    sh /mnt/kit/system/packages.sh ca-certificates tar gzip bzip2 apt:xz-utils dnf:xz patch 'zstd?'
#> id [system-packages git], title [install system packages], line 13
RUN --mount=from=kit.packages,target=/mnt/kit \
    --mount=type=cache,id=slipway-packages,target=/mnt/packages,sharing=locked \
    sh /mnt/kit/system/packages.sh git findutils apt:openssh-client dnf:openssh-clients

FROM stack.git AS source.kernels
#> id [fetch], title [fetch kernels], line 13
RUN --mount=from=kit.git,target=/mnt/kit \
    --mount=type=secret,id=netrc,target=/root/.netrc \
    --mount=type=ssh \
    --mount=type=secret,id=known_hosts \
    bash /mnt/kit/source/git.sh source https://example.test/kernels.git 3333333333333333333333333333333333333333 \
      tag=v1.0 submodule=third_party/cutlass
#> id [fetch-patch abc1234], title [fetch the patch abc1234], line 13
RUN --mount=from=kit.git,target=/mnt/kit \
    --mount=type=secret,id=netrc,target=/root/.netrc \
    --mount=type=ssh \
    --mount=type=secret,id=known_hosts \
    bash /mnt/kit/source/git.sh patch https://example.test/kernels.git abc1234444444444444444444444444444444444 \
      /patches/2 'csrc/*'

FROM scratch AS patches.kernels
COPY ["fix.patch", "/1"]
COPY --from=source.kernels /patches/2 /2

# kernels: git https://example.test/kernels.git at v1.0, for sm_80, sm_90+PTX
FROM with.framework AS build.kernels
#> id [system-packages tools], title [install system packages], line 13
RUN --mount=from=kit.packages,target=/mnt/kit \
    --mount=type=cache,id=slipway-packages,target=/mnt/packages,sharing=locked \
    sh /mnt/kit/system/packages.sh 'apt:g++-13?' 'dnf:gcc-toolset-13-gcc-c++?'
#> id [python-packages], title [install the Python packages for building kernels], line 13
RUN --mount=from=kit.pip,target=/mnt/kit \
    --mount=from=stack.installers,source=/opt/installers,target=/mnt/installers \
    --mount=type=cache,id=slipway-uv,target=/mnt/uv,sharing=locked \
    --mount=type=secret,id=netrc,target=/root/.netrc \
    sh /mnt/kit/system/pip.sh 'torchvision torchaudio triton jax jaxlib' --no-deps <<'END'
ninja==1.11 --hash=sha256:06
END
COPY --from=source.kernels /source /opt/src/kernels
#> id [patch], title [patch kernels], line 13
RUN --mount=from=kit.patch,target=/mnt/kit \
    --mount=from=patches.kernels,target=/mnt/patches \
    bash /mnt/kit/compile/patch.sh /opt/src/kernels fix.patch abc1234
ENV CUDAARCHS="80-real;90" \
    KERNELS_BUILD="\$full" \
    SLIPWAY_COMPILER="gcc-13" \
    SLIPWAY_CPU="native" \
    SLIPWAY_EXPECT="wheels/kernels-*.whl" \
    SLIPWAY_GPUS="sm_80 sm_90+PTX" \
    SLIPWAY_ONE_TARGET_LIST="1" \
    SLIPWAY_VENDOR="cuda" \
    TORCH_CUDA_ARCH_LIST="8.0;9.0+PTX"
# slipway: job-memory 6000MB
# slipway: spread
#> id [compile kernels], title [compile kernels], line 13
RUN --mount=from=kit.build,target=/mnt/kit \
    --mount=from=stack.installers,source=/opt/installers,target=/mnt/installers \
    --mount=type=cache,id=slipway-compile-kernels,target=/mnt/cache,sharing=locked \
    --mount=type=secret,id=sccache \
    bash /mnt/kit/compile/build.sh kernels . --build-option=--fast <<'END'
rm -rf .git
cd "$FOLDER"
build_project "$@"
END

FROM scratch AS out-kernels
COPY --from=build.kernels /out/ /

# Wheels alone
FROM scratch AS wheels
COPY --from=out-kernels /wheels/ /

FROM stack.runtime AS sources
#> id [results kernels], title [install kernels], line 13
RUN --mount=from=kit.install_results,target=/mnt/kit \
    --mount=from=out-kernels,target=/mnt/out \
    --mount=from=stack.installers,source=/opt/installers,target=/mnt/installers \
    --mount=type=cache,id=slipway-packages,target=/mnt/packages,sharing=locked \
    sh /mnt/kit/system/install_results.sh kernels add --keep
COPY <<'END' /opt/wheels/requirements.txt
# pip install --no-deps -r /opt/wheels/requirements.txt && pip install --no-deps /opt/wheels/*.whl
torch==2.11.0 --hash=sha256:05
END
ENV NVIDIA_VISIBLE_DEVICES="${NVIDIA_VISIBLE_DEVICES:-all}"
ENV NVIDIA_DRIVER_CAPABILITIES="${NVIDIA_DRIVER_CAPABILITIES:-compute,utility}"
ENV LD_LIBRARY_PATH="${LD_LIBRARY_PATH:-}${LD_LIBRARY_PATH:+:}/usr/local/nvidia/lib:/usr/local/nvidia/lib64"
ENV PATH="${PATH:-}${PATH:+:}/usr/local/nvidia/bin"
#> id [build-info], title [write the build info], line 31
RUN --network=none \
    --mount=from=kit.build_info,target=/mnt/kit \
    sh /mnt/kit/system/build_info.sh <<'END'
"base": {"digest":"sha256:2222222222222222222222222222222222222222222222222222222222222222","name":"example.test/cuda:13.0.0-runtime"},
"gpus": ["sm_80","sm_90+PTX"],
"python": "3.12",
"relax": {},
"schema": 1,
"toolkit": {"cuda":"13.0"},
"variant": "sources",
"components": [
  {"against":[],"declared_gap":false,"gpus":["sm_80","sm_90+PTX"],"name":"framework","patches":[],"provides":["torch"],"relax":[],"source":"wheel ==2.11.0","version":"2.11.0"},
  {"against":["framework"],"commit":"3333333333333333333333333333333333333333","declared_gap":false,"gpus":["sm_80","sm_90+PTX"],"name":"kernels","patches":[{"name":"fix.patch","sha256":"03"},{"commit":"abc1234444444444444444444444444444444444","name":"abc1234","paths":["csrc/*"]}],"provides":["kernels"],"relax":[],"source":"git https://example.test/kernels.git at v1.0"}
],
END
LABEL "org.opencontainers.image.base.digest"="sha256:2222222222222222222222222222222222222222222222222222222222222222" \
    "org.opencontainers.image.base.name"="example.test/cuda:13.0.0-runtime" \
    "org.opencontainers.image.title"="framework, kernels" \
    "slipway.gpus"="sm_80,sm_90+PTX"
USER "app"
ENTRYPOINT ["python3"]

# Wheels alone
FROM scratch AS release
COPY --from=out-kernels /wheels/ /

FROM stack.runtime AS package.torch.2
#> id [python-packages], title [install torch], line 27
RUN --mount=from=kit.pip_apart,target=/mnt/kit \
    --mount=from=stack.installers,source=/opt/installers,target=/mnt/installers \
    --mount=type=secret,id=netrc,target=/root/.netrc \
    sh /mnt/kit/system/pip_apart.sh '' torch --compile-bytecode --no-deps <<'END'
torch==2.11.0 --hash=sha256:05
END

FROM stack.runtime AS package.triton
#> id [python-packages], title [install triton], line 27
RUN --mount=from=kit.pip_apart,target=/mnt/kit \
    --mount=from=stack.installers,source=/opt/installers,target=/mnt/installers \
    --mount=type=secret,id=netrc,target=/root/.netrc \
    sh /mnt/kit/system/pip_apart.sh triton triton --compile-bytecode --no-deps <<'END'
triton==3.6.0 --hash=sha256:08
END

FROM scratch AS package-set.2
COPY --link --from=package.torch.2 /result/ /
COPY --link --from=package.triton /result/ /

FROM stack.runtime AS image
# Something here compiles at run time
#> id [system-packages run-time-compiler], title [install system packages], line 27
RUN --mount=from=kit.packages,target=/mnt/kit \
    --mount=type=cache,id=slipway-packages,target=/mnt/packages,sharing=locked \
    sh /mnt/kit/system/packages.sh gcc apt:libc6-dev
#> id [python-headers], title [add Python's headers], line 27
RUN --mount=from=kit.python,target=/mnt/kit \
    --mount=type=cache,id=slipway-packages,target=/mnt/packages,sharing=locked \
    sh /mnt/kit/system/python.sh 3.12 headers
#> id [uninstall large], title [remove other versions of the large Python packages], line 27
RUN --network=none \
    --mount=from=kit.uninstall,target=/mnt/kit \
    --mount=from=stack.installers,source=/opt/installers,target=/mnt/installers \
    sh /mnt/kit/system/uninstall.sh torch triton
COPY --link --from=package-set.2 / /
#> id [python-packages], title [install the Python packages for image], line 27
RUN --mount=from=kit.pip,target=/mnt/kit \
    --mount=from=stack.installers,source=/opt/installers,target=/mnt/installers \
    --mount=type=cache,id=slipway-uv,target=/mnt/uv,sharing=locked \
    --mount=type=secret,id=netrc,target=/root/.netrc \
    sh /mnt/kit/system/pip.sh 'torchvision torchaudio triton jax jaxlib' --compile-bytecode --no-deps <<'END'
transformers==5.0 --hash=sha256:07
END
#> id [results kernels], title [install kernels], line 13
RUN --mount=from=kit.install_results,target=/mnt/kit \
    --mount=from=out-kernels,target=/mnt/out \
    --mount=from=stack.installers,source=/opt/installers,target=/mnt/installers \
    --mount=type=cache,id=slipway-packages,target=/mnt/packages,sharing=locked \
    sh /mnt/kit/system/install_results.sh kernels add --compile-bytecode
#> id [check-python first], title [check the Python packages], line 27
RUN --mount=from=kit.verify,target=/mnt/kit \
    --mount=from=stack.installers,source=/opt/installers,target=/mnt/installers \
    --mount=type=cache,id=slipway-uv,target=/mnt/uv,sharing=locked \
    --mount=type=secret,id=netrc,target=/root/.netrc \
    sh /mnt/kit/system/verify.sh install <<'END'
{"base_frameworks": [],
 "exact": ["torch==2.11.0"],
 "provided": {"kernels":"kernels","torch":"framework"},
 "relax": {},
 "wanted": [["the stack","transformers"],["the lock","torch"],["the lock","transformers"],["the lock","triton"],["the component framework","torch==2.11.0"]]}
END
ENV NVIDIA_VISIBLE_DEVICES="${NVIDIA_VISIBLE_DEVICES:-all}"
ENV NVIDIA_DRIVER_CAPABILITIES="${NVIDIA_DRIVER_CAPABILITIES:-compute,utility}"
ENV LD_LIBRARY_PATH="${LD_LIBRARY_PATH:-}${LD_LIBRARY_PATH:+:}/usr/local/nvidia/lib:/usr/local/nvidia/lib64"
ENV PATH="${PATH:-}${PATH:+:}/usr/local/nvidia/bin"
#> id [build-info], title [write the build info], line 27
RUN --network=none \
    --mount=from=kit.build_info,target=/mnt/kit \
    sh /mnt/kit/system/build_info.sh <<'END'
"base": {"digest":"sha256:2222222222222222222222222222222222222222222222222222222222222222","name":"example.test/cuda:13.0.0-runtime"},
"gpus": ["sm_80","sm_90+PTX"],
"python": "3.12",
"relax": {},
"schema": 1,
"toolkit": {"cuda":"13.0"},
"variant": "image",
"components": [
  {"against":[],"declared_gap":false,"gpus":["sm_80","sm_90+PTX"],"name":"framework","patches":[],"provides":["torch"],"relax":[],"source":"wheel ==2.11.0","version":"2.11.0"},
  {"against":["framework"],"commit":"3333333333333333333333333333333333333333","declared_gap":false,"gpus":["sm_80","sm_90+PTX"],"name":"kernels","patches":[{"name":"fix.patch","sha256":"03"},{"commit":"abc1234444444444444444444444444444444444","name":"abc1234","paths":["csrc/*"]}],"provides":["kernels"],"relax":[],"source":"git https://example.test/kernels.git at v1.0"}
],
END
LABEL "org.opencontainers.image.base.digest"="sha256:2222222222222222222222222222222222222222222222222222222222222222" \
    "org.opencontainers.image.base.name"="example.test/cuda:13.0.0-runtime" \
    "org.opencontainers.image.title"="framework, kernels" \
    "slipway.gpus"="sm_80,sm_90+PTX"
USER "app"
ENTRYPOINT ["python3"]

FROM image AS test.image.kernels
# slipway: track-reads
#> id [import-test kernels], title [load kernels], line 13
RUN --network=none \
    --mount=from=kit.smoke,target=/mnt/kit \
    --mount=type=tmpfs,target=/tmp \
    --mount=from=out-kernels,target=/mnt/out \
    sh /mnt/kit/system/smoke.sh kernels built
# slipway: track-reads
#> id [smoke-test kernels], title [test kernels], line 13
RUN --network=none \
    --mount=from=kit.run_script,target=/mnt/kit \
    --mount=type=tmpfs,target=/tmp \
    sh /mnt/kit/system/run_script.sh <<'END'
cd /tmp
python3 -c 'import kernels'
END

# Smoke tests, which leave nothing in the image
FROM image AS test-image
# slipway: track-reads
#> id [import-test framework], title [load framework], line 9
RUN --network=none \
    --mount=from=kit.smoke,target=/mnt/kit \
    --mount=type=tmpfs,target=/tmp \
    sh /mnt/kit/system/smoke.sh framework prebuilt torch
COPY --from=test.image.kernels /.slipway-nothing* /

# The last stage is built unless --target names another
FROM image AS stack.default
