"""The plugin through which MLflow imports the installed fluxml as it starts.

MLflow puts the code that a model carries at the front of `sys.path`. Models of format version 1 carry
a copy of fluxml, which would otherwise take the installed one's place for the rest of the process.
"""

import sys

import fluxml


class Provenance:
    """MLflow's run context provider: a run started beside fluxml's models is tagged with fluxml's version."""

    def in_context(self) -> bool:
        return "fluxml.models" in sys.modules

    def tags(self) -> dict[str, str]:
        return {"fluxml.version": fluxml.__version__}
