import os

import pytest
from hypothesis import settings

import tailfold  # noqa: F401  (turns telemetry off before any other library is imported)
from support import Workspace, save_tiny_encoder

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

# Tests must never write to a developer's own store or project.
for name in ("MLFLOW_TRACKING_URI", "MLFLOW_EXPERIMENT_NAME", "DVC_ROOT", "DVC_EXP_NAME", "RAY_ADDRESS"):
    os.environ.pop(name, None)
# The models are tiny, so starting workers or threads would take longer than training them.
os.environ.update(TAILFOLD_DEVICE="cpu", TAILFOLD_JOBS="1", OMP_NUM_THREADS="1")


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    return save_tiny_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="session")
def trained(tmp_path_factory, tiny_encoder):
    """A finished run of each task, with a given test file. Tests may read it, and never change it."""
    workspace = Workspace(tmp_path_factory.mktemp("trained"), tiny_encoder)
    workspace.params["datasets"]["arguments"]["encode"]["features"]["tuned"] = workspace.features(
        view="premise", trainable_layers=1
    )
    workspace.run("arguments")
    workspace.run("stories")
    return workspace


@pytest.fixture
def workspace(tmp_path, tiny_encoder):
    return Workspace(tmp_path, tiny_encoder)
