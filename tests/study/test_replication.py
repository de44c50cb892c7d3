import re
import subprocess
import sys
from html.parser import HTMLParser

import pandas as pd
import pytest

from pdpe_r import InputError, PdpeError, Scenario, fit_network, replicate, simulate
from pdpe_r.attribution.iml_in_r import run_iml

TINY = Scenario("tiny", {"X1": 1, "X2": -0.5}, {"X1:X2": 0.8}, n=20)
WITHOUT_EXTRAS = """
import sys
sys.modules.update(dict.fromkeys(["rpy2", "shap", "lime", "distributed"]))

class NoTorch:
    def find_spec(name, path=None, target=None):
        if name == "torch":
            raise ModuleNotFoundError("No module named 'torch'")

sys.meta_path.insert(0, NoTorch)
from pdpe_r.cli import main
main()
"""


def plain_install(*arguments):
    command = [sys.executable, "-c", WITHOUT_EXTRAS, "replicate", "--jobs=1", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.fixture(scope="module")
def quick(tmp_path_factory):
    """The quick run of a plain install: no R and no extras."""
    folder = tmp_path_factory.mktemp("quick")
    run = plain_install("--quick", "--replicates=2", "--stepmax=20000", "--out", folder)
    assert (run.returncode, run.stderr) == (0, "")
    return folder, run.stdout


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.elements = []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))


def test_every_table_and_figure_of_the_paper_is_written(quick):
    folder, _ = quick
    for number in (*range(1, 10), *(f"s{n}" for n in range(1, 10))):
        assert len(pd.read_csv(folder / "tables" / f"table_{number}.csv")) > 1
        assert r"\begin{longtable}" in (folder / "tables" / f"table_{number}.tex").read_text()
    for number in (*range(4, 17), "s1", "s2"):
        assert (folder / "figures" / f"figure_{number}.png").read_bytes().startswith(b"\x89PNG")
        assert (folder / "figures" / f"figure_{number}.pdf").read_bytes().startswith(b"%PDF")
    claims = pd.read_csv(folder / "claims.csv")
    assert claims["claim"].is_unique
    assert claims["published"].notna().all()
    assert set(claims["verdict"]) <= {"holds", "undecided"}
    counts = claims[claims["published"].str.contains(" of ")]
    assert len(counts) == 6
    for published, ours, found in counts[["published", "ours", "found"]].to_numpy():
        assert found == f"{ours:.0f} of {published.split()[-1]}"


def test_the_terminal_shows_every_verdict_on_one_screen(quick):
    folder, printed = quick
    *lines, last = printed.splitlines()
    # With R and the breast-cancer study there are eight more.
    assert len(lines) < 52
    assert max(map(len, lines)) <= 80
    assert last.endswith(str(folder / "report.html"))
    verdicts = pd.read_csv(folder / "claims.csv")["verdict"].tolist()
    assert re.findall("^(holds|fails|undecided) ", printed, re.M) == verdicts
    assert re.search(r"X1's importance in 2-1, regression +0.2609 +0.2\d+\n", printed)
    for words in ("2 of the paper's 100 replicates", "stepmax 20000", "R did not run"):
        assert words in " ".join(lines)
    assert re.search(r"Left out: The breast-cancer study.*torch", printed)
    assert not (folder / "replicates" / "breast-cancer.json").exists()


def test_asking_for_a_study_that_cannot_run_is_an_error(tmp_path):
    run = plain_install("--study=breast-cancer", "--out", tmp_path / "out")
    assert run.returncode == 1
    assert re.fullmatch(r"Error: This needs the package 'torch'.*\n", run.stderr)


def test_the_page_is_self_contained_and_opens_with_the_verdicts(quick):
    folder, _ = quick
    html = (folder / "report.html").read_text()
    elements = Page(html).elements
    links = [each[name] for _, each in elements for name in ("src", "href") if name in each]
    assert all(link.startswith(("#", "data:image/")) for link in links)
    assert sum(tag == "img" for tag, _ in elements) == len(list(folder.glob("figures/*.png")))
    assert re.findall("<h2[^>]*>(.*?)</h2>", html)[0] == "Verdicts"
    verdicts = pd.read_csv(folder / "claims.csv")["verdict"].tolist()
    assert re.findall(r">(holds|fails|undecided)</b>", html) == verdicts
    assert "SHAP: sign" in html


