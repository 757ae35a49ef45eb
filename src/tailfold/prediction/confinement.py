"""A model may come from anyone. Its folder must not lead the loader to other files, or to code."""

from pathlib import Path
from typing import Any

from tailfold.compute.files import read_json
from tailfold.errors import TailfoldError

# Through these settings, transformers opens a path or fetches a kernel. An export has none of them.
_POINTERS = (
    "_file",
    "_files",
    "_weights",
    "_implementation",
    "auto_map",
    "quantization_config",
    "vocab",
    "merges",
    "init_inputs",
)
_OPENS_OTHERS = ("*.index.json", "adapter_config.json")


def check_confined(folder: Path) -> None:
    for path in folder.rglob("*"):
        if not path.resolve().is_relative_to(folder.resolve()):
            raise TailfoldError(f"{path} is a link out of the model's folder. Copy the model with `cp -rL`.")


def check_encoder(folder: Path) -> None:
    for path in sorted(folder.glob("*.json")):
        try:
            settings = read_json(path) if path.name.endswith(("config.json", "_map.json")) else {}
        except ValueError:
            continue  # the encoder's checksum reports this
        if any(map(path.match, _OPENS_OTHERS)) or _points_elsewhere(settings):
            raise TailfoldError(
                f"{path} names other files or code, which an export never does. Export the model again."
            )


def _points_elsewhere(settings: Any) -> bool:
    return isinstance(settings, dict) and any(
        (key.endswith(_POINTERS) and value and value is not True) or _points_elsewhere(value)
        for key, value in settings.items()
    )
