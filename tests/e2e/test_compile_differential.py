"""After random edits, and with random flags and variables, each cached compile gives the files of a fresh compile.

SLIPWAY_TEST_ROUNDS sets the number of rounds, and SLIPWAY_TEST_SEED the first round's seed. A round is one Dockerfile
with a few steps and many compiles. A failed round can be run alone.
"""

import os
import random

import pytest
from compile_lab import needs_x86
from debian_lab import debian_with_build_tools, debian_with_clang

pytestmark = needs_x86

FIRST_SEED = int(os.environ.get("SLIPWAY_TEST_SEED", "0"))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("SLIPWAY_TEST_ROUNDS", "3")))
STEPS = 4
COMPILES_PER_STEP = 25
# Few commands and few values let a round return to earlier states, and only then can a result be reused.
COMMANDS_PER_ROUND = 5
VALUES = (1, 2)

SOURCES = {
    "a.c": """
        #include "value.h"
        #include <deep/other.h>
        #if __has_include("optional.h")
        #include "optional.h"
        #endif
        int a(void) { int unused; return VALUE + 10 * OTHER; }
        const char* file = __FILE__;
    """,
    "b.cpp": """
        #include <value.h>
        namespace { template <int N> int twice() { return 2 * N; } }
        int b() { return twice<VALUE>() + LEVEL; }
    """,
    "sub/c.c": """
        #include "value.h"
        #include "../link/deep/other.h"
        asm(".data\\n.incbin \\"blob\\"\\n.text");
        int c = VALUE + 10 * OTHER;
    """,
}
PROJECT = SOURCES | {
    "last/value.h": "#pragma once\n#define VALUE 0\n",
    "last/deep/other.h": "#define OTHER 0\n",
    "first/deep/other.h": "#define OTHER 3\n",
    "second/deep/other.h": "#define OTHER 4\n",
    "blob": "0",
    "flags": "-O1",
}
HEADER_DIRECTORIES = [".", "sub", "first", "second", "link", "/usr/local/include"]
FLAGS = ["-O2", "-g", "-g3", "-Wall", "-fPIC", "-MD", "-MMD -MP", "-I.", "-Ifirst", "-Ilink", "-I$PWD/second"]
FLAGS += ["-isystem first", "-isystem $PWD/link", "-iquote second", "@flags", "-pipe", "-march=native", "-S"]
FLAGS += ["-g -gsplit-dwarf", "-ffile-prefix-map=$PWD=.", "-fstack-usage", "-H"]
VARIABLES = ["CPATH=first", "CPATH=second", "C_INCLUDE_PATH=link", "CPLUS_INCLUDE_PATH=second", "LANG=C.UTF-8"]
VARIABLES += ["UNRELATED=1", "SOURCE_DATE_EPOCH=5", "TMPDIR=/var/tmp", "PATH=/bin"]
# The project moves between these directories. Two have names from mktemp, and one has a name from pip.
PLACES = ["tmp.Qm4xT7cV1z", "tmp.b8NwE2sK6y", "pip-req-build-k3x_9abq", "fixed"]


def random_command(chance, compiler):
    flags = " ".join(chance.sample(FLAGS, chance.randint(1, 4)))
    source = chance.choice(["", "$PWD/"]) + chance.choice(list(SOURCES))
    return f"{compiler} {flags} -idirafter last -DLEVEL={chance.choice(VALUES)} -c {source} -o out/result.o"


def random_edit(chance):
    directory, value = chance.choice(HEADER_DIRECTORIES), chance.choice(VALUES)
    source = chance.choice(list(SOURCES))
    return chance.choice([
        f"echo '#define VALUE {value}' >{directory}/value.h",
        f"echo '#define VALUE {value}' >{directory}/value.h; touch -d @0 {directory}/value.h",
        f"rm -f {directory}/value.h",
        "rm -f {.,sub,first,second,/usr/local/include}/{value,optional}.h",
        f"echo '#define OTHER {value}' >{chance.choice(['first', 'second', 'last'])}/deep/other.h",
        f"echo 'int optional = {value};' >{directory}/optional.h",
        f"echo '#error stop' >{directory}/optional.h",
        f"ln -sfn {chance.choice(['first', 'second'])} link",
        "mv first swap; mv second first; mv swap second",
        f"printf {value} >blob",
        f"echo -O{value} >flags",
        f"sed -i '1i // a comment' {source}",
        f"sed -i '/a comment/d' {source}",
        f"umask {chance.choice(['022', '027'])}",
        f"move {chance.choice(PLACES)}",
        f"move {chance.choice(PLACES)}",
    ])  # fmt: skip


def random_step(chance, commands):
    lines = [
        "cd $(ls -d $PWD/*/)",
        "move() { [[ -d ../$1 ]] || mv $PWD ../$1; cd ${PWD%/*}/$1; }",
        # One process describes all outputs, since it is started for every compile.
        'report() { echo "$1: status $2 $(tar -c --sort=name --mtime=@0 --remove-files out | md5sum)"; mkdir out; }',
    ]
    for _ in range(COMPILES_PER_STEP):
        if chance.random() < 0.5:
            lines.append(random_edit(chance))
        command = chance.choice(commands)
        if chance.random() < 0.2:
            command = f"{chance.choice(VARIABLES)} {command}"
        decode = " && decode out/*o" if "-g" in command and "-S" not in command else ""
        lines.append(f"{command} 2>&1{decode} && report '{command}' 0 || report '{command}' $?")
    return "RUN <<END\n" + "\n".join(lines) + "\nEND\n"


@pytest.mark.parametrize("seed", SEEDS)
def test_cached_compiles_equal_fresh_compiles(compile_lab, seed):
    """The seed's remainder chooses between GCC as root, GCC without root, and clang."""
    chance = random.Random(seed)
    builder, compiler, base = [
        (compile_lab.root, "gcc", debian_with_build_tools),
        (compile_lab.user, "gcc", debian_with_build_tools),
        (compile_lab.root, "clang-19", debian_with_clang),
    ][seed % 3]
    compile_lab.write({f"differential/{name}": text for name, text in PROJECT.items()})
    commands = [random_command(chance, compiler) for _ in range(COMMANDS_PER_ROUND)]
    text = "COPY differential fixed\nRUN ln -s first fixed/link && mkdir fixed/out\n"
    text += "".join(random_step(chance, commands) for _ in range(STEPS))
    steps = compile_lab.compare(text, base=base, builders=[builder])
    assert sum(step.count("hits") for step in steps) > 0
    assert sum(step.output.count("status 0") for step in steps) > 0
