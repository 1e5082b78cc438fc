"""import_modules.py COMPONENT built|prebuilt [DISTRIBUTION...]

Imports the main modules of a component's Python distributions. For a built component, also loads every shared
library of its wheels. An error that only says that the host has no GPU does not count.
"""

import ctypes
import os
import re
import sys
import traceback
from importlib import import_module, metadata, util
from pathlib import Path

# Python leaves the script's directory off the search path if the image sets PYTHONSAFEPATH.
sys.path.insert(0, "/mnt/kit/system")
from installed import find_distributions, normalize

# install_results.sh writes a line "COMPONENT FILE FRAMEWORK==VERSION..." for each built wheel.
BUILT_WHEELS = Path("/usr/share/slipway/wheels")
# Careless wheels install these at the top level, beside their real modules.
STRAY_NAMES = re.compile(r"(tests?|testing|examples?|benchmarks?|docs?|scripts?|tools|setup|conftest|build\w*|_\w*)")
NO_GPU_ERROR = re.compile(
    r"libcuda\.so|libnvidia-|/dev/kfd|0 active drivers|stub.library|driver version is insufficient|InsufficientDriver"
    r"|NVMLError"
    r"|no (NVIDIA driver|(CUDA|HIP|ROCm|GPU)[- \w]*(GPU|device)|GPUs?\b)|(CUDA|GPU|HIP)\w* (is )?(not |un)available",
    re.IGNORECASE,
)


def built_wheels_of(component: str) -> list[list[str]]:
    lines = BUILT_WHEELS.read_text().splitlines() if BUILT_WHEELS.exists() else []
    return [line.split()[1:] for line in lines if line.split()[0] == component]


def is_extension_module(path: metadata.PackagePath) -> bool:
    """A name such as kernels.abi3.so. A file that ends in a bare .so may be a plain library."""
    return path.suffix == ".so" and len(path.suffixes) > 1


def main_modules_of(distribution: metadata.Distribution) -> list[str]:
    """The module that has the distribution's name, or else all top-level modules."""
    files = distribution.files or []
    names = {path.parts[0].removesuffix(".py") for path in files if path.suffix == ".py"}
    names |= {path.name.partition(".")[0] for path in files if len(path.parts) == 1 and is_extension_module(path)}
    # An editable install lists no modules among its files.
    names |= set((distribution.read_text("top_level.txt") or "").split())
    own_name = normalize(distribution.name).replace("-", "_")
    if any(path.suffix == ".pth" for path in files):
        names.add(own_name)

    names = {name for name in names if name.isidentifier() and util.find_spec(name)}
    own_modules = [name for name in names if name.lower() == own_name]
    return own_modules or sorted(name for name in names if not STRAY_NAMES.fullmatch(name))


def import_fault(name: str) -> str | None:
    try:
        import_module(name)
    except (Exception, SystemExit) as error:
        summary = f"{type(error).__name__}: {error}"
        if NO_GPU_ERROR.search(summary) and not isinstance(error, ModuleNotFoundError):
            print(f"The module {name} can be imported only with a GPU: {summary}")
            return None
        traceback.print_exc()
        return f"the module {name} cannot be imported: {summary}"
    print(f"Imported {name}")
    return None


def load_error(library: str) -> str | None:
    """Loads the library in a child process, since two libraries of a wheel may exclude each other."""
    reading_end, writing_end = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            ctypes.CDLL(library)
        except OSError as error:
            os.write(writing_end, str(error).encode())
        os._exit(0)
    os.close(writing_end)
    with open(reading_end) as pipe:
        message = pipe.read()
    os.waitpid(child, 0)
    return message or None


def library_faults(distribution: metadata.Distribution) -> list[str]:
    paths = [path for path in distribution.files or [] if re.search(r"\.so(\.\d+)*$", path.name)]
    own_names = {path.name for path in paths}
    faults = []
    for path in paths:
        library = Path(str(path.locate()))
        with library.open("rb") as file:
            if file.read(4) != b"\x7fELF":
                continue
        message = load_error(str(library))
        # A package may load one of its libraries before another library that needs the first.
        if message and message.partition(":")[0] not in own_names and not NO_GPU_ERROR.search(message):
            faults.append(f"the library {path} does not load: {message}")
    return faults


def main() -> None:
    component, kind, *names = sys.argv[1:]
    installed = find_distributions()
    wheels = built_wheels_of(component)
    names += [normalize(wheel[0].partition("-")[0]) for wheel in wheels]
    distributions = [installed[name] for name in dict.fromkeys(names) if name in installed]

    # An extension finds PyTorch's libraries only once PyTorch is loaded.
    modules = []
    if "torch" in installed and any(pin.startswith("torch==") for wheel in wheels for pin in wheel):
        modules.append("torch")
    for distribution in distributions:
        modules += main_modules_of(distribution)
    faults = [fault for name in dict.fromkeys(modules) if (fault := import_fault(name))]

    if kind == "built" and not faults:
        for distribution in distributions:
            faults += library_faults(distribution)
    for fault in faults:
        print(f"slipway: error: in {component}, {fault}", file=sys.stderr)
    sys.exit(1 if faults else 0)


main()
