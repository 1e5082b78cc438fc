# Rendered by Slipway from stack.toml. Build it with that file's directory as the context.
# The stages kit.* hold the scripts that steps mount. The stack itself begins at stack.base.

FROM scratch AS kit.common
COPY <<'common.sh' /system/
common.sh

FROM kit.common AS kit.repository
# slipway: ignore DisabledVerification it is for a repository with no key
COPY <<'repository.sh' /system/
repository.sh

FROM kit.common AS kit.installers
COPY <<'installers.sh' /system/
installers.sh

FROM kit.common AS kit.packages
COPY <<'packages.sh' /system/
packages.sh

FROM kit.common AS kit.python
COPY <<'python.sh' /system/
python.sh

FROM scratch AS kit.run_script
COPY <<'run_script.sh' /system/
run_script.sh

FROM scratch AS kit.unpack
COPY <<'unpack.sh' <<'unzip.py' /source/
unpack.sh
unzip.py

FROM kit.common AS kit.apt
COPY --from=kit.unpack / /
COPY <<'apt.sh' /source/
apt.sh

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

FROM scratch AS kit.installed
COPY <<'installed.py' /system/
installed.py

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

FROM kit.python AS kit.conda
COPY <<'conda.py' <<'conda.sh' /conda/
conda.py
conda.sh

FROM kit.common AS kit.uv
COPY <<'finish_install.py' <<'uv.sh' /system/
finish_install.py
uv.sh

FROM kit.uv AS kit.pip
COPY --from=kit.installed / /
COPY <<'pip.sh' <<'protect_frameworks.py' /system/
pip.sh
protect_frameworks.py

FROM kit.uv AS kit.install_results
COPY <<'install_results.sh' /system/
install_results.sh

FROM kit.common AS kit.uninstall
COPY --from=kit.installed / /
COPY <<'forget_package.py' <<'uninstall.sh' /system/
forget_package.py
uninstall.sh

FROM kit.common AS kit.pip_apart
COPY --from=kit.installed / /
COPY --from=kit.pip / /
COPY <<'move_packages.py' <<'pip_apart.sh' /system/
move_packages.py
pip_apart.sh

FROM kit.common AS kit.sdist
COPY <<'sdist.py' <<'sdist.sh' /source/
sdist.py
sdist.sh

FROM kit.uv AS kit.verify
COPY --from=kit.installed / /
COPY <<'verify.py' <<'verify.sh' /system/
verify.py
verify.sh

FROM kit.common AS kit.build_info
COPY --from=kit.installed / /
COPY <<'build_info.sh' /system/
build_info.sh

FROM kit.installed AS kit.smoke
COPY <<'import_modules.py' <<'smoke.sh' /system/
import_modules.py
smoke.sh

# The keys of the repositories
FROM scratch AS stack.keys
ADD --checksum=sha256:2222222222222222222222222222222222222222222222222222222222222222 ["https://example.test/key", "/1"]
# slipway: context debian:trixie=bootstrap://trixie

FROM debian:trixie AS stack.base
USER 0
#> id [repository https://example.test/rocm trixie main], title [add the repository https://example.test/rocm trixie main], line 7
RUN --mount=from=kit.repository,target=/mnt/kit \
    --mount=type=cache,id=slipway-packages,target=/mnt/packages,sharing=locked \
    --mount=from=stack.keys,target=/mnt/keys \
    sh /mnt/kit/system/repository.sh stack-1 apt 'https://example.test/rocm trixie main' /mnt/keys/1 600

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

FROM stack.base AS stack.system
#> id [system-packages toolkit], title [install system packages], line 3
RUN --mount=from=kit.packages,target=/mnt/kit \
    --mount=type=cache,id=slipway-packages,target=/mnt/packages,sharing=locked \
    sh /mnt/kit/system/packages.sh --upgrade libamdhip64-6
#> id [python], title [set up Python 3.13], line 3
RUN --mount=from=kit.python,target=/mnt/kit \
    --mount=type=cache,id=slipway-packages,target=/mnt/packages,sharing=locked \
    sh /mnt/kit/system/python.sh 3.13 distribution
