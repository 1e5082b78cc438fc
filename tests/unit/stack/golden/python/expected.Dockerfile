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

FROM kit.packages AS kit.writable
COPY <<'writable.sh' /system/
writable.sh

FROM kit.packages AS kit.packages.writable
COPY --from=kit.writable / /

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

FROM kit.pip AS kit.pip.writable
COPY --from=kit.writable / /

FROM kit.uv AS kit.verify
COPY --from=kit.installed / /
COPY <<'verify.py' <<'verify.sh' /system/
verify.py
verify.sh

FROM kit.verify AS kit.verify.writable
COPY --from=kit.writable / /

FROM scratch AS kit.run_script
COPY <<'run_script.sh' /system/
run_script.sh

FROM kit.run_script AS kit.run_script.writable
COPY --from=kit.writable / /

FROM scratch AS kit.user
COPY <<'user.sh' /system/
user.sh

FROM kit.user AS kit.user.writable
COPY --from=kit.writable / /

FROM kit.common AS kit.build_info
COPY --from=kit.installed / /
COPY <<'build_info.sh' /system/
build_info.sh

FROM kit.build_info AS kit.build_info.writable
COPY --from=kit.writable / /

FROM example.test/python:3.12@sha256:1111111111111111111111111111111111111111111111111111111111111111 AS stack.base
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

# Wheels alone
FROM scratch AS wheels

FROM stack.system AS image
#> id [system-packages image], title [install system packages], line 6
RUN --mount=from=kit.packages.writable,target=/mnt/kit \
    --mount=type=cache,id=slipway-packages,target=/mnt/packages,sharing=locked \
    sh /mnt/kit/system/writable.sh /work -- sh /mnt/kit/system/packages.sh git
#> id [python-packages], title [install the Python packages for image], line 6
RUN --mount=from=kit.pip.writable,target=/mnt/kit \
    --mount=from=stack.installers,source=/opt/installers,target=/mnt/installers \
    --mount=type=cache,id=slipway-uv,target=/mnt/uv,sharing=locked \
    --mount=type=secret,id=netrc,target=/root/.netrc \
    sh /mnt/kit/system/writable.sh /work -- sh /mnt/kit/system/pip.sh \
      'torch torchvision torchaudio triton jax jaxlib' --compile-bytecode --no-deps <<'END'
jupyterlab==4.0 --hash=sha256:02 --hash=sha256:03
END
#> id [check-python first], title [check the Python packages], line 6
RUN --mount=from=kit.verify.writable,target=/mnt/kit \
    --mount=from=stack.installers,source=/opt/installers,target=/mnt/installers \
    --mount=type=cache,id=slipway-uv,target=/mnt/uv,sharing=locked \
    --mount=type=secret,id=netrc,target=/root/.netrc \
    sh /mnt/kit/system/writable.sh /work -- sh /mnt/kit/system/verify.sh install <<'END'
{"base_frameworks": ["torch"],
 "exact": [],
 "provided": {},
 "relax": {},
 "wanted": [["the stack","jupyterlab"],["the lock","jupyterlab"]]}
END
COPY --chmod=g+rwX ["notes[*].md", "/work/notes.md"]
COPY --chmod=755 <<'END' /usr/local/bin/start
echo $HOME
END
ENV GREETING="say \"\$hello\""
ENV PATH="/work/bin${PATH:+:}${PATH:-}"
ENV CFLAGS="${CFLAGS:-}${CFLAGS:+ }-O2"
WORKDIR "/work"
#> id [run mkdir /work/bin\nchmod +x /work/bin], title [run mkdir /work/bin], line 21
RUN --mount=from=kit.run_script.writable,target=/mnt/kit \
    sh /mnt/kit/system/writable.sh /work -- sh /mnt/kit/system/run_script.sh <<'END'
mkdir /work/bin
chmod +x /work/bin
END
#> id [user], title [add the user 1001], line 6
RUN --network=none \
    --mount=from=kit.user.writable,target=/mnt/kit \
    sh /mnt/kit/system/writable.sh /work -- sh /mnt/kit/system/user.sh 1001 root
#> id [check-python again], title [check the Python packages], line 6
RUN --mount=from=kit.verify.writable,target=/mnt/kit \
    --mount=from=stack.installers,source=/opt/installers,target=/mnt/installers \
    --mount=type=cache,id=slipway-uv,target=/mnt/uv,sharing=locked \
    --mount=type=secret,id=netrc,target=/root/.netrc \
    sh /mnt/kit/system/writable.sh /work -- sh /mnt/kit/system/verify.sh refuse <<'END'
{"base_frameworks": ["torch"],
 "exact": [],
 "provided": {},
 "relax": {},
 "wanted": [["the stack","jupyterlab"],["the lock","jupyterlab"]]}
END
#> id [build-info], title [write the build info], line 6
RUN --network=none \
    --mount=from=kit.build_info.writable,target=/mnt/kit \
    sh /mnt/kit/system/writable.sh /work -- sh /mnt/kit/system/build_info.sh <<'END'
"base": {"digest":"sha256:1111111111111111111111111111111111111111111111111111111111111111","name":"example.test/python:3.12"},
"gpus": [],
"python": "3.12",
"relax": {},
"schema": 1,
"variant": "image",
"components": [
],
END
LABEL "org.opencontainers.image.base.digest"="sha256:1111111111111111111111111111111111111111111111111111111111111111" \
    "org.opencontainers.image.base.name"="example.test/python:3.12" \
    "org.opencontainers.image.title"="image"
EXPOSE 8888
USER "1001"
CMD ["start"]
STOPSIGNAL SIGINT

# Smoke tests, which leave nothing in the image
FROM image AS test-image
# slipway: track-reads
#> id [test jupyter --version], title [test jupyter --version], line 23
RUN --network=none \
    --mount=from=kit.run_script,target=/mnt/kit \
    --mount=type=tmpfs,target=/tmp \
    sh /mnt/kit/system/run_script.sh <<'END'
cd /tmp
jupyter --version
END
#> id [check-python again], title [check the Python packages], line 6
RUN --mount=from=kit.verify,target=/mnt/kit \
    --mount=from=stack.installers,source=/opt/installers,target=/mnt/installers \
    --mount=type=cache,id=slipway-uv,target=/mnt/uv,sharing=locked \
    --mount=type=secret,id=netrc,target=/root/.netrc \
    sh /mnt/kit/system/verify.sh refuse <<'END'
{"base_frameworks": ["torch"],
 "exact": [],
 "provided": {},
 "relax": {},
 "wanted": [["the stack","jupyterlab"],["the lock","jupyterlab"]]}
END

# The last stage is built unless --target names another
FROM image AS stack.default
