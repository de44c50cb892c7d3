"""Each class of R model, against marginaleffects or the model's own predictions."""

import re
from pathlib import Path

import numpy as np
import pytest

from pdpe_r.r.models import RModel

pytestmark = [pytest.mark.r, pytest.mark.filterwarnings("ignore::pdpe_r.errors.RWarning")]

TABLE = Path(__file__).with_name("model_table.R")
NAMES = re.findall(r"^  `?([^`=\n]+?)`? = case\(", TABLE.read_text(), re.MULTILINE)


@pytest.fixture(scope="module")
def births(r, r_value):
    r(f"source('{TABLE}')")
    return r_value("births")


@pytest.mark.parametrize("name", NAMES)
def test_predictions_and_refits_are_the_models_own(r, r_value, births, name):
    case = r_value(f"fit_case('{name}')")
    positive, horizon = (
        case[k] if case[k] is None else case[k][0] for k in ("positive", "horizon")
    )
    model, y = RModel(r("m")), births[case["y"][0]]
    # As through a CSV file, the levels lose their order.
    frame = births.iloc[:, ::-1].astype({"race": str, "clinic": int})
    predictor = model.as_predictor(frame, positive, horizon=horizon)
    tolerance = 1e-5 if predictor.single_precision else 1e-8
    tables = frame, frame.assign(age=frame.age + 1), frame.assign(smoke=1)
    for table, expected in zip(tables, case["expected"], strict=True):
        np.testing.assert_allclose(predictor(table), expected, atol=tolerance, rtol=0)
    np.testing.assert_allclose(predictor(frame[5:6]), case["expected"][0][5], atol=tolerance)

    if name in ("lme", "glmmPQL"):
        assert not model.can_refit
        return
    refitted = model.refit(frame[list(predictor.columns)][::-1], y[::-1], 1)
    again = refitted.as_predictor(frame, positive, horizon=horizon)
    assert (again.positive, again.output) == (predictor.positive, predictor.output)
    if case["exact"][0]:
        np.testing.assert_allclose(again(frame), predictor(frame), atol=2e-3)
    else:
        assert np.corrcoef(again(frame), predictor(frame))[0, 1] > 0.6
