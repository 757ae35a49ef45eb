import pytest

from ablation_rows import STUDIES
from ablation_runs import experiments, plan_trial
from support import ROOT
from tailfold.config.params import parse_params
from tailfold.config.schema import BASELINE
from tailfold.pipeline.preset import with_overrides


@pytest.fixture(autouse=True)
def no_results_yet(monkeypatch, tmp_path):
    monkeypatch.chdir(ROOT)
    monkeypatch.setenv("DVC_ROOT", str(tmp_path))


@pytest.mark.parametrize("name", STUDIES)
def test_a_tables_rows_differ_and_no_experiment_scores_the_test_set(name):
    study, params = STUDIES[name], (ROOT / "params.yaml").read_text()
    tables = [[plan_trial(study, row, 0) for row in rows] for rows in study.tables.values()]
    assert all(len({trial.result for trial in table}) == len(table) for table in tables)
    for overrides, settled in experiments([trial for table in tables for trial in table]):
        settings = parse_params(with_overrides(params, overrides)).datasets[study.dataset]
        assert set(settings.train.members) == {BASELINE, *(member for trial in settled for member in trial.members)}
        assert set(settings.encode.features) == {recipe.features for recipe in settings.train.members.values()}
        assert not settings.evaluate.score_test


def test_single_models_share_an_experiment_and_finished_ones_are_left_out():
    study = STUDIES["pai"]
    trials = [plan_trial(study, row, seed) for row in study.tables["ensemble"] for seed in (0, 1)]
    assert [len(settled) for _, settled in experiments(trials)] == [2, 1, 1, 1, 1]
    trials[2].result.parent.mkdir(parents=True)
    trials[2].result.write_text("0.5")
    assert len(experiments(trials)) == 4
