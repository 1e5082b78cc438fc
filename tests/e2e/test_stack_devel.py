"""An image with toolkit = true compiles GPU code. The nvcc is real."""

PROJECT = {
    "add.cu": "__global__ void add(float* x) { x[threadIdx.x] += 1; }\n",
    "setup.py": """
        import os, subprocess, sys
        import setuptools
        if "bdist_wheel" in sys.argv and os.environ["FORCE_CUDA"] == "1":
            nvcc = os.environ["CUDA_HOME"] + "/bin/nvcc"
            flags = ["-shared", "-Xcompiler=-fPIC", "-lcudart", "-lcuda"]
            subprocess.check_call([nvcc, "add.cu", *flags, "-o", "k/add.so"])
        setuptools.setup(name="k", version="1", packages=["k"], package_data={"k": ["*.so"]})
    """,
    "k/__init__.py": "",
}
STACK = """
    runtime_base = "runtime"
    gpus = ["a100", "h100"]
    [variants.devel]
    toolkit = true
    user = "dev"
    files = { "project" = "/project" }
"""


def test_a_user_of_a_devel_variant_installs_a_cuda_extension(stack):
    stack.put(PROJECT, "project")
    stack.write(STACK)
    assert "try the compilers" in stack.build("--target=devel")
    assert stack.shell("id -un; echo $CUDA_HOME $TORCH_CUDA_ARCH_LIST $CUDAARCHS").split() == [
        "dev",
        "/usr/local/cuda",
        "8.0;9.0",
        "80-real;90-real",
    ]
    install = "cp -r /project ~/p; pip install -q --no-index --no-build-isolation ~/p"
    assert stack.shell(f"{install}; ls /opt/python/lib/*/site-packages/k/*.so").endswith("/k/add.so")
    # The driver comes from the host. A stub on the loader's path would hide the driver.
    assert "libcuda.so" not in stack.shell("/sbin/ldconfig -p")

    stack.build()
    assert stack.shell("command -v g++ || command -v nvcc || echo ${CUDA_HOME:-unset}") == "unset"


def test_a_devel_image_without_its_compiler_fails(stack):
    stack.write('gpus = ["gfx90a"]\nimage.toolkit = true\n')
    assert "the image has toolkit = true, but there is no hipcc" in stack.fail()
