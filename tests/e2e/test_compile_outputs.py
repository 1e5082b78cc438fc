"""Outputs that hold a time, a path or a random number, and compiles with several outputs."""

import pytest
from compile_lab import RANDOM_A, RANDOM_B, Scenario, needs_x86
from debian_lab import debian_with_clang

pytestmark = needs_x86

# Each source holds the path of its directory in another way. All are compiled by their absolute paths.
PATHS = {
    "plain.c": "int plain(void) { return 1; }\n",
    "pointer.c": "const char* file = __FILE__;\n",
    "array.c": "char file[] = __FILE__;\n",
    "wide.c": '#include <stddef.h>\nconst wchar_t* file = L"" __FILE__;\n',
    "copy.c": "void file(char* to) { __builtin_memcpy(to, __FILE__, sizeof __FILE__); }\n",
    "literal.c": f'const char* literal = "{RANDOM_A}/data";\n',
    "size.c": "int size = sizeof __FILE__;\n",
    "warning.c": '#warning "look here"\n',
}
# The objects of these sources hold only a number that depends on the path.
NUMBERS = {
    "letter.c": "int letter(void) { return __FILE__[12]; }\n",
    "builtin.c": "int letter(void) { return __builtin_FILE()[12]; }\n",
    "hash.cpp": """
        constexpr unsigned hash(const char* text) { return *text ? *text + 31 * hash(text + 1) : 0; }
        unsigned file = hash(__FILE__);
    """,
}


def in_both_directories(prepare, command):
    """The second directory's compiles meet the results of the first directory's."""
    return f"""
        COPY {prepare} sources
        RUN cp -r sources {RANDOM_A} && cd {RANDOM_A} && {command} && show
        RUN cp -r sources {RANDOM_B} && cd {RANDOM_B} && {command} && show
    """


def test_the_path_of_a_random_directory(compile_lab):
    compile_lab.write({f"paths/{name}": text for name, text in PATHS.items()})
    command = "for name in *; do gcc -O2 -g -MD -c $PWD/$name -o $PWD/$name.o 2>&1; done && decode *.o"
    _, second = compile_lab.compare(in_both_directories("paths", command))
    assert second.count("hits") >= 1


@pytest.mark.xfail(
    strict=True, reason="a limit that docs/compile-cache.md states: no system call shows the computation"
)
def test_a_number_that_is_computed_from_the_path_of_a_random_directory(compile_lab):
    compile_lab.write({f"numbers/{name}": text for name, text in NUMBERS.items()})
    command = "for name in *; do gcc -O2 -c $PWD/$name; done"
    compile_lab.compare(in_both_directories("numbers", command), builders=[compile_lab.root])


def test_random_directories_whose_names_differ_in_length(compile_lab):
    compile_lab.write({f"lengths/long-{name}": PATHS[name] for name in ("plain.c", "pointer.c", "size.c")})
    command = "gcc -O2 -c $PWD/long-size.c && gcc -c $PWD/long-pointer.c && gcc -g -c long-plain.c"
    compile_lab.compare(in_both_directories("lengths", command).replace(RANDOM_B, "/tmp/pip-req-build-k3x_9abq"))


def test_a_path_that_is_copied_into_a_string(compile_lab):
    """The optimiser moves the text into instructions, in pieces."""
    compile_lab.write({"string/s.cpp": "#include <string>\nstd::string file() { return __FILE__; }\n"})
    command = "g++ -std=c++11 -O2 -c $PWD/s.cpp"
    first, second = compile_lab.compare(in_both_directories("string", command), builders=[compile_lab.root])
    assert first.output != second.output


def test_outputs_that_hide_or_hash_the_path_of_a_random_directory(compile_lab):
    compile_lab.write({"hidden/h.c": "int hidden(int a) { return a + 1; }\n"})
    flags = ["-g -gz", "-g3", "-g -gsplit-dwarf", "-g -flto -frandom-seed=1", "-fsanitize=undefined", "-g -S"]
    flags += ["-g -ffile-prefix-map=$PWD=/src", "--coverage -frandom-seed=1"]
    command = " && ".join(f"gcc {flag} -c $PWD/h.c -o {number}.o" for number, flag in enumerate(flags))
    compile_lab.compare(in_both_directories("hidden", f"{command} && decode [0-2].o 2.dwo"))


def test_clang_in_a_random_directory(compile_lab):
    compile_lab.write({f"clang/{name}": PATHS[name] for name in ("plain.c", "copy.c", "pointer.c")})
    command = "for name in *; do clang-19 -O2 -g -MD -c $PWD/$name; done && clang-19 -flto -g -c $PWD/plain.c -o lto.o"
    _, second = compile_lab.compare(
        in_both_directories("clang", command), base=debian_with_clang, builders=[compile_lab.root]
    )
    assert second.count("hits") >= 1


