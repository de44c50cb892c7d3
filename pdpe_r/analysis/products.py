"""The products of pairs of features that stage two adds as inputs."""

from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from pdpe_r.arrays import Floats
from pdpe_r.data.features import Feature, check_names, read_features
from pdpe_r.data.labels import label_text
from pdpe_r.errors import InputError


def add_products(
    frame: pd.DataFrame,
    pairs: Sequence[Sequence[Hashable]],
    centre: bool = True,
    features: Sequence[Feature] | None = None,
    sign: str = ":",
) -> pd.DataFrame:
    """`frame` with a column "a:b" for each pair, or one for each level of a many-level feature.

    Centring continuous factors keeps a main effect the effect at its partner's mean. Uncentred,
    it would be the effect at an age or a weight of 0.
    """
    by_name = {feature.name: feature for feature in features or read_features(frame).features}
    products = {}
    for pair in pairs:
        check_names(pair, by_name, "select")
        first, second = (_factors(by_name[name], frame, centre) for name in pair)
        for name_1, values_1 in first.items():
            for name_2, values_2 in second.items():
                name = f"{name_1}{sign}{name_2}"
                if name in frame.columns:
                    raise InputError(
                        f"The table already has a column {name!r}, the name of a product."
                    )
                # Adding 0 turns -0.0 into 0.0.
                products[name] = values_1 * values_2 + 0.0
    return pd.concat([frame, pd.DataFrame(products, index=frame.index)], axis=1)


def _factors(feature: Feature, frame: pd.DataFrame, centre: bool) -> dict[str, Floats]:
    inputs, names = feature.inputs(frame), [str(feature.name)]
    if feature.kind == "continuous" and centre:
        inputs = inputs - np.nanmean(inputs)
    elif feature.kind == "categorical":
        names = [f"{feature.name}={label_text(level)}" for level in feature.levels[1:]]
    return dict(zip(names, inputs, strict=True))
