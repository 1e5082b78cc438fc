"""No secret that a compile meets is left in the store, whether plain or compressed."""

import contextlib
import os
import re
import subprocess
import zlib

from compile_lab import Scenario, needs_x86
from debian_lab import debian_with_cargo

pytestmark = needs_x86

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
DEFLATE_HEADER = re.compile(rb"\x1f\x8b\x08|\x78[\x01\x5e\x9c\xda]")
# The tests' results are far smaller. Without a limit, each header would cost a copy of the rest of its file.
LONGEST_STREAM = 1 << 16
# The index holds thousands of the base's files, so only its new pages are searched.
INDEX_PAGE_SIZE = 1 << 14


def plain_forms(data):
    """The data, and whatever can be decompressed from any place in the data."""
    yield data
    for match in re.finditer(re.escape(ZSTD_MAGIC), data):
        stream = data[match.start() :][:LONGEST_STREAM]
        yield subprocess.run(["zstd", "-dc"], input=stream, capture_output=True, check=False).stdout
    for match in DEFLATE_HEADER.finditer(data):
        with contextlib.suppress(zlib.error):
            yield zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(data[match.start() :][:LONGEST_STREAM])


def text_left_by(builder, scenario, *flags, **options):
    """Builds, and returns the steps and all that the build has added to the store."""
    builder.build(Scenario("RUN true"), **options)
    store = builder.slipway.store
    times = {path: path.stat().st_ctime_ns for path in files_of(store)}
    old_pages = set(pages_of(store / "local/index.db"))
    steps = builder.build(scenario, *flags, **options)
    written = [path for path in files_of(store) if times.get(path) != path.stat().st_ctime_ns]
    added = b"".join(page for path in written for page in pages_of(path) if page not in old_pages)
    return steps, b"".join(plain_forms(added))


def pages_of(path):
    with path.open("rb") as file:
        return list(iter(lambda: file.read(INDEX_PAGE_SIZE), b""))


def files_of(store):
    """Lower directories are only copies of what the store holds elsewhere."""
    for parent, directories, names in os.walk(store):
        directories[:] = [name for name in directories if name != "trees"]
        yield from (path for name in names if (path := store / parent / name).is_file() and not path.is_symlink())


def secret_flags(builder, monkeypatch, value):
    monkeypatch.setitem(builder.slipway.env, "TOKEN", value)
    return ["--secret=id=token,env=TOKEN", "--secret=id=file,env=TOKEN"]


# The steps keep their own files on a tmpfs, so that only the compile cache could leak.
MOUNTS = "--mount=type=tmpfs,target=/memory --mount=type=secret,id=token,env=TOKEN --mount=type=secret,id=file"


def test_gcc(compile_lab, monkeypatch):
    for builder in (compile_lab.root, compile_lab.user):
        scenario = Scenario(f"""
            RUN {MOUNTS} <<END
            public=$(basename $PWD | rev)
            cd /memory
            check() {{ gcc "$@" -o a.o 2>/dev/null; grep -c "$TOKEN" a.o; }}
            echo 'char t[] = T;' >a.c
            check -c a.c -DT="\\"$TOKEN\\""
            echo "#define T \\"$TOKEN\\"" >t.h; check -c a.c -include t.h
            echo "-DT='\\"$TOKEN\\"'" >flags; check -c a.c @flags
            echo 'asm(".incbin \\"/run/secrets/file\\"");' >b.c; check -c b.c
            ln -s /run/secrets/file link; echo '.incbin "link"' >b.s; check -c b.s
            echo 'int plain;' >plain.c
            gcc -c plain.c -DUNUSED=$TOKEN
            gcc -c plain.c -I/include/$TOKEN
            CPATH=/include/$TOKEN gcc -c plain.c
            gcc -c plain.c -o $TOKEN.o
            echo "#warning $TOKEN" >warns.c; gcc -c warns.c 2>/dev/null
            mkdir $TOKEN; touch $TOKEN/h.h; ln -s $TOKEN linked; gcc -c plain.c -isystem linked -include h.h
            gcc -c a.c -DT="\\"public-$public\\""
            END
        """)
        tokens = [f"s3cret{os.urandom(8).hex()}" for _ in range(2)]
        for token in tokens:
            (step,), left = text_left_by(builder, scenario, *secret_flags(builder, monkeypatch, token))
            assert step.output.split() == ["1"] * 5
            assert token.encode() not in left
            if token == tokens[0]:
                # The search does find the compile that meets no secret.
                assert f"public-{scenario.directory.removeprefix('/work/')[::-1]}".encode() in left
        assert step.count("hits") >= 1


def test_a_secret_that_an_object_holds_in_another_form(compile_lab, monkeypatch):
    """A wide string has three zero bytes after each letter."""
    scenario = Scenario(f"""
        RUN {MOUNTS} <<END
        cd /memory
        echo "const void* t = L\\"$TOKEN\\";" >t.h
        echo '#include "t.h"' >header.c && gcc -c header.c
        cp t.h source.c && gcc -c source.c
        echo 'const void* t = T;' >flag.c && echo "-DT='L\\"$TOKEN\\"'" >flags && gcc -c flag.c @flags
        END
    """)
    token = f"s3cret{os.urandom(8).hex()}"
    _, left = text_left_by(compile_lab.root, scenario, *secret_flags(compile_lab.root, monkeypatch, token))
    assert token.encode("utf-32-le") not in left


def test_rustc(compile_lab, monkeypatch):
    scenario = Scenario(f"""
        RUN {MOUNTS} <<END
        cd /memory
        check() {{ rustc --crate-type=lib --emit=dep-info,link $1.rs; grep -q "$TOKEN" lib$1.rlib; echo $?; }}
        echo 'pub static T: &str = env!("TOKEN");' >a.rs; check a
        echo 'pub static T: &str = include_str!("/run/secrets/file");' >b.rs; check b
        echo 'pub static T: usize = env!("TOKEN").len();' >c.rs; rustc --crate-type=lib c.rs
        END
    """)
    for _ in range(2):
        token = f"s3cret{os.urandom(8).hex()}"
        flags = secret_flags(compile_lab.root, monkeypatch, token)
        (step,), left = text_left_by(compile_lab.root, scenario, *flags, base=debian_with_cargo)
        assert step.output.split() == ["0", "0"]
        assert token.encode() not in left
