"""All that fluxml needs of Ray beyond its public interface. This file is why Ray's minor version is capped."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from ray._private import ray_constants
from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

if TYPE_CHECKING:
    from ray.job_submission import JobSubmissionClient


@contextmanager
def loopback_only() -> Iterator[None]:
    """Ray reads the variable that keeps it on loopback when it is imported, which is too early."""
    before = ray_constants.ENABLE_RAY_CLUSTER
    ray_constants.ENABLE_RAY_CLUSTER = False
    try:
        yield
    finally:
        ray_constants.ENABLE_RAY_CLUSTER = before


def forget_token() -> None:
    """Ray reads its token once, when it first needs it. After this it reads it again."""
    AuthenticationTokenLoader.instance().reset_cache()


def folder_option(folder: str) -> dict[str, Any]:
    """The argument of `ray.init` that says where its logs and sockets go."""
    return {"_temp_dir": folder}


def is_head(resources: Mapping[str, float]) -> bool:
    return "node:__internal_head__" in resources


def missed_start_deadline(failure: Exception) -> bool:
    """Ray raises a plain Exception when a node is not up within 30 seconds."""
    return "timed out during startup" in str(failure)


def upload_modules(client: "JobSubmissionClient", modules: list[str]) -> list[str]:
    """The modules' addresses on the cluster. Uploaded with the job, they would lose the files of its `excludes`."""
    runtime_env = {"py_modules": modules}
    client._upload_py_modules_if_needed(runtime_env)
    return runtime_env["py_modules"]
