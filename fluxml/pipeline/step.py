"""The base of preparation steps."""

from typing import ClassVar, Self

from fluxml.data.options import Site
from fluxml.data.splits import Split
from fluxml.data.table import Table
from fluxml.settings import Settings


class Step(Settings):
    """A change to the table that is saved with the model. Its fields are its keys and its state."""

    needs_split: ClassVar[bool] = False  # such steps run after the others, once the split is known
    looks_ahead: ClassVar[bool] = False  # it reads later rows, so no forecast may use it
    # False: a saved model runs it only if it reads what the step changes.
    in_prediction: ClassVar[bool] = True

    def fit(self, table: Table, split: Split, site: Site) -> Self:
        """A copy that holds what was learned from training rows. Called only with `needs_split`."""
        return self

    def apply(self, table: Table, site: Site) -> Table:
        raise NotImplementedError
