"""Stacks on bases that are made like the vendors' own."""

import re

import pytest
from harness import entry, write_layout
from stack_lab import PYTHON, pins, publish, python_project

TOP = 'base = "vendor"\n' + PYTHON


def make_base(stack, lines):
    stack.slipway.write("Dockerfile", f"FROM builder\n{lines}")
    stack.slipway("build", "-t", "vendor", "--output=type=image,compression=uncompressed", stack.slipway.context)


def test_a_base_keeps_its_packages_and_its_programs_see_the_stacks(stack):
    publish(stack, "kept 1", "tools 1", "board 1 tools<2", "moved 1", "user 1 moved<2")
    make_base(
        stack,
        f"""
        RUN pip install --break-system-packages kept board user
        RUN printf '#!/usr/bin/python3\\nimport added, moved; print(moved.VERSION)' >/usr/local/bin/launch
        RUN chmod +x /usr/local/bin/launch && echo 'test -z "$PS1"' >/etc/greeting
        ENV BASH_ENV=/etc/greeting PIP_INDEX_URL={stack.index.url}/empty UV_INDEX_URL={stack.index.url}/empty
        ENV UV_CONFIG_FILE=/absent.toml CUDNN_FRONTEND_VERSION=1.1
        """,
    )
    publish(stack, "kept 2", "tools 2", "moved 2", "user 2 moved", "added 1 kept tools moved>=2", "added 2 tools>=2")
    publish(stack, "nvidia-cudnn-frontend 1.1", "nvidia-cudnn-frontend 1.2")
    stack.write('image = { pip = ["added==1", "nvidia-cudnn-frontend"], run = ["true"], smoke = ["launch"] }', TOP)
    assert "test launch" in stack.build()
    assert "unbound variable" not in stack.log
    assert pins(stack) == {"added": "1", "moved": "2", "user": "2", "nvidia-cudnn-frontend": "1.1"}
    assert {"kept": "1", "tools": "1", "board": "1"}.items() <= stack.manifest()["python_packages"].items()
    assert stack.shell("launch") == "2"

    # What had to move stays where it is, and pip's options leave the base alone.
    publish(stack, "moved 3")
    stack.put({"requirements.txt": "--no-binary kept\nadded==1\nkept\n"})
    stack.write('image.requirements = ["requirements.txt"]', TOP)
    stack("lock")
    assert pins(stack) == {"added": "1", "moved": "2", "user": "2"}
    assert 'wanted_of_base = ["kept"]' in (stack.folder / "stack.lock").read_text()

    stack.write('image.pip = ["added==2"]', TOP)
    assert "may stop working" in stack("lock").stderr
    assert pins(stack) == {"added": "2", "tools": "2"}


@pytest.mark.parametrize(("glibc", "version"), [("2.28", "1"), ("2.34", "2")])
def test_glibc_is_read_from_the_base(stack, tmp_path, glibc, version):
    for number, tag in (("1", "2_28"), ("2", "2_34")):
        stack.index.publish("native", number)
        data = stack.index.files["simple", "native"].pop(f"native-{number}-py3-none-any.whl")
        stack.index.add(f"native-{number}-py3-none-manylinux_{tag}_x86_64.manylinux_{tag}_aarch64.whl", data)
    library = f"\0GNU C Library (GNU libc) stable release version {glibc}.\n".encode()
    write_layout(tmp_path / "base", [[entry("lib64"), entry("lib64/libc.so.6", library)]])
    stack.write('image.pip = ["native"]', f'base = "oci:{tmp_path}/base"\n{PYTHON}')
    stack("lock")
    assert pins(stack) == {"native": version}


def test_a_fault_of_the_base_blocks_nothing_unless_the_stack_loads_that_file(stack):
    make_base(
        stack,
        """
        WORKDIR /usr/local/lib
        RUN echo 'int gone() { return 1; }' | cc -shared -xc - -Wl,-soname,libgone.so.1 -o /tmp/libgone.so \\
         && echo 'int gone(); int rdma() { return gone(); }' | cc -shared -xc - -L/tmp -lgone -o librdma.so \\
         && rm /tmp/libgone.so && mkdir -p hipsparselt/library && echo code >hipsparselt/library/Kernels-gfx942.co
        """,
    )
    stack.put({"user.c": "int rdma(); int use() { return rdma(); }"}, "user")
    stack.write('gpus = ["gfx90a"]', 'base = "vendor"\n')
    stack.build()
    build = 'cc -shared user.c -lrdma -o "$OUT/files/libuser.so"'
    stack.write(f"""gpus = ["gfx90a"]\ncomponents.user = {{ path = "user", build = '{build}' }}""", 'base = "vendor"\n')
    before_compile, rest = stack.fail("--progress=plain").split("] compile user")
    assert re.findall(r"\[(Missing\w+)\]", rest) == ["MissingLibrary"]
    # The preflight cannot know yet that no component uses these kernels.
    assert re.search(r"warning: .*hipsparselt.*gfx90a", before_compile)


def test_a_distributions_own_python_package_can_be_preinstalled(stack):
    stack.put(python_project("above", requires=["six"], code="import six"), "above")
    components = 'six = { preinstalled = true, run = ["python3-six"] }\nabove.path = "above"'
    stack.write(
        f"[components]\n{components}", 'base = "builder"\npython = { version = "3.11", from = "distribution" }\n'
    )
    stack.build()
    assert stack.python("import above; print(above.six.__file__)") == "/usr/lib/python3/dist-packages/six.py"
