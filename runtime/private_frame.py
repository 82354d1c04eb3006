"""A frame that a notebook does not show unasked. It has its own module since pandas is slow to import."""

import pandas as pd

from .notebook import Shown
from .report.cell import Cell, plain_summary

_ADVICE = (
    "A notebook saves what it shows, so the rows are left out. This is a pandas frame: `.head()`, `print` or any "
    "selection shows them. Clear those outputs before the notebook leaves the secure environment."
)


class PrivateFrame(Shown, pd.DataFrame):
    """Of single patients, or with nothing hidden. Whatever is made from it is an ordinary frame."""

    def _cell(self) -> Cell:
        # Not even its shape: the rows are an exact count, and a family's columns name rare codes.
        summary = plain_summary([*self.attrs.get("facts", ()), _ADVICE], self.attrs.get("warnings", ()))
        return Cell("Private table: not for release", summary)

    def _repr_latex_(self) -> None:  # pyright: ignore[reportIncompatibleMethodOverride]
        """pandas has options that would send the rows in this form, and in the next."""

    def _repr_data_resource_(self) -> None:  # pyright: ignore[reportIncompatibleMethodOverride]
        pass
