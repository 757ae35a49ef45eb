"""Remember that the project's own MLflow store holds a result. Importing MLflow to ask takes seconds."""

import os
from pathlib import Path

from tailfold.files import digest

STORE = "mlflow.db"


class Receipt:
    def __init__(self, root: Path, key: str) -> None:
        self.root, self.path = root, root / ".tailfold" / "published"
        # Read now, since MLflow sets such variables itself once it is in use.
        self.is_own_store = not os.environ.get("MLFLOW_TRACKING_URI")
        self.result = (key, os.environ.get("MLFLOW_EXPERIMENT_NAME"))

    def is_valid(self) -> bool:
        """Any write to the store since the receipt, such as deleting the run, makes it void."""
        return self.is_own_store and self.path.exists() and self.path.read_bytes() == self._state()

    def write(self) -> None:
        if self.is_own_store:
            self.path.write_bytes(self._state())

    def _state(self) -> bytes:
        files = [self.root / f"{STORE}{suffix}" for suffix in ("", "-wal")]
        written = [(path.stat().st_size, path.stat().st_mtime_ns) for path in files if path.exists()]
        return digest(self.result, written).encode()
