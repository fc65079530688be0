"""What a saved model remembers of the files that it was trained on."""

from collections.abc import Sequence
from typing import Any

from pydantic import model_validator

from fluxml.data.options import DataOptions
from fluxml.data.table import Conventions, Table, Variable
from fluxml.io.format import portable
from fluxml.settings import Settings

_FIRST_FORMATS = [
    "EddyPro",
    "TOA5",
    "USGS rdb",
    "AmeriFlux BASE",
    "ICOS",
    "FLUXNET2015",
    "FLUXNET",
    "REddyProc",
    "ChinaFLUX",
    "table",
]


class InputSchema(Settings):
    """How a model's training data was read, so that new data is read alike.

    `variables` are those that the model or its steps may read. Their columns and units are taken again where a
    column of the same name is there and states no unit; otherwise they are recognised afresh. In the
    same way, `conventions` hold for times in the same columns.
    """

    options: DataOptions
    variables: dict[str, Variable]
    step: str
    name: str
    conventions: Conventions = Conventions()
    simulated: bool = False

    @model_validator(mode="before")
    @classmethod
    def _with_its_formats(cls, stored: Any) -> Any:
        """A model that was saved without `format` knows only the formats of its day."""
        if isinstance(options := stored.get("options"), dict) and "format" not in options:
            return stored | {"options": options | {"format": _FIRST_FORMATS}}
        return stored

    @classmethod
    def of(cls, table: Table, options: DataOptions, needs: Sequence[str]) -> "InputSchema":
        of_those_files: dict[str, object] = {
            "files": [],
            "sites": None,
            "columns": {},
            "units": {},
            "encoding": None,
            "format": portable(options),
            "step": table.step if table.conventions.averaged else options.step,
        }
        return cls(
            options=options.model_copy(update=of_those_files | {"series": table.conventions.series}),
            variables={
                name: variable
                for name, variable in table.variables.items()
                if name in needs or not variable.auxiliary
            },
            step=table.step,
            name=table.name,
            conventions=table.conventions,
            simulated=table.simulated,
        )
