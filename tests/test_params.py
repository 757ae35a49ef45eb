import contextlib
import re

import pytest
from pydantic import BaseModel

from support import ROOT
from tailfold.cli import preset
from tailfold.errors import TailfoldError
from tailfold.compute.files import write_json
from tailfold.settings import sections
from tailfold.config.params import parse_params

PARAMS = (ROOT / "params.yaml").read_text()


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("arguments.train.los=focal", "arguments.train.los: unknown parameter. Did you mean 'loss'?"),
        ("arguments.train.loss=fokal", "train.loss: 'fokal' is not valid. Input should be 'bce', 'focal', 'cb'"),
        ("arguments.train.dropout=1.5", "train.dropout: 1.5 is not valid. Input should be less than 1"),
        ("arguments.train.members.x.features=nope", "members.x.features: 'nope' is not known. Valid: premise, rewrite"),
        ("arguments.train.members.premise.epoch=1", "members.premise.epoch: unknown parameter. Did you mean 'epochs'"),
        ("arguments.encode.features.premise.view=premis", "view: 'premis' is not known. Did you mean 'premise'?"),
        ("arguments.encode.features.premise.layer=3", "premise.layer: unknown parameter. Did you mean 'layers'?"),
        ("arguments.encode.features.premise.trainable_layers=most", "or: Input should be 'all'"),
        ("arguments.encode.features.new.view=premise", "features.new.encoder is missing"),
        ("arguments.split.folds=0", "split.folds: 0 is not valid. Input should be greater than or equal to 1"),
        ("arguments.ensembel.method=vote", "ensembel: unknown parameter. Did you mean 'ensemble'?"),
        ("stories.train.head=linear", "stories.train.head: unknown parameter"),
        ("stories.augment.min_share=0.1", "only multi-label rows can be joined"),
    ],
)
def test_a_wrong_parameter_names_its_key_and_the_valid_values(override, message):
    with pytest.raises(TailfoldError, match=re.escape(message)):
        preset.with_overrides(PARAMS, [f"++datasets.{override}"])


def applied(name):
    with contextlib.chdir(ROOT):
        return parse_params(preset.with_overrides(PARAMS, preset.read_preset(name))).datasets


@pytest.mark.parametrize("name", [path.name for path in (ROOT / "presets").iterdir()])
def test_each_preset_is_valid(name):
    assert {"valueeval", "ecpe"} <= set(applied(name))


def test_the_paper_preset_has_the_papers_settings():
    pai, jcb = applied("paper").values()
    assert len(pai.train) * pai.split.folds == 32
    assert {features.view for features in pai.encode.features.values()} == {"concat", "premise", "rewrite", "augment"}
    assert {(r.head, r.loss, r.batch_size, r.encoder_learning_rate) for r in pai.train.values()} == {
        ("linear", "cb_ntr", 16, 1e-5)
    }
    assert [(r.epochs, r.batch_size, r.ranking_weight) for r in jcb.train.values()] == [(50, 4, 0)]
    assert {f.trainable_layers for dataset in (pai, jcb) for f in dataset.encode.features.values()} == {"all"}


def test_every_parameter_is_documented():
    page = (ROOT / "docs/parameters.md").read_text()
    schemas = [kind for kind in vars(sections).values() if isinstance(kind, type) and issubclass(kind, BaseModel)]
    assert [name for schema in schemas for name in schema.model_fields if f"`{name}`" not in page] == []


@pytest.mark.parametrize("edited", [False, True])
def test_a_killed_presets_overrides_are_undone_and_the_users_edits_stay(tmp_path, monkeypatch, edited):
    with contextlib.chdir(ROOT):
        overrides = [*preset.read_preset("paper"), "datasets.stories.train.seed=1"]
    monkeypatch.chdir(tmp_path)
    overridden = preset.with_overrides(PARAMS, overrides)
    write_json(preset.PENDING, {"before": PARAMS, "applied": overridden, "branch": ""})
    edits = ["publish.max_model_mb=7", "datasets.stories.train.seed=2"]
    preset.PARAMS.write_text(preset.with_overrides(overridden, edits) + "# mine\n" if edited else overridden)
    preset.restore()
    restored = preset.PARAMS.read_text()
    if edited:
        expected = preset.with_overrides(PARAMS, edits)
        assert preset.YAML().load(restored) == preset.YAML().load(expected) and "# mine" in restored
    else:
        assert restored == PARAMS
    assert not preset.PENDING.exists()
