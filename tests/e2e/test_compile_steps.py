"""A step cannot tell that its compiles are cached. Also the switches that turn the cache off, or check its hits."""

import json
from pathlib import Path

from compile_lab import Scenario, needs_x86
from harness import Image, tool
from nodes_lab import copy_real_compiler

pytestmark = needs_x86

TWICE = "RUN echo 'int a = 1;' >a.c && gcc -c a.c && gcc -c a.c\n"


def test_the_variables_descriptors_processes_and_files_of_a_step(compile_lab):
    compile_lab.compare("""
        # compiles: hits=1 misses=1
        RUN <<END
        echo 'int a = 1;' >a.c && gcc -c a.c && gcc -c a.c
        env | grep -v ^HOSTNAME= | sort
        ls -A / /dev /tmp /var/tmp /run /root /proc/self/fd
        cut -d' ' -f2 /proc/mounts
        cat /proc/[0-9]*/comm
        grep -E '^(TracerPid|SigBlk|SigIgn|NoNewPrivs|Umask)' /proc/self/status
        END
    """)


def test_the_layers_and_keys_are_those_without_the_cache(compile_lab):
    scenario = Scenario("""
        RUN echo 'int main(void) { return 0; }' >a.c
        RUN gcc -g -MD -c a.c && gcc a.c -o program
        FROM scratch
        COPY --from=scenario /work /work
        COPY --from=scenario /tmp /tmp
    """)
    for builder in (compile_lab.root, compile_lab.user):

        def build(name, *flags, builder=builder, rerun=True):
            layout = builder.slipway.folder / f"image-{name}"
            output = f"--output=type=oci,tar=false,rewrite-timestamp=true,dest={layout}"
            _, step = builder.build(scenario, output, "--build-arg=SOURCE_DATE_EPOCH=1000", *flags, rerun=rerun)
            return step, Image(layout).digest

        _, reference = build("off", "--no-compile-cache")
        assert build("kept", rerun=False)[0].outcome == "cached"
        step, digest = build("miss")
        assert (step.count("misses"), digest) == (2, reference)
        step, digest = build("hit")
        assert (step.count("hits"), digest) == (2, reference)
        assert build("kept-off", "--no-compile-cache", rerun=False)[0].outcome == "cached"


def test_debuggers_and_sanitizers(compile_lab):
    compile_lab.write({"leak.c": "#include <stdlib.h>\nint main(int n, char** v) { return malloc(77) == v[n]; }\n"})
    *_, tools = compile_lab.compare("""
        COPY leak.c .
        # compiles: misses=2
        RUN gcc -g -c leak.c && gcc -fsanitize=address -c leak.c -o asan.o
        RUN <<END
        strace -f -e trace=execve -o /tmp/trace gcc -g -c leak.c
        grep -o 'execve("[^"]*/cc1"' /tmp/trace
        gdb -nx -batch -ex run --args gcc -g -c leak.c 2>&1 | grep -o 'exited normally'
        gcc leak.o -o plain
        gdb -nx -batch -ex 'break main' -ex run -ex 'print n' --args ./plain a b 2>&1 | tail -n 1
        gcc -fuse-ld=gold -fsanitize=address asan.o -o asan
        ASAN_OPTIONS=symbolize=0 setarch -R ./asan 2>&1 | grep SUMMARY
        show *.o
        END
    """)
    for text in ("cc1", "exited normally", "$1 = 3", "77 byte(s) leaked"):
        assert text in tools.output


def test_a_compiler_still_obeys_signals_and_limits(compile_lab):
    *_, step = compile_lab.compare("""
        RUN <<END
        mkfifo pipe.h && echo '#include "pipe.h"' >a.c
        setsid gcc -c a.c & compiler=$!
        exec 3>pipe.h
        kill -TERM -$compiler
        wait $compiler 2>/dev/null || echo "status $?"
        exec 3>&-
        echo 'char big[99999] = {1};' >big.c && gcc -c big.c && rm big.o
        { (ulimit -c 0 -f 20; gcc -c big.c); } 2>/dev/null || echo "too large"
        END
    """)
    assert step.output.splitlines() == ["status 143", "too large"]


