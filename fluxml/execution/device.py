"""The device of this process. If torch has not been imported, no network runs here, and it stays unimported."""

import sys

from fluxml.system.cpu_only import is_cpu_only
from fluxml.system.process import hide_gpus_if_own


def own_device() -> str:
    if "torch" not in sys.modules:
        return "cpu"
    from fluxml.models.devices import resolve_device

    return str(resolve_device("auto"))


def choose_device(device: str) -> None:
    """Refuse `cuda` without a GPU."""
    if device == "cuda":
        from fluxml.models.devices import resolve_device

        resolve_device(device)
    if device == "cpu":
        hide_gpus_if_own()


def device_recovers() -> bool:
    """After a fatal CUDA error, every call on the device raises for as long as the process lives."""
    if (torch := sys.modules.get("torch")) and not is_cpu_only():
        try:
            torch.cuda.empty_cache()
            if torch.cuda.is_initialized():
                torch.cuda.synchronize()
        except RuntimeError:
            return False
    return True
