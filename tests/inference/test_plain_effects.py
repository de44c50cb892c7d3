"""Crude and regression effects, the AUC and calibration, against statsmodels and R."""

import io
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from pdpe_r import estimate
from pdpe_r.inference import plain_effects, regression
from pdpe_r.inference.quality import area_under_curve

FEATURES = ["age", "drug", "site"]
OPTIONS = {"steps": {"age": 10}, "pairs": None}
TERMS, STEPS = ["age", "drug", "site[T.b]", "site[T.c]"], np.array([10, 1, 1, 1])


@pytest.fixture(scope="module")
def table():
    random, n = np.random.default_rng(3), 600
    d = pd.DataFrame({"age": random.normal(60, 10, n), "site": random.choice(list("abc"), n)})
    d["drug"] = (d["age"] + random.normal(0, 15, n) > 60).astype(int)
    d["w"], d["ward"] = random.uniform(1, 5, n), random.integers(0, 50, n)
    index = 0.04 * (d["age"] - 60) - 0.7 * d["drug"] + 0.5 * (d["site"] == "b")
    d["died"], d["score"] = (index + random.logistic(size=n) > 0) * 1, index + random.normal(size=n)
    d["years"] = random.uniform(0.5, 3, n)
    d["visits"] = random.poisson(d["years"] * np.exp(index) * random.gamma(2, 0.5, n))
    ends = [random.exponential(4, n), random.exponential(4 * np.exp(-index)), 9 * random.random(n)]
    d["status"], d["follow"] = np.argmin(ends, axis=0), np.min(ends, axis=0)
    return d


@pytest.fixture(scope="module")
def binary(table):
    return estimate(table[FEATURES], table["died"], **OPTIONS)


