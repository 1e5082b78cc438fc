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

FROM kit.common AS kit.packages
COPY <<'packages.sh' /system/
packages.sh

FROM kit.common AS kit.uv
COPY <<'finish_install.py' <<'uv.sh' /system/
finish_install.py
uv.sh

FROM scratch AS kit.installed
COPY <<'installed.py' /system/
installed.py

FROM kit.uv AS kit.pip
COPY --from=kit.installed / /
COPY <<'pip.sh' <<'protect_frameworks.py' /system/
pip.sh
protect_frameworks.py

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
# not locked: the base example.test/python:3.12

FROM example.test/python:3.12 AS stack.base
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

FROM stack.base AS stack.system
#> id [python], title [set up Python 3.12], line 3
RUN --mount=from=kit.python,target=/mnt/kit \
    --mount=type=cache,id=slipway-packages,target=/mnt/packages,sharing=locked \
    sh /mnt/kit/system/python.sh 3.12 base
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
    sh /mnt/kit/system/python.sh 3.12 headers

# project: path .
FROM stack.toolchain AS build.project
# not locked: the source of project, and the tools that it asks for
# not locked: the Python packages for building project
#> id [python-packages], title [install the Python packages for building project], line 8
RUN --mount=from=kit.pip,target=/mnt/kit \
    --mount=from=stack.installers,source=/opt/installers,target=/mnt/installers \
    --mount=type=cache,id=slipway-uv,target=/mnt/uv,sharing=locked \
    --mount=type=secret,id=netrc,target=/root/.netrc \
    sh /mnt/kit/system/pip.sh 'torch torchvision torchaudio triton jax jaxlib' --exclude-newer=2025-04-01 <<'END'
# provided: torch
setuptools
wheel
END
COPY --exclude=stack.toml --exclude=stack.lock [".", "/opt/src/project"]
ENV SLIPWAY_NOT_AGAINST="torch " \
    SLIPWAY_NO_RECIPE="1"
# slipway: job-memory 2000MB
# slipway: spread
#> id [compile project], title [compile project], line 8
RUN --mount=from=kit.build,target=/mnt/kit \
    --mount=from=stack.installers,source=/opt/installers,target=/mnt/installers \
    --mount=type=cache,id=slipway-compile-project,target=/mnt/cache,sharing=locked \
    --mount=type=secret,id=sccache \
    bash /mnt/kit/compile/build.sh project . <<'END'
build_project "$@"
END

FROM scratch AS out-project
COPY --from=build.project /out/ /

# sibling: path ../sibling
FROM stack.toolchain AS build.sibling
# not locked: the source of sibling, and the tools that it asks for
# not locked: the Python packages for building sibling
#> id [python-packages], title [install the Python packages for building sibling], line 9
RUN --mount=from=kit.pip,target=/mnt/kit \
    --mount=from=stack.installers,source=/opt/installers,target=/mnt/installers \
    --mount=type=cache,id=slipway-uv,target=/mnt/uv,sharing=locked \
    --mount=type=secret,id=netrc,target=/root/.netrc \
    sh /mnt/kit/system/pip.sh 'torch torchvision torchaudio triton jax jaxlib' --exclude-newer=2025-04-01 <<'END'
# provided: torch
setuptools
wheel
END
# slipway: context outside-f34703fe=../sibling/
COPY --from=outside-f34703fe [".", "/opt/src/sibling"]
ENV SLIPWAY_NOT_AGAINST="torch " \
    SLIPWAY_NO_RECIPE="1"
# slipway: job-memory 2000MB
# slipway: spread
#> id [compile sibling], title [compile sibling], line 9
RUN --mount=from=kit.build,target=/mnt/kit \
    --mount=from=stack.installers,source=/opt/installers,target=/mnt/installers \
    --mount=type=cache,id=slipway-compile-sibling,target=/mnt/cache,sharing=locked \
    --mount=type=secret,id=sccache \
    bash /mnt/kit/compile/build.sh sibling . <<'END'
build_project "$@"
END

FROM scratch AS out-sibling
COPY --from=build.sibling /out/ /

# Wheels alone
FROM scratch AS wheels
COPY --from=out-project /wheels/ /
COPY --from=out-sibling /wheels/ /

