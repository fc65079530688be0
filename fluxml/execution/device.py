"""The device of this process. One that has not imported torch runs no network, and is spared the import."""

import os
import sys

from fluxml.errors import InputError


def own_device() -> str:
    if "torch" not in sys.modules:
        return "cpu"
    from fluxml.models.devices import resolve_device

    return str(resolve_device("auto"))


def choose_device(device: str) -> None:
    """`cpu` hides the GPUs, and `cuda` is refused without one."""
    if device == "cuda":
        from fluxml.models.devices import resolve_device

        resolve_device(device)
    if device == "cpu":
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
        if (torch := sys.modules.get("torch")) and torch.cuda.is_available():
            raise InputError(
                "This process already uses CUDA, so its GPUs cannot be hidden. Set params.MODEL.device to cpu."
            )


def device_recovers() -> bool:
    """After a fatal CUDA error, every call on the device raises for as long as the process lives."""
    if torch := sys.modules.get("torch"):
        try:
            torch.cuda.empty_cache()
            if torch.cuda.is_initialized():
                torch.cuda.synchronize()
        except RuntimeError:
            return False
    return True
