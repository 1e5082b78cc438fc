"""Compares the kernels of causal-conv1d with the package's own reference implementations, on a GPU.

Prints the largest error of each result, as a share of the largest value of the reference, and exits with 1
if one is beyond what the number format explains. The references compute in float32 from the same inputs.
"""

import itertools
import sys
from collections.abc import Iterator

import torch
from causal_conv1d import causal_conv1d_interface as conv

LIMITS = {torch.float32: 1e-4, torch.float16: 2e-3, torch.bfloat16: 1.6e-2}
BATCH, CHANNELS = 2, 256
WIDTHS = (2, 3, 4)
ACTIVATIONS = (None, "silu")

Errors = Iterator[tuple[str, float]]


def random(*shape: int, dtype: torch.dtype = torch.float32) -> torch.Tensor:
    return torch.randn(*shape, device="cuda", dtype=dtype)


def error(got: torch.Tensor, wanted: torch.Tensor) -> float:
    share = (got.detach().float() - wanted.detach()).abs().max() / wanted.detach().abs().max()
    return float(share.nan_to_num(nan=float("inf")))


def convolution_errors(dtype: torch.dtype) -> Errors:
    # Each of the two memory layouts has kernels of its own.
    for width, activation, length, channel_last in itertools.product(WIDTHS, ACTIVATIONS, (8, 151, 2048), (0, 1)):
        x = random(BATCH, length, CHANNELS, dtype=dtype).transpose(1, 2)
        inputs = [x if channel_last else x.contiguous(), random(CHANNELS, width), random(CHANNELS)]
        ours = [tensor.detach().requires_grad_() for tensor in inputs]
        theirs = [tensor.detach().float().requires_grad_() for tensor in inputs]
        got = conv.causal_conv1d_fn(*ours, activation=activation)
        wanted = conv.causal_conv1d_ref(*theirs, activation=activation)
        yield "forward", error(got, wanted)

        upstream = torch.randn_like(got)
        got_gradients = torch.autograd.grad(got, ours, upstream)
        wanted_gradients = torch.autograd.grad(wanted, theirs, upstream.float())
        for name, mine, reference in zip(("x", "weight", "bias"), got_gradients, wanted_gradients, strict=True):
            yield f"backward, {name}", error(mine, reference)


def update_errors(dtype: torch.dtype) -> Errors:
    for width, activation, length in itertools.product(WIDTHS, ACTIVATIONS, (1, 5)):
        x, weight, bias = random(BATCH, CHANNELS, length, dtype=dtype), random(CHANNELS, width), random(CHANNELS)
        state = random(BATCH, CHANNELS, width, dtype=dtype)
        wanted_state = state.float().clone()
        got = conv.causal_conv1d_update(x, state, weight, bias, activation=activation)
        wanted = conv.causal_conv1d_update_ref(x.float(), wanted_state, weight, bias, activation=activation)
        yield "update", error(got, wanted)
        yield "update, state", error(state, wanted_state)


def main() -> int:
    if not torch.cuda.is_available():
        print("no CUDA device is visible: run this on a machine with an sm_90 GPU", file=sys.stderr)
        return 2
    torch.manual_seed(0)
    torch.backends.cudnn.allow_tf32 = False  # or the reference would be the less exact of the two
    major, minor = torch.cuda.get_device_capability()
    print(f"{torch.cuda.get_device_name()} (sm_{major}{minor}), torch {torch.__version__}")
    failures = 0
    for dtype, limit in LIMITS.items():
        largest: dict[str, float] = {}
        for name, value in itertools.chain(convolution_errors(dtype), update_errors(dtype)):
            largest[name] = max(largest.get(name, 0.0), value)
        for name, value in largest.items():
            failures += value > limit
            print(f"{dtype!s:15} {name:17} {value:.1e} (limit {limit:.1e}) {'FAILED' if value > limit else 'ok'}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
