"""What many tests share: small settings, real data where it is present, and running programs."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest

ROOT = Path(__file__).parents[1]
REAL_DATA = Path(os.environ.get("FLUXML_REAL_DATA", ROOT.parent / "shared" / "data"))

NEE_INPUTS = ["LE", "H", "RH", "EA", "NETRAD"]
SMALL_NEE = {
    "inputs": NEE_INPUTS,
    "repeats": 2,
    "analyses": {},
    "params": {
        "tcn": {"blocks": 3, "channels": 8, "epochs": 2},
        "lstm": {"hidden": 8, "window": 8, "epochs": 2},
        "ann": {"hidden": 8, "epochs": 3},
        "svr": {"max_rows": 300},
        "forest": {"trees": 5, "leaves": 16},
        "boosting": {"trees": 40, "leaves": 8, "learning_rate": 0.2},
    },
}


def lacking(reason):
    """Skip a test for want of something that CI must have."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def real_file(name):
    """A file of real data, which is not part of the project."""
    if not (REAL_DATA / name).exists():
        lacking(f"{name} is absent; FLUXML_REAL_DATA names the folder of real data")
    return REAL_DATA / name


def environment(**extra):
    """One in which `python` is this interpreter and imports this checkout."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return os.environ | {"PATH": path, "PYTHONPATH": str(ROOT)} | extra


def python(*arguments, status=0, cwd=None, **extra):
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(
        command, cwd=cwd, env=environment(**extra), capture_output=True, text=True, timeout=600
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done


def fluxml(*arguments, **options):
    return python("-m", "fluxml", *arguments, **options)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)
    return result


def answers(url):
    try:
        return httpx.get(url, trust_env=False).status_code < 500
    except httpx.TransportError:
        return False


@contextmanager
def server(arguments, ready_url, cwd=None, **extra):
    """Run `python ARGUMENTS` in a process group of its own, from when it answers until the block ends."""
    command = [sys.executable, *map(str, arguments)]
    process = subprocess.Popen(command, cwd=cwd, env=environment(**extra), start_new_session=True)
    try:
        wait_until(lambda: process.poll() is not None or answers(ready_url))
        assert process.poll() is None, "the server ended"
        yield process
    finally:
        if process.poll() is None:
            os.killpg(process.pid, 9)
        process.wait()
