"""The loader that `mlflow models serve` calls. Logged models name this module, so it cannot move."""

from typing import Any

from tailfold.prediction.model import Model


class Served:
    def __init__(self, path: str) -> None:
        self.model = Model(path)

    def predict(self, table: Any, params: Any = None) -> list[dict[str, Any]]:
        # The signature has no id column, so answers are matched to rows by their order.
        return [{key: line[key] for key in line if key != "id"} for line in self.model.annotate(table)]


def _load_pyfunc(path: str) -> Served:
    return Served(path)
