"""A small project that uses every part of the store, and the things that other programs do to a store."""

import contextlib
import gzip
import io
import os
import random
import shutil
import stat
import tarfile
from pathlib import Path

from harness import Image, entry, sha256, symlink, tool, write_layout

APPLETS = "cat chmod chown cp find ln mkdir mkfifo mv rm seq sh sha256sum sort stat touch xargs"
LONG_AGO = 1_000_000_000

PROJECT = """
    FROM base AS tools
    RUN seq 9000 >/tool && seq 5 >/note
    FROM base AS main
    COPY src /src
    RUN mkdir -p /d/sub /gone && seq 8000 >/d/large && seq 9 >/d/sub/small && touch /gone/old /d/empty \\
        && ln /d/large /d/twin && ln -s large /d/link && mkfifo /d/fifo && chown -h 7:8 /d/link /d/sub/small \\
        && chmod 4750 /d/sub/small && touch -t 200101010000 /d/large
    RUN rm -r /etc/group /gone && mkdir /gone && touch /gone/new && chmod 600 /src/large
    COPY --from=tools /tool /
"""
CACHED_FILES = """
    RUN --mount=type=cache,target=/cache,uid=7 \\
        if [ ! -e /cache/full ]; then mkdir -p /cache/a && seq 7000 >/cache/a/b && chown 9 /cache/a/b \\
        && touch /cache/full; fi; cp /cache/a/b /cached && stat -c %u /cache /cache/a/b >>/cached
"""
MOUNTED_FILES = """
    RUN --mount=from=tools,target=/m --mount=source=src,target=/s cat /m/tool /m/note /s/* >/mounted
"""
FIRST = PROJECT + CACHED_FILES + MOUNTED_FILES
# The steps after PROJECT run again, and the last step reads every file.
LATER = f"""{PROJECT}
    RUN touch /later
    {CACHED_FILES}{MOUNTED_FILES}
    RUN top='/bin /cached /d /etc /gone /mounted /src /tool'; \\
        find $top ! -name hosts ! -name resolv.conf | sort | xargs stat -c '%N %F %a %u %g' >/seen \\
        && stat -c %h /d/twin >>/seen \\
        && find $top -type f ! -name hosts ! -name resolv.conf | sort | xargs sha256sum >>/seen
"""
# Fails unless the secret `pass` is given. With --resume, the step trusts the files of the failed run.
RESUMABLE = f"""{PROJECT}
    RUN --mount=type=secret,id=pass if [ ! -e /half ]; then seq 6000 >/work && chown 5 /work /src/large \\
        && rm -r /d/sub /tool && mkdir /d/sub && touch /half; fi; [ -e /run/secrets/pass ]
"""


def prepare(slipway):
    """Gives `slipway` a base with few files, which makes a build cheap, and the project's context."""
    files = [
        *(entry(name) for name in ("bin", "etc")),
        entry("etc/passwd", b"root:x:0:0::/:/bin/sh\n"),
        entry("etc/group", b"root:x:0:\n"),
        entry("bin/busybox", Path(shutil.which("busybox")).read_bytes(), mode=0o755),
        *(symlink(f"bin/{applet}", "busybox") for applet in APPLETS.split()),
    ]
    slipway.base = write_layout(slipway.folder / "small-base", [files], {"Env": ["PATH=/bin"]})
    slipway.write("src/new", "new\n")
    slipway.write("src/large", random.Random(0).randbytes(40_000))
    os.utime(slipway.write("src/old", "old\n"), (LONG_AGO, LONG_AGO))
    slipway.env["PASS"] = "yes"


def files_of(layout):
    """Everything in an image's layers but the times. Removes the layout."""
    image = Image(layout)
    found = []
    for layer in image.manifest["layers"]:
        with tarfile.open(fileobj=io.BytesIO(gzip.decompress(image.blob(layer)))) as tar:
            for one in tar:
                content = sha256(tar.extractfile(one).read()) if one.isfile() else one.linkname
                found.append((one.name, one.type, one.mode, one.uid, one.gid, content))
    shutil.rmtree(layout)
    return found


