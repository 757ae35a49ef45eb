import contextlib
import re

import pytest
from pydantic import BaseModel

from support import ROOT
from tailfold.compute.files import write_json
from tailfold.config import schema
from tailfold.config.members import Choice
from tailfold.config.params import parse_params
from tailfold.errors import TailfoldError
from tailfold.pipeline import preset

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
        ("arguments.train.kinds=[word]", "train.kinds: 'word' is not known. Did you mean 'words'?"),
        # A setting that would have no effect is an error.
        ("arguments.train={kinds:[words],loss:focal}", "train.loss is a setting of neural members, and there are none"),
        ("arguments.ensemble.weights=equal", "ensemble.weights has no effect on the calibrated vote"),
        ("arguments.encode.features.rewrite.view=premise", "augment: the joined rows would train nothing"),
    ],
)
def test_a_wrong_parameter_names_its_key_and_the_valid_values(override, message):
    with pytest.raises(TailfoldError, match=re.escape(message)):
        preset.with_overrides(PARAMS, [f"++datasets.{override}"])


@pytest.mark.parametrize(
    ("override", "kinds"),
    [
        ("train.kinds=auto", {"words", "centroids", "keywords", "svm", "names", "kernel", "similarity"}),
        ("train.loss=focal", {"words", "centroids", "keywords", "svm", "names", "kernel", "similarity", "neural"}),
        ("augment.min_share=0.1", {"words", "centroids", "keywords", "svm", "names", "kernel", "similarity", "neural"}),
        ("encode.features.main.trainable_layers=2", {"words", "centroids", "keywords", "svm", "names", "neural"}),
        ("encode.features.main.encoder=none", {"words", "centroids", "keywords", "svm", "names"}),
        ("train.kinds=[svm,neural]", {"svm", "neural"}),
    ],
)
def test_the_members_follow_from_the_settings(override, kinds):
    params = parse_params(preset.with_overrides(PARAMS, ["active=[goemotions]", f"datasets.goemotions.{override}"]))
    members = params.datasets["goemotions"].train.members
    assert {recipe.kind for name, recipe in members.items() if name != schema.BASELINE} == kinds


def applied(name):
    with contextlib.chdir(ROOT):
        return parse_params(preset.with_overrides(PARAMS, preset.read_preset(name))).datasets


@pytest.mark.parametrize("name", [path.name for path in (ROOT / "presets").iterdir()])
def test_each_preset_is_valid(name):
    assert {"valueeval", "ecpe"} <= set(applied(name))


def test_the_paper_preset_has_the_papers_settings():
    pai, jcb = applied("paper").values()
    members = [recipe for name, recipe in pai.train.members.items() if name != schema.BASELINE]
    assert len(members) * pai.split.folds == 32 and (pai.augment.min_share, pai.augment.views) == (0.15, ["augment"])
    assert (pai.ensemble.method, pai.ensemble.thresholds, pai.ensemble.at_least_one) == ("vote", "fixed", False)
    assert {features.view for features in pai.encode.features.values()} == {"concat", "premise", "rewrite", "augment"}
    assert {(r.head, r.loss, r.batch_size, r.encoder_learning_rate) for r in members} == {
        ("linear", "cb_ntr", 16, 1e-5)
    }
    assert list(jcb.train.members) == ["jcb", schema.BASELINE]
    assert jcb.train.members["jcb"].model_dump().items() >= {"epochs": 50, "batch_size": 4, "ranking_weight": 0}.items()
    assert {f.trainable_layers for dataset in (pai, jcb) for f in dataset.encode.features.values()} == {"all"}


def test_every_parameter_is_documented():
    page = (ROOT / "docs/parameters.md").read_text()
    schemas = [
        kind for kind in [*vars(schema).values(), Choice] if isinstance(kind, type) and issubclass(kind, BaseModel)
    ]
    assert [name for kind in schemas for name in kind.model_fields if f"`{name}`" not in page] == []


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
