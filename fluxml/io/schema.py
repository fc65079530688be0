"""What a saved model remembers of the files that it was trained on."""

from collections.abc import Sequence

from fluxml.data.options import DataOptions
from fluxml.data.table import Conventions, Table, Variable
from fluxml.settings import Settings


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

    @classmethod
    def of(cls, table: Table, options: DataOptions, needs: Sequence[str]) -> "InputSchema":
        of_those_files: dict[str, object] = {
            "files": [],
            "sites": None,
            "columns": {},
            "units": {},
            "encoding": None,
        }
        return cls(
            options=options.model_copy(update=of_those_files | {"series": table.conventions.series}),
            variables={name: v for name, v in table.variables.items() if name in needs or not v.auxiliary},
            step=table.step,
            name=table.name,
            conventions=table.conventions,
        )