def test_the_path_of_a_fixed_directory(compile_lab):
    first, second = compile_lab.compare("""
        RUN mkdir one && cd one && echo 'char f[] = __FILE__;' >a.c && gcc -g -c a.c && gcc -c $PWD/a.c -o b.o && show
        RUN mv one two && cd two && gcc -g -c a.c && gcc -c $PWD/a.c -o b.o && show
    """)
    assert first.output != second.output


def test_the_time(compile_lab):
    dates, clock = compile_lab.root.build(
        Scenario("""
        RUN <<END
        echo 'char t[] = __DATE__ " " __TIME__;' >date.c
        echo 'char t[] = __TIMESTAMP__;' >stamp.c
        printf '#define JOIN(a, b) a##b\\nchar t[] = JOIN(__TIME, STAMP__);\\n' >pasted.c
        echo 'char t[] = WHEN;' >flag.c
        for seconds in 1000000000 2000000000; do
          touch -d @$seconds *.c
          SOURCE_DATE_EPOCH=$seconds gcc -c date.c
          gcc -c stamp.c
          gcc -c pasted.c
          gcc -c -DWHEN=__TIMESTAMP__ flag.c
          strings *.o | grep -oE ' 20(01|33)' | xargs
        done
        END
        RUN <<END
        printf '#define JOIN(a, b) a##b\\nchar t[] = JOIN(__TI, ME__);\\n' >pasted.c
        printf 'char t[] = __TI\\\\\\nME__;\\n' >spliced.c
        printf 'int t(void) { return 2\\n  * __TIME__[7]; }\\n' >product.c
        for round in 1 2; do
          for name in date pasted spliced product; do gcc -c $name.c; sha256sum $name.o; done
          if ((round == 1)); then sleep 1; fi
        done
        END
        """)
    )
    assert dates.output.splitlines() == ["2001 2001 2001 2001", "2033 2033 2033 2033"]
    assert len(set(clock.output.splitlines())) == 8, clock.output


def test_compiles_with_several_outputs(compile_lab):
    commands = [
        "gcc -g -gsplit-dwarf -c a.c -o split.o",
        "gcc -flto -frandom-seed=1 -c a.c -o lto.o",
        "gcc --coverage -frandom-seed=1 -c a.c -o covered.o",
        "gcc -fstack-usage -fdump-tree-original -c a.c -o dumps.o",
        "gcc -save-temps -c a.c -o temps.o",
        "gcc -pipe -Wp,-MD,piped.d -c a.c -o piped.o",
        "gcc -c a.c b.c",
        "echo 'int c;' | gcc -xc -c - -o stdin.o",
    ]
    *_, linked = compile_lab.compare(f"""
        RUN echo 'int main(void) {{ return 0; }}' >a.c && echo 'int b;' >b.c && touch -d @0 *.c
        RUN {" && ".join(commands)} && find . -type f ! -name '*.c' -delete
        RUN {" && ".join(commands).replace("int c", "int d")} && show
        RUN gcc -flto lto.o -o lto && ./lto && gcc --coverage covered.o -o covered && ./covered && gcov -n covered.o
    """)
    assert "100.00%" in linked.output


def test_a_precompiled_header_that_is_made_and_used(compile_lab):
    command = "gcc -c v.h && gcc -Winvalid-pch -H -include v.h -c a.c 2>&1"
    *_, changed = compile_lab.compare(f"""
        RUN echo '#define V 1' >v.h && echo 'int main(void) {{ return V; }}' >a.c && {command} && rm v.h.gch a.o
        RUN {command} && show a.o
        RUN sed -i s/1/2/ v.h && {command} && gcc a.o && ./a.out || echo $?
    """)
    assert changed.output.splitlines()[0] == "! ./v.h.gch"
    assert changed.output.splitlines()[-1] == "2"


def test_a_header_that_changes_during_the_compile(compile_lab):
    """The compiler has read v.h, and waits for a named pipe, when v.h changes."""
    compile_lab.compare("""
        RUN <<END
        printf '#include "v.h"\\n#include "gate.h"\\nint v = V;\\n' >a.c
        echo '#define V 1' >v.h
        mkfifo gate.h
        gcc -c a.c & exec 3>gate.h
        echo '#define V 2' >v.h
        rm gate.h && touch gate.h && exec 3>&-
        wait $! && show
        gcc -c a.c && show
        END
    """)
