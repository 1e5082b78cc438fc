"""Sources from the source packages of the base's repositories."""

import gzip
import hashlib

from harness import entry, make_tar

ARCHIVE = gzip.compress(make_tar([entry("tiny-1.0/word", b"upstream")]), mtime=0)
SHA256 = hashlib.sha256(ARCHIVE).hexdigest()
BASE = """FROM builder
COPY . /repository
RUN rm /etc/apt/sources.list.d/* && echo 'deb [trusted=yes] copy:/repository ./' >/etc/apt/sources.list
"""


def test_the_upstream_archive_must_be_the_pinned_one(stack):
    sources = "Package: tiny\nBinary: tiny\nVersion: 1.0-3\nArchitecture: any\nDirectory: .\nChecksums-Sha256:\n"
    sources += f" {SHA256} {len(ARCHIVE)} tiny_1.0.orig.tar.gz\n {SHA256} 1 tiny_1.0-3.debian.tar.xz\n"
    stack.put({"Dockerfile": BASE, "Sources": sources, "Packages": "", "tiny_1.0.orig.tar.gz": ARCHIVE}, "base")
    stack.slipway("build", "-t", "with-sources", "--output=type=image,compression=uncompressed", stack.folder / "base")

    def write(version, sha256):
        component = f'apt_source = "tiny{version}", sha256 = "{sha256}", build = "cp word $OUT/files"'
        stack.write(f"components.tiny = {{ {component} }}", top='base = "with-sources"\n')

    write("=1.0", SHA256)
    stack.build()
    assert stack.shell("cat /word") == "upstream"
    write("=1.0", "0" * 64)
    assert f"has the SHA-256 {SHA256}" in stack.fail()
    write("=0.9", SHA256)
    assert "have tiny_1.0.orig.tar.gz, not tiny=0.9" in stack.fail()
    write("", SHA256)
    assert "this names no version" in stack.fail(status=2)
