from tests.execution.stage import puppet  # noqa: F401
