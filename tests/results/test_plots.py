import numpy as np
import pandas as pd
import pytest

from pdpe_r import InputError, estimate, explain
from pdpe_r.results.plots import forest, heat_map, row_plot
from pdpe_r.results.style import figure_bytes

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.normal(size=(300, 3)), columns=["a", "b", "c"])
Y = 2 * X["a"] * X["b"] + RANDOM.normal(size=300)


def model(rows):
    """Its interaction is not the data's."""
    return 3 * rows["a"] * rows["c"] + rows["b"]


def labels(ticks):
    return [tick.get_text() for tick in ticks]


def test_only_the_adjusted_p_value_marks_a_pair():
    axes = heat_map(explain(model, X, Y)).axes[0]
    (frame,) = axes.patches
    x, y = (round(at) for at in frame.get_center())
    assert (labels(axes.get_xticklabels())[x], labels(axes.get_yticklabels())[y]) == ("a", "b")

    untested = explain(lambda rows: (rows["a"] + 5) ** 2 * (rows["c"] + 5), X)
    assert untested.interactions["paper_p"].min() < 1e-6
    assert not heat_map(untested).axes[0].patches


def test_the_forest_plot_draws_each_estimate_and_interval():
    from sklearn.linear_model import LinearRegression

    result = explain(LinearRegression().fit(X, Y), X, Y, pairs=None, refits=5, jobs=1)
    axes = forest(result).axes[0]
    names = [label.partition(",")[0] for label in labels(axes.get_yticklabels())]
    effects = result.effects.set_index("feature").loc[names]
    assert axes.lines[-1].get_xdata() == pytest.approx(effects["estimate"])
    limits = np.array(axes.collections[0].get_segments())[:, :, 0]
    assert limits == pytest.approx(effects[["conf_low", "conf_high"]].to_numpy())
    with pytest.raises(InputError, match="no pairs"):
        heat_map(result)


@pytest.fixture(scope="module")
def wide():
    table = pd.DataFrame(RANDOM.normal(size=(40, 200))).add_prefix("a rather long name, number ")
    pairs, groups = table.columns.to_numpy().reshape(100, 2).tolist(), np.arange(40) % 9
    return explain(lambda rows: rows.to_numpy() @ np.arange(200), table, pairs=pairs, by=groups)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("plot", [forest, heat_map, row_plot])
def test_with_many_features_and_subgroups_labels_do_not_overlap_and_cuts_are_stated(wide, plot):
    figure = plot(wide)
    assert b"of 200" in (drawing := figure_bytes(figure, "svg"))
    assert b"of 9 subgroups" in drawing
    figure.draw_without_rendering()
    boxes = [tick.get_window_extent() for tick in figure.axes[0].get_yticklabels()]
    assert len(boxes) >= 9
    assert all(box.count_overlaps(boxes) == 1 and box.x0 >= 0 for box in boxes)


@pytest.fixture(scope="module")
def estimated():
    return estimate(X, Y, by=(X["b"] > 0).rename("high"), focus="a", curves="c", labels={"c": "C"})


def test_the_subgroup_forest_draws_each_subgroup_and_their_test(estimated):
    axes = estimated.plot("subgroups").axes[0]
    drawn = [x for line in axes.lines[1:] for x in line.get_xdata()]
    effects = pd.concat([estimated.effects, estimated.overall.effects])
    assert drawn == pytest.approx(effects["estimate"].tolist())
    assert estimated.differences["p_any"][0] < 0.001
    assert {"<0.001", "All", "high = True", "300"} <= set(labels(axes.texts))


def test_curves_and_calibration_draw_their_tables(estimated):
    axes = estimated.plot("curves").axes[0]
    drawn = np.vstack([line.get_xydata() for line in axes.lines])
    assert drawn == pytest.approx(estimated.curves[["value", "estimate"]].to_numpy(float))
    assert axes.get_xlabel() == "C"
    points = estimated.plot("calibration").axes[0].lines[0].get_xydata()
    assert points == pytest.approx(estimated.calibration.groups.to_numpy()[:, :2])


@pytest.mark.parametrize("kind", ["curves", "subgroups", "calibration"])
def test_a_plot_of_what_was_not_asked_for_says_how_to_ask(kind):
    with pytest.raises(InputError, match=r"`curves|`by|`estimate"):
        explain(model, X, pairs=None).plot(kind)
