"""Preparation steps, which a study lists under `prepare`. Each module here is one step."""

from fluxml.pipeline.step import Step
from fluxml.plugins import Registry

STEPS = Registry("preparation step", Step, [__name__], "fluxml.steps")
