"""The promises of a stack, each against a fault that has been seen in the field."""

import gzip
import json
import re

from harness import entry, make_tar
from stack_lab import PYTHON, python_project

KERNEL = "__global__ void add(float* x) { x[threadIdx.x] += 1; }\n"
SETUP = """
    import os, shutil, subprocess
    import setuptools
    nvcc = os.path.join(os.environ["CUDA_HOME"], "bin", "nvcc")
    found = subprocess.getoutput("nvidia-smi --query-gpu=compute_cap --format=csv,noheader")
    guess = ["-arch=sm_75"] if "." not in found else []
    own = ["-gencode", "arch=compute_86,code=sm_86", "--generate-code=arch=compute_90a,code=[sm_90a,compute_90a]"]
    subprocess.check_call([nvcc, *guess, *own, "-c", "add.cu", "-o", "kernels/add.o"])
    setuptools.setup(name="kernels", version="1", packages=["kernels"], package_data={"kernels": ["*.o"]})
"""


def test_only_the_listed_gpus_are_compiled_and_a_python_edit_compiles_nothing(stack):
    stack.put({"setup.py": SETUP, "add.cu": KERNEL, "kernels/__init__.py": "VALUE = 1\n"}, "kernels")
    stack.write("""
        gpus = ["a100", "h100", "12.0+PTX"]
        toolkit = { cuda = "13.0", from = "wheels" }
        [components]
        kernels = { path = "kernels" }
        [image]
        pip = ["nvidia-cuda-cuobjdump"]
    """)
    stack.build()
    listed = stack.shell("cd /opt/python/lib/*/site-packages; nvidia/cu13/bin/cuobjdump -lelf -lptx kernels/add.o")
    assert sorted(re.findall(r"sm_\w+\.\w+", listed)) == ["sm_120.cubin", "sm_120.ptx", "sm_80.cubin", "sm_90a.cubin"]
    assert stack.shell("find /opt -name nvcc") == ""

    stack.put({"kernels/__init__.py": "VALUE = 2\n"}, "kernels")
    assert '"kernels/kernels/__init__.py" changed' in stack("plan").stdout
    stack.build()
    # The second hit is the stub of the driver.
    assert stack.compiles == {"hits": 2, "misses": 0, "uncached": 0}
    assert stack.python("import kernels; print(kernels.VALUE)") == "2"


def test_nothing_replaces_the_torch_that_was_built(stack):
    stack.put(python_project("torch", "2.5.0a0+rocm"), "torch")
    stack.index.publish("torch", "2.6.0")
    stack.index.publish("addon", "1.0", ["torch>=2.5"])
    text = '[components]\nmine = { path = "torch" }\n[image]\npip = ["addon"]\n'
    stack.write(text)
    assert "addon 1.0 needs torch>=2.5, but the component mine gives torch 2.5.0a0+rocm" in stack.fail()
    stack.write(text + 'relax = { addon = ["torch"] }\n')
    stack.build()
    assert stack.manifest()["python_packages"]["torch"] == "2.5.0a0+rocm"
    stack.write(text + 'relax = { addon = ["torch"] }\nrun = ["pip install --upgrade torch"]\n')
    assert "the component mine is torch 2.5.0a0+rocm, but the image has 2.6.0" in stack.fail()


def test_torch_comes_from_its_own_index_which_shadows_nothing(stack):
    stack.index.publish("torch", "1.0+rocm", ["only_there==1", "common"], index="rocm")
    stack.index.publish("only_there", "1", index="rocm")
    stack.index.publish("only_there", "0.1")
    stack.index.publish("common", "9", index="rocm")
    stack.index.publish("common", "2")
    stack.index.publish("torch", "2.0")
    stack.index.publish("torch", "3.0", index="extra")
    stack.index.publish("addon", "1", ["torch"], index="extra")
    stack.put(
        python_project("ext", build_requires=["torch"], setup="import torch; assert torch.VERSION == '1.0+rocm'"), "ext"
    )
    text = f"""
        [components]
        base-torch = {{ wheel = "*", name = "torch", index = "{stack.index.url}/rocm" }}
        ext = {{ path = "ext" }}
        [image]
        indexes = ["{stack.index.url}/extra"]
    """
    stack.write(text + 'pip = ["addon"]\n')
    stack.build()
    versions = stack.manifest()["python_packages"]
    assert (versions["torch"], versions["common"], versions["addon"]) == ("1.0+rocm", "2", "1")
    stack.index.publish("greedy", "1", ["torch>=2"])
    stack.write(text + 'pip = ["greedy"]\n')
    assert re.search(r"greedy.*torch>=2", stack("lock", status=2).stderr, re.DOTALL)


