"""Each class of R model, against marginaleffects or the model's own predictions."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import pdpe_r
from pdpe_r.cli import main
from pdpe_r.r.models import RModel

pytestmark = [pytest.mark.r, pytest.mark.filterwarnings("ignore::pdpe_r.errors.RWarning")]

TABLE = Path(__file__).with_name("model_table.R")
NAMES = re.findall(r"^  `?([^`=\n]+?)`? = case\(", TABLE.read_text(), re.MULTILINE)


@pytest.fixture(scope="module")
def births(r, r_value):
    r(f"source('{TABLE}')")
    # As through a CSV file, the levels lose their order.
    return r_value("births").iloc[:, ::-1].astype({"race": str, "clinic": int})


@pytest.fixture(scope="module")
def fitted(r, r_value, births):
    """The model of each name, the options that it needs, and what is expected of it."""

    def fit(name):
        case = r_value(f"fit_case('{name}')")
        options = {key: case[key][0] for key in ("positive", "horizon") if case[key] is not None}
        return RModel(r("m")), options, case

    return {name: fit(name) for name in NAMES}


@pytest.mark.parametrize("name", NAMES)
def test_predictions_are_the_models_own(fitted, births, name):
    model, options, case = fitted[name]
    predictor = model.as_predictor(births, **options)
    close = {"atol": 1e-5 if predictor.single_precision else 1e-8, "rtol": 0}
    same, older, smoking = case["expected"]
    np.testing.assert_allclose(predictor(births), same, **close)
    np.testing.assert_allclose(predictor(births.assign(smoke=1)), smoking, **close)
    np.testing.assert_allclose(predictor(births[5:6]), same[5], **close)

    y = births[case["y"][0]]
    result = pdpe_r.explain(model, births, y, steps={"age": 1}, pairs=None, **options)
    is_weighted = name.startswith("svy") or name == "coxph with strata"
    expected = np.average(older - same, weights=births.w if is_weighted else None)
    effects = result.effects.set_index("feature").estimate
    np.testing.assert_allclose(effects["age"], expected, **close)


@pytest.mark.parametrize("name", [name for name in NAMES if name not in ("lme", "glmmPQL")])
def test_a_refit_on_the_same_rows_gives_the_model_back(fitted, births, name):
    model, options, case = fitted[name]
    predictor = model.as_predictor(births, **options)
    refitted = model.refit(births[list(predictor.columns)][::-1], births[case["y"][0]][::-1], 1)
    again = refitted.as_predictor(births, **options)
    assert (again.positive, again.output) == (predictor.positive, predictor.output)
    if case["exact"][0]:
        np.testing.assert_allclose(again(births), predictor(births), atol=2e-3)
    else:
        assert np.corrcoef(again(births), predictor(births))[0, 1] > 0.6


def test_saved_models_predict_in_a_session_that_has_nothing_else(
    r, fitted, births, tmp_path, fresh_python
):
    from pdpe_r.r.session import call

    for name, (model, _, _) in fitted.items():
        call("saveRDS", object=model.r_object, file=str(tmp_path / name) + ".rds", compress=False)
    pd.to_pickle((births, {name: fit[1] for name, fit in fitted.items()}), tmp_path / "inputs")
    fresh_python(
        """
        import pandas as pd, pdpe_r
        births, cases = pd.read_pickle("inputs")
        found = {}
        for name, options in cases.items():
            try:
                model = pdpe_r.load_r_model(name + ".rds")
                found[name] = model.as_predictor(births, **options)(births)
            except pdpe_r.PdpeError as error:
                found[name] = str(error)
        pd.to_pickle(found, "found")
        """,
        cwd=tmp_path,
    )
    found = pd.read_pickle(tmp_path / "found")
    # A booster knows a factor only by its codes.
    assert "does not record the levels of 'race'" in found.pop("xgboost")
    assert {name: text for name, text in found.items() if isinstance(text, str)} == {}
    for name, predictions in found.items():
        expected = fitted[name][2]["expected"][0]
        np.testing.assert_allclose(predictions, expected, atol=1e-8, rtol=0, err_msg=name)


@pytest.mark.parametrize("name", ["negbin", "polr", "glmerMod", "cv.glmnet", "svyglm", "coxph"])
def test_a_saved_model_on_the_command_line(fitted, births, tmp_path, monkeypatch, name):
    from pdpe_r.r.session import call

    model, options, case = fitted[name]
    monkeypatch.chdir(tmp_path)
    call("saveRDS", object=model.r_object, file=str(tmp_path / "model.rds"), compress=False)
    births.to_csv("births.csv", index=False)
    words = f"explain births.csv --target {case['y'][0]} --model model.rds --step age=1 --out out"
    with pytest.raises(SystemExit) as exit:
        main([*words.split(), *(f"--{key}={value}" for key, value in options.items())])
    assert exit.value.code == 0
    same, older, _ = case["expected"]
    expected = np.average(older - same, weights=births.w if name == "svyglm" else None)
    effects = pd.read_csv("out/effects.csv").set_index("feature").estimate
    assert effects["age"] == pytest.approx(expected, abs=1e-8)