def test_the_hint_turns_the_cache_off_for_one_step(compile_lab):
    scenario = Scenario(f"{TWICE}# slipway: no-compile-cache\n{TWICE}{TWICE}")
    steps = compile_lab.root.build(scenario)
    assert [step.count("hits") for step in steps] == [1, 0, 2]
    assert steps[1].compiles == {}


def test_the_site_setting_turns_the_cache_off(compile_lab, tmp_path, monkeypatch):
    (tmp_path / "site.toml").write_text("[build]\ncompile_cache = false\n")
    monkeypatch.setitem(compile_lab.root.slipway.env, "SLIPWAY_CONFIG", str(tmp_path / "site.toml"))
    assert compile_lab.root.build(Scenario(TWICE))[0].compiles == {}


def test_no_cache_keeps_the_compile_cache_and_the_flag_adds_nothing_to_it(compile_lab):
    scenario = Scenario(TWICE)
    compile_lab.root.build(scenario, "--no-compile-cache")
    assert compile_lab.root.build(scenario)[0].count("misses") == 1
    assert compile_lab.root.build(scenario, "--no-cache")[0].count("hits") == 2


def test_verifying_is_clean(compile_lab):
    text = """
        # compiles: misses=3 verified=0
        RUN echo 'int main() { int unused; }' >a.cpp && ./compile
        # compiles: hits=3 verified=3
        RUN ./compile && show
    """
    commands = "g++ -Wall -g -MD -c a.cpp && g++ -O2 -gsplit-dwarf -g -c a.cpp -o split.o && g++ a.cpp -o program"
    compile_lab.compare(text.replace("./compile", commands), "--verify-compiles=100")


def test_verifying_catches_an_assembler_that_reads_the_clock(compile_lab):
    """No cache can see a program read the clock, since that takes no system call."""
    assembler = """
        #include <stdio.h>
        #include <string.h>
        #include <time.h>
        int main(int count, char** words) {
          while (strcmp(*words++, "-o") != 0) {}
          struct timespec now;
          clock_gettime(CLOCK_REALTIME, &now);
          fwrite(&now, sizeof now, 1, fopen(*words, "w"));
        }
    """
    compile_lab.write({"clock.c": assembler})
    scenario = Scenario("""
        COPY clock.c .
        RUN gcc clock.c -o /usr/local/bin/as && echo 'int a;' >unsteady.c
        RUN gcc -c unsteady.c && gcc -c unsteady.c || true
    """)
    builder = compile_lab.root
    assert builder.build(scenario)[-1].count("hits") == 1
    flags = ["--no-cache-filter=scenario", "--verify-compiles=100", "--output=type=cacheonly"]
    progress = builder.slipway(*builder.arguments(scenario, *flags), status=None).stderr
    errors = [event for event in map(json.loads, progress.splitlines()) if event["event"] == "error"]
    assert "unsteady." in errors[0]["message"]


def test_a_host_that_forbids_ptrace_compiles_without_the_cache_and_says_so(slipway, tmp_path):
    tool("gcc", Path(__file__).with_name("without_ptrace.c"), "-o", tmp_path / "without_ptrace")
    copy_real_compiler(slipway.context)
    slipway.prefix = [tmp_path / "without_ptrace"]
    image = slipway.build("""
        FROM base
        COPY . /
        ENV PATH=/usr/bin:/bin C_INCLUDE_PATH=/usr
        # slipway: job-memory 1GB
        RUN echo 'int a;' >a.c && gcc -c a.c && gcc -c a.c && echo "${SLIPWAY_COMPILE_CACHE:-unset}" >variable
    """)
    assert image.result.stderr.count("the compile cache is off") == 1
    assert image.stat("a.o").st_size > 0
    assert image.text("variable") == "unset\n"
