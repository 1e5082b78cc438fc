#!/bin/bash
# Workers divide the compiles of a step through a cache on NFS, although one worker is killed.
# Each worker is an NFS client of its own, and so caches the server's files as another host would.
# shellcheck source=tests/kernels/guest/helpers.sh
. /job/helpers.sh

workers=$(</job/spread/workers)
files=$(find /job/spread -name '*.c' | wc -l)
mount_nfs /mnt
SLIPWAY_STORE=$PWD/store slipway jobs --nodes="$workers" --cache-to=type=local,dest=/mnt/cache /job/spread >jobs.json
spec=$(grep -oE '[0-9a-f]{64}' jobs.json | head -n 1)
stage=$(grep -oE '"stage":"[^"]+' jobs.json | head -n 1 | cut -d '"' -f 4)

for number in $(seq "$workers"); do
  mkdir "nfs$number"
  # With one id or one address for all mounts, the server would take them for one client, and would not tell
  # one mount of another's changes.
  echo "worker-$number" >/sys/module/nfs/parameters/nfs4_unique_id
  mount -t nfs4 "127.0.1.$number:/" "nfs$number"
done

start=$SECONDS
pids=()
for number in $(seq "$workers"); do
  SLIPWAY_STORE=$PWD/store$number SLURMD_NODENAME=w$number slipway worker --cache="type=local,src=$PWD/nfs$number/cache" \
    --nodes="$workers" --node-number="$number" --cpus=1 --progress=json "$spec" "$stage" &>"log$number" &
  pids+=($!)
done

until (($(find /work/export -path '*/compiles-1/*' -type f | wc -l) > files / 3)); do
  kill -0 "${pids[0]}" || fail "the first worker has ended: $(tail log1)"
  sleep 1
done
kill -KILL "${pids[0]}"
for pid in "${pids[@]:1}"; do wait "$pid" || fail "a worker has failed: $(tail log*)"; done
echo "$workers workers took $((SECONDS - start)) s"
umount --lazy nfs*

grep -h '"outcome":"done".*"nodes"' log* >winners
[[ $(wc -l <winners) == 1 ]] || fail "not one result: $(<winners)"
compiled=0 nodes=0
while IFS=: read -r _ count; do
  compiled=$((compiled + count)) nodes=$((nodes + 1))
done < <(grep -oE '"compiles":[0-9]+' winners)
echo "$nodes workers compiled $compiled files, of $files"
((nodes >= workers - 1 && compiled >= files - 1 && compiled <= files * 11 / 10)) || fail "the work was not divided"

SLIPWAY_STORE=$PWD/store slipway build --cache-from=type=local,src=/mnt/cache --output=type=local,dest=image \
  --progress=plain /job/spread 2>log || fail "$(<log)"
grep -q 'with 3 of 3 steps from the cache' log || fail "$(<log)"
[[ $(find image -name '*.o' -size +0 | wc -l) == "$files" ]] || fail "objects are missing"
