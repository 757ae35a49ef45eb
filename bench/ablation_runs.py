"""Turn ablation rows into few DVC experiments, and keep their validation scores.

An experiment's fixed cost is more than a head's. So rows and seeds that differ only in `train` become members of one
experiment, and `ensemble` scores each member alone.
"""

import json
import subprocess
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ablation_rows import Row, Settings, Study
from tailfold.compute.files import atomic, code_digest, digest, read_json, write_json
from tailfold.config.params import parse_params
from tailfold.config.schema import BASELINE
from tailfold.errors import TailfoldError
from tailfold.pipeline.preset import PARAMS, with_overrides
from tailfold.pipeline.project import Paths, cache_folder


@dataclass
class Trial:
    """One row, with one seed."""

    study: Study
    overrides: Settings
    members: dict[str, Settings]
    result: Path  # named by what the settings come to, so rows that are the same experiment run once
    shares_with: str  # trials that agree on this can be one experiment


def plan_trial(study: Study, row: Row, seed: int) -> Trial:
    members = [{"features": next(iter(study.features)), **member, "seed": seed} for member in row.members]
    given = _overrides(study, row.overrides, {f"member{n}": member for n, member in enumerate(members)})
    settings = parse_params(with_overrides(PARAMS.read_text(encoding="utf-8"), given)).datasets[study.dataset]
    # A member's name goes into its seed, so the same member has the same name, and cached jobs, in every table.
    recipes = [own for name, own in settings.train.members.items() if name != BASELINE]
    names = [f"{own.features}-{digest(own.model_dump(exclude={'kind'}))[:6]}" for own in recipes]
    whole = settings.as_dict()
    key = digest(whole, code_digest("**/*.py"))
    others = digest({stage: section for stage, section in whole.items() if stage not in ("encode", "train")})
    named = dict(zip(names, members, strict=True))
    return Trial(
        study, row.overrides, named, cache_folder("ablations") / f"{key}.json", others if len(named) == 1 else key
    )


def experiments(trials: list[Trial]) -> list[tuple[list[str], list[Trial]]]:
    """The overrides of each experiment that is still needed, and the trials that it settles."""
    groups = defaultdict(list)
    for trial in trials:
        if not trial.result.exists():
            groups[trial.shares_with].append(trial)
    return [
        (_overrides(own[0].study, own[0].overrides, {n: m for trial in own for n, m in trial.members.items()}), own)
        for own in groups.values()
    ]


def run_trials(trials: list[Trial]) -> None:
    for overrides, settled in experiments(trials):
        command = [sys.executable, "-m", "tailfold.pipeline.preset", *(f"--set-param={each}" for each in overrides)]
        if subprocess.run(command, stdout=sys.stderr).returncode:
            raise TailfoldError("An experiment failed. Mend its cause, and run the same command to resume.")
        study = settled[0].study
        vote = read_json(Paths(study.dataset).metrics("ensemble"))
        for trial in settled:
            scores = vote["members"][next(iter(trial.members))] if len(trial.members) == 1 else vote
            with atomic(trial.result) as scratch:
                write_json(scratch, scores[f"validation_{study.measure}"])


def _overrides(study: Study, own: Settings, members: dict[str, Settings]) -> list[str]:
    features = {member["features"]: study.features[member["features"]] for member in members.values()}
    replaced = {"encode.features": features, "train.members": members}
    values = {**study.base, **own, **replaced, "evaluate.score_test": False}
    prefix = f"datasets.{study.dataset}"
    return [
        f"active=[{study.dataset}]",
        "++publish.max_model_mb=0",
        # Without this, a mapping would be merged into the one in params.yaml.
        *(f"++{prefix}.{key}=null" for key in replaced),
        *(f"++{prefix}.{key}={_as_override(value)}" for key, value in values.items()),
    ]


def _as_override(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{_as_override(inner)}" for key, inner in value.items()) + "}"
    return json.dumps(value)