def in_r(script, table):
    program = f"d <- read.csv(file('stdin')); write.csv({{{script}}}, row.names = FALSE)"
    text = table.to_csv(index=False)
    done = subprocess.run(["Rscript", "-e", program], input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return pd.read_csv(io.StringIO(done.stdout))


def test_a_linear_regression_with_clusters_that_span_blocks(table, monkeypatch):
    monkeypatch.setattr(regression, "BLOCK_VALUES", 1)
    d = pd.concat([table, table.assign(score=table["score"][::-1].to_numpy())], ignore_index=True)
    ours = estimate(d[FEATURES], d["score"], cluster=d["ward"], **OPTIONS).regression
    fit = smf.ols("score ~ age + drug + site", d).fit("qr", "cluster", {"groups": d["ward"]}, True)
    assert ours["estimate"].to_numpy() == pytest.approx(fit.params[TERMS] * STEPS)
    assert ours["conf_low"].to_numpy() == pytest.approx(fit.conf_int()[0][TERMS] * STEPS)


def test_rate_ratios_and_crude_rates(table):
    result = estimate(table[FEATURES], table["visits"], time=table["years"], **OPTIONS)
    formula, poisson = "visits ~ age + drug + site", sm.families.Poisson()
    fit = smf.glm(formula, table, family=poisson, exposure=table["years"]).fit(cov_type="HC0")
    ours = result.regression
    assert ours["ratio"].to_numpy() == pytest.approx(np.exp(fit.params[TERMS] * STEPS))
    spread = np.log(ours["ratio_high"] / ours["ratio"]) / 1.96
    assert spread.to_numpy() == pytest.approx(fit.bse[TERMS] * STEPS, rel=0.01)
    sums = table.groupby("drug")[["visits", "years"]].sum()
    rates = sums["visits"] / sums["years"]
    assert result.crude["estimate"][1] == pytest.approx(rates[1] - rates[0])
    counts = result.counts.query("feature == 'drug'")
    assert counts[["events", "time"]].to_numpy() == pytest.approx(sums.to_numpy())


@pytest.mark.r
def test_weighted_clustered_effects_and_censored_risks_equal_rs(table):
    script = """
    effects <- function(formula, variables) {
      m <- glm(formula, quasibinomial, d, weights = w, control = list(epsilon = 1e-12))
      v <- sandwich::vcovCL(m, cluster = d$ward, type = "HC1")
      e <- marginaleffects::avg_comparisons(m, variables = variables, vcov = v, wts = "w",
                                            newdata = d)
      as.data.frame(e)[c("estimate", "std.error")]
    }
    moves <- list(age = 10, drug = 0:1, site = "reference")
    curve <- summary(survival::survfit(survival::Surv(follow, factor(status)) ~ drug, d), 2)
    rbind(effects(died ~ age + drug + site, moves), effects(died ~ age, moves[1]),
          effects(died ~ drug, moves[2]), effects(died ~ site, moves[3]),
          data.frame(estimate = curve$pstate[, 2], std.error = curve$std.err[, 2]))
    """
    theirs, X = in_r(script, table).to_numpy(), table[FEATURES]
    result = estimate(X, table["died"], weights=table["w"], cluster=table["ward"], **OPTIONS)
    ours = pd.concat([result.regression, result.crude])[["estimate", "std_error"]]
    assert ours.to_numpy() == pytest.approx(theirs[:8], rel=1e-3)

    censored = estimate(X, table["status"], time=table["follow"], horizon=2, positive=1, **OPTIONS)
    counts, (risks, errors) = censored.counts.query("feature == 'drug'"), theirs[8:].T
    assert (abs(counts["mean"] - risks) < errors / 4).all()
    assert (counts["events"] / counts["rows"] < risks - errors).all()
    assert censored.crude["std_error"][1] == pytest.approx(np.hypot(*errors), rel=0.05)


def test_the_auc_has_delongs_variance(binary):
    y, p = binary.sample.y, binary.held_out.round(1).to_numpy()
    wins = np.sign(p[y == 1, None] - p[y == 0]) / 2 + 0.5
    variance = sum(wins.mean(axis).var(ddof=1) / wins.shape[1 - axis] for axis in (0, 1))
    area = area_under_curve(binary.sample, p)
    assert area.values[0] == pytest.approx(wins.mean())
    assert area.std_error[0] == pytest.approx(variance**0.5, rel=0.005)
    scores = binary.quality.iloc[0]
    assert scores["auc_low"] < scores["auc"] < scores["auc_high"]


@given(st.integers(0, 1000))
def test_copies_in_a_cluster_count_as_a_weight(binary, seed):
    copies = np.random.default_rng(seed).integers(1, 4, len(binary.held_out))
    rows, p = np.repeat(np.arange(len(copies)), copies), binary.held_out.to_numpy()
    weighted = area_under_curve(replace(binary.sample, weights=copies / 3), p)
    repeated = area_under_curve(replace(binary.sample.take(rows), clusters=rows), p[rows])
    expected = roc_auc_score(binary.sample.y, p, sample_weight=copies)
    assert [*weighted.values, *repeated.values] == pytest.approx([expected] * 2)
    assert weighted.std_error == pytest.approx(repeated.std_error)


def test_calibration(binary):
    y, p = binary.sample.y, binary.held_out
    fit = sm.Logit(y, sm.add_constant(np.log(p / (1 - p)).to_numpy())).fit(disp=0, cov_type="HC0")
    found = binary.calibration
    assert found.slope == pytest.approx(fit.params[1])
    assert [found.slope_low, found.slope_high] == pytest.approx(fit.conf_int()[1], abs=0.005)
    tenths = pd.DataFrame({"predicted": p, "observed": y}).groupby(pd.qcut(p, 10, False)).mean()
    pd.testing.assert_frame_equal(found.groups[tenths.columns], tenths.reset_index(drop=True))


def test_what_a_regression_cannot_determine_has_a_reason_and_spoils_nothing_else(table, binary):
    site = table["site"].mask((table["died"] == 0) & (table.index < 40), "safe")
    site = site.mask(table.index >= 597, "tiny")
    frame = table[FEATURES].assign(site=site, months=12 * table["age"])
    age, drug, sites = binary.features
    sites = replace(sites, levels=(*sites.levels, "safe", "tiny"))
    features = (age, drug, sites, replace(age, name="months", columns=("months",)))
    sample = replace(binary.sample, frame=frame, features=features)
    found = plain_effects.regression_effects(sample, range(4), on_link=False)
    reasons = [plain_effects.REPEATED, "", "", "", plain_effects.INFINITE]
    assert list(found.notes[::2]) == [*reasons, plain_effects.SMALL_LEVEL, plain_effects.REPEATED]
    rest = frame.assign(died=table["died"]).query("site != 'safe'")
    fit = smf.glm("died ~ age + drug + site", rest, family=sm.families.Binomial()).fit()
    assert found.values[3] == pytest.approx(fit.params["drug"], rel=1e-5)
    few = plain_effects.regression_effects(sample.take(np.arange(20)), [1], on_link=False)
    assert set(few.notes) == {plain_effects.TOO_WIDE}


def test_imputed_values_are_pooled_in_effects_and_absent_from_the_samples_tables(table):
    gaps = (table["died"] == 1) & (table.index % 2 == 0)
    X = table[FEATURES].assign(age=table["age"].mask(gaps), site=table["site"].mask(gaps))
    result = estimate(X, table["died"], imputations=3, **OPTIONS)
    each = [
        sm.Logit(t.y, pd.get_dummies(t.frame, drop_first=True, dtype=float).assign(one=1))
        for t in result.cohort.completed()
    ]
    slope = np.mean([model.fit(disp=0).params["age"] for model in each])
    assert result.regression["odds_ratio"][0] == pytest.approx(np.exp(10 * slope))
    alone = [plain_effects.regression_effects(t, [0], False) for t in result.cohort.completed()]
    values, errors = np.array([(one.values[0], one.std_error[0]) for one in alone]).T
    rubin = np.mean(errors**2) + (1 + 1 / 3) * values.var(ddof=1)
    assert result.regression["std_error"][0] == pytest.approx(rubin**0.5)

    lines = result.characteristics.query("outcome == 'positive'")
    shown = lines.query("kind == 'values'")[["mean", "sd", "median"]].iloc[0]
    seen = X["age"][table["died"] == 1].agg(["mean", "std", "median"])
    assert shown.tolist() == pytest.approx(seen.tolist())
    assert lines.query("kind == 'missing'")["rows"].tolist() == [gaps.sum()] * 2
    sites = result.counts.query("feature == 'site'")
    assert sites["rows"].tolist() == [*X["site"].value_counts().sort_index(), gaps.sum()]


def test_a_subgroup_counts_no_row_that_was_imputed_into_it(table):
    X = table[FEATURES].assign(site=table["site"].mask(table.index < 100))
    counts = estimate(X, table["died"], by="site", imputations=2, **OPTIONS).counts
    whole = counts[counts["feature"].isna() & counts["group"].notna()]
    expected = table["died"].groupby(X["site"]).agg(["sum", "size"])
    assert whole[["events", "rows"]].to_numpy().tolist() == expected.to_numpy().tolist()