ENV PATH="/opt/python/bin${PATH:+:}${PATH:-}"

# What every compile has
FROM stack.system AS stack.toolchain
#> id [system-packages compilers], title [install system packages], line 3
RUN --mount=from=kit.packages,target=/mnt/kit \
    --mount=type=cache,id=slipway-packages,target=/mnt/packages,sharing=locked \
    sh /mnt/kit/system/packages.sh gcc apt:g++ dnf:gcc-c++ make git patch apt:pkgconf dnf:pkgconf-pkg-config \
      binutils findutils ca-certificates 'ccache?'
#> id [python-headers], title [add Python's headers], line 3
RUN --mount=from=kit.python,target=/mnt/kit \
    --mount=type=cache,id=slipway-packages,target=/mnt/packages,sharing=locked \
    sh /mnt/kit/system/python.sh 3.13 headers
#> id [system-packages toolkit], title [install system packages], line 3
RUN --mount=from=kit.packages,target=/mnt/kit \
    --mount=type=cache,id=slipway-packages,target=/mnt/packages,sharing=locked \
    sh /mnt/kit/system/packages.sh --upgrade hipcc
#> id [system-packages tools], title [install system packages], line 3
RUN --mount=from=kit.packages,target=/mnt/kit \
    --mount=type=cache,id=slipway-packages,target=/mnt/packages,sharing=locked \
    sh /mnt/kit/system/packages.sh cmake
#> id [run echo one], title [run echo one], line 11
RUN --mount=from=kit.run_script,target=/mnt/kit \
    sh /mnt/kit/system/run_script.sh <<'END'
echo one
END
#> id [run echo one #2], title [run echo one], line 11
RUN --mount=from=kit.run_script,target=/mnt/kit \
    sh /mnt/kit/system/run_script.sh <<'END'
echo one
END

FROM stack.installers AS stack.tar
#> id [system-packages archivers], title [install system packages], line 13
RUN --mount=from=kit.packages,target=/mnt/kit \
    --mount=type=cache,id=slipway-packages,target=/mnt/packages,sharing=locked \
    sh /mnt/kit/system/packages.sh ca-certificates tar gzip bzip2 apt:xz-utils dnf:xz patch 'zstd?'

FROM stack.tar AS source.library
#> id [fetch], title [fetch library], line 13
RUN --mount=from=kit.apt,target=/mnt/kit \
    bash /mnt/kit/source/apt.sh library=6.4.0 1111111111111111111111111111111111111111111111111111111111111111 \
      patches

# library: apt_source library=6.4.0, for gfx90a, gfx942
FROM stack.toolchain AS build.library
COPY --from=source.library /source /opt/src/library
ENV AMDGPU_TARGETS="gfx90a;gfx942" \
    GPU_ARCHS="gfx90a;gfx942" \
    GPU_TARGETS="gfx90a;gfx942" \
    PYTORCH_ROCM_ARCH="gfx90a;gfx942" \
    SLIPWAY_CHECK_GPU_CODE="1" \
    SLIPWAY_GPUS="gfx90a gfx942" \
    SLIPWAY_NOT_AGAINST="torch " \
    SLIPWAY_NO_RECIPE="1" \
    SLIPWAY_OWN_TARGETS="1" \
    SLIPWAY_VENDOR="rocm"
# slipway: job-memory 2000MB
# slipway: spread
#> id [compile library], title [compile library], line 13
RUN --mount=from=kit.build,target=/mnt/kit \
    --mount=from=stack.installers,source=/opt/installers,target=/mnt/installers \
    --mount=type=cache,id=slipway-compile-library,target=/mnt/cache,sharing=locked \
    --mount=type=secret,id=sccache \
    bash /mnt/kit/compile/build.sh library . <<'END'
build_project "$@"
END

FROM scratch AS out-library
COPY --from=build.library /out/ /

FROM stack.toolchain AS with.library

FROM scratch AS packed.framework
ADD --checksum=sha256:3333333333333333333333333333333333333333333333333333333333333333 ["https://example.test/torch.tar.gz", "/packed"]

