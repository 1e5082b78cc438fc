"""Runs PyTorch's own samples of its operations on a GPU, and compares the results of slimmed copies bit for bit.

    slim_on_gpu.py SLIPWAY WORK_DIRECTORY GPU

The Python that runs this script must have torch, NVIDIA's wheels and expecttest. The script slims copies of
torch and of NVIDIA's libraries for GPU, without and with --slim-also.
"""

import hashlib
import importlib.util
import itertools
import json
import os
import subprocess
import sys
import warnings
from pathlib import Path
from typing import Any

SAMPLES_OF_OPERATION = 4
SHARDS = 3


def fingerprint(value: Any) -> str:
    import torch

    if isinstance(value, list | tuple):
        return " ".join(map(fingerprint, value))
    if not isinstance(value, torch.Tensor):
        return repr(value)
    tensor = value.detach().to_dense().resolve_conj().resolve_neg().cpu().flatten()
    dense = torch.empty(tensor.shape, dtype=tensor.dtype).copy_(tensor)
    return hashlib.sha256(dense.view(torch.uint8).numpy().tobytes()).hexdigest()[:16]


def run_operations(shard: int) -> dict[str, str]:
    import torch
    from torch.testing._internal.common_methods_invocations import op_db

    warnings.simplefilter("ignore")
    torch.use_deterministic_algorithms(True, warn_only=True)
    results = {}
    for operation in op_db[shard::SHARDS]:
        for dtype in {torch.float32, torch.bfloat16} & set(operation.supported_dtypes("cuda")):
            name = f"{operation.name}.{operation.variant_test_name} {dtype}"
            torch.manual_seed(0)
            try:
                samples = itertools.islice(operation.sample_inputs("cuda", dtype), SAMPLES_OF_OPERATION)
                results[name] = fingerprint([operation(one.input, *one.args, **one.kwargs) for one in samples])
            except Exception as error:
                results[name] = f"failed: {type(error).__name__} {str(error)[:80]}"

    loaded = [line.split()[-1] for line in Path("/proc/self/maps").read_text().splitlines()]
    libraries = {path for path in loaded if "libtorch_cuda.so" in path or "libcublasLt.so" in path}
    print("loaded", *sorted(libraries), file=sys.stderr)
    return results


def slim(program: str, work: Path, name: str, flags: list[str]) -> Path:
    spec = importlib.util.find_spec("torch")
    if spec is None or spec.origin is None:
        sys.exit("this Python has no torch")
    (work / "Dockerfile").write_text(
        "FROM scratch\nCOPY torch /site-packages/torch\nCOPY nvidia /site-packages/nvidia\n"
    )
    command = [program, "build", "--progress=plain", "-f", str(work / "Dockerfile"), "-o", str(work / name), *flags]
    site = Path(spec.origin).parents[1]
    subprocess.run([*command, str(site)], env=os.environ | {"SLIPWAY_STORE": str(work / "store")}, check=True)
    return work / name / "site-packages"


def main(program: str, work: Path, gpu: str) -> int:
    work.mkdir(parents=True, exist_ok=True)
    sites = {
        "whole": work / "nothing",
        "whole again": work / "nothing",
        "--slim": slim(program, work, "slim", [f"--slim={gpu}"]),
        "--slim-also": slim(program, work, "also", [f"--slim={gpu}", "--slim-also=*"]),
    }
    processes = []
    for (name, site), shard in itertools.product(sites.items(), range(SHARDS)):
        search_path = f"{site}:{os.environ.get('PYTHONPATH', '')}"
        env = os.environ | {"PYTHONPATH": search_path, "PYTHONHASHSEED": "0", "CUBLAS_WORKSPACE_CONFIG": ":4096:8"}
        output = work / f"{name} {shard}.json"
        processes.append((name, output, subprocess.Popen([sys.executable, __file__, str(shard), output], env=env)))

    results: dict[str, dict[str, str]] = {name: {} for name in sites}
    for name, output, process in processes:
        if process.wait() != 0:
            sys.exit(f"the operations crashed with {name}")
        results[name] |= json.loads(output.read_text())

    whole = results["whole"]
    stable = [name for name, result in whole.items() if result == results["whole again"][name]]
    succeeded = [name for name in stable if not whole[name].startswith("failed")]
    operation_count = len({name.split()[0] for name in succeeded})
    print(f"{len(whole)} cases, {len(stable)} repeatable, {len(succeeded)} successful, of {operation_count} operations")
    differences = [(variant, name) for variant in results for name in stable if results[variant][name] != whole[name]]
    for variant, name in differences:
        print(f"{variant}: {name} gives {results[variant][name]}, and not {whole[name]}")
    print(f"{len(differences)} differences")
    return 1 if differences else 0


if __name__ == "__main__":
    if len(sys.argv) == 3:
        Path(sys.argv[2]).write_text(json.dumps(run_operations(int(sys.argv[1]))))
    else:
        sys.exit(main(sys.argv[1], Path(sys.argv[2]), sys.argv[3]))
