import pytest

from ablation_rows import STUDIES
from ablations import full_overrides
from support import ROOT
from tailfold.commands.preset import with_overrides
from tailfold.files import digest
from tailfold.settings.params import parse_params


@pytest.mark.parametrize("name", STUDIES)
def test_a_tables_rows_are_valid_and_different_and_never_score_the_test_set(name):
    study, params = STUDIES[name], (ROOT / "params.yaml").read_text()
    for rows in study.tables.values():
        runs = [parse_params(with_overrides(params, full_overrides(study, row.overrides))) for row in rows]
        settings = [run.datasets[study.dataset] for run in runs]
        assert len({digest(own.as_dict()) for own in settings}) == len(rows)
        assert not any(own.evaluate.score_test for own in settings)