FROM stack.tar AS source.framework
#> id [unpack], title [unpack framework], line 20
RUN --mount=from=kit.unpack,target=/mnt/kit \
    --mount=from=packed.framework,target=/mnt/packed \
    bash /mnt/kit/source/unpack.sh /mnt/packed/packed

# From conda-forge: mkl
FROM stack.conda-installer AS tools.framework
#> id [conda-packages], title [install mkl from conda-forge], line 20
RUN --mount=from=kit.conda,target=/mnt/kit \
    --mount=type=cache,id=slipway-packages,target=/mnt/packages,sharing=locked \
    sh /mnt/kit/conda/conda.sh /opt/tools <<'END'
mkl==2025.0[build=h0_0,sha256=04]
END

# framework: archive https://example.test/torch.tar.gz, for gfx90a, gfx942
FROM with.library AS build.framework
#> id [python-packages], title [install the Python packages for building framework], line 20
RUN --mount=from=kit.pip,target=/mnt/kit \
    --mount=from=stack.installers,source=/opt/installers,target=/mnt/installers \
    --mount=type=cache,id=slipway-uv,target=/mnt/uv,sharing=locked \
    --mount=type=secret,id=netrc,target=/root/.netrc \
    sh /mnt/kit/system/pip.sh 'torch torchvision torchaudio triton jax jaxlib' --no-deps <<'END'
setuptools==80.0 --hash=sha256:05
END
COPY --from=tools.framework /result/tools /opt/tools
ENV PATH="/opt/tools/bin${PATH:+:}${PATH:-}"
#> id [results library], title [install library], line 20
RUN --mount=from=kit.install_results,target=/mnt/kit \
    --mount=from=out-library,target=/mnt/out \
    --mount=from=stack.installers,source=/opt/installers,target=/mnt/installers \
    --mount=type=cache,id=slipway-packages,target=/mnt/packages,sharing=locked \
    sh /mnt/kit/system/install_results.sh library replace
COPY --from=source.framework /source /opt/src/framework
ENV AMDGPU_TARGETS="gfx90a;gfx942" \
    GPU_ARCHS="gfx90a;gfx942" \
    GPU_TARGETS="gfx90a;gfx942" \
    PYTORCH_ROCM_ARCH="gfx90a;gfx942" \
    SLIPWAY_CPU="native" \
    SLIPWAY_GPUS="gfx90a gfx942" \
    SLIPWAY_NOT_AGAINST="torch " \
    SLIPWAY_ONE_TARGET_LIST="1" \
    SLIPWAY_VENDOR="rocm"
# slipway: job-memory 2000MB
# slipway: spread
#> id [compile framework], title [compile framework], line 20
RUN --mount=from=kit.build,target=/mnt/kit \
    --mount=from=stack.installers,source=/opt/installers,target=/mnt/installers \
    --mount=type=cache,id=slipway-compile-framework,target=/mnt/cache,sharing=locked \
    --mount=type=secret,id=sccache \
    bash /mnt/kit/compile/build.sh framework . <<'END'
build_project "$@"
END

FROM scratch AS out-framework
COPY --from=build.framework /out/ /

FROM stack.system AS package.sympy
#> id [python-packages], title [install sympy], line 25
RUN --mount=from=kit.pip_apart,target=/mnt/kit \
    --mount=from=stack.installers,source=/opt/installers,target=/mnt/installers \
    --mount=type=secret,id=netrc,target=/root/.netrc \
    sh /mnt/kit/system/pip_apart.sh '' sympy --compile-bytecode --no-deps <<'END'
sympy==1.14 --hash=sha256:06
END

FROM scratch AS package-set.1
COPY --link --from=package.sympy /result/ /

FROM stack.toolchain AS with.framework.library
#> id [uninstall large], title [remove other versions of the large Python packages], line 25
RUN --network=none \
    --mount=from=kit.uninstall,target=/mnt/kit \
    --mount=from=stack.installers,source=/opt/installers,target=/mnt/installers \
    sh /mnt/kit/system/uninstall.sh sympy
COPY --link --from=package-set.1 / /

