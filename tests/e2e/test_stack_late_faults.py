"""Faults that real stacks met only during or after their compiles. Each must show before the first compile."""

from debian_lab import debian_with_cargo
from stack_lab import publish, python_project
from standin_lab import make_wheel

ROCM = 'base = "rocm/dev-ubuntu-22.04:7.1"\npython = "3.12"\ngpus = ["mi300x"]\n'


def early_failure(rehearsal, stack):
    log = rehearsal.slipway("build", "--progress=plain", stack.folder, status=None)
    assert log.returncode != 0
    assert "] compile " not in log.stderr
    return log.stderr


def test_pytorch_wants_another_sympy_than_the_image(rehearsal):
    stack = rehearsal.stack(f'{ROCM}components.pytorch.ref = "6c0e7463"\nimage.pip = ["sympy>=1.14"]')
    assert "==1.13.1" in early_failure(rehearsal, stack)


def test_opt_rocm_leads_to_an_older_rocm(rehearsal):
    def state_a_later_version(stack):
        stack["toolkit"] = {"rocm": "7.2"}

    components = 'components = { pytorch.wheel = "2.11.0", flash-attention.sdist = "2.8.3" }'
    message = early_failure(rehearsal, rehearsal.stack(ROCM + components, state_a_later_version))
    assert "the stack's toolkit is rocm 7.2, but" in message
    assert "belongs to version 7.1" in message


def test_a_header_that_pytorch_includes_is_missing(rehearsal):
    header = ("torch/include/ATen/hip/HIPContext.h", "#include <hipsparse/hipsparse.h>\n")
    rehearsal.index.add(*make_wheel("torch", "2.10.7", (), (("torch/__init__.py", ""), header)))
    components = 'components = { pytorch.wheel = "2.10.7", kernels = { path = "kernels", against = ["pytorch"] } }'
    # PyTorch's own build files include this header too.
    thrust = 'build.run = ["mkdir /opt/rocm/include/thrust && touch /opt/rocm/include/thrust/version.h"]'
    stack = rehearsal.stack(f"{ROCM}{components}\n{thrust}")
    (stack.folder / "kernels").mkdir()
    for name, text in (python_project("kernels") | {"add.cu": "#include <ATen/cuda/CUDAContext.h>\n"}).items():
        (stack.folder / "kernels" / name).write_text(text)

    message = early_failure(rehearsal, stack)
    assert "hipsparse/hipsparse.h" in message
    assert "lacks a header that PyTorch's own headers include" in message


def test_the_pins_of_a_pylock_conflict(stack):
    publish(stack, "pandas 3.1.2 numpy>=2", "numpy 1.26.4", "numpy 2.0")
    stack.put(python_project("slow", requires=["pandas>=3"]), "slow")
    stack.put(
        {"pylock.toml": 'lock-version = "1.0"\ncreated-by = "me"\n[[packages]]\nname = "numpy"\nversion = "1.26.4"\n'}
    )
    stack.write('components.slow.path = "slow"\nimage.pylock = "pylock.toml"\n')
    message = stack.fail("--progress=plain", status=2)
    assert "numpy==1.26.4" in message
    assert "] compile " not in message


def test_a_cargo_lock_is_stale(stack):
    package = '[package]\nname = "{}"\nversion = "0.1.0"\n'
    stack.git.create("unlocked").commit({"Cargo.toml": package.format("unlocked"), "src/lib.rs": ""})
    dependency = f'[dependencies]\nunlocked = {{ git = "{stack.git.url}/unlocked.git" }}\n'
    files = {
        "Cargo.toml": package.format("app") + dependency,
        "Cargo.lock": 'version = 3\n\n[[package]]\nname = "app"\nversion = "0.1.0"\n',
        "src/main.rs": "fn main() {}",
    }
    stack.put(files, "app")
    top = f'base = "oci:{debian_with_cargo(stack.slipway.program)}"\n'
    stack.write('components.app = { path = "app", tools = ["cargo"] }\n', top)
    message = stack.fail("--progress=plain")
    assert "the Cargo.lock of app does not fit its Cargo.toml" in message
    assert "] compile " not in message
