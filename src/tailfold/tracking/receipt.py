"""Remember that the project's own MLflow store holds a result. Importing MLflow to ask takes seconds."""

import os
from pathlib import Path

from tailfold.files import digest

STORE = "mlflow.db"


def has_receipt(root: Path, key: str) -> bool:
    """Any write to the store since the receipt, such as deleting the run, makes it void."""
    path = _path(root)
    return not os.environ.get("MLFLOW_TRACKING_URI") and path.exists() and path.read_bytes() == _state(root, key)


def write_receipt(root: Path, key: str) -> None:
    if not os.environ.get("MLFLOW_TRACKING_URI"):
        _path(root).write_bytes(_state(root, key))


def _path(root: Path) -> Path:
    return root / ".tailfold" / "published"


def _state(root: Path, key: str) -> bytes:
    files = [root / f"{STORE}{suffix}" for suffix in ("", "-wal")]
    written = [(path.stat().st_size, path.stat().st_mtime_ns) for path in files if path.exists()]
    return digest(key, os.environ.get("MLFLOW_EXPERIMENT_NAME"), written).encode()
