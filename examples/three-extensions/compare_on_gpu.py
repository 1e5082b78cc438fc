"""Compares the compiled kernels of three projects with reference implementations in plain PyTorch. Needs a GPU."""

import torch
import torch_scatter
from deepspeed.ops.adam import FusedAdam
from mamba_ssm.ops.selective_scan_interface import selective_scan_fn, selective_scan_ref


def compare(name: str, result: torch.Tensor, reference: torch.Tensor, tolerance: float) -> None:
    """The tolerance is a share of the reference's largest value."""
    error = ((result - reference).abs().max() / reference.abs().max()).item()
    print(f"{name}: error {error:.1e}")
    if not error <= tolerance:
        raise SystemExit(f"{name} differs from its reference")


def check_fused_adam() -> None:
    start = torch.randn(100_003, device="cuda")
    fused, reference = (start.clone().requires_grad_() for _ in range(2))
    optimisers = [FusedAdam([fused], lr=0.01, weight_decay=0.1), torch.optim.AdamW([reference], 0.01, weight_decay=0.1)]
    for _ in range(20):
        fused.grad = torch.randn_like(start)
        reference.grad = fused.grad.clone()
        for optimiser in optimisers:
            optimiser.step()
    compare("DeepSpeed's fused Adam", fused - start, reference - start, 1e-4)


def check_scatter() -> None:
    values = torch.randn(50_000, 16, device="cuda")
    groups = torch.randint(300, (50_000,), device="cuda").sort().values
    index = groups[:, None].expand_as(values)
    offsets = torch.searchsorted(groups, torch.arange(301, device="cuda"))
    for reduction, torch_name in {"sum": "sum", "mean": "mean", "min": "amin", "max": "amax"}.items():
        reference = values.new_zeros(300, 16).scatter_reduce(0, index, values, torch_name, include_self=False)
        results = {
            "scatter": torch_scatter.scatter(values, groups, dim=0, reduce=reduction),
            "segment_coo": torch_scatter.segment_coo(values, groups, reduce=reduction),
            "segment_csr": torch_scatter.segment_csr(values, offsets, reduce=reduction),
        }
        for name, result in results.items():
            compare(f"torch-scatter's {name} with {reduction}", result, reference, 1e-5)


def check_selective_scan() -> None:
    batch, channels, states, length = 2, 64, 16, 512
    inputs = {
        "u": torch.randn(batch, channels, length),
        "delta": torch.rand(batch, channels, length) / 2,
        "A": -torch.rand(channels, states) / 2,
        "B": torch.randn(batch, states, length),
        "C": torch.randn(batch, states, length),
        "D": torch.randn(channels),
        "z": torch.randn(batch, channels, length),
    }
    tensors = [tensor.cuda().requires_grad_() for tensor in inputs.values()]
    result, reference = selective_scan_fn(*tensors), selective_scan_ref(*tensors)
    compare("Mamba's selective scan", result, reference, 1e-4)

    upstream = torch.randn_like(result)
    gradients = (torch.autograd.grad(output, tensors, upstream) for output in (result, reference))
    for name, gradient, reference_gradient in zip(inputs, *gradients, strict=True):
        compare(f"Mamba's gradient of {name}", gradient, reference_gradient, 1e-4)


torch.manual_seed(0)
print(torch.cuda.get_device_name())
check_fused_adam()
check_scatter()
check_selective_scan()