FROM stack.tar AS source.extension
#> id [fetch], title [fetch extension], line 25
RUN --mount=from=kit.sdist,target=/mnt/kit \
    --mount=type=secret,id=netrc,target=/root/.netrc \
    sh /mnt/kit/source/sdist.sh extension ==2.0 '' 03 3.13 /packed
#> id [unpack], title [unpack extension], line 25
RUN --mount=from=kit.unpack,target=/mnt/kit \
    bash /mnt/kit/source/unpack.sh /packed

# extension: sdist ==2.0, for gfx90a, gfx942
FROM with.framework.library AS build.extension
#> id [python-packages], title [install the Python packages for building extension], line 25
RUN --mount=from=kit.pip,target=/mnt/kit \
    --mount=from=stack.installers,source=/opt/installers,target=/mnt/installers \
    --mount=type=cache,id=slipway-uv,target=/mnt/uv,sharing=locked \
    --mount=type=secret,id=netrc,target=/root/.netrc \
    sh /mnt/kit/system/pip.sh 'torch torchvision torchaudio triton jax jaxlib' --no-deps <<'END'
setuptools==80.0 --hash=sha256:05
END
#> id [results library], title [install library], line 25
RUN --mount=from=kit.install_results,target=/mnt/kit \
    --mount=from=out-library,target=/mnt/out \
    --mount=from=stack.installers,source=/opt/installers,target=/mnt/installers \
    --mount=type=cache,id=slipway-packages,target=/mnt/packages,sharing=locked \
    sh /mnt/kit/system/install_results.sh library replace
#> id [results framework], title [install framework], line 25
RUN --mount=from=kit.install_results,target=/mnt/kit \
    --mount=from=out-framework,target=/mnt/out \
    --mount=from=stack.installers,source=/opt/installers,target=/mnt/installers \
    --mount=type=cache,id=slipway-packages,target=/mnt/packages,sharing=locked \
    sh /mnt/kit/system/install_results.sh framework add
COPY --from=source.extension /source /opt/src/extension
ENV AMDGPU_TARGETS="gfx90a;gfx942" \
    GPU_ARCHS="gfx90a;gfx942" \
    GPU_TARGETS="gfx90a;gfx942" \
    PYTORCH_ROCM_ARCH="gfx90a;gfx942" \
    SLIPWAY_CPU="native" \
    SLIPWAY_EDITABLE="editable" \
    SLIPWAY_GPUS="gfx90a gfx942" \
    SLIPWAY_ONE_TARGET_LIST="1" \
    SLIPWAY_VENDOR="rocm"
# slipway: job-memory 2000MB
# slipway: spread
#> id [compile extension], title [compile extension], line 25
RUN --mount=from=kit.build,target=/mnt/kit \
    --mount=from=stack.installers,source=/opt/installers,target=/mnt/installers \
    --mount=type=cache,id=slipway-compile-extension,target=/mnt/cache,sharing=locked \
    --mount=type=secret,id=sccache \
    bash /mnt/kit/compile/build.sh extension . <<'END'
build_project "$@"
END

FROM scratch AS out-extension
COPY --from=build.extension /out/ /

# Wheels alone
FROM scratch AS wheels
COPY --from=out-library /wheels/ /
COPY --from=out-framework /wheels/ /
COPY --from=out-extension /wheels/ /

FROM stack.system AS image
#> id [uninstall large], title [remove other versions of the large Python packages], line 1
RUN --network=none \
    --mount=from=kit.uninstall,target=/mnt/kit \
    --mount=from=stack.installers,source=/opt/installers,target=/mnt/installers \
    sh /mnt/kit/system/uninstall.sh sympy
COPY --link --from=package-set.1 / /
#> id [results library], title [install library], line 13
RUN --mount=from=kit.install_results,target=/mnt/kit \
    --mount=from=out-library,target=/mnt/out \
    --mount=from=stack.installers,source=/opt/installers,target=/mnt/installers \
    --mount=type=cache,id=slipway-packages,target=/mnt/packages,sharing=locked \
    sh /mnt/kit/system/install_results.sh library replace --compile-bytecode