@pytest.mark.browser
def test_a_browser_draws_every_figure_and_nothing_spills(quick, tmp_path):
    html = re.sub("<meta http-equiv[^>]*>", "", (quick[0] / "report.html").read_text())
    probe = """<script>onload = () => document.body.textContent = "RESULT " + [
        [...document.images].filter(image => !image.naturalWidth).length,
        [...document.querySelectorAll(".scroll")].filter(e => e.scrollWidth > e.clientWidth).length,
    ]</script>"""
    (tmp_path / "page.html").write_text(html + probe)
    options = ["--headless", "--no-sandbox", "--disable-background-networking", "--dump-dom"]
    options += ["--window-size=1280,900", f"--user-data-dir={tmp_path / 'profile'}"]
    page = (tmp_path / "page.html").as_uri()
    shown = subprocess.run(
        ["chromium", *options, page], capture_output=True, text=True, timeout=120
    )
    assert "RESULT 0,0<" in shown.stdout


def test_an_own_scenario_gets_tables_figures_and_verdicts():
    own = Scenario("mine", {"X1": 1, "X3": -0.7}, {"X1:X2": 0.8}, binary=["X3"], n=600)
    result = replicate(scenarios=own, replicates=6, engine="native", jobs=1)
    table = result.tables["scores_mine"].set_index("term")
    assert table.loc["X3", "pdpe"] < 0 < table.loc["X1:X2", "pdpe"]
    assert result.claims.set_index("claim").loc["pdpe_signs", "found"] == "3 of 3"
    assert "holds      In mine, PDPE's signs" in repr(result)
    dots = result.plot("scores_mine").axes[0].lines[2]
    assert (dots.get_label(), list(dots.get_xdata())) == ("PDPE", table["pdpe"].tolist())
    with pytest.raises(InputError, match="no figure"):
        result.plot("figure_8")


def test_a_study_in_which_nothing_converges_says_so(tmp_path):
    options = {"replicates": 2, "stepmax": 5, "engine": "native", "jobs": 1}
    simulation = replicate(tmp_path, scenarios=["2-1", "3-1"], **options)
    assert set(simulation.claims["verdict"]) == {"undecided"}
    assert "6 of 6 networks did not converge" in (tmp_path / "report.html").read_text()
    assert "no split converged" in repr(replicate(study="diabetes", **options))


@pytest.mark.parametrize("hidden", [0, 3, (3, 2)])
def test_the_threshold_and_the_hidden_units_reach_the_networks(hidden):
    options = {"threshold": 0.7, "hidden": hidden}
    result = replicate(scenarios=TINY, replicates=1, engine="native", jobs=1, **options)
    x = simulate(TINY, seed=TINY.seed + 1)
    network = fit_network(x, x.pop("Y"), scale=False, **options)
    assert result.records.fits["steps"][0] == network.steps
    assert "threshold 0.7, not the paper's" in result.notes[0]


def test_a_one_sided_outcome_is_named():
    lopsided = Scenario("lopsided", {"X1": 99}, {"X2:X2": 10_000}, binary=["X1"], n=20)
    with pytest.raises(InputError, match=r"replicate 1 of scenario lopsided, Y takes one value"):
        replicate(scenarios=lopsided, replicates=1, engine="native")


@pytest.mark.r
@pytest.mark.parametrize(
    ("options", "through_iml"),
    [
        (
            {"scenarios": ["1-2", "2-1"], "iml_rows": 1, "threshold": 0.5, "stepmax": 2000},
            "iml on 2 of 2,000 rows, and a replay",
        ),
        ({"study": "diabetes", "iml_rows": 1, "threshold": 0.2}, "iml on 1 of 691 rows"),
        ({"scenarios": TINY, "iml_rows": "all"}, "iml on 20 of 20 rows. On"),
    ],
)
def test_both_engines_give_the_same_tables(options, through_iml):
    in_r = replicate(engine="r", replicates=1, jobs=1, **options)
    native = replicate(engine="native", replicates=1, jobs=1, **options | {"iml_rows": None})
    assert through_iml in in_r.tables["engines"]["ran_in"].iloc[-1]
    assert {"neuralnet", "iml"} <= in_r.record["versions"].keys()
    for key in native.tables.keys() - {"table_8", "engines", "versions"}:
        pd.testing.assert_frame_equal(in_r.tables[key], native.tables[key], rtol=1e-8, atol=1e-8)


@pytest.mark.r
def test_a_replay_that_differs_from_iml_stops_the_run(monkeypatch):
    def other_draws(game, samples, seed):
        return run_iml(game, samples, seed + 1)

    monkeypatch.setattr("pdpe_r.attribution.shapley_values.run_iml", other_draws)
    with pytest.raises(PdpeError, match="replay differs from iml"):
        replicate(scenarios=TINY, engine="r", replicates=1, jobs=1)
