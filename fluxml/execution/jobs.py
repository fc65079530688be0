"""Commands that run as Ray jobs, through the head node's HTTP interface."""

import asyncio
import contextlib
import logging
import socket
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import aiohttp
import ray
from ray.job_submission import JobStatus, JobSubmissionClient
from ray.util.state import list_nodes

from fluxml.errors import InputError
from fluxml.execution.ray_internals import upload_modules
from fluxml.system.sharing import quiet_logger, temporary_environment

PACKAGE_BYTES = 95 * 2**20  # a little below what Ray's dashboard takes in one upload
POLL_SECONDS = 0.5
PATIENCE_SECONDS = 300  # with a head node that has stopped answering
STOP_SECONDS = 60


def on_this_machine(host: str | None) -> bool:
    """Only a machine's own addresses can be bound."""
    try:
        family, *_, address = socket.getaddrinfo(host, 0)[0]
        with socket.socket(family) as probe:
            probe.bind(address)
    except OSError:
        return False
    return True


class Cluster:
    """`address` is the head node's dashboard, such as http://head:8265."""

    def __init__(self, address: str) -> None:
        self.address = address

    def _ask(self, question: Callable[[], Any]) -> Any:
        try:
            # Without this variable, Ray would prefer RAY_ADDRESS to the address that it is given.
            address = {"RAY_API_SERVER_ADDRESS": self.address}
            with temporary_environment(address), quiet_logger("ray", logging.WARNING):
                return question()
        except ray.exceptions.AuthenticationError:
            raise InputError(
                f"The Ray cluster at {self.address} wants its token. Put it in RAY_AUTH_TOKEN or in ~/.ray/auth_token."
            ) from None
        except (OSError, RuntimeError) as failure:
            raise InputError(
                f"The Ray cluster at {self.address} cannot be used: {failure} Check 'address' in the backend's "
                "configuration: it is that of the head node's dashboard."
            ) from None

    def client(self) -> JobSubmissionClient:
        return self._ask(lambda: JobSubmissionClient(self.address))

    def is_remote(self) -> bool:
        """A local address may be a tunnel, so the head node is then asked for its own."""
        if not on_this_machine(urlsplit(self.address).hostname):
            return True
        self.client()
        heads = self._ask(
            lambda: list_nodes(self.address, [("is_head_node", "=", True), ("state", "=", "ALIVE")])
        )
        return not all(on_this_machine(head.node_ip) for head in heads)


@dataclass(frozen=True)
class RayJob:
    client: JobSubmissionClient
    id: str

    def submit(self, command: str, runtime_env: dict[str, Any]) -> None:
        """`excludes` holds for the working folder alone, and the modules travel whole."""
        try:
            with quiet_logger("ray", logging.WARNING):
                modules = upload_modules(self.client, runtime_env.get("py_modules", []))
                self.client.submit_job(
                    entrypoint=command,
                    submission_id=self.id,
                    runtime_env=runtime_env | {"py_modules": modules},
                )
        except (OSError, RuntimeError, TypeError, ValueError) as failure:
            raise InputError(
                f"Ray did not take the job: {failure} Check 'runtime_env' in the backend's configuration; "
                "its 'excludes' keeps large files of the project from being shipped."
            ) from None

    def exit_status(self) -> int | None:
        """None while the job runs. One that failed without a status of its own gives 1."""
        info = self.client.get_job_info(self.id)
        if not info.status.is_terminal():
            return None
        if info.status == JobStatus.SUCCEEDED:
            return 0
        code = info.driver_exit_code or 1
        return code if code > 0 else 128 - code  # a negative code is the signal that ended it

    def follow(self, write: Callable[[str], object]) -> int:
        """Pass on the job's output as it comes, and return its exit status."""
        written = 0

        async def tail() -> None:
            nonlocal written
            async for text in self.client.tail_job_logs(self.id):
                write(text)
                written += len(text)

        with contextlib.suppress(RuntimeError, aiohttp.ClientError):  # the job outlives a broken connection
            asyncio.run(tail())
        answered = time.monotonic()
        while True:
            try:
                if (status := self.exit_status()) is not None:
                    break
                answered = time.monotonic()
            except OSError:
                if time.monotonic() - answered > PATIENCE_SECONDS:
                    raise
            time.sleep(POLL_SECONDS)
        write(self.client.get_job_logs(self.id)[written:])
        info = self.client.get_job_info(self.id)
        if status and info.driver_exit_code is None:  # it never started, or its node died
            write(f"{info.message}\n")
        return status

    def stop(self) -> None:
        """Return once the job has ended. A job that was never submitted is left at that."""
        deadline = time.monotonic() + STOP_SECONDS
        with contextlib.suppress(RuntimeError):
            while self.exit_status() is None and time.monotonic() < deadline:
                self.client.stop_job(self.id)
                time.sleep(POLL_SECONDS)
