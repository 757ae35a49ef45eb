"""Small real models and projects for the tests."""

import contextlib
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import psutil
import pytest
import requests
import yaml

ROOT = Path(__file__).parents[1]
SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MIRROR = ROOT / os.environ.get("TAILFOLD_MIRROR", "no-mirror")
COMMIT = "git add -A && git -c user.name=test -c user.email=test@localhost commit -qm test"
CUES = {"billing": "invoice refund", "crash": "frozen broken", "login": "password locked", "delivery": "parcel late"}
FILLER = "we they had saw one more about that last week again today please help very new old small large thing"
needs_mirror = pytest.mark.skipif(not MIRROR.is_dir(), reason="TAILFOLD_MIRROR does not hold the corpora")


def save_tiny_encoder(folder, kind="bert", **config):
    """A real architecture and tokenizer, with few and random weights."""
    import torch
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(SMALL_ENCODER)
    sizes = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 64}
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, vocab_size=len(tokenizer), **sizes, **config)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def read_lines(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def write_lines(path, lines):
    Path(path).write_text("".join(json.dumps(line) + "\n" for line in lines))


def starter_arguments():
    return pd.read_csv(ROOT / "data/arguments.csv", keep_default_na=False)


def topic_rows(count, seed=0, shares=(0.5, 0.3, 0.2, 0.1)):
    """Made-up rows, whose labels show in their words. A label's name is not one of those."""
    random = np.random.default_rng(seed)
    rows = []
    for number in range(count):
        labels = [label for label, share in zip(CUES, shares, strict=False) if random.random() < share]
        words = [*random.choice(FILLER.split(), 4), *(random.choice(CUES[label].split()) for label in labels)]
        rows.append({"id": f"{seed}-{number}", "text": " ".join(random.permutation(words)), "labels": sorted(labels)})
    return pd.DataFrame(rows)


def small_params(features):
    """Both tasks at a size that trains in seconds. `features` makes a feature set."""
    views = {"premise": "{premise}", "rewrite": "{premise} {stated_claim}"}
    stance = {"column": "stance", "claim": "conclusion"}
    sections = {"split": {"folds": 3}, "augment": {}, "ensemble": {}, "evaluate": {}}
    datasets = {
        "arguments": {
            **sections,
            "fetch": {"train": "data/train.csv", "test": "data/test.csv"},
            "prepare": {"labels": "labels", "group": "conclusion", "stance": stance, "views": views},
            "augment": {"min_share": 0.15},
            "encode": {"features": {"rewrite": features(view="rewrite")}},
            "train": {"epochs": 2, "width": 32, "loss": "bce", "learning_rate": 0.01},
        },
        "stories": {
            **sections,
            "fetch": {"train": "data/train.jsonl", "test": "data/test.jsonl"},
            "prepare": {"task": "ecpe"},
            "encode": {"features": {"main": features()}},
            "train": {"epochs": 2, "width": 16, "learning_rate": 0.01, "members": {"one": {}, "two": {"margin": 2}}},
        },
    }
    return json.loads(json.dumps({"active": list(datasets), "datasets": datasets, "publish": {}}))


class Workspace:
    """A folder with data and parameters, whose stages run in this process, without DVC or MLflow."""

    def __init__(self, root, encoder):
        self.root, self.encoder = root, encoder
        self.params = small_params(self.features)
        (root / "data").mkdir(exist_ok=True)
        rows, stories = starter_arguments(), read_lines(ROOT / "data/stories.jsonl")
        rows[:120].to_csv(root / "data/train.csv", index=False)
        rows[120:160].to_csv(root / "data/test.csv", index=False)
        write_lines(root / "data/train.jsonl", stories[:60])
        write_lines(root / "data/test.jsonl", stories[60:80])

    def features(self, **settings):
        return {"encoder": str(self.encoder), **settings}

    def run(self, dataset, last="evaluate", cold=False):
        """A `cold` run fits every model again."""
        from tailfold.pipeline.launch import launch
        from tailfold.pipeline.project import DATASET_STAGES

        self.save_params()
        for outputs in ("work", "outputs"):  # as DVC does before it runs a stage
            shutil.rmtree(self.root / outputs / dataset, ignore_errors=True)
        if cold:
            shutil.rmtree(self.root / ".tailfold/jobs", ignore_errors=True)
        with contextlib.chdir(self.root), mock.patch("tailfold.pipeline.training_stages.LiveRuns"):
            for stage in DATASET_STAGES[: DATASET_STAGES.index(last) + 1]:
                launch(stage, dataset)

    def make_project(self):
        """Add the checkout's source and pipeline, and commit it all."""
        for name in ("src", "stages"):
            shutil.copytree(ROOT / name, self.root / name, ignore=shutil.ignore_patterns("__pycache__"))
        (self.root / ".dvc").mkdir()
        for name in ("dvc.yaml", "data.dvc", ".gitignore", ".dvcignore", ".dvc/config", ".dvc/.gitignore"):
            shutil.copy(ROOT / name, self.root / name)
        self.save_params()
        shell(f"git init -q -b main && {COMMIT}", self.root)
        return self

    def save_params(self):
        (self.root / "params.yaml").write_text(yaml.safe_dump(self.params, sort_keys=False))

    def tracked(self):
        """MLflow's client, and all the runs, oldest first."""
        import mlflow

        client = mlflow.MlflowClient(f"sqlite:///{self.root}/mlflow.db")
        experiment = client.get_experiment_by_name("tailfold").experiment_id
        return client, client.search_runs([experiment], order_by=["start_time"])

    def predictions(self, dataset):
        return read_lines(self.root / "outputs" / dataset / "predictions.jsonl")

    def metrics(self, dataset, name):
        return json.loads((self.root / "metrics" / dataset / f"{name}.json").read_bytes())

    def model(self, dataset):
        return self.root / "outputs" / dataset / "model"


def environment(**extra):
    """As in an activated virtual environment."""
    return {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}", **extra}


def shell(command, folder, check=True, **extra):
    done = subprocess.run(
        ["bash", "-ec", command], cwd=folder, env=environment(**extra), capture_output=True, text=True
    )
    output = done.stdout + done.stderr
    assert (done.returncode == 0) == check, output
    return output


def stages_run(output):
    return re.findall(r"Running stage '(\w+)", output)


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def served(uri, folder, rows):
    """What MLflow's own server answers for those rows."""
    port = free_port()
    serve = f"mlflow models serve -m {uri} --env-manager local --host 127.0.0.1 --port {port}"
    with psutil.Popen(serve.split(), cwd=folder, env=environment(), stdout=subprocess.DEVNULL) as server:
        try:
            for _ in range(360):
                time.sleep(0.5)
                try:
                    answer = requests.post(f"http://127.0.0.1:{port}/invocations", json={"dataframe_records": rows})
                    break
                except requests.ConnectionError:
                    assert server.poll() is None
        finally:
            for process in [*server.children(recursive=True), server]:
                process.kill()
    assert answer.ok, answer.text
    return answer.json()["predictions"]
