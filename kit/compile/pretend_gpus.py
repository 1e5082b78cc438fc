"""pretend_gpus.py SCRIPT [ARGUMENT...]

Runs a Python script, to which PyTorch reports one GPU for each target of the stack.
Many a setup.py compiles its kernels only for the GPUs that it sees. PyTorch's own code still gets the true answers.
"""

import os
import re
import runpy
import sys
from collections.abc import Callable
from importlib import import_module, util
from types import ModuleType, SimpleNamespace

CAPABILITIES = [divmod(int(number), 10) for number in re.findall(r"sm_(\d+)", os.environ["SLIPWAY_GPUS"])]


def capability(device: object = None) -> tuple[int, int]:
    index = device if isinstance(device, int) else 0
    return CAPABILITIES[index]


def properties(device: object = None) -> SimpleNamespace:
    major, minor = capability(device)
    return SimpleNamespace(name=f"sm_{major}{minor}", major=major, minor=minor)


ANSWERS: dict[str, Callable[..., object]] = {
    "is_available": lambda: True,
    "device_count": lambda: len(CAPABILITIES),
    "current_device": lambda: 0,
    "get_device_capability": capability,
    "get_device_properties": properties,
    "get_device_name": lambda device=None: properties(device).name,
    "is_bf16_supported": lambda **_: min(CAPABILITIES) >= (8, 0),
}


def replace_function(cuda: ModuleType, name: str) -> None:
    true_answer = getattr(cuda, name)

    def answer(*arguments: object, **options: object) -> object:
        caller = sys._getframe(1).f_globals.get("__name__", "")
        function = true_answer if caller.partition(".")[0] == "torch" else ANSWERS[name]
        return function(*arguments, **options)

    setattr(cuda, name, answer)


def main() -> None:
    del sys.argv[0]
    sys.path[0] = os.path.dirname(sys.argv[0])
    if util.find_spec("torch"):
        cuda = import_module("torch.cuda")
        for name in ANSWERS:
            replace_function(cuda, name)
    runpy.run_path(sys.argv[0], run_name="__main__")


main()
