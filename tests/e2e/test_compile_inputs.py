"""Whatever a compile has read, or has looked for in vain, is in its key."""

import pytest
from compile_lab import needs_x86

pytestmark = needs_x86

INCLUDE = "printf '#include <v.h>\\nint v = V;\\n' >a.c; mkdir one two; echo '#define V 1' >one/v.h"
BOTH = f"{INCLUDE}; echo '#define V 2' >two/v.h"
PLAIN = "echo 'int v = V;' >a.c"
LIBRARY = "/usr/lib/gcc/x86_64-linux-gnu/12"

# For each case: what is prepared, the compile, and a change that gives another result.
CASES = {
    "a header that shadows another": (INCLUDE, "gcc -Itwo -Ione -c a.c", "echo '#define V 2' >two/v.h"),
    "an include directory that appears": (BOTH, "gcc -Inew -Ione -c a.c", "mv two new"),
    "a header that shadows a system header": (
        "printf '#include <stdbool.h>\\n#include <sysexits.h>\\nint v = EX_OK;\\n' >a.c",
        "gcc -c a.c",
        "echo '#define EX_OK 2' >/usr/local/include/sysexits.h",
    ),
    # The paths of the failed searches fill the list that GCC's process keeps for the tracer.
    "a header that shadows another after very many searches": (
        f'{INCLUDE}; for n in $(seq 90); do >one/$n.h; echo "#include <$n.h>"; done >many.h; '
        "for n in $(seq 90); do mkdir $(printf %0200d $n); printf -- '-I%0200d\\n' $n; done >flags",
        "gcc @flags -Itwo -Ione -include many.h -c a.c",
        "echo '#define V 2' >two/v.h",
    ),
    "a directory that becomes a header": (
        f"{INCLUDE}; mkdir two/v.h",
        "gcc -Itwo -Ione -c a.c",
        "rmdir two/v.h; echo '#define V 2' >two/v.h",
    ),
    "a dangling symlink that gets a target": (
        f"{INCLUDE}; ln -s ../later.h two/v.h",
        "gcc -Itwo -Ione -c a.c",
        "echo '#define V 2' >later.h",
    ),
    "a header that goes away": (BOTH, "gcc -Ione -Itwo -c a.c", "rm one/v.h"),
    "has_include": (
        "printf '#if __has_include(<x/y.h>)\\nint v;\\n#endif\\n' >a.c; mkdir x",
        "gcc -I. -c a.c",
        ">x/y.h",
    ),
    "an edit that keeps the size and the time": (
        f"{INCLUDE}; touch -d 2001-01-01 one/v.h",
        "gcc -Ione -c a.c",
        "printf '#define V 2' 1<>one/v.h; touch -d 2001-01-01 one/v.h",
    ),
    "an edit to a header of the base": (
        "printf '#include <sysexits.h>\\nint v = EX_USAGE;\\n' >a.c",
        "gcc -c a.c",
        "header=/usr/include/sysexits.h; cp -p $header old; sed s/64/46/ old 1<>$header; touch -r old $header",
    ),
    "a retargeted symlink": (f"{BOTH}; ln -s one link", "gcc -Ilink -c a.c", "ln -sfn two link"),
    # GCC names a system header by its real path, if that is shorter.
    "a retargeted system symlink to equal text": (
        "echo '#include <v.h>' >a.c; echo 'char v[] = __FILE__;' | tee /1.h >/2.h; ln -s /1.h /usr/include/v.h",
        "gcc -c a.c",
        "ln -sf /2.h /usr/include/v.h",
    ),
    "dots after a symlink": (
        f"{BOTH}; mkdir one/d two/d; ln -s one/d link",
        "gcc -Ilink/.. -c a.c",
        "ln -sfn two/d link",
    ),
    # GCC drops an -I that is the same directory as a system directory.
    "two include directories that become one": (
        "echo '#include <v.h>' >a.c; mkdir one two; echo 'static int v;' | tee one/v.h >two/v.h",
        "gcc -Wall -Ione -isystem two -c a.c",
        "rm -r one; ln -s two one",
    ),
    # GCC takes two headers for the same file if their text and their time are equal.
    "pragma once": (
        "printf '#pragma once\\n+1\\n' | tee 1.h >2.h; touch -d 2001-01-01 1.h; touch -d 2002-01-01 2.h; "
        """printf 'int v = 0\\n#include "1.h"\\n#include "2.h"\\n;' >a.c""",
        "gcc -c a.c",
        "touch -r 1.h 2.h",
    ),
    "a profile": (
        "echo 'int main(int n) { return n > 1; }' >a.c; gcc -O2 -fprofile-generate -c a.c; gcc -fprofile-generate a.o",
        "gcc -O2 -fprofile-use -Wno-missing-profile -c a.c",
        "./a.out",
    ),
    "incbin": ("""echo 'asm(".incbin \\"data\\"");' >a.c; echo 1 >data""", "gcc -c a.c", "echo 2 >data"),
    "an assembler's include": ("""echo '.include "b.s"' >a.S; echo nop >b.s""", "gcc -c a.S", "echo ret >b.s"),
    "nested response files": (f"{PLAIN}; echo @2 >1; echo -DV=1 >2", "gcc @1 -c a.c", "echo -DV=2 >2"),
    "a specs file": (f"{PLAIN}; printf '*cpp:\\n-DV=1\\n' >s", "gcc -specs=s -c a.c", "sed -i s/1/2/ s"),
    "a specs file that appears": (
        "echo 'int f(void) { return 1; }' >a.c",
        "gcc -c a.c",
        f"gcc -dumpspecs | sed '/^.cc1:/{{n;s/^/-O2 /}}' >/tmp/specs; mv /tmp/specs {LIBRARY}",
    ),
    "a changed cc1": (
        "echo 'int v;' >a.c",
        "gcc -c a.c",
        f"for at in $(grep -abo 'GCC: ' {LIBRARY}/cc1 | cut -d: -f1); do "
        f"printf X | dd of={LIBRARY}/cc1 bs=1 seek=$at conv=notrunc status=none; done",
    ),
    "another assembler earlier in PATH": (
        "echo 'int v;' >a.c",
        "gcc -c a.c",
        "ln -s /bin/false /usr/local/bin/as",
    ),
    "another PATH": ("echo 'int v;' >a.c; mkdir bin; ln -s /bin/false bin/as", "gcc -c a.c", "PATH=$PWD/bin:$PATH"),
    "an assembler that becomes executable": (
        "echo 'int v;' >a.c; install -m 644 /bin/false /usr/local/bin/as",
        "gcc -c a.c",
        "chmod +x /usr/local/bin/as",
    ),
    "a changed assembler": ("echo 'int v;' >a.c", "gcc -c a.c", "cat /bin/false >/usr/bin/as"),
    "a changed library of the assembler": (
        "echo 'int v;' >a.c",
        "gcc -c a.c",
        "sed -i 's/\\.shstrtab/.SHSTRTAB/g' /usr/lib/x86_64-linux-gnu/libbfd-*.so",
    ),
    "a library that the loader now finds first": (
        "echo 'int v;' >a.c; mkdir lib",
        "LD_LIBRARY_PATH=$PWD/lib gcc -c a.c",
        "sed 's/\\.shstrtab/.SHSTRTAB/g' /usr/lib/x86_64-linux-gnu/libbfd-*.so >lib/$(basename /lib/*/libbfd-*.so)",
    ),
    "a library that ldconfig now finds first": (
        "echo 'int v;' >a.c",
        "gcc -c a.c",
        "sed 's/\\.shstrtab/.SHSTRTAB/g' /lib/*/libbfd-*.so >/usr/local/lib/$(basename /lib/*/libbfd-*.so); ldconfig",
    ),
    "a precompiled header that appears": (
        f"{BOTH}; gcc -x c-header two/v.h -o later.gch",
        "gcc -Ione -c a.c",
        "mv later.gch one/v.h.gch",
    ),
    "a directory of precompiled headers": (
        f"{BOTH}; gcc -x c-header two/v.h -o later.gch; mkdir one/v.h.gch",
        "gcc -Ione -c a.c",
        "mv later.gch one/v.h.gch/",
    ),
    "the name by which the compiler is called": (
        "echo 'int f(void) { return 1; }' >a.c; ln -s /usr/bin/gcc tool",
        "./tool -c a.c",
        "ln -sf /usr/bin/g++ tool",
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_a_change_reaches_the_object(compile_lab, case):
    prepare, command, change = CASES[case]
    observe = f'{command} 2>&1 && sha256sum a.o && rm a.o || echo "status $?"'
    (step,) = compile_lab.compare(f"""
        # compiles: hits=1
        RUN {prepare}; {observe}; {observe}; echo ===; {change}; {observe}
    """)
    before, after = step.output.split("===\n")
    assert "status" not in before
    assert before != after * 2


def test_an_include_directory_behind_a_descriptor_keeps_a_compile_out_of_the_cache(compile_lab):
    observe = "gcc -I/dev/fd/3 -Ione -c a.c 3<two && sha256sum a.o"
    (step,) = compile_lab.compare(f"""
        # compiles: hits=0
        RUN {INCLUDE}; {observe}; echo '#define V 2' >two/v.h; {observe}
    """)
    assert len(set(step.output.splitlines())) == 2


def test_each_variable_that_the_compiler_reads(compile_lab):
    settings = [
        "CPATH=two",
        "C_INCLUDE_PATH=two",
        "COMPILER_PATH=bin",
        "GCC_EXEC_PREFIX=bin/",
        "DEPENDENCIES_OUTPUT=deps",
        "SUNPRO_DEPENDENCIES=deps",
        "LC_ALL=C.UTF-8",
        "LC_CTYPE=C.UTF-8",
        "LANG=C.UTF-8",
        "GCC_COLORS=warning=01",
        "GCC_EXTRA_DIAGNOSTIC_OUTPUT=fixits-v1",
        "PWD=$PWD/self",
    ]
    *_, step = compile_lab.compare(f"""
        RUN {BOTH}; echo 'int f(int count) {{ return abs(count); }}' >>a.c
        RUN mkdir bin; ln -s /bin/false bin/as; ln -s . self
        RUN <<END
        for setting in A=1 {" ".join(settings)}; do
          env $setting gcc -g -fdiagnostics-color -idirafter one -c a.c 2>&1 || true
          sha256sum a.o deps 2>&1 || true
          rm -f a.o deps
          echo ===
        done
        for directory in one two; do CPLUS_INCLUDE_PATH=$directory g++ -Dabs= -c a.c && sha256sum a.o; done
        END
    """)
    plain, *others, _ = step.output.split("===\n")
    assert [setting for setting, output in zip(settings, others, strict=True) if output == plain] == []


def test_a_header_from_an_earlier_step_or_a_mount(compile_lab):
    """Each header has the same path, size and time."""
    write = "echo '#define V {}' >one/v.h && touch -d @0 one/v.h"
    command = "gcc -Ione -c a.c && sha256sum a.o"
    compile_lab.write({"five/v.h": "#define V 5\n", "six/v.h": "#define V 6\n"})
    _, *steps = compile_lab.compare(f"""
        RUN {INCLUDE}; {write.format(1)}
        RUN {command} && {write.format(2)}
        RUN {command}
        RUN --mount=type=tmpfs,target=one {write.format(3)} && {command}
        RUN --mount=type=cache,target=one {write.format(4)} && {command}
        RUN --mount=source=five,target=one {command}
        RUN --mount=source=six/v.h,target=one/v.h {command}
    """)
    assert len({step.output for step in steps}) == 6


@pytest.mark.parametrize("closing", ["chmod 0 one/v.h", "chown root one/v.h", "chown root one"])
def test_a_user_gets_no_object_of_a_header_that_the_user_cannot_read(compile_lab, closing):
    attempt = 'gcc -Ione -c a.c 2>&1 && rm a.o || echo "status $?"'
    text = f"""
        RUN {INCLUDE}; chown -R app .; chmod -R go= one; {attempt}
        USER app
        RUN {attempt}
        USER root
        RUN {closing}
        USER app
        RUN {attempt}
    """
    # A rootless build does not check the permission to search a directory.
    builders = None if closing.endswith(".h") else [compile_lab.root]
    assert "Permission denied" in compile_lab.compare(text, builders=builders)[-1].output
