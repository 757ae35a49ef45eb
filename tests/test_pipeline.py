"""Real DVC and real MLflow, in a temporary clone. The tests of one clone run in order."""

import json
import re
from collections import Counter

import pandas as pd
import pytest

from support import COMMIT, Workspace, read_lines, served, shell, stages_run
from tailfold.pipeline.project import DATASET_STAGES

pytestmark = pytest.mark.slow
LOSS = "datasets.arguments.train.loss"


@pytest.fixture(scope="module")
def clone(tmp_path_factory, tiny_encoder):
    workspace = Workspace(tmp_path_factory.mktemp("clone"), tiny_encoder).make_project()
    (workspace.root / "presets").mkdir()
    (workspace.root / "presets/one").write_text("# Only the arguments.\n-S active=[arguments]\n")
    shell(f"dvc repro && {COMMIT}", workspace.root)
    return workspace


def tracked(clone):
    """Each parent run with its children, oldest first."""
    client, runs = clone.tracked()
    assert {run.info.status for run in runs} == {"FINISHED"}
    parent_of = {run.info.run_id: run.data.tags.get("mlflow.parentRunId") for run in runs}
    parents = [run for run in runs if not parent_of[run.info.run_id]]
    return client, [(top, [run for run in runs if parent_of[run.info.run_id] == top.info.run_id]) for top in parents]


def assert_complete(client, children, members):
    names = [f"{dataset}/{stage}" for dataset in members for stage in DATASET_STAGES]
    names += [
        f"arguments/{kind}/all" for kind in ("words", "centroids", "keywords", "svm", "names", "kernel", "similarity")
    ]
    names += [f"{dataset}/{member}/fold{n}" for dataset in members for member in members[dataset] for n in (1, 2, 3)]
    assert Counter(child.info.run_name for child in children) == Counter(names)
    for child in (child for child in children if "/fold" in child.info.run_name):
        assert [point.step for point in client.get_metric_history(child.info.run_id, "loss")] == [1, 2]


def test_repro_publishes_one_complete_run(clone):
    client, ((parent, children),) = tracked(clone)
    assert_complete(client, children, {"arguments": ["rewrite"], "stories": ["one", "two"]})
    assert parent.data.metrics["stories/pair_f1"] == clone.metrics("stories", "scores")["pair_f1"]
    assert (parent.data.params["arguments.train.loss"], parent.data.params["arguments.train.beta"]) == ("bce", "0.9")
    # The folds were logged while they trained, and adopted afterwards.
    assert all(child.info.start_time < parent.info.start_time for child in children if "/fold" in child.info.run_name)


def test_weights_take_their_space_once_and_any_account_can_read_them(clone):
    weights = (clone.model("stories") / "weights/one/fold1.safetensors").stat()
    assert weights.st_nlink == 4  # the job store, DVC's cache, and two stages' outputs
    assert weights.st_mode & 0o044 == (clone.root / "params.yaml").stat().st_mode & 0o044


def test_a_second_repro_does_nothing(clone):
    assert stages_run(shell("dvc repro && dvc dag && dvc plots show", clone.root)) == ["publish"]
    assert len(tracked(clone)[1]) == 1 and shell("git status --porcelain", clone.root) == ""


def test_publish_imports_mlflow_only_if_its_store_has_changed(clone):
    def imports_mlflow():
        return "mlflow.tracking" in shell("python -X importtime stages/publish.py", clone.root)

    assert not imports_mlflow()
    client, ((parent, _),) = tracked(clone)
    client.set_tag(parent.info.run_id, "note", "any write could have been a deletion")
    assert imports_mlflow()


@pytest.mark.parametrize("dataset", ["arguments", "stories"])
def test_the_real_server_repeats_what_evaluate_scored(clone, dataset):
    uri = tracked(clone)[1][0][0].data.tags[f"{dataset}.model"]
    if dataset == "arguments":
        key, rows = ("labels", pd.read_csv(clone.root / "data/test.csv").drop(columns="labels").to_dict("records"))
    else:
        key, rows = ("pairs", [{"clauses": story["clauses"]} for story in read_lines(clone.root / "data/test.jsonl")])
    assert [line[key] for line in served(uri, clone.root, rows)] == [line[key] for line in clone.predictions(dataset)]


