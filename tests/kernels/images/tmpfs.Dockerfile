# Owners and modes on each kind of tmpfs, which has no user xattrs before Linux 6.6.
FROM base
RUN --mount=type=tmpfs,target=/t <<END
set -e
for place in /t /dev/shm /dev; do
  mkdir -p $place/d/group /kept$place && cd $place/d
  touch file gone && ln file hard && ln -s file link && mknod null c 1 3 && chown -Rh 12:34 .
  rm gone && touch new && chown :44 group && chmod 2777 group && su app -c 'touch group/own'
  chmod 4755 file && echo more >>file && mv file renamed
  mv $place/d /kept$place/
done
END
USER app
RUN --mount=type=secret,id=token,target=/roots --mount=type=secret,id=token,target=/own,uid=1000,gid=44 \
    --mount=type=tmpfs,target=/etc/empty ! cat /roots && ! touch /dev/new && cat /own >/dev/null && \
    touch /dev/shm/mine && stat -c '%n %a %u %g' /roots /own /etc/hosts /etc/empty /dev/shm /dev/shm/mine >/tmp/seen
