"""Each module here is one analysis."""

from fluxml.plugins import Registry
from fluxml.studies.analysis import Analysis

ANALYSES = Registry("analysis", Analysis, [__name__], "fluxml.analyses")
