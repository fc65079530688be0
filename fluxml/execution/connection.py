"""Starting a private Ray, or joining a cluster, for the length of a block."""

import logging
import os
import secrets
import signal
import site
import socket
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest import mock
from urllib.parse import urlsplit

import ray
import torch
from ray._private import ray_constants
from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

from fluxml.errors import InputError
from fluxml.execution.placement import Node, Request
from fluxml.system.hosts import is_loopback
from fluxml.system.resources import copy_package

# Ray's sockets lie in its folder, and a socket's path has about a hundred characters at most.
SHORT_TEMP = "/tmp" if os.name == "posix" else None
CONNECT_SECONDS = 10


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
        _session(
            "local",
            private_environment(Path(home)),
            loopback=True,
            num_cpus=cpus,
            num_gpus=gpus,
            include_dashboard=False,
            _temp_dir=home,
        ),
    ):
        yield


@contextmanager
def joined_ray(address: str) -> Iterator[None]:
    """The workers get this installation's fluxml, unless a Ray job has brought it already."""
    host = None if address == "auto" else _answering_host(address)
    in_job = "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ
    with TemporaryDirectory() as scratch:
        code = None if in_job else {"py_modules": [str(copy_package(Path(scratch)))]}
        with _session(address, {}, is_loopback(host), runtime_env=code):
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
def _session(address: str, environment: dict[str, str], loopback: bool, **options: Any) -> Iterator[None]:
    if ray.is_initialized():
        raise InputError("This process is connected to Ray already. Call ray.shutdown() first.")
    on_sigterm = signal.getsignal(signal.SIGTERM)
    # Ray reads its loopback switch once, when imported, and its token once, when first needed.
    with mock.patch.object(
        ray_constants, "ENABLE_RAY_CLUSTER", ray_constants.ENABLE_RAY_CLUSTER and not loopback
    ):
        try:
            with mock.patch.dict(os.environ, environment):
                AuthenticationTokenLoader.instance().reset_cache()
                _connect(address, options)
            if threading.current_thread() is threading.main_thread():
                signal.signal(signal.SIGTERM, on_sigterm)  # Ray's handler would exit at once
            yield
        finally:
            ray.shutdown(wait_for_processes=True)


def _connect(address: str, options: dict[str, Any], attempts: int = 3) -> None:
    try:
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
    except Exception as failure:
        if "timed out during startup" not in str(failure):
            raise
        # On a busy machine a node may miss Ray's fixed deadline, and Ray leaves its processes running.
        *_, (starting, _) = traceback.walk_tb(failure.__traceback__)
        starting.f_locals["self"].kill_all_processes(check_alive=False, wait=True)
        if attempts == 1:
            raise
        logging.getLogger(__name__).warning("Ray did not start in time. Trying again.")
        _connect(address, options, attempts - 1)
