"""Under the engine "auto", R repeats the first replicates and must agree."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pdpe_r import InputError, replicate
from pdpe_r.study.confirmation import DisagreementError, confirm, in_time
from pdpe_r.study.records import fit_name

pytestmark = pytest.mark.usefixtures("no_figures")
SMALL = Path(__file__).parent / "stored" / "small.toml"
OPTIONS = {"scenarios": SMALL, "replicates": 3, "threshold": 0.2, "jobs": 1}
FIT = {"dataset": "a", "stage": 1, "replicate": 1, "steps": 9, "terms": {"shap": [0.5, np.nan]}}


@pytest.fixture(scope="module")
def confirmed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("confirmed")
    return folder, replicate(folder, **OPTIONS)


@pytest.mark.r
def test_r_repeats_both_stages_and_the_native_numbers_are_reported(confirmed):
    folder, result = confirmed
    repeated = sorted(file.stem for file in (folder / "in_r").iterdir())
    assert repeated == [f"small_00{number}_stage{stage}" for number in (1, 2) for stage in (1, 2)]
    agreement = result.tables["confirmed_in_r"].set_index("work")
    assert agreement["fits"].tolist() == [4, 4, 4, 2, 1]
    assert agreement["largest_difference"].max() < 1e-10
    assert "first 2 replicates" in result.what_r_did
    assert "iml on 4 rows" in (folder / "report.html").read_text()
    assert {"neuralnet", "iml"} <= result.record["versions"].keys()
    times = result.tables["table_8"].iloc[0]
    assert (times[["pdpe_in_r_ms", "pdpe_in_r_one_row_ms", "shap_iml_ms"]] > 0).all()

    native = replicate(engine="native", **OPTIONS)
    for key in native.tables.keys() - {"table_8", "engines", "versions"}:
        pd.testing.assert_frame_equal(result.tables[key], native.tables[key], check_exact=True)


@pytest.mark.r
def test_a_reported_number_that_r_does_not_give_stops_the_run(confirmed, tmp_path):
    shutil.copytree(confirmed[0], tmp_path, dirs_exist_ok=True)
    assert replicate(tmp_path, **OPTIONS).record["computed"] == 0
    file = tmp_path / "replicates" / "small_002_stage2.json"
    document = json.loads(file.read_text())
    document["result"]["fits"][0]["terms"]["pdpe"][1] += 1e-6
    file.write_text(json.dumps(document))
    with pytest.raises(DisagreementError, match="small, stage 2, replicate 2: PDPE of neuralnet"):
        replicate(tmp_path, **OPTIONS)


@pytest.mark.r
def test_auto_goes_on_with_a_folder_of_either_engine(tmp_path):
    options = OPTIONS | {"replicates": 1, "quick": True}
    for engine, confirming in (("r", 0), ("native", 1)):
        replicate(tmp_path / engine, engine=engine, **options)
        (tmp_path / engine / "replicates" / "small_001_stage2.json").unlink()
        record = replicate(tmp_path / engine, **options).record
        found = [record[name] for name in ("engine", "confirmed", "resumed", "computed")]
        assert found == [engine, confirming, 1, 1]
    with pytest.raises(InputError, match="engine native, not r"):
        replicate(tmp_path / "native", engine="r", **options)


def test_numbers_that_both_engines_lack_agree():
    table = confirm({fit_name(FIT): FIT}, [FIT])
    assert table[["numbers", "largest_difference"]].to_numpy().tolist() == [[1, 0], [2, 0]]


def test_only_a_fit_that_r_had_no_time_to_finish_is_passed_over():
    cut, whole, longer = (FIT | {"converged": False, "steps": steps} for steps in (5, 9, 12))
    quicker = cut | {"converged": True}
    kept = [whole, longer, quicker]
    assert in_time({fit_name(FIT): FIT}, [cut, *kept]) == kept


@pytest.mark.parametrize(
    "change",
    [
        {"steps": 10},
        {"terms": {"shap": [0.5, 0.0]}},
        {"terms": {"shap": [0.5]}},
        {"terms": {}},
        {"stage": 2},
        {"pdpe_in_r": {"terms": {"pdpe": [0.1]}}},
    ],
)
def test_a_different_missing_or_extra_number_is_a_disagreement(change):
    ours = FIT | change
    with pytest.raises(DisagreementError):
        confirm({fit_name(ours): ours}, [FIT])
