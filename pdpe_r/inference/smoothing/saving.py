"""A fitted smooth function as JSON values, which are checked when they are read."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from pdpe_r.inference.smoothing.fitting import SmoothFunction
from pdpe_r.inference.smoothing.shapes import Factors, Jump, LevelShape, NumberShape, Shape
from pdpe_r.networks.network_file import read_numbers


def to_document(function: SmoothFunction) -> dict[str, Any]:
    return {
        "shapes": [_entry(shape) for shape in function.factors.shapes],
        "terms": function.terms,
        "coefficients": function.coefficients,
    }


def _entry(shape: Shape) -> dict[str, Any]:
    if isinstance(shape, LevelShape):
        return asdict(shape)
    return asdict(shape) | {"jumps": [[jump.cut, jump.width, jump.share] for jump in shape.jumps]}


def from_document(document: Mapping[str, Any], levels: Sequence[int]) -> SmoothFunction:
    factors = Factors([_shape(*each) for each in zip(document["shapes"], levels, strict=True)])
    count = len(document["coefficients"])
    terms = read_numbers(document["terms"], (2, count), "terms").astype(int)
    if terms.min() < 0 or terms.max() >= factors.width:
        raise ValueError("a term names a column that does not exist")
    coefficients = read_numbers(document["coefficients"], (count,), "coefficients")
    return SmoothFunction(factors, terms, coefficients)


def _shape(entry: Mapping[str, Any], levels: int) -> Shape:
    def read(name: str, *shape: int) -> Any:
        return read_numbers(np.reshape(entry[name], shape), shape, name)

    if levels > 2:
        return LevelShape(read("shares", levels), bool(entry["apart"]))
    edges, curves = len(entry["edges"]), len(entry["mixtures"])
    bounds, scale = read("bounds", 2), float(read("scale"))
    knots = read("edges", edges)
    if scale <= 0 or bounds[0] >= bounds[1] or (np.diff(knots) <= 0).any():
        raise ValueError("scales must be above 0, and bounds and edges must rise")
    span, mixtures = read("span", 4 * bool(edges or curves)), read("mixtures", curves, edges + 2)
    # Version 1 had no jumps.
    jumps = tuple(Jump(*read_numbers(each, (3,), "jumps")) for each in entry.get("jumps", ()))
    if jumps and (not curves or min(jump.width for jump in jumps) < 0):
        raise ValueError("a jump needs a number with curves, and a width of 0 or more")
    centre, apart = float(read("centre")), bool(entry["apart"])
    return NumberShape(bounds, centre, scale, knots, span, mixtures, apart, jumps)
