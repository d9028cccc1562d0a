"""The data sets that come with the package."""

from importlib.resources import files

import pandas as pd

from hatmatrix.errors import DataError, listing, nearest

DESCRIPTIONS = {
    "bodyfat": "Body fat of 20 women: Kutner, Nachtsheim, Neter and Li (2005), Table 7.1",
    "bodyfat_misprint": "The same with one mistyped cell: Thigh is 53.3, not 55.3, in row 17",
}


def dataset(name: str) -> pd.DataFrame:
    """A fresh copy of the data set "bodyfat" or "bodyfat_misprint"."""
    if name not in DESCRIPTIONS:
        raise DataError(
            f"There is no data set {name!r}.{nearest(name, DESCRIPTIONS)} "
            f"The data sets are {listing(DESCRIPTIONS)}."
        )
    with (files("hatmatrix.data") / "sets" / "bodyfat.csv").open("rb") as file:
        frame = pd.read_csv(file)
    if name == "bodyfat_misprint":
        frame.loc[16, "Thigh"] = 53.3
    return frame
