"""Small binaries for the audit: real ones from the host's compilers, and GPU containers laid out by hand."""

import struct
import subprocess
import zlib

from harness import tool


def put(path, content=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def library(path, source="", *flags, soname=None, program=False):
    """Compiles C++ with no standard library, so that it needs only what `flags` name."""
    path.parent.mkdir(parents=True, exist_ok=True)
    kind = ["-pie", "-Wl,-e0"] if program else ["-shared", f"-Wl,-soname,{soname or path.name}"]
    tool(
        "g++",
        "-xc++",
        "-",
        "-xnone",
        "-fPIC",
        "-nostdlib",
        "-Wl,--no-as-needed",
        *kind,
        *flags,
        "-o",
        path,
        input=source,
    )
    return path


def with_sections(path, **sections):
    """A library with these bytes in sections whose names get a dot before them."""
    source = ""
    for name, data in sections.items():
        source += f'asm(".section .{name}, \\"a\\"\\n.byte {",".join(map(str, data))}\\n.text");\n'
    return library(path, source)


def fatbin(*targets, ptx=(0, 0)):
    """From names such as sm_90, sm_90a and compute_80."""
    entries = b""
    for target in targets:
        kind, number = target.split("_")
        flags = 0x11 | {"a": 0x100000, "f": 0x200000}.get(number[-1], 0)
        major, minor = (0, 0) if kind == "sm" else ptx
        sm = int(number.rstrip("af"))
        header = struct.pack("<HHIQIIHHIQQ", 2 if kind == "sm" else 1, 0x101, 64, 16, 0, 0, minor, major, sm, 0, flags)
        entries += header.ljust(80, b"\0")
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entries)) + entries


def bundle(*targets, version=0, method=1):
    ids = [b"host-x86_64-unknown-linux-", *(b"hipv4-amdgcn-amd-amdhsa--" + one.encode() for one in targets)]
    plain = b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<Q", len(ids))
    for number, name in enumerate(ids):
        plain += struct.pack("<QQQ", 1024 + 64 * number, 64 if number else 0, len(name)) + name
    plain = plain.ljust(1024 + 64 * len(ids), b"\1")
    if not version:
        return plain
    packed = (
        subprocess.run(["zstd"], input=plain, capture_output=True, check=True).stdout
        if method
        else zlib.compress(plain)
    )
    sizes = {
        1: ("<I", [len(plain)]),
        2: ("<II", [24 + len(packed), len(plain)]),
        3: ("<QQ", [32 + len(packed), len(plain)]),
    }
    return (
        b"CCOB"
        + struct.pack("<HH", version, method)
        + struct.pack(sizes[version][0], *sizes[version][1])
        + bytes(8)
        + packed
    )


def msgpack(value):
    if isinstance(value, dict):
        return bytes([0x80 + len(value)]) + b"".join(msgpack(key) + msgpack(one) for key, one in value.items())
    if isinstance(value, list):
        return bytes([0x90 + len(value)]) + b"".join(map(msgpack, value))
    return bytes([value]) if isinstance(value, int) else bytes([0xD9, len(value)]) + value.encode()


def distribution(site, name, version, requires=(), files=None):
    record = site / f"{name}-{version}.dist-info"
    put(
        record / "METADATA",
        f"Name: {name}\nVersion: {version}\n" + "".join(f"Requires-Dist: {one}\n" for one in requires),
    )
    for path, text in (files or {}).items():
        put(site / path, text)
    put(
        record / "RECORD",
        "".join(f"{path},sha256={zlib.crc32(text.encode())},1\n" for path, text in (files or {}).items()),
    )
