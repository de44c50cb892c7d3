"""Shapley values from R's iml itself."""

from dataclasses import asdict
from typing import Any

import numpy as np

from pdpe_r.arrays import Floats
from pdpe_r.attribution.game import Game
from pdpe_r.r.session import call


def run_iml(game: Game, samples: int, seed: int) -> tuple[Floats, Floats]:
    """iml's `phi` and `phi.var`, rows x players: one `set.seed`, then the rows in order."""
    model: dict[str, Any]
    if (cells := game.network_inputs) is not None:
        function, model = "network_shapley", {"members": list(map(asdict, game.predictor.networks))}
    else:
        # iml only shuffles cells between rows. Given row numbers in place of values, it works on
        # players of any type, and the model gets its own types back.
        function, cells = "iml_shapley", np.indices((len(game.pool), len(game.players)), float)[0]
        model = {"predict": lambda numbers: game.predict_taken(numbers.to_numpy(int).T)}
    rows, background = np.split(cells, [game.row_count])
    values = call(function, rows=rows, background=background, samples=samples, seed=seed, **model)
    return values["phi"], values["variance"]
