"""Has Docker, buildah, skopeo and Apptainer read each kind of layer that Slipway writes, and compares the trees.

It needs root and those programs. skopeo recompresses each layer, and umoci unpacks what it wrote.
"""

import argparse
import itertools
import os
import sys
import tempfile
from pathlib import Path

from measuring import measure

DOCKERFILE = """FROM {base}
RUN mkdir -p /d/old && cd /d && for n in 1 2 3; do seq $n 300000 >text$n; head -c 1500000 /dev/urandom >noise$n; done
RUN cd /d && touch old/file && ln text1 link && ln -s text2 symlink && chown 7:8 text3 && rm -r /etc/apt/sources.list*
RUN chmod -R g+w /d && rm -r /d/old /d/noise2 && mkdir /d/old && touch /d/old/$(printf %0200d 0)
"""
LIST = "{ find d etc/apt -printf '%p %y %m %U %G %l\\n'; find d -type f -exec sha256sum {} +; } | LC_ALL=C sort"
READERS = {
    "Slipway": '"$SLIPWAY" run oci:image:latest sh -c "cd /; $LIST"',
    "Docker": """id=$(tar -cC image . | docker load -q | sed 's/.*: //')
        docker run --rm --pull=never --network=none "$id" sh -c "cd /; $LIST"; docker rmi "$id" >/dev/null""",
    "buildah": """name=$(buildah from -q oci:image:latest)
        (cd "$(buildah mount "$name")" && sh -c "$LIST"); buildah rm "$name" >/dev/null""",
    "skopeo": """skopeo --insecure-policy copy -q --dest-decompress oci:image:latest dir:plain
        skopeo --insecure-policy copy -q dir:plain oci:copy:latest
        umoci --log=error raw unpack --image copy:latest tree && cd tree && sh -c "$LIST" """,
    "Apptainer": 'apptainer -s build --disable-cache --sandbox box oci:image && cd box && sh -c "$LIST"',
}
CODECS = ["gzip", "gzip,compression-level=6", "zstd", "uncompressed"]
CUTS = ["--layers=steps", "--layers=packages", "--max-layer-size=3MB"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--base", required=True, help="a Debian image")
    parser.add_argument("--slipway", type=Path, default=Path("build/slipway"))
    args = parser.parse_args()
    failures = 0
    with tempfile.TemporaryDirectory() as work:
        env = os.environ | {"SLIPWAY": str(args.slipway.resolve()), "SLIPWAY_STORE": f"{work}/store", "LIST": LIST}
        Path(work, "Dockerfile").write_text(DOCKERFILE.format(base=args.base))
        for codec, cut in itertools.product(CODECS, CUTS):
            with tempfile.TemporaryDirectory() as folder:
                output = f"-otype=oci,tar=false,dest={folder}/image,compression={codec}"
                measure(env["SLIPWAY"], "build", "-t", "slipway-readers", cut, output, work, env=env)
                trees = {
                    name: measure("sh", "-ec", f'cd "$0"; {script}', folder, env=env).output
                    for name, script in READERS.items()
                }
            others = [name for name, tree in trees.items() if tree != trees["Slipway"]]
            print(codec, cut, f"differs in {others}" if others else "is the same in all", flush=True)
            failures += len(others)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