def test_a_framework_of_the_base_is_kept(stack):
    stack.index.publish("torch", "1.0+rocm", index="rocm")
    stack.index.publish("torch", "2.0")
    stack.index.publish("addon", "1", ["torch"])
    stack.slipway.write(
        "Dockerfile", f"FROM builder\nRUN pip install --break-system-packages -i {stack.index.url}/rocm torch"
    )
    stack.slipway("build", "-t", "with-torch", "--output=type=image,compression=uncompressed", stack.slipway.context)
    top = 'base = "with-torch"\n' + PYTHON
    stack.write('[image]\npip = ["addon", "torch>=2"]\n', top)
    assert "would replace the base's torch 1.0+rocm" in stack.fail()
    stack.write('[components]\ntorch = { preinstalled = true, smoke = "" }\n[image]\npip = ["addon"]\n', top)
    stack.build()
    assert stack.python("import addon, torch; print(torch.VERSION)") == "1.0+rocm"
    stack.put(python_project("torch", "3"), "torch")
    stack.write('[components]\nmine = { path = "torch" }\n', top)
    stack.build()
    assert stack.python("import torch; print(torch.VERSION)") == "3"


def test_a_broken_release_of_a_tool_does_not_reach_a_locked_build(stack):
    stack.index.publish("tool", "3.0")
    stack.put(python_project("lib", build_requires=["tool"], setup="import tool"), "lib")
    stack.write('[components]\nlib = { path = "lib" }\n')
    stack("lock")
    stack.index.publish("tool", "4.0", code="raise SystemExit('broken')")
    stack.build("--locked")
    assert stack("lock").stdout == ""
    assert stack("lock", "--update").stdout == "moved tool (building lib): 3.0 -> 4.0\n"
    assert "broken" in stack.fail()


def test_triton_keeps_a_c_compiler_and_pythons_headers(stack):
    stack.index.publish("triton", "3.0")
    stack.index.publish("framework", "1", ["triton"])
    stack.write('[image]\npip = ["framework"]\n', 'base = "builder"\nruntime_base = "runtime"\n' + PYTHON)
    stack.build()
    stack.shell("echo '#include <Python.h>' | cc -I/usr/include/python3.11 -shared -x c - -o /tmp/launcher.so")
    assert stack.shell("command -v g++ || true") == ""


def test_a_change_rebuilds_only_what_depends_on_it(stack):
    repositories = {name: stack.git.create(name) for name in ("core", "above", "apart")}
    for name, repository in repositories.items():
        repository.commit(python_project(name, setup="import core" if name == "above" else ""))
        repository.git("tag", "v1")
        repository.commit({f"{name}.py": "VERSION = 'second'\n"})
    stack.index.publish("extra", "1")

    def compiled(core="v1", above="v1", more="", memory="2GB"):
        stack.write(f"""
            [components]
            above = {{ git = "{repositories["above"].url}", ref = "{above}", against = ["core"] }}
            core = {{ git = "{repositories["core"].url}", ref = "{core}", job_memory = "{memory}" }}
            apart = {{ git = "{repositories["apart"].url}", ref = "v1" }}
            [image]
            {more}
        """)
        return sorted(title.split()[1] for title in stack.build() if title.startswith("compile "))

    assert compiled() == ["above", "apart", "core"]
    assert compiled(more='pip = ["extra"]\nenv = { A = "1" }', memory="900GB") == []
    assert compiled(above="main") == ["above"]
    assert compiled(core="main", above="main", memory="900GB") == ["above", "core"]
    assert "Building core with 1 jobs" in stack.log