#> id [results framework], title [install framework], line 20
RUN --mount=from=kit.install_results,target=/mnt/kit \
    --mount=from=out-framework,target=/mnt/out \
    --mount=from=stack.installers,source=/opt/installers,target=/mnt/installers \
    --mount=type=cache,id=slipway-packages,target=/mnt/packages,sharing=locked \
    sh /mnt/kit/system/install_results.sh framework add --compile-bytecode
#> id [results extension], title [install extension], line 25
RUN --mount=from=kit.install_results,target=/mnt/kit \
    --mount=from=out-extension,target=/mnt/out \
    --mount=from=stack.installers,source=/opt/installers,target=/mnt/installers \
    --mount=type=cache,id=slipway-packages,target=/mnt/packages,sharing=locked \
    sh /mnt/kit/system/install_results.sh extension add --compile-bytecode
#> id [check-python first], title [check the Python packages], line 1
RUN --mount=from=kit.verify,target=/mnt/kit \
    --mount=from=stack.installers,source=/opt/installers,target=/mnt/installers \
    --mount=type=cache,id=slipway-uv,target=/mnt/uv,sharing=locked \
    --mount=type=secret,id=netrc,target=/root/.netrc \
    sh /mnt/kit/system/verify.sh install <<'END'
{"base_frameworks": [],
 "exact": [],
 "provided": {"extension":"extension","torch":"framework"},
 "relax": {},
 "wanted": [["the lock","sympy"]]}
END
#> id [build-info], title [write the build info], line 1
RUN --network=none \
    --mount=from=kit.build_info,target=/mnt/kit \
    sh /mnt/kit/system/build_info.sh <<'END'
"base": {"name":"bootstrap://trixie"},
"gpus": ["gfx90a","gfx942"],
"python": "3.13",
"relax": {},
"schema": 1,
"toolkit": {"rocm":"6.4.0"},
"variant": "image",
"components": [
  {"against":[],"declared_gap":false,"gpus":["gfx90a","gfx942"],"name":"library","patches":[],"provides":[],"relax":[],"source":"apt_source library=6.4.0"},
  {"against":["library"],"declared_gap":false,"gpus":["gfx90a","gfx942"],"name":"framework","patches":[],"provides":["torch"],"relax":[],"sha256":"3333333333333333333333333333333333333333333333333333333333333333","source":"archive https://example.test/torch.tar.gz"},
  {"against":["framework"],"declared_gap":false,"gpus":["gfx90a","gfx942"],"name":"extension","patches":[],"provides":["extension"],"relax":[],"sha256":"03","source":"sdist ==2.0","version":"2.0"}
],
END
LABEL "org.opencontainers.image.base.name"="bootstrap://trixie" \
    "org.opencontainers.image.title"="library, framework, extension" \
    "slipway.gpus"="gfx90a,gfx942"

FROM image AS test.image.framework
# slipway: track-reads
#> id [import-test framework], title [load framework], line 20
RUN --network=none \
    --mount=from=kit.smoke,target=/mnt/kit \
    --mount=type=tmpfs,target=/tmp \
    --mount=from=out-framework,target=/mnt/out \
    sh /mnt/kit/system/smoke.sh framework built

FROM image AS test.image.extension
# slipway: track-reads
#> id [import-test extension], title [load extension], line 25
RUN --network=none \
    --mount=from=kit.smoke,target=/mnt/kit \
    --mount=type=tmpfs,target=/tmp \
    --mount=from=out-extension,target=/mnt/out \
    sh /mnt/kit/system/smoke.sh extension built

# Smoke tests, which leave nothing in the image
FROM image AS test-image
# slipway: track-reads
#> id [import-test library], title [load library], line 13
RUN --network=none \
    --mount=from=kit.smoke,target=/mnt/kit \
    --mount=type=tmpfs,target=/tmp \
    --mount=from=out-library,target=/mnt/out \
    sh /mnt/kit/system/smoke.sh library built
COPY --from=test.image.framework /.slipway-nothing* /
COPY --from=test.image.extension /.slipway-nothing* /

# The last stage is built unless --target names another
FROM image AS stack.default
