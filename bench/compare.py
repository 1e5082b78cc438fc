"""Times Slipway, BuildKit and buildah on the same builds, turn about. docs/performance.md has the results.

It needs root, and a registry on loopback that holds a Debian base. Each run is added to a file of JSON lines, from
which `bench/report.py` makes the table and the chart.
"""

import argparse
import json
import os
import shutil
import tempfile
from pathlib import Path

from builders import Buildah, Builder, BuildKit, Slipway, SlipwayWithoutRoot
from measuring import measure, record

PAYLOAD = """\
FROM {base} AS stage
COPY . /payload
FROM {base}
COPY --from=stage /payload /opt/payload
RUN chmod -R {mode} /opt/payload
"""
SMALL_FILES = """\
FROM {base} AS stage
RUN mkdir /files && cd /files && for d in $(seq {folders}); do mkdir $d; \\
    for f in $(seq 1000); do echo $d $f >$d/$f; done; done
FROM {base}
COPY --from=stage /files /files
"""
NOISE = (
    "for n in $(seq {files}); do openssl enc -aes-128-ctr -K $n -iv 0 </dev/zero 2>/dev/null | head -c 1GB >/$n; done"
)


def image_size(layout: Path) -> int:
    manifest = json.loads((layout / "index.json").read_text())
    while "manifests" in manifest:
        manifest = json.loads((layout / "blobs" / manifest["manifests"][0]["digest"].replace(":", "/")).read_text())
    return sum(layer["size"] for layer in manifest["layers"])


def copy_image(source: str, destination: str) -> None:
    """The benchmark's registry is on a loopback address, and has no TLS."""
    measure(
        "skopeo", "--insecure-policy", "copy", "--src-tls-verify=false", "--dest-tls-verify=false", source, destination
    )


