"""Which device computes, and at what precision."""

import os
from functools import cache

import numpy as np
import torch

from tailfold.errors import TailfoldError

# On a CPU, bfloat16 keeps a compiled kernel for each shape of batch. Shapes seldom repeat here, and the default
# of 1,024 kernels takes 2 GB in every process.
KERNEL_CACHES = ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY")
for _name in KERNEL_CACHES:
    os.environ.setdefault(_name, "32")

DTYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


@cache
def best_device() -> torch.device:
    if chosen := os.environ.get("TAILFOLD_DEVICE"):
        try:
            return torch.empty(0, device=chosen).device
        except (RuntimeError, AssertionError) as error:
            raise TailfoldError(f"TAILFOLD_DEVICE={chosen} cannot be used. Try cpu, cuda or mps.") from error
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def to_device(array: np.ndarray) -> torch.Tensor:
    device = best_device()
    # A blocking copy would wait for all the work that CUDA has queued.
    return torch.from_numpy(array).to(device, non_blocking=device.type == "cuda")


def resolve_precision(wanted: str) -> str:
    """Mixed precision where the hardware has it, unless fp32 is wanted. Emulating it would be slower."""
    device = best_device().type
    if wanted == "fp32" or device == "mps":
        return "fp32"
    if device == "cuda":
        return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"
    return "bf16" if torch.cpu._is_avx512_bf16_supported() else "fp32"


def describe_hardware() -> tuple[str, str, str]:
    """What decides how this process rounds: the kind of device, its `auto` precision and torch's version."""
    return best_device().type, resolve_precision("auto"), str(torch.__version__)


def use_device(device: str, threads: int) -> None:
    """Set up a worker process."""
    os.environ["TAILFOLD_DEVICE"] = device
    best_device.cache_clear()
    if device.startswith("cuda:"):
        torch.cuda.set_device(device)
    torch.set_num_threads(threads)


def autocast(precision: str) -> torch.autocast:
    mixed = precision != "fp32"
    return torch.autocast(best_device().type, DTYPES[precision] if mixed else None, enabled=mixed)
