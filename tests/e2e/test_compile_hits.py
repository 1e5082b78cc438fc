"""A compile is not repeated, however the compiler is called, and a hit leaves what the compiler would have left."""

from compile_lab import needs_x86

pytestmark = needs_x86

PROJECT = {
    "project/main.c": r"""
        #include <stdio.h>
        #include "a.h"
        int b(void);
        int main(void) { printf("%d\n", A + b()); }
    """,
    "project/a.c": '#include "a.h"\nint a(void) { return A; }\n',
    "project/b.cpp": 'extern "C" int b() { return 2; }\n',
    "project/a.h": "#define A 40\n",
    "project/Makefile": """
        CPPFLAGS = -MMD -MP
        program: main.o a.o b.o ; $(CC) $^ -o $@
        -include *.d
    """,
    "project/build.ninja": """
        rule compile
          command = /usr/bin/gcc -MD -MF $out.d -c $in -o $out
          depfile = $out.d
          deps = gcc
        build out/main.o: compile main.c
        build out/a.o: compile a.c
        build out/b.o: compile b.cpp
    """,
}


def test_make_compiles_only_what_an_earlier_step_has_changed(compile_lab):
    compile_lab.write(PROJECT)
    first, library, _, source, header = compile_lab.compare("""
        COPY project .
        # compiles: hits=0 misses=3 uncached=0
        RUN make && ./program && show && rm *.o *.d program
        # compiles: hits=3 compiled=0
        RUN <<END
        echo '#define NEW 1' >/usr/include/new.h
        cp /usr/lib/x86_64-linux-gnu/libyaml-0.so.2 /usr/local/lib/libnew.so.1
        ldconfig
        touch -d 2001-01-01 *.c
        make && ./program && show && make --question
        rm *.o *.d program
        END
        ARG COMMIT=abc123
        ENV PATH=/opt/new/bin:$PATH HOME=/elsewhere
        # compiles: hits=3 compiled=0
        RUN make -s -j3 && show && make --question && rm *.o *.d program
        # compiles: hits=2 misses=1
        RUN sed -i s/2/3/ b.cpp && make && ./program && show
        # compiles: hits=0 misses=2
        RUN touch -d 2002-01-01 * && sed -i s/40/50/ a.h && make && ./program && show
    """)
    assert sum(first.compiles["miss_reasons"].values()) == 3
    assert library.compiles["seconds_saved"] > 0
    assert "43\n" in source.output
    assert any("a.h" in reason for reason in header.compiles["miss_reasons"])


def test_ninja_learns_the_headers_from_a_hit(compile_lab):
    compile_lab.write(PROJECT)
    _, again = compile_lab.compare("""
        COPY project .
        # compiles: misses=3
        RUN ninja -j1 && rm -r out .ninja_*
        # compiles: hits=3 compiled=0
        RUN ninja >/dev/null && show out && ninja && touch -d tomorrow a.h && ninja -n | sort
    """)
    assert "no work to do" in again.output
    assert "[2/2]" in again.output


def test_each_way_to_call_a_compiler(compile_lab):
    calls = [
        "/usr/bin/gcc -c a.c -o absolute.o",
        "cc -c a.c -o alternative.o",
        "./translate -c a.c -o symlink.o",
        "./wrapper -c a.c -o wrapper.o",
        "env -i /usr/bin/x86_64-linux-gnu-g++-12 -B/usr/bin -c a.c -o bare.o",
        "python3 -Sc \"import subprocess; subprocess.run('gcc -c a.c -o python.o'.split(), check=True)\"",
        "gcc -S a.c -o text.s",
        "gcc -c 'with space.c' -o 'with space.o' -MD",
        "gcc a.c -o program",
        "./program",
    ]
    compile_lab.compare(f"""
        RUN <<END
        echo 'int main(void) {{ return 0; }}' | tee a.c >'with space.c'
        ln -s /usr/bin/gcc translate
        printf '#!/bin/sh\\nexec gcc -O1 "$@"\\n' >wrapper && chmod +x wrapper
        END
        # compiles: hits=0 misses=9
        RUN {" && ".join(calls)} && rm *.o *.s *.d program
        # compiles: hits=9 compiled=0
        RUN {" && ".join(calls)} && show
        # compiles: misses=1
        RUN ["gcc", "-c", "a.c"]
        RUN rm a.o
        # compiles: hits=1 compiled=0
        RUN ["gcc", "-c", "a.c"]
        # compiles: hits=0 compiled=0
        RUN gcc a.o -o linked && gcc -E a.c >a.i && gcc --version && show
    """)


