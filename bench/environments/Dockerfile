# One real environment for bench/audit_environments.py. The stage "sound" works, and "broken" has one fault more.

ARG INSTALLER=pip

FROM base AS python
ARG APT
RUN apt-get update && apt-get install -y --no-install-recommends python3-venv $APT && useradd --create-home app
RUN python3 -m venv /opt/tools && /opt/tools/bin/pip install --no-cache-dir uv
ENV UV_NO_CACHE=1 UV_SYSTEM_CERTS=1 VIRTUAL_ENV=/opt/env PATH=/opt/env/bin:$PATH

# Environments that begin with the same packages share this stage.
FROM python AS pip-first
ARG FIRST
RUN /opt/tools/bin/uv venv /opt/env && /opt/tools/bin/uv pip install $FIRST

FROM pip-first AS pip
ARG PACKAGES
RUN /opt/tools/bin/uv pip install $PACKAGES

FROM python AS conda
ARG PACKAGES
RUN --mount=from=micromamba,target=/mnt --mount=type=tmpfs,target=/root \
    /mnt/micromamba create --yes --always-copy --prefix /opt/env --channel conda-forge $PACKAGES

# The command is a script such as pip installs.
FROM ${INSTALLER} AS sound
ARG PROGRAM
RUN printf '#!/opt/env/bin/python\n%s\n' "$PROGRAM" >/opt/env/bin/main && chmod +x /opt/env/bin/main
ENV PATH=/opt/moved/bin:$PATH
USER app
CMD ["main"]

FROM sound AS listing
RUN --mount=source=loaded.py,target=/mnt/loaded.py python /mnt/loaded.py /tmp/loaded.json

FROM scratch AS loaded
COPY --from=listing /tmp/loaded.json /

FROM sound AS broken
ARG FAULT
USER root
RUN eval "$FAULT"
USER app

FROM broken AS started
RUN main
