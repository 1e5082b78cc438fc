"""Describes an image as short text: how it differs from the base. Layers are applied by the OCI rules, in memory."""

import hashlib
import io
import json
import posixpath
import tarfile
from dataclasses import dataclass

# Times before this one were set on purpose. Later ones come from the clock, and are left out.
FIXED_TIMES_END = 1_500_000_000
# BuildKit leaves these in a base that lacks them, and Slipway does not.
MOUNT_POINTS = {"/dev", "/proc", "/sys"}
KINDS = {
    tarfile.REGTYPE: "file",
    tarfile.DIRTYPE: "dir",
    tarfile.SYMTYPE: "link",
    tarfile.CHRTYPE: "char",
    tarfile.BLKTYPE: "block",
    tarfile.FIFOTYPE: "fifo",
}


@dataclass(eq=False)
class Inode:
    header: tarfile.TarInfo
    data: bytes = b""

    def text(self, busybox):
        header = self.header
        words = [KINDS[header.type], f"{header.mode & 0o7777:o}", f"{header.uid}:{header.gid}"]
        if header.issym():
            words.append(f"-> {show(header.linkname)}")
        elif header.isdev() and not header.isfifo():
            words.append(f"{header.devmajor},{header.devminor}")
        elif header.isreg():
            words.append("busybox" if self.data == busybox else show_content(self.data))
        if 0 < header.mtime < FIXED_TIMES_END:
            words.append(f"time={int(header.mtime)}")
        for key, value in sorted(header.pax_headers.items()):
            if key.startswith("SCHILY.xattr."):
                words.append(f"{key.removeprefix('SCHILY.xattr.')}={value.encode(errors='surrogateescape').hex()}")
        return " ".join(words)


def show(name):
    return name if name.isprintable() and " " not in name else repr(name)


def show_content(data):
    if len(data) <= 1500 and b"\0" not in data:
        return repr(data.decode(errors="backslashreplace"))
    return f"{len(data)} bytes sha256:{hashlib.sha256(data).hexdigest()[:16]}"


def remove_below(tree, folder):
    for path in [path for path in tree if path.startswith(folder.rstrip("/") + "/")]:
        del tree[path]


def apply_layer(tree, data):
    with tarfile.open(fileobj=io.BytesIO(data), encoding="utf-8") as tar:
        entries = [(posixpath.normpath("/" + header.name.lstrip("/")), header) for header in tar]
        for path, _ in entries:
            folder, name = posixpath.split(path)
            if name == ".wh..wh..opq":
                remove_below(tree, folder)
            elif name.startswith(".wh."):
                remove_below(tree, posixpath.join(folder, name[4:]))
                tree.pop(posixpath.join(folder, name[4:]), None)
        for path, header in entries:
            if path == "/" or posixpath.basename(path).startswith(".wh."):
                continue
            folder = posixpath.dirname(path)
            assert folder == "/" or tree[folder].header.isdir(), f"{path} is not in a folder"
            if not header.isdir() and path in tree:
                remove_below(tree, path)
            if header.islnk():
                tree[path] = tree[posixpath.normpath("/" + header.linkname.lstrip("/"))]
            else:
                tree[path] = Inode(header, tar.extractfile(header).read() if header.isreg() else b"")


class Layout:
    def __init__(self, folder):
        self.folder = folder
        self.manifest = json.loads(self.blob(json.loads((folder / "index.json").read_text())["manifests"][0]))
        self.config = json.loads(self.blob(self.manifest["config"]))

    def blob(self, descriptor):
        data = (self.folder / "blobs" / descriptor["digest"].replace(":", "/")).read_bytes()
        assert descriptor["digest"] == "sha256:" + hashlib.sha256(data).hexdigest()
        return data

    def layers(self):
        return self.manifest.get("layers") or []

    def tree(self):
        tree = {}
        for layer in self.layers():
            apply_layer(tree, self.blob(layer))
        return tree


def listing(tree, busybox):
    lines, first_names = {}, {}
    for path in sorted(tree.keys() - MOUNT_POINTS):
        first = first_names.setdefault(tree[path], path)
        lines[path] = tree[path].text(busybox) if first == path else f"hard link of {show(first)}"
    return lines


def fixed_time(text):
    return f" at {text}" if text and "1971" < text < "2017" else ""


class Describer:
    def __init__(self, base):
        self.base = Layout(base)
        tree = self.base.tree()
        self.busybox = tree["/bin/busybox"].data
        self.base_files = listing(tree, self.busybox)

    def __call__(self, folder):
        image = Layout(folder)
        diff_ids = image.config["rootfs"].get("diff_ids") or []
        on_base = diff_ids[:1] == self.base.config["rootfs"]["diff_ids"]
        lines = [("from base" if on_base else "from scratch") + fixed_time(image.config.get("created"))]
        kinds = {part["mediaType"] for part in (image.manifest, image.manifest["config"], *image.layers())}
        lines += sorted(kind for kind in kinds if not kind.startswith("application/vnd.oci."))
        lines += self.config_lines(image.config, self.base.config["config"] if on_base else {})
        return "\n".join(lines + self.file_lines(image.tree(), self.base_files if on_base else {}))

    def config_lines(self, config, before):
        lines = [f"{key} {config[key]!r}" for key in ("author", "variant") if config.get(key)]
        if config["architecture"] != self.base.config["architecture"]:
            lines.append(f"architecture {config['architecture']}")
        after = config["config"]
        for key in sorted(after | before):
            if after.get(key) != before.get(key):
                lines.append(f"{key} {json.dumps(after.get(key), ensure_ascii=False, sort_keys=True)}")
        for step in config.get("history") or []:
            # BuildKit's exporter makes up an entry for each layer of a base that has no history.
            if "created_by" in step and step.get("comment") != "buildkit.exporter.image.v0":
                lines.append(f"step {step['created_by']!r}{fixed_time(step.get('created'))}")
        return lines

    def file_lines(self, tree, before):
        after = listing(tree, self.busybox)
        return [
            f"{show(path)} {after.get(path, 'removed')}"
            for path in sorted(after | before)
            if after.get(path) != before.get(path)
        ]