FROM scratch AS requirements.image
COPY ["requirements.txt", "/1.txt"]

FROM stack.system AS image
# not locked: the Python packages for image
#> id [python-packages], title [install the Python packages for image], line 11
RUN --mount=from=kit.pip,target=/mnt/kit \
    --mount=from=stack.installers,source=/opt/installers,target=/mnt/installers \
    --mount=type=cache,id=slipway-uv,target=/mnt/uv,sharing=locked \
    --mount=type=secret,id=netrc,target=/root/.netrc \
    --mount=from=requirements.image,target=/mnt/requirements \
    sh /mnt/kit/system/pip.sh 'torch torchvision torchaudio triton jax jaxlib' --compile-bytecode \
      --exclude-newer=2025-04-01 --index=https://example.test/simple <<'END'
# provided: torch
# and the files in /mnt/requirements
END
#> id [results project], title [install project], line 8
RUN --mount=from=kit.install_results,target=/mnt/kit \
    --mount=from=out-project,target=/mnt/out \
    --mount=from=stack.installers,source=/opt/installers,target=/mnt/installers \
    --mount=type=cache,id=slipway-packages,target=/mnt/packages,sharing=locked \
    sh /mnt/kit/system/install_results.sh project add --compile-bytecode
#> id [results sibling], title [install sibling], line 9
RUN --mount=from=kit.install_results,target=/mnt/kit \
    --mount=from=out-sibling,target=/mnt/out \
    --mount=from=stack.installers,source=/opt/installers,target=/mnt/installers \
    --mount=type=cache,id=slipway-packages,target=/mnt/packages,sharing=locked \
    sh /mnt/kit/system/install_results.sh sibling add --compile-bytecode
#> id [check-python first], title [check the Python packages], line 11
RUN --mount=from=kit.verify,target=/mnt/kit \
    --mount=from=stack.installers,source=/opt/installers,target=/mnt/installers \
    --mount=type=cache,id=slipway-uv,target=/mnt/uv,sharing=locked \
    --mount=type=secret,id=netrc,target=/root/.netrc \
    sh /mnt/kit/system/verify.sh install --exclude-newer=2025-04-01 --index-strategy=unsafe-first-match \
      --index=https://example.test/simple <<'END'
{"base_frameworks": [],
 "exact": [],
 "provided": {"torch":"project"},
 "relax": {},
 "wanted": []}
END
# not locked: https://example.test/data
# slipway: ignore UnverifiedDownload,MovingRef the lock adds its checksum
ADD --chmod=644 ["https://example.test/data", "/data"]
#> id [build-info], title [write the build info], line 11
RUN --network=none \
    --mount=from=kit.build_info,target=/mnt/kit \
    sh /mnt/kit/system/build_info.sh <<'END'
"base": {"name":"example.test/python:3.12"},
"gpus": [],
"python": "3.12",
"relax": {},
"schema": 1,
"variant": "image",
"components": [
  {"against":[],"declared_gap":false,"gpus":[],"name":"project","patches":[],"provides":["torch"],"relax":[],"source":"path ."},
  {"against":[],"declared_gap":false,"gpus":[],"name":"sibling","patches":[],"provides":[],"relax":[],"source":"path ../sibling"}
],
END
LABEL "org.opencontainers.image.base.name"="example.test/python:3.12" \
    "org.opencontainers.image.title"="project, sibling"

FROM image AS test.image.sibling
# slipway: track-reads
#> id [import-test sibling], title [load sibling], line 9
RUN --network=none \
    --mount=from=kit.smoke,target=/mnt/kit \
    --mount=type=tmpfs,target=/tmp \
    --mount=from=out-sibling,target=/mnt/out \
    sh /mnt/kit/system/smoke.sh sibling built

# Smoke tests, which leave nothing in the image
FROM image AS test-image
# slipway: track-reads
#> id [import-test project], title [load project], line 8
RUN --network=none \
    --mount=from=kit.smoke,target=/mnt/kit \
    --mount=type=tmpfs,target=/tmp \
    --mount=from=out-project,target=/mnt/out \
    sh /mnt/kit/system/smoke.sh project built
COPY --from=test.image.sibling /.slipway-nothing* /

# The last stage is built unless --target names another
FROM image AS stack.default