def test_a_preset_with_another_loss_reruns_only_training_and_leaves_no_override(clone):
    before = (clone.root / "params.yaml").read_bytes()
    output = shell(f"python -m tailfold.pipeline.preset one -S {LOSS}=focal --name focal", clone.root)
    assert stages_run(output) == ["train", "ensemble", "evaluate", "publish"]
    assert (clone.root / "params.yaml").read_bytes() == before
    assert "arguments/scores.json" in shell("dvc metrics diff", clone.root)
    client, (_, (parent, children)) = tracked(clone)
    assert_complete(client, children, {"arguments": ["rewrite"]})
    assert (parent.info.run_name, parent.data.params["arguments.train.loss"]) == ("focal", "focal")
    assert stages_run(shell("dvc repro && git reset -q", clone.root)) == ["publish"]  # from the run cache


def test_a_temporary_experiment_uses_its_own_source_and_a_new_vote_trains_nothing(clone):
    vote = clone.root / "src/tailfold/ensemble/vote.py"
    vote.write_text(vote.read_text() + 'print("the copy")\n')
    output = shell(
        "dvc exp run --temp --name vote -S active=[arguments] -S +datasets.arguments.ensemble.method=vote", clone.root
    )
    shell("git checkout -q src", clone.root)
    assert stages_run(output) == ["ensemble", "evaluate", "publish"] and "the copy" in output
    client, (*_, (parent, children)) = tracked(clone)
    assert_complete(client, children, {"arguments": ["rewrite"]})
    assert client.list_artifacts(parent.info.run_id, "arguments")


def test_two_queued_experiments_share_the_stores_and_can_be_compared(clone):
    # Both must encode the same new features.
    queue = "dvc exp run --queue -S active=[arguments] -S +datasets.arguments.encode.features.rewrite.token_layer=1"
    shell(f"{queue} --name queued -S {LOSS}=db && {queue} --name other && dvc exp run --run-all --jobs 2", clone.root)
    client, runs = tracked(clone)
    by_name = {top.data.tags["dvc.experiment"]: (top, children) for top, children in runs[-2:]}
    for name in ("queued", "other"):
        assert_complete(client, by_name[name][1], {"arguments": ["rewrite"]})
    parent = by_name["queued"][0]
    output = shell("tailfold compare main queued", clone.root)
    scores = [
        json.loads(shell("git show main:metrics/arguments/scores.json", clone.root))["macro_f1"],
        parent.data.metrics["arguments/macro_f1"],
    ]
    shown = re.search(r"test macro_f1 +(\S+) +(\S+)", output).groups()
    assert list(map(float, shown)) == pytest.approx(scores, abs=6e-4)
    assert re.search(r"train.loss +bce +db", output) and output.index("validation macro_f1") < output.index(
        "test macro_f1"
    )
    assert "Verdict: on validation macro_f1" in output and "training noise" in output
    assert "'nope' is not an experiment" in shell("tailfold compare main nope", clone.root, check=False)


def test_compare_shows_the_parameters_that_made_the_result_and_not_later_edits(clone):
    shell(f"dvc repro && {COMMIT} --allow-empty && sed -i.old 's/loss: bce/loss: cb/' params.yaml", clone.root)
    output = shell("tailfold compare main workspace && mv params.yaml.old params.yaml", clone.root)
    assert output.count("No parameter differs.") == 2


def test_a_slip_in_a_late_stage_stops_the_first_one(clone):
    overrides = "-S datasets.arguments.split.folds=4 -S +datasets.stories.ensemble.method=votes"
    output = shell(f"dvc exp run --temp {overrides}", clone.root, check=False)
    assert stages_run(output) == ["split"] and "ensemble.method: 'votes' is not valid" in output