class Bench:
    def __init__(self, args: argparse.Namespace, work: Path) -> None:
        self.args, self.work, self.out, self.empty = args, work, work / "out", work / "empty"
        self.empty.mkdir()
        self.pushed = args.base.split("/")[0] + "/payload:gzip"
        self.free = 0

    def record(self, workload: str, builder: str, **figures: float) -> None:
        record(self.args.results, workload, builder, **figures)

    def start_cold(self, builder: Builder, context: Path | None = None) -> None:
        """With an empty cache but for the base, the context in the page cache, and nothing waiting for the disk."""
        shutil.rmtree(self.out, ignore_errors=True)
        builder.reset()
        os.sync()
        self.free = shutil.disk_usage(self.work).free
        (self.work / "Dockerfile").write_text(f"FROM {self.args.base}\nRUN true\n")
        builder.build(self.work / "Dockerfile", self.empty, [], None, "gzip")
        os.sync()
        if context:
            measure("find", context, "-type", "f", "-exec", "cksum", "{}", "+")

    def time(self, workload: str, builder: Builder, text: str, context: Path, *flags: str, codec: str = "gzip") -> None:
        (self.work / "Dockerfile").write_text(text)
        run = builder.build(self.work / "Dockerfile", context, list(flags), self.out if codec else None, codec)
        os.sync()
        size = image_size(self.out) if codec else 0
        # The disk that it uses is counted without the output, unless that is only links into the store.
        copied = sum(one.stat().st_size for one in self.out.rglob("*") if one.is_file() and one.stat().st_nlink == 1)
        disk = self.free - shutil.disk_usage(self.work).free - copied
        self.record(workload, builder.name, seconds=run.seconds, memory=run.memory, disk=disk, size=size)

    def payload_file(self, mode: str = "g+w") -> str:
        return PAYLOAD.format(base=self.args.base, mode=mode)

    def payload(self, builder: Builder) -> None:
        self.start_cold(builder, self.args.payload)
        self.time("payload, gzip", builder, self.payload_file(), self.args.payload)
        for _ in range(1 if isinstance(builder, Buildah) else 5):
            self.time("no change", builder, self.payload_file(), self.args.payload)
        if isinstance(builder, BuildKit):
            copy_image(f"oci:{self.out}", f"docker://{self.pushed}")
        self.time("edit", builder, self.payload_file("o+w"), self.args.payload)

    def zstd(self, builder: Builder) -> None:
        self.start_cold(builder, self.args.payload)
        self.time("payload, zstd", builder, self.payload_file(), self.args.payload, codec="zstd")

    def packages(self, builder: Builder) -> None:
        if isinstance(builder, Slipway):
            self.start_cold(builder, self.args.payload)
            self.time("payload, by package", builder, self.payload_file(), self.args.payload, "--layers=packages")

    def steps(self, builder: Builder) -> None:
        count = 100 * self.args.scale
        self.start_cold(builder)
        text = f"FROM {self.args.base}\n" + "".join(f"RUN echo {n} >/file{n}\n" for n in range(count))
        self.time(f"{count:,} steps", builder, text, self.empty)

    def files(self, builder: Builder) -> None:
        self.start_cold(builder)
        text = SMALL_FILES.format(base=self.args.base, folders=100 * self.args.scale)
        self.time(f"{100_000 * self.args.scale:,} small files", builder, text, self.empty)

    def pull(self, builder: Builder) -> None:
        """Of the image that BuildKit made in `payload`."""
        self.start_cold(builder)
        # The registry shares the machine, and its reads from the disk would count against the builder.
        copy_image(f"docker://{self.pushed}", f"dir:{self.out}")
        shutil.rmtree(self.out)
        os.sync()
        self.time("pull and run", builder, f"FROM {self.pushed}\nRUN true\n", self.empty, codec="")

    def torch(self, builder: Builder) -> None:
        """The demo's Python environment is pushed, and again after a change to one small package."""
        context, name = self.args.python, f"{self.args.base.split('/')[0]}/torch-{os.urandom(4).hex()}:1"
        (module,) = context.glob("lib/python3.??/site-packages/typing_extensions.py")
        original, sent = module.read_bytes(), dict[str, int]()
        self.start_cold(builder, context)
        (self.work / "Dockerfile").write_text(f"FROM {self.args.base}\nCOPY . /opt/python\n")
        try:
            for workload in ("PyTorch, pushed", "one package changed"):
                run = builder.push(self.work / "Dockerfile", context, name)
                manifest = json.loads(
                    measure("skopeo", "inspect", "--raw", "--tls-verify=false", f"docker://{name}").output
                )
                new = {layer["digest"]: layer["size"] for layer in manifest["layers"] if layer["digest"] not in sent}
                self.record(workload, builder.name, seconds=run.seconds, memory=run.memory, size=sum(new.values()))
                sent |= new
                module.write_bytes(original + b"# changed\n")
        finally:
            module.write_bytes(original)

    def huge(self, builder: Builder) -> None:
        """One step writes 2 GB for each unit of the scale, in files that do not compress."""
        self.start_cold(builder)
        text = f"FROM {self.args.base}\nRUN {NOISE.format(files=2 * self.args.scale)}\n"
        self.time(f"a layer of {2 * self.args.scale} GB", builder, text, self.empty, "--max-layer-size=1000GB")

    def floors(self) -> None:
        tar = self.work / "payload.tar"
        measure("tar", "-cf", tar, "-C", self.args.payload, ".")
        for name, script in (
            ("copy and flush", "cp $0 $0.copy && sync $0.copy && rm $0.copy"),
            ("SHA-256, one thread", "openssl dgst -sha256 $0"),
            ("igzip -1, two threads", "igzip -1 -T2 -c $0 >$0.gz"),
            ("zstd -3, two threads", "zstd -3 -T2 -c $0 >/dev/null"),
            ("decompress and hash, one thread each", "igzip -dc $0.gz | openssl dgst -sha256"),
        ):
            os.sync()
            self.record(name, "floor", seconds=measure("sh", "-c", script, tar).seconds)
        for path in self.work.glob("payload.tar*"):
            path.unlink()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("--base", required=True, help="such as 127.0.0.1:5000/debian:12")
    parser.add_argument("--payload", type=Path, default=Path("/usr/local/cuda").resolve(), help="a large folder")
    parser.add_argument("--python", type=Path, help="a copy of the demo's /opt/python, for the workload torch")
    parser.add_argument("--slipway", type=Path, default=Path("build/slipway"))
    parser.add_argument("--builders", default="Slipway,BuildKit,buildah")
    parser.add_argument("--workloads", default="floors,payload,zstd,packages,steps,files,pull")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--scale", type=int, default=1, help="multiplies the steps and the small files")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as work:
        bench = Bench(args, Path(work))
        ours = [kind(args.slipway.resolve(), Path(work) / "store") for kind in (Slipway, SlipwayWithoutRoot)]
        known = (*ours, BuildKit(), Buildah())
        for workload in args.workloads.split(",") * args.runs:
            if workload == "floors":
                bench.floors()
            for builder in known if workload != "floors" else ():
                if builder.name in args.builders.split(","):
                    getattr(bench, workload)(builder)
                    builder.reset()


if __name__ == "__main__":
    main()