def test_a_step_with_its_own_ccache(compile_lab):
    *_, last = compile_lab.compare("""
        ENV CCACHE_DIR=/ccache PATH=/usr/lib/ccache:$PATH
        RUN echo 'int a = 1;' >a.c && gcc -c a.c && show && rm -r a.o /ccache
        # compiles: hits=1 compiled=0
        RUN gcc -c a.c && show && rm a.o && gcc -c a.c && show && ccache --print-stats | grep _cache_hit
    """)
    assert "cache_hit\t1" in last.output


def test_warnings_are_replayed_and_failures_are_not_cached(compile_lab):
    _, again, failures, _ = compile_lab.compare("""
        # compiles: hits=0
        RUN <<END
        echo 'int f(void) { int unused; }' >a.c
        gcc -Wall -c a.c
        gcc -S a.c -o - >stdout
        END
        # compiles: hits=3
        RUN <<END
        gcc -Wall -c a.c
        echo before >appended && gcc -Wall -c a.c 2>>appended >empty
        { echo before; gcc -Wall -c a.c; echo after; } >shared 2>&1
        gcc -S a.c -o - >stdout
        show
        END
        # compiles: hits=0
        RUN <<END
        echo '#include "missing.h"' >b.c
        for round in 1 2; do
          gcc -Wall -Werror -c a.c || echo "status $?"
          gcc -c b.c -MD || echo "status $?"
        done
        show
        END
        RUN touch missing.h && gcc -c b.c -MD && show
    """)
    assert "unused variable" in again.output
    assert failures.output.count("status 1") == 4


def test_warnings_have_colours_only_on_a_terminal(compile_lab):
    (step,) = compile_lab.compare("""
        RUN <<END
        echo '#warning here' >a.c
        for round in 1 2; do
          TERM=xterm script -qec 'gcc -c a.c' /dev/null
          TERM=xterm gcc -c a.c 2>&1
        done
        END
    """)
    assert "\x1b[" in step.output


def test_a_hit_writes_its_files_as_the_compiler_would(compile_lab):
    """Where the compiler fails to write, so must a hit."""
    compile_lab.compare("""
        # compiles: misses=1
        RUN mkdir out && echo 'int a = 1;' >a.c && gcc -MD -c a.c -o out/a.o
        RUN <<END
        exec 2>&1
        compile() { gcc -MD -c a.c -o out/a.o 2>/dev/null || echo "status $?"; show; rm -rf out kept*; mkdir out; }
        chmod 600 out/*; compile
        (umask 077; compile)
        seq 9999 | tee out/a.o >out/a.d; ln out/a.o kept.o; ln out/a.d kept.d; compile
        echo old | tee kept.o >kept.d; ln -s ../kept.o out/a.o; ln -s ../kept.d out/a.d; compile
        rmdir out; compile
        mkdir out/a.o; compile
        gcc -c a.c -o /dev/null; gcc -c a.c -o /dev/null; stat -c %F /dev/null
        END
    """)


def test_the_owners_and_modes_of_a_user(compile_lab):
    *_, closed = compile_lab.compare("""
        # compiles: misses=1
        RUN echo 'int a = 1;' >a.c && gcc -MD -c a.c -o out.o && rm out.* && chown app:44 . && chmod 2755 .
        USER app
        RUN gcc -MD -c a.c -o out.o && show && rm out.*
        # compiles: hits=2 compiled=0
        RUN gcc -MD -c a.c -o out.o && show && rm out.* && umask 027 && gcc -MD -c a.c -o out.o && show && rm out.*
        USER app:100
        RUN chmod g-s . && gcc -MD -c a.c -o out.o && show && rm out.*
        USER root
        RUN chown root . && runuser -u app -- gcc -MD -c a.c -o out.o 2>/dev/null || echo "status $?"; show
        USER app
        RUN gcc -MD -c a.c -o out.o 2>/dev/null || echo "status $?"; show
    """)
    assert "status 1" in closed.output


def test_the_same_compile_in_parallel(compile_lab):
    compile_lab.compare("""
        RUN <<END
        echo 'int a = 1;' >a.c
        for round in 1 2; do
          for job in 1 2 3 4; do gcc -c a.c -o $job.o & gcc -c a.c -o /dev/null & done
          wait && show && rm *.o
        done
        END
    """)
