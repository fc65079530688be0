"""Which device a network runs on."""

import os
import warnings
from functools import cache

import torch

from fluxml.errors import InputError
from fluxml.system.cpu_only import is_cpu_only
from fluxml.system.process import DEVICE_VARIABLE


def has_gpu() -> bool:
    return not is_cpu_only() and torch.cuda.is_available() and _has_kernels()


@cache
def _has_kernels() -> bool:
    """torch also reports a card that it was built without kernels for. Only running one tells."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return bool(torch.ones(1, device="cuda").add(1).item() == 2)
    except RuntimeError:
        return False


def resolve_device(name: str) -> torch.device:
    if name == "auto":
        name = os.environ.get(DEVICE_VARIABLE) or name
    if name == "auto":
        name = "cuda" if has_gpu() else "cpu"
    if name.partition(":")[0] not in ("cpu", "cuda"):
        raise InputError(f"There is no device called '{name}'. Choose from: auto, cpu, cuda.")
    if name != "cpu" and is_cpu_only():
        raise InputError(
            "A model asks for CUDA, but the work was given the device 'cpu'. Change one of them."
        )
    if name != "cpu" and not has_gpu():
        lack = "has no kernels for this GPU" if torch.cuda.is_available() else "finds no GPU here"
        raise InputError(f"CUDA was asked for, but torch {lack}. Use the device 'auto' or 'cpu'.")
    return torch.device(name)
