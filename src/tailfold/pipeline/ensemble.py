"""Fit the vote, decide the validation and test rows, and save the deployable model."""

from typing import Any

import safetensors.numpy

from tailfold.files import link, read_json
from tailfold.pipeline.stage import BASELINE, Paths
from tailfold.prediction.manifest import Manifest, StoredFeatures, StoredModel, write_manifest
from tailfold.sealed import require_whole, sealed_checksum
from tailfold.settings.sections import Ensemble
from tailfold.splitting.plan import Plan
from tailfold.tasks.candidates import Candidates
from tailfold.voting.election import Election, Voter
from tailfold.voting.vote import Rule


def run(paths: Paths, settings: Ensemble) -> None:
    task, examples = paths.prepared()
    trained = read_json(paths.work("train") / "index.json")
    for name in (BASELINE, *(model["name"] for model in trained["models"])):
        require_whole(paths.work("train") / name)
    election = Election(Candidates(task, examples), Plan.load(paths.work("split") / "plan.json"), settings)

    def voter(fold: int, file: str) -> Voter:
        return Voter(fold, safetensors.numpy.load_file(paths.work("train") / file))

    voters = [voter(model["fold"], f"{model['name']}/probabilities.safetensors") for model in trained["models"]]
    baseline = [voter(fold, f"{BASELINE}/fold{fold + 1}.safetensors") for fold in range(len(election.plan.roles))]
    by_member = {
        member: [n for n, model in enumerate(trained["models"]) if model["member"] == member]
        for member in trained["members"]
    }
    teams = {"vote": voters, "baseline": baseline}
    teams |= {f"members/{member}": [voters[n] for n in own] for member, own in by_member.items()}
    measure, scores = task.headline[0], {}
    for name, team in teams.items():
        validation = election.validate(team)
        validation.save(paths.work("ensemble") / name / "validation.safetensors")
        election.test(team).save(paths.work("ensemble") / name / "test.safetensors")
        scores[name] = validation.answers(task, examples).rounded()[measure]
    rule = election.rule(voters)
    _save_model(paths, trained, rule)
    collapsed = [
        model["name"] for model, fell in zip(trained["models"], election.collapsed(voters), strict=True) if fell
    ]
    if collapsed:
        print(
            f"Collapsed, and outvoted by any other model: {', '.join(collapsed)}. Try other learning rates or epochs."
        )

    best = max(scores[f"members/{member}"] for member in by_member)
    metrics = {
        f"validation_{measure}": scores["vote"],
        "gain_over_best_member": round(scores["vote"] - best, 4),
        "members": {
            member: {
                f"validation_{measure}": scores[f"members/{member}"],
                "mean_weight": round(rule.weights[own].mean(), 4),
            }
            for member, own in by_member.items()
        },
        "thresholds": dict(zip(task.columns, rule.thresholds.tolist(), strict=True)),
        "at_least_one": rule.at_least_one,
        "collapsed": collapsed,
    }
    paths.write_metrics("ensemble", metrics)


def _save_model(paths: Paths, trained: dict[str, Any], rule: Rule) -> None:
    folder, models = paths.output("model"), []
    for model, weights in zip(trained["models"], rule.weights.tolist(), strict=True):
        file = f"weights/{model['name']}.safetensors"
        link(source := paths.work("train") / model["name"] / "weights.safetensors", folder / file)
        models.append(StoredModel(member=model["member"], file=file, sha256=sealed_checksum(source), weights=weights))
    feature_sets = read_json(paths.work("encode") / "index.json")
    used = {recipe["features"]: feature_sets[recipe["features"]] for recipe in trained["members"].values()}
    reading = read_json(paths.work("prepare") / "reading.json")
    manifest = Manifest(
        task=read_json(paths.work("prepare") / "task.json"),
        reading=reading["settings"],
        label_names=reading["label_names"],
        features={name: StoredFeatures(view=entry["view"], spec=entry["spec"]) for name, entry in used.items()},
        members=trained["members"],
        models=models,
        method=rule.method,
        thresholds=rule.thresholds.tolist(),
        at_least_one=rule.at_least_one,
    )
    write_manifest(folder, manifest)
