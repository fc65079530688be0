"""Starting a private Ray, or joining a cluster, for the length of a block."""

import faulthandler
import logging
import os
import random
import secrets
import signal
import site
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit

import psutil
import ray
import torch

from fluxml.errors import InputError
from fluxml.execution import ray_internals
from fluxml.execution.placement import Node, Request
from fluxml.system.hosts import is_loopback
from fluxml.system.resources import copy_package
from fluxml.system.sharing import quiet_logger, temporary_environment

# Ray's sockets lie in its folder, and a socket's path has about a hundred characters at most.
SHORT_TEMP = "/tmp" if os.name == "posix" else None
CONNECT_SECONDS = 10
START_ATTEMPTS = 3

_connected = threading.Lock()


def private_environment(home: Path) -> dict[str, str]:
    """The settings under which Ray's processes listen on, and connect to, loopback alone.

    Without the file in its home, Ray asks the cloud providers' metadata addresses where it runs,
    even with usage statistics off. It also reports that they are off.
    """
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    return {
        "HOME": str(home),
        "USERPROFILE": str(home),
        "PYTHONUSERBASE": site.getuserbase(),  # which would otherwise move with the home
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
        "RAY_worker_niceness": "0",  # at Ray's lower priority, workers starve on a busy machine
        "no_proxy": ",".join(filter(None, ["127.0.0.1", os.environ.get("no_proxy")])),
    }


@contextmanager
def private_ray(request: Request) -> Iterator[None]:
    """A Ray with a token of its own, whose processes end with this one however that ends."""
    cpus = request.workers * request.threads if request.workers else os.cpu_count() or 1
    gpus = torch.cuda.device_count()
    request.settled([Node(cpus, gpus)])
    with (
        TemporaryDirectory(prefix="fluxml-", dir=SHORT_TEMP, ignore_cleanup_errors=True) as home,
        _session(loopback=True),
    ):
        _start(home, num_cpus=cpus, num_gpus=gpus, include_dashboard=False)
        yield


@contextmanager
def joined_ray(address: str) -> Iterator[None]:
    """The workers get this installation's fluxml, unless a Ray job has brought it already."""
    host = None if address == "auto" else _answering_host(address)
    in_job = "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ
    with TemporaryDirectory() as scratch:
        code = None if in_job else {"py_modules": [str(copy_package(Path(scratch)))]}
        with _session(is_loopback(host)):
            _connect(address, {}, runtime_env=code)
            yield


def _answering_host(address: str) -> str:
    """Ray itself would go on trying a silent address for minutes."""
    try:
        parts = urlsplit(f"//{address}")
        if "://" in address or not (parts.hostname and parts.port):
            raise ValueError
    except ValueError:
        raise InputError(
            f"--address takes HOST:PORT of Ray's head node, or 'auto', not '{address}'. From outside the "
            "cluster, use 'mlflow run --backend ray'."
        ) from None
    try:
        socket.create_connection((parts.hostname, parts.port), CONNECT_SECONDS).close()
    except OSError as failure:
        raise InputError(
            f"No Ray cluster answers at {address}: {failure}. Give the address that 'ray start --head' printed."
        ) from None
    return parts.hostname


@contextmanager
def _session(loopback: bool) -> Iterator[None]:
    """A block that may connect to Ray. A process has one connection at most, which ends with the block."""
    if ray.is_initialized() or not _connected.acquire(blocking=False):
        raise InputError("This process is connected to Ray already. Call ray.shutdown() first.")
    reported_faults = faulthandler.is_enabled()
    try:
        with quiet_logger("ray", logging.ERROR), ray_internals.loopback_only() if loopback else nullcontext():
            try:
                yield
            finally:
                with _random_state_kept():
                    ray.shutdown(wait_for_processes=True)
    finally:
        ray_internals.forget_token()
        if not reported_faults:
            faulthandler.disable()
        _connected.release()


@contextmanager
def _random_state_kept() -> Iterator[None]:
    """Ray draws from the global generator when it starts and when it ends."""
    state = random.getstate()
    try:
        yield
    finally:
        random.setstate(state)


def _start(home: str, **options: Any) -> None:
    """On a busy machine a node may miss Ray's fixed deadline, and Ray then leaves its processes running."""
    environment = private_environment(Path(home))
    for attempt in range(1, START_ATTEMPTS + 1):
        try:
            _connect("local", environment, **options, **ray_internals.folder_option(home))
            return
        except Exception as failure:
            if not ray_internals.missed_start_deadline(failure):
                raise
            _kill_children_in(home)
            if attempt == START_ATTEMPTS:
                raise
            logging.getLogger(__name__).warning("Ray did not start in time. Trying again.")


def _kill_children_in(home: str) -> None:
    """Kill the children whose arguments name a private Ray's folder, and all that they have started."""
    processes = []
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if any(home in argument for argument in child.cmdline()):
                processes += [child, *child.children(recursive=True)]
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    psutil.wait_procs(processes, CONNECT_SECONDS)


def _connect(address: str, environment: dict[str, str], **options: Any) -> None:
    on_sigterm = signal.getsignal(signal.SIGTERM)
    try:
        with temporary_environment(environment), _random_state_kept():
            ray_internals.forget_token()
            ray.init(address, logging_level=logging.ERROR, **options)
    except ray.exceptions.AuthenticationError:
        raise InputError(
            f"The Ray cluster at {address} wants its token. Put it in RAY_AUTH_TOKEN or in ~/.ray/auth_token."
        ) from None
    except ConnectionError as failure:
        raise InputError(
            f"The Ray cluster at {address} cannot be joined: {failure.__cause__ or failure} Run this on one "
            "of its nodes, or use 'mlflow run --backend ray'."
        ) from None
    finally:
        if on_sigterm is not None and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_sigterm)  # Ray's handler would exit at once