def flatten(files):
    """The file system that the result of files_of() gives, whichever layer holds each file."""
    tree = {}
    for name, kind, mode, uid, gid, content in files:
        if ".wh." in name:
            gone = name.replace(".wh.", "")
            tree = {path: file for path, file in tree.items() if not f"{path}/".startswith(f"{gone}/")}
        else:
            tree[name] = tree[content] if kind == tarfile.LNKTYPE else (kind, mode, uid, gid, content)
    return tree


def paths_in(store):
    """In an order that depends little on the names that are random or derived from times."""
    paths = [Path(parent, name) for parent, folders, files in os.walk(store) for name in folders + files]
    return sorted(paths, key=lambda path: (path.relative_to(store).parts[:2], path.lstat().st_size, path.name))


def choose_paths(store, chance):
    """One path, a few, or all of some part of the store. Each part is as likely as any other."""
    parts = {}
    for path in paths_in(store):
        names = path.relative_to(store).parts
        parts.setdefault(names[:2] if names[0] == "local" else names[:1], []).append(path)
    if not parts:
        return []
    paths = chance.choice([*parts.values(), [path for part in parts.values() for path in part]])
    return chance.sample(paths, min(len(paths), chance.choice([1, 1, 3, 10, len(paths)])))


def regular(paths):
    return [path for path in paths if stat.S_ISREG(path.lstat().st_mode)]


def delete(slipway, chance):
    tool("rm", "-rf", *choose_paths(slipway.store, chance))


def truncate(slipway, chance):
    for path in regular(choose_paths(slipway.store, chance)):
        before = path.stat()
        os.truncate(path, chance.choice([0, int(before.st_size * chance.random()), max(0, before.st_size - 1)]))
        if chance.random() < 0.5:
            os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def zero_the_end(slipway, chance):
    """As a copy does that reserves the space first, and is then cut off. The copy has a new mtime."""
    for path in regular(choose_paths(slipway.store, chance)):
        before = path.stat()
        os.truncate(path, int(before.st_size * chance.random()))
        os.truncate(path, before.st_size)
        os.utime(path, (before.st_atime, before.st_mtime + 5))


def strip_xattrs(slipway, chance):
    for path in choose_paths(slipway.store, chance):
        for name in os.listxattr(path, follow_symlinks=False):
            with contextlib.suppress(PermissionError):  # a security module's label
                os.removexattr(path, name, follow_symlinks=False)


def clean_by_age(slipway, chance):
    tool("find", slipway.store, *chance.choice([("-type", "f"), ("!", "-type", "d")]), "-mtime", "+30", "-delete")
    # Later, the files that were written first are old too.
    files = sorted(regular(paths_in(slipway.store)), key=lambda path: path.stat().st_ctime_ns)
    for path in files[: int(len(files) * chance.choice([0, 0.1, 0.5]))]:
        path.unlink()


def through_tar(slipway, chance=None, pack=(), unpack=()):
    if chance:
        pack = [flag for flag in ("--hard-dereference", "--format=posix", "--sparse") if chance.random() < 0.3]
        unpack = [flag for flag in ("--no-same-owner", "--no-same-permissions", "--touch") if chance.random() < 0.3]
    archive = slipway.folder / "store.tar"
    owner = slipway.store.stat()
    tool("tar", "-cf", archive, *pack, "-C", slipway.store, ".")
    tool("rm", "-rf", slipway.store)
    slipway.store.mkdir()
    tool("tar", "-xf", archive, *unpack, "-C", slipway.store)
    if slipway.prefix:
        tool("chown", "-hR", f"{owner.st_uid}:{owner.st_gid}", slipway.store)


def copy_partly(slipway, chance):
    """A faithful copy that skips special files, such as whiteouts, or loses a share of all files."""
    through_tar(slipway, pack=["--xattrs", "--format=posix"], unpack=["--xattrs", "--xattrs-include=*"])
    share = chance.choice([None, 0.02, 0.2, 0.6])
    for path in paths_in(slipway.store):
        mode = path.lstat().st_mode
        is_lost = stat.S_ISCHR(mode) if share is None else chance.random() < share
        if is_lost and not stat.S_ISDIR(mode):
            path.unlink()


HARMS = [delete, delete, truncate, truncate, zero_the_end, strip_xattrs, clean_by_age, through_tar, copy_partly]
