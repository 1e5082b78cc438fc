# What overlayfs and the disk's file system must keep: owners, modes, links, devices, renames and deletions.
FROM base AS maker
RUN --network=none mkdir -p /d/e && seq 30000 >/d/large && ln /d/large /d/hard && ln -s large /d/link && \
    mkfifo /d/pipe && mknod /d/null c 1 3 && chown -Rh 1234567:42 /d && chmod 4755 /d/large && rm /bin/vi
RUN --mount=type=cache,target=/cache,uid=1000 cp /bin/busybox /cache/echo && /cache/echo ran >/ran && \
    mv /d /moved && chmod 700 /moved/e && rm -r /home && mkdir /home && stat -c '%n %a %u' /cache /moved/* >/seen

FROM maker
COPY --from=maker --chown=app:video /moved/large /copied
USER app
RUN --mount=from=maker,source=/moved,target=/bound cmp /bound/large /copied && id >/tmp/id && ! touch /etc/new
