"""The kinds of problem that a study can pose. Each module here is one task."""

from fluxml.pipeline.task import Task
from fluxml.plugins import Registry

TASKS = Registry("task", Task, [__name__], "fluxml.tasks")