def test_an_edit_to_a_script_of_the_kit_reruns_only_the_steps_that_use_it(stack, tmp_path):
    """The scripts are edited in the rendered Dockerfile, as a new release of Slipway would change them."""
    stack.put(python_project("unedited"), "unedited")
    stack.write('[components]\nunedited = { path = "unedited" }\n[image]\nwritable = ["/data"]\n')
    stack("lock")
    rendered = stack("render").stdout
    dockerfile = tmp_path / "Dockerfile"

    def edit(*scripts):
        text = rendered
        for script in scripts:
            # A script's heredoc ends with a line that is the script's name.
            assert text.count(f"\n{script}\n") == 1
            text = text.replace(f"\n{script}\n", f"\n# edited\n{script}\n")
        dockerfile.write_text(text)

    def scripts_in(titles):
        return {script for title in titles for script in re.findall(r"/mnt/kit/\w+/(\S+)", title)}

    def scripts_that_may_run():
        plan = json.loads(stack("plan", "--format=json", "-f", dockerfile).stdout)
        return scripts_in(step["title"] for stage in plan["stages"] for step in stage["steps"] if not step["cached"])

    edit()
    assert "build.sh" in scripts_in(stack.build("-f", dockerfile))

    edit("verify.sh", "verify.py", "build_info.sh")
    assert scripts_that_may_run() == {"writable.sh", "verify.sh", "build_info.sh"}
    assert scripts_in(stack.build("-f", dockerfile)) == {"writable.sh", "verify.sh", "build_info.sh"}

    edit("writable.sh")
    assert "build.sh" not in scripts_that_may_run()

    edit("shim.sh")
    scripts = scripts_in(stack.build("-f", dockerfile))
    assert "build.sh" in scripts
    assert not scripts & {"packages.sh", "python.sh", "pip.sh"}


def test_a_build_script_starts_in_the_project_wherever_prepare_ends(stack):
    stack.put({"inner/note": "here\n"}, "project")
    stack.write("""
        [components.project]
        path = "project"
        folder = "inner"
        prepare = "cd /"
        build = 'cp note "$OUT/files"'
    """)
    stack.build()
    assert stack.shell("cat /note") == "here"


def test_other_gpus_rebuild_no_pure_python(stack):
    stack.put(python_project("pure"), "pure")
    stack.put(python_project("native") | {"add.c": "int add;\n"}, "native")
    stack.put(python_project("fetching"), "fetching")

    def compiled(gpu):
        stack.write(f"""
            gpus = ["{gpu}"]
            [components]
            pure = {{ path = "pure" }}
            native = {{ path = "native" }}
            fetching = {{ path = "fetching", targets = ["*"] }}
        """)
        return sorted(title.split()[1] for title in stack.build() if title.startswith("compile "))

    assert compiled("a100") == ["fetching", "native", "pure"]
    assert compiled("h100") == ["fetching", "native"]


def test_what_only_the_built_wheel_tells_is_locked_too(stack):
    setup = "import setuptools\nsetuptools.setup(name='lib', version='1', install_requires=['la' + 'te'.lower()])\n"
    stack.put({"setup.py": setup}, "lib")
    stack.index.publish("late", "1")
    stack.write('[components]\nlib = { path = "lib" }\n')
    stack.build()
    stack.index.publish("late", "2")
    stack.build("--locked", "--no-cache-filter=image")
    assert stack.manifest()["python_packages"]["late"] == "1"


def test_a_package_without_a_wheel_is_built_with_pinned_tools(stack):
    files = python_project("old", build_requires=["tool"], setup="import tool")
    stack.index.add(
        "old-1.0.tar.gz",
        gzip.compress(make_tar(entry(f"old-1.0/{name}", text.encode()) for name, text in files.items())),
    )
    stack.index.publish("tool", "1")
    repository = stack.git.create("cloned")
    commit = repository.commit(python_project("cloned"))
    stack.write(f"[image]\npip = {json.dumps(['old', f'cloned @ git+{repository.url}@main'])}\n")
    stack("lock")
    stack.index.publish("tool", "2", code="raise SystemExit(1)")
    repository.commit({"cloned.py": "raise SystemExit(1)"})
    stack.build("--locked")
    assert stack.python("import old, cloned; print(old.VERSION, cloned.VERSION)") == "1.0 1.0"
    assert commit in json.dumps(stack.manifest())


def test_shell_finds_the_source_and_compilers_of_a_failed_compile(stack):
    stack.put(python_project("broken", setup="import os; assert not os.environ.get('MAX_JOBS')"), "broken")
    stack.write('[components]\nbroken = { path = "broken" }')
    assert ". /tmp/enter.sh" in stack.fail()
    shown = stack.slipway("shell", "-c", ". /tmp/enter.sh; pwd; command -v cc; echo __GNUC__ | cc -E -P -").stdout
    assert re.fullmatch(r"/opt/src/broken\n/opt/slipway-shims/cc\n\d+\n", shown)
