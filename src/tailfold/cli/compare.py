"""`tailfold compare`: what changed between two experiments or revisions, and whether it helped."""

import json
from argparse import Namespace
from contextlib import ExitStack
from typing import Any

from dvc.api import DVCFileSystem
from dvc.exceptions import DvcException, NotDvcRepoError
from dvc.repo import Repo
from ruamel.yaml import YAML

from tailfold.config.params import flatten
from tailfold.errors import TailfoldError
from tailfold.evaluate.comparison import Comparison, compare_runs
from tailfold.evaluate.terminal import table
from tailfold.pipeline.project import DATASET_STAGES, Paths
from tailfold.tasks import load_task

_LABELS_SHOWN = 5


class _Revision:
    def __init__(self, name: str, stack: ExitStack) -> None:
        self.name = name
        try:
            # Unlike `rev=`, this keeps paths relative to a project that lies inside a larger git repository.
            self.files = DVCFileSystem(project := Repo())
            stack.enter_context(project.switch(name))
            self.active = YAML(typ="safe").load(self.files.read_bytes("/params.yaml"))["active"]
            self.stages = YAML(typ="safe").load(self.files.read_bytes("/dvc.lock"))["stages"]
        except NotDvcRepoError as error:
            raise TailfoldError("This folder is not in a DVC project. Run compare in the project's folder.") from error
        except DvcException as error:
            raise TailfoldError(f"'{name}' is not an experiment or a git revision. See `dvc exp list`.") from error
        except FileNotFoundError as error:
            raise TailfoldError(f"{name} has no results here. Run it, and commit its dvc.lock.") from error

    def parameters(self, dataset: str) -> dict[str, Any]:
        """Those that made the result, as DVC recorded them. params.yaml may have been edited since."""
        stages = {stage: self.stages[f"{stage}@{dataset}"] for stage in DATASET_STAGES}
        made = {out["path"]: out.get("md5") for own in stages.values() for out in own["outs"]}
        if any(
            made.get(dep["path"], dep.get("md5")) != dep.get("md5") for own in stages.values() for dep in own["deps"]
        ):
            raise TailfoldError(f"The run of {dataset} in {self.name} stopped part way. Finish it with `dvc repro`.")
        sections = {stage: own["params"]["params.yaml"][f"datasets.{dataset}.{stage}"] for stage, own in stages.items()}
        return dict(flatten(sections, "."))

    def path(self, dataset: str, name: str) -> str:
        return f"/{Paths(dataset).work('evaluate').as_posix()}/{name}.json"

    def evaluated(self, dataset: str, name: str) -> Any:
        try:
            return json.loads(self.files.read_bytes(self.path(dataset, name)))
        except (OSError, DvcException) as error:
            raise TailfoldError(
                f"{self.name} has no results for {dataset} here. Run it, commit its dvc.lock, or `dvc pull` them."
            ) from error


def compare(options: Namespace) -> None:
    with ExitStack() as stack:
        first, second = _Revision(options.first, stack), _Revision(options.second, stack)
        datasets = [str(name) for name in first.active if name in second.active]
        if not datasets:
            raise TailfoldError(f"{first.name} and {second.name} have no active dataset in common.")
        print("\n\n\n".join("\n\n".join(_sections(dataset, first, second)) for dataset in datasets))


def _sections(dataset: str, first: _Revision, second: _Revision) -> list[str]:
    tasks = (load_task(first.evaluated(dataset, "task")), load_task(second.evaluated(dataset, "task")))
    if tasks[0].name != tasks[1].name:
        raise TailfoldError(f"{dataset} is a different task in {first.name} and {second.name}.")
    old, new = first.parameters(dataset), second.parameters(dataset)
    shown = [[key, *(str(own.get(key, "default")) for own in (old, new))] for key in old | new]
    differing = [row for row in shown if row[1] != row[2]]
    tested = all(own.files.exists(own.path(dataset, "test")) for own in (first, second))
    results = {
        part: compare_runs(tasks, first.evaluated(dataset, part), second.evaluated(dataset, part))
        for part in (["validation", "test"] if tested else ["validation"])
    }

    sections = [f"{dataset}: from {first.name} to {second.name}"]
    sections.append(
        table([["parameter", first.name, second.name], *differing]) if differing else "No parameter differs."
    )
    rows = [
        [f"{part} {name}", c.before, c.after, f"{c.after - c.before:+.3f}", f"{c.low:+.3f} to {c.high:+.3f}", c.verdict]
        for part, result in results.items()
        for name, c in result.changes.items()
    ]
    if rows:
        sections.append(table([["score", first.name, second.name, "change", "95% interval", ""], *rows]))
    if moved := results["validation"].moved[:_LABELS_SHOWN]:
        heading = ["validation F1 that moved most", "support", first.name, second.name, "change"]
        sections.append(table([heading, *([*row, f"{row[3] - row[2]:+.3f}"] for row in moved)]))
    sections += [
        f"The two were not scored on the same {part} rows: {result.rows[0]} and {result.rows[1]}, of which "
        f"{result.shared} have the same id and gold. Only those are compared."
        for part, result in results.items()
        if {*result.rows} != {result.shared}
    ]
    return [*sections, _verdict(results["validation"], first.name, second.name)]


def _verdict(validation: Comparison, first: str, second: str) -> str:
    if not validation.changes:
        return "Verdict: none, since they share no validation row."
    measure, change = next(iter(validation.changes.items()))
    finding = {
        "better": f"{second} is better than {first}",
        "worse": f"{second} is worse than {first}",
        "within noise": f"the difference between {first} and {second} is within noise",
    }[change.verdict]
    return (
        f"Verdict: on validation {measure}, {finding}.\n"
        "Each side is one seed, so the intervals leave out training noise. To see it, compare two values of split.seed."
    )
